// background_replace: one pass that widens, blends and rounds in registers.
//
// The work is cut into chunks of a few thousand elements. An operand that is contiguous there is
// read where it lies. Any other (a colour, a strided view, a mask that is not float32) is first
// copied to a buffer that stays in the L1 cache, and is kept for as long as the chunks repeat it.
// A mask beside 3 or 4 interleaved channels keeps one value per pixel and is spread by a shuffle.
#include <ATen/Parallel.h>

#include <algorithm>
#include <type_traits>

#include "csrc/cpu/background_replace/blend.h"
#include "csrc/cpu/kernels.h"
#include "csrc/cpu/memory.h"
#include "csrc/cpu/odometer.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinElementsPerThread = 32 << 10;
constexpr int64_t kChunkElements = 1536;
// A last dim up to this size is a pixel's channels: as a row, it would leave the vectors empty.
constexpr int64_t kMaxChannels = 48;

enum Operand { kBackground, kSource, kMask, kOperands };

// The problem as rows of pixels of channels.
struct Layout {
  StridedDims<kOperands> rows;
  StridedDim<kOperands> pixels;
  StridedDim<kOperands> channels;
};

Layout layout_of(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask) {
  Layout layout;
  for (int64_t dim = 0; dim < source.dim(); ++dim) {
    layout.rows.push_back(
        {source.size(dim), {background.stride(dim), source.stride(dim), mask.stride(dim)}});
  }
  if (layout.rows.size() > 1 && layout.rows.back().size <= kMaxChannels) {
    layout.channels = layout.rows.pop_back_val();
  }
  layout.pixels = layout.rows.pop_back_val();
  return layout;
}

// How one operand's elements lie within a row.
struct Steps {
  int64_t channels;
  int64_t channel_stride;
  int64_t pixel_stride;

  bool is_contiguous() const {
    return pixel_stride == channels && (channels == 1 || channel_stride == 1);
  }
};

Steps steps_of(const Layout& layout, Operand operand, int64_t channels) {
  return {channels, layout.channels.strides[operand], layout.pixels.strides[operand]};
}

// Gives the chunks of one operand as contiguous elements.
template <typename Element>
class ChunkReader {
 public:
  ChunkReader(const at::Tensor& tensor, const Steps& steps)
      : data_(static_cast<const Element*>(tensor.const_data_ptr())), steps_(steps) {}

  const Element* read(int64_t row_offset, int64_t first_pixel, int64_t pixels) {
    const Element* start = data_ + row_offset + first_pixel * steps_.pixel_stride;
    if (steps_.is_contiguous()) return start;
    if (start != buffered_start_ || pixels > buffered_pixels_) fill_buffer(start, pixels);
    return buffer_;
  }

 private:
  void fill_buffer(const Element* start, int64_t pixels) {
    const auto [channels, channel_stride, pixel_stride] = steps_;
    if (channels == 1 && pixel_stride == 0) {
      std::fill_n(buffer_, pixels, *start);
    } else {
      for (int64_t channel = 0; channel < channels; ++channel) {
#pragma GCC unroll 4
        for (int64_t pixel = 0; pixel < pixels; ++pixel) {
          buffer_[pixel * channels + channel] =
              start[pixel * pixel_stride + channel * channel_stride];
        }
      }
    }
    buffered_start_ = start;
    buffered_pixels_ = pixels;
  }

  const Element* data_;
  Steps steps_;
  const Element* buffered_start_ = nullptr;
  int64_t buffered_pixels_ = 0;
  alignas(kVectorBytes) Element buffer_[kChunkElements];
};

// An element of a bool tensor. Not `bool`: a view of other data may hold more than 1.
enum class BoolByte : uint8_t {};

// Turns mask elements into weights from 0 to 1. `weights` has room for whole packs.
template <typename Mask>
void convert_mask(const Mask* mask, int64_t count, float* weights) {
  constexpr int kStep = kPerPack<float>;
  const auto convert_pack = [](const Mask* elements, float* converted) {
    if constexpr (std::is_same_v<Mask, BoolByte>) {
      Pack<float> pack = widen(reinterpret_cast<const uint8_t*>(elements));
      for (auto& vector : pack) vector = vector < 1 ? vector : 1;
      narrow(pack, converted);
    } else {
      Pack<float> pack = widen(elements);
      if constexpr (std::is_same_v<Mask, uint8_t>) {
        for (auto& vector : pack) vector /= kMaxByte;
      }
      narrow(pack, converted);
    }
  };
  int64_t done = 0;
  for (; done + kStep <= count; done += kStep) convert_pack(mask + done, weights + done);
  if (done == count) return;
  Mask tail[kStep]{};
  std::copy_n(mask + done, count - done, tail);
  convert_pack(tail, weights + done);
}

