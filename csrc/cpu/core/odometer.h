// A walk over the dims of several strided tensors at once.
#pragma once

#include <c10/util/ArrayRef.h>
#include <c10/util/SmallVector.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace torch_ascend_ops::cpu {

template <int kTensors>
struct StridedDim {
  int64_t size = 1;
  std::array<int64_t, kTensors> strides{};
};

template <int kTensors>
using StridedDims = c10::SmallVector<StridedDim<kTensors>, 6>;

template <int kTensors>
int64_t position_count(const StridedDims<kTensors>& dims) {
  int64_t count = 1;
  for (const auto& dim : dims) count *= dim.size;
  return count;
}

// Drops dims of size 1, and joins neighbours that every tensor steps through evenly.
template <int kTensors>
StridedDims<kTensors> merged(const StridedDims<kTensors>& dims) {
  StridedDims<kTensors> result;
  for (const auto& dim : dims) {
    if (dim.size == 1) continue;
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == dim.size * inner; };
    if (!result.empty() && std::ranges::equal(result.back().strides, dim.strides, continues)) {
      result.back() = {result.back().size * dim.size, dim.strides};
    } else {
      result.push_back(dim);
    }
  }
  return result;
}

// Steps through positions with the last dim fastest. Only the constructor divides.
template <int kTensors>
class Odometer {
 public:
  Odometer(const StridedDims<kTensors>& dims, int64_t position) : dims_(dims) {
    digits_.resize(dims.size());
    for (size_t dim = dims_.size(); dim-- > 0; position /= dims_[dim].size) {
      turn(dim, position % dims_[dim].size);
    }
  }

  int64_t offset(int tensor) const { return offsets_[tensor]; }

  void advance() {
    for (size_t dim = dims_.size(); dim-- > 0;) {
      if (digits_[dim] + 1 < dims_[dim].size) return turn(dim, 1);
      turn(dim, -digits_[dim]);
    }
  }

 private:
  void turn(size_t dim, int64_t steps) {
    digits_[dim] += steps;
    for (int tensor = 0; tensor < kTensors; ++tensor) {
      offsets_[tensor] += steps * dims_[dim].strides[tensor];
    }
  }

  c10::ArrayRef<StridedDim<kTensors>> dims_;
  c10::SmallVector<int64_t, 6> digits_;
  std::array<int64_t, kTensors> offsets_{};
};

}  // namespace torch_ascend_ops::cpu
