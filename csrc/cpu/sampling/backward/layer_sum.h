// The sum of several arrays of one size, which were filled apart so that threads could share them.
#pragma once

#include "csrc/cpu/sampling/backward/images.h"
#include "csrc/cpu/sampling/backward/scratch.h"
#include "csrc/cpu/sampling/backward/tiles.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// It adds in float64 and in order, so it does not matter how many layers come at a time.
template <typename Real>
class LayerSum {
 public:
  LayerSum(int64_t layers, int64_t size, const Result& result)
      : layers_(layers), size_(size), result_(result) {}

  // Room for the next `count` layers, one after another.
  Result room_for(int64_t count) { return {room_.at_least(count * size_), kDtypeOf<Real>}; }

  // Adds what is in that room. With the last layer it writes the result.
  [[gnu::noinline]] void add(int64_t count) {
    const bool is_first = added_ == 0, is_last = (added_ += count) == layers_;
    const Real* layers = room_.at_least(0);
    double* kept = is_first && is_last ? nullptr : kept_.at_least(size_);
    const Tiling tiling({0, 1}, size_);
    share_tiles(tiling, divide_up(count, kWidth<Real>), [&](TaskQueue& queue) {
      for (int64_t task; queue.next(task);) {
        const auto [image, first, length] = tiling[task];
        Row<double> own;
        double* __restrict sums = kept ? kept + first : own;
        if (is_first) std::fill_n(sums, length, 0);
        for (int64_t layer = 0; layer < count; ++layer) {
          const Real* terms = layers + layer * size_ + first;
          for (int index = 0; index < length; ++index) sums[index] += terms[index];
        }
        if (is_last) write_reals(sums, length, result_, first);
      }
    });
  }

 private:
  int64_t layers_;
  int64_t size_;
  Result result_;
  int64_t added_ = 0;
  Scratch<Real> room_;
  Scratch<double> kept_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