template <typename Pixel>
auto blend_for(int64_t spread) {
  if constexpr (!std::is_same_v<Pixel, double>) {
    if (spread == 3) return Blend<Pixel, 3>::run;
    if (spread == 4) return Blend<Pixel, 4>::run;
  }
  return Blend<Pixel, 1>::run;
}

template <typename Pixel, typename Mask>
void blend_all(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
               const at::Tensor& output) {
  using Real = RealFor<Pixel>;
  const Layout layout = layout_of(background, source, mask);
  const int64_t channels = layout.channels.size;
  const int64_t row_pixels = layout.pixels.size;
  const bool shuffles_mask = std::is_same_v<Real, float> && (channels == 3 || channels == 4) &&
                             layout.channels.strides[kMask] == 0;
  const int64_t weights_per_pixel = shuffles_mask ? 1 : channels;
  const auto blend = blend_for<Pixel>(channels / weights_per_pixel);
  const int64_t chunk_pixels = kChunkElements / channels;
  Pixel* const results = output.mutable_data_ptr<Pixel>();

  const auto blend_range = [&](int64_t begin, int64_t end) {
    ChunkReader<Pixel> backgrounds(background, steps_of(layout, kBackground, channels));
    ChunkReader<Pixel> sources(source, steps_of(layout, kSource, channels));
    ChunkReader<Mask> masks(mask, steps_of(layout, kMask, weights_per_pixel));
    [[maybe_unused]] alignas(kVectorBytes) float converted[kChunkElements];
    Odometer<kOperands> row(layout.rows, begin / row_pixels);
    for (int64_t pixel = begin % row_pixels; begin < end;) {
      const int64_t pixels = std::min({chunk_pixels, row_pixels - pixel, end - begin});
      const Mask* mask_chunk = masks.read(row.offset(kMask), pixel, pixels);
      const Real* weights;
      if constexpr (std::is_same_v<Mask, Real>) {
        weights = mask_chunk;
      } else {
        convert_mask(mask_chunk, pixels * weights_per_pixel, converted);
        weights = converted;
      }
      blend(backgrounds.read(row.offset(kBackground), pixel, pixels),
            sources.read(row.offset(kSource), pixel, pixels), weights, pixels * weights_per_pixel,
            results + begin * channels);
      begin += pixels;
      pixel += pixels;
      if (pixel == row_pixels) {
        pixel = 0;
        row.advance();
      }
    }
  };
  at::parallel_for(0, output.numel() / channels, kMinElementsPerThread / channels, blend_range);
}

template <typename Pixel>
auto blend_all_for(at::ScalarType mask_dtype) {
  switch (mask_dtype) {
    case at::kBool:
      return blend_all<Pixel, BoolByte>;
    case at::kByte:
      return blend_all<Pixel, uint8_t>;
    case at::kHalf:
      return blend_all<Pixel, at::Half>;
    case at::kBFloat16:
      return blend_all<Pixel, at::BFloat16>;
    case at::kFloat:
      return blend_all<Pixel, float>;
    default:
      TORCH_CHECK(false, "background_replace: no CPU kernel for a mask of ", mask_dtype);
  }
}

auto blend_all_for(at::ScalarType dtype, at::ScalarType mask_dtype) {
  switch (dtype) {
    case at::kByte:
      return blend_all_for<uint8_t>(mask_dtype);
    case at::kHalf:
      return blend_all_for<at::Half>(mask_dtype);
    case at::kBFloat16:
      return blend_all_for<at::BFloat16>(mask_dtype);
    case at::kFloat:
      return blend_all_for<float>(mask_dtype);
    case at::kDouble:
      return blend_all<double, double>;
    default:
      TORCH_CHECK(false, "background_replace: no CPU kernel for ", dtype);
  }
}

}  // namespace

void background_replace(const at::Tensor& background, const at::Tensor& source,
                        const at::Tensor& mask, const at::Tensor& output) {
  prefer_huge_pages(output);
  blend_all_for(source.scalar_type(), mask.scalar_type())(background, source, mask, output);
}

}  // namespace torch_ascend_ops::cpu
