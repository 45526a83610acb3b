// The sum of several arrays of one size, which were filled apart so that threads could share them.
#pragma once

#include "csrc/cpu/core/buffer.h"
#include "csrc/cpu/sampling/backward/images.h"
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
    const Range added{added_, added_ + count};
    added_ = added.end;
    if (count < layers_) keep_sums();
    const Real* const room = room_.data();
    const Tiling tiling({0, 1}, size_);
    share_tiles(tiling, divide_up(count, kWidth<Real>), [&](TaskQueue& queue) {
      for (int64_t task; queue.next(task);) {
        const Range elements = tiling[task].in_batch(size_);
        add_part({room + elements.begin, size_}, added, elements);
      }
    });
  }

  // Needed unless all layers come at once.
  void keep_sums() { kept_ = scratch_.at_least(size_); }

  // In place of `add`, for a thread that owns some elements. `terms` has a row for each layer. Only
  // sums that are kept may be more than kTilePoints.
  [[gnu::noinline]] void add_part(Rows<const Real> terms, Range layers, Range elements) const {
    Row<double> own;
    double* __restrict sums = kept_ ? kept_ + elements.begin : own;
    const int64_t length = elements.size();
    if (layers.begin == 0) std::fill_n(sums, length, 0);
    for (int64_t layer = 0; layer < layers.size(); ++layer) {
      for (int64_t index = 0; index < length; ++index) sums[index] += terms[layer][index];
    }
    if (layers.end == layers_) write_reals(sums, length, result_, elements.begin);
  }

 private:
  int64_t layers_;
  int64_t size_;
  Result result_;
  int64_t added_ = 0;
  Buffer<Real> room_;
  Buffer<double> scratch_;
  double* kept_ = nullptr;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
