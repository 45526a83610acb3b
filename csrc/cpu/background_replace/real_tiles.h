// The tiles of the blend's backward pass, whatever their tensors' dtypes, as float or double.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <type_traits>

#include "csrc/cpu/background_replace/chunks.h"
#include "csrc/cpu/simd/reals.h"

namespace torch_ascend_ops::cpu {

// Calls `function` with a value of the float dtype's type.
template <typename Function>
void with_float_type(at::ScalarType dtype, const Function& function) {
  if (dtype == at::kHalf) return function(at::Half{});
  if (dtype == at::kBFloat16) return function(at::BFloat16{});
  return dtype == at::kFloat ? function(float{}) : function(double{});
}

template <typename From, typename To>
void convert_floats(const From* from, int64_t count, To* to) {
  if constexpr (std::is_same_v<RealFor<From>, RealFor<To>>) {
    for (int64_t i = 0; i < count; i += kWidth<From>) {
      store_reals(to + i, load_reals(from + i, count - i), count - i);
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      store_reals(to + i, splat<Reals<To>>(static_cast<RealFor<To>>(to_real(from[i]))), 1);
    }
  }
}

// Gives one input's values for each element of a tile, valid until the next is read.
template <typename Real>
class TileReader {
 public:
  TileReader(const at::Tensor& tensor, const Steps& steps)
      : data_(tensor.defined() ? tensor.const_data_ptr() : nullptr),
        dtype_(tensor.defined() ? tensor.scalar_type() : at::ScalarType::Undefined),
        steps_(steps) {}

  const Real* read(int64_t offset, int64_t pixels) {
    if (offset == offset_ && pixels <= pixels_) return tile_;
    offset_ = offset;
    pixels_ = pixels;
    const int64_t count =
        (pixels - 1) * steps_.pixel_stride + (steps_.channels - 1) * steps_.channel_stride + 1;
    tile_ = widened(offset, count);
    if (steps_.is_contiguous()) return tile_;
    gather_pixels(tile_, steps_, pixels, expanded_);
    return tile_ = expanded_;
  }

 private:
  const Real* widened(int64_t offset, int64_t count) {
    if (dtype_ == c10::CppTypeToScalarType<Real>()) return static_cast<const Real*>(data_) + offset;
    if (dtype_ == at::kByte || dtype_ == at::kBool) {
      const uint8_t* bytes = static_cast<const uint8_t*>(data_) + offset;
      const uint8_t most = dtype_ == at::kBool ? 1 : std::numeric_limits<uint8_t>::max();
      for (int64_t i = 0; i < count; ++i) widened_[i] = Real(std::min(bytes[i], most)) / most;
    } else {
      with_float_type(dtype_, [&](auto element) {
        convert_floats(static_cast<const decltype(element)*>(data_) + offset, count, widened_);
      });
    }
    return widened_;
  }

  const void* data_;
  at::ScalarType dtype_;
  Steps steps_;
  int64_t offset_ = 0;
  int64_t pixels_ = 0;
  const Real* tile_ = nullptr;
  alignas(kVectorBytes) Real widened_[kChunkElements];
  alignas(kVectorBytes) Real expanded_[kChunkElements + kWidth<Real>];
};

// Rounds tiles into a tensor of any float dtype.
template <typename Real>
class TileWriter {
 public:
  explicit TileWriter(const at::Tensor& tensor)
      : data_(tensor.defined() ? tensor.mutable_data_ptr() : nullptr),
        dtype_(tensor.defined() ? tensor.scalar_type() : at::ScalarType::Undefined) {}

  bool is_wanted() const { return data_ != nullptr; }

  // Element `offset + i` becomes `value_of(i)`.
  template <typename ValueOf>
  void write(int64_t offset, int64_t count, ValueOf value_of) const {
    alignas(kVectorBytes) Real buffer[kChunkElements];
    const bool direct = dtype_ == c10::CppTypeToScalarType<Real>();
    Real* values = direct ? static_cast<Real*>(data_) + offset : buffer;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) values[i] = value_of(i);
    if (!direct) round(values, offset, count);
  }

 private:
  [[gnu::noinline]] void round(const Real* values, int64_t offset, int64_t count) const {
    with_float_type(dtype_, [&](auto element) {
      convert_floats(values, count, static_cast<decltype(element)*>(data_) + offset);
    });
  }

  void* data_;
  at::ScalarType dtype_;
};

}  // namespace torch_ascend_ops::cpu
