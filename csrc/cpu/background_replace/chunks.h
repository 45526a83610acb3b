// Brings any operand of background_replace to the contiguous runs that the blend takes.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>
#include <type_traits>

#include "csrc/cpu/core/channel_reverser.h"
#include "csrc/cpu/simd/pack.h"

namespace torch_ascend_ops::cpu {

// Small enough that the buffers of all operands stay in the L1 cache.
inline constexpr int64_t kChunkElements = 1536;

// How one operand's elements lie within a row of pixels.
struct Steps {
  int64_t channels;
  int64_t channel_stride;  // if negative, a pixel still lies at its lowest address
  int64_t pixel_stride;

  bool is_contiguous() const {
    return pixel_stride == channels && (channels == 1 || channel_stride == 1);
  }
};

// Copies pixels to `buffer`, and may write up to a vector of junk after them.
template <typename Element>
void gather_pixels(const Element* start, const Steps steps, int64_t pixels, Element* buffer) {
  using Bits = std::tuple_element_t<std::countr_zero(sizeof(Element)),
                                    std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;
  constexpr int64_t kPerVector = kVectorBytes / sizeof(Element);
  const auto [channels, channel_stride, pixel_stride] = steps;
  if (channels == 1 && pixel_stride == 0) {
    std::fill_n(buffer, pixels, *start);
  } else if (channels > 1 && channel_stride == 0) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const auto repeated = splat<Vector<Bits>>(load<Bits>(start + pixel * pixel_stride));
      for (int64_t channel = 0; channel < channels; channel += kPerVector) {
        store(buffer + pixel * channels + channel, repeated);
      }
    }
  } else if (channels >= kPerVector && channel_stride == 1) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      std::copy_n(start + pixel * pixel_stride, channels, buffer + pixel * channels);
    }
  } else {
    if (channel_stride < 0) start -= (channels - 1) * channel_stride;
    for (int64_t channel = 0; channel < channels; ++channel) {
#pragma GCC unroll 4
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        buffer[pixel * channels + channel] = start[pixel * pixel_stride + channel * channel_stride];
      }
    }
  }
}

// Gives the chunks of one operand as contiguous elements, valid until the next is read.
template <typename Element>
class ChunkReader {
 public:
  ChunkReader(const void* data, const Steps& steps)
      : data_(static_cast<const Element*>(data)), steps_(steps) {
    const int64_t bytes = steps.channels * sizeof(Element);
    const int64_t pitch = steps.pixel_stride * sizeof(Element);
    if (steps.channel_stride == -1 && ChannelReverser::fits(bytes, pitch)) {
      reverser_.emplace(sizeof(Element), bytes, pitch);
    }
  }

  const Element* read(int64_t row_offset, int64_t first_pixel, int64_t pixels) {
    const Element* start = data_ + row_offset + first_pixel * steps_.pixel_stride;
    if (steps_.is_contiguous()) return start;
    if (start != buffered_start_ || pixels > buffered_pixels_) {  // A colour is gathered once.
      reverser_ ? reverser_->copy(start, pixels, buffer_)
                : gather_pixels(start, steps_, pixels, buffer_);
      buffered_start_ = start;
      buffered_pixels_ = pixels;
    }
    return buffer_;
  }

 private:
  const Element* data_;
  Steps steps_;
  std::optional<ChannelReverser> reverser_;
  const Element* buffered_start_ = nullptr;
  int64_t buffered_pixels_ = 0;
  alignas(kVectorBytes) Element buffer_[kChunkElements + kVectorBytes / sizeof(Element)];
};

// An element of a bool tensor. Not `bool`: a view of other data may hold more than 1.
enum class BoolByte : uint8_t {};

template <typename Mask>
Pack<float> weights_of(const Mask* mask) {
  if constexpr (std::is_same_v<Mask, BoolByte>) {
    Pack<float> pack = widen(reinterpret_cast<const uint8_t*>(mask));
    for (auto& vector : pack) vector = vector < 1 ? vector : 1;
    return pack;
  } else if constexpr (std::is_same_v<Mask, uint8_t>) {
    Pack<float> pack = widen(mask);
    for (auto& vector : pack) vector /= kMaxByte;
    return pack;
  } else {
    return widen(mask);
  }
}

// Gives the chunks of a mask as float32 weights, where 1 takes the source.
template <typename Mask>
class WeightReader {
 public:
  WeightReader(const void* data, const Steps& steps)
      : mask_(data, steps), per_pixel_(steps.channels) {}

  const float* read(int64_t row_offset, int64_t first_pixel, int64_t pixels) {
    const Mask* mask = mask_.read(row_offset, first_pixel, pixels);
    const int64_t count = pixels * per_pixel_;
    int64_t done = 0;
    for (; done + kStep <= count; done += kStep) narrow(weights_of(mask + done), weights_ + done);
    if (done < count) {
      Mask tail[kStep]{};
      std::copy_n(mask + done, count - done, tail);
      narrow(weights_of(tail), weights_ + done);
    }
    return weights_;
  }

 private:
  static constexpr int kStep = kPerPack<float>;
  static_assert(kChunkElements % kStep == 0, "the tail is written as a whole pack");

  ChunkReader<Mask> mask_;
  int64_t per_pixel_;
  alignas(kVectorBytes) float weights_[kChunkElements];
};

}  // namespace torch_ascend_ops::cpu
