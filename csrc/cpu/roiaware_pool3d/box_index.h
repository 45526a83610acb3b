// Finds the few boxes that a point may be in, 64 boxes at a time.
//
// Each axis is cut into slabs, and each slab has a bit for every box whose bounds reach into it. A
// point's candidates are the bits that its three slabs share. Points and bounds go through the same
// non-decreasing function to find their slabs, so rounding cannot lose a pair.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "csrc/cpu/roiaware_pool3d/box.h"

namespace torch_ascend_ops::cpu::voxels {

template <typename Real>
class BoxIndex {
 public:
  static constexpr int kBoxesPerWord = 64;

  BoxIndex(const std::vector<Box<Real>>& boxes, int64_t points)
      : slabs_(std::clamp<int64_t>(points / kPointsPerSlab, 1, kMaxSlabs)),
        words_((boxes.size() + kBoxesPerWord - 1) / kBoxesPerWord),
        bits_(words_ * kAxes * (slabs_ + 1)) {
    for (int axis = 0; axis < kAxes; ++axis) {
      place_slabs(boxes, axis);
      for (size_t index = 0; index < boxes.size(); ++index) {
        if (!boxes[index].is_proper()) continue;
        const auto [low, high] = boxes[index].bounds(axis);
        uint64_t* word = bits_.data() + index / kBoxesPerWord * word_stride();
        word[slab(axis, low)] ^= uint64_t{1} << index % kBoxesPerWord;
        word[slab(axis, high) + 1] ^= uint64_t{1} << index % kBoxesPerWord;
      }
    }
    // So far a bit marks where its box starts or ends.
    for (size_t index = 1; index < bits_.size(); ++index) bits_[index] ^= bits_[index - 1];
  }

  int64_t words() const { return words_; }

  // For each slab, the bits of 64 boxes.
  const uint64_t* word(int64_t index) const { return bits_.data() + index * word_stride(); }

  // The slabs of all axes are numbered in one run. The outer ones have no outer end, and NaN is in
  // the first.
  int32_t slab(int axis, Real coordinate) const {
    const Real steps = (coordinate - start_[axis]) * slabs_per_unit_[axis];
    const Real clamped = std::min(std::max(Real{0}, steps), static_cast<Real>(slabs_ - 1));
    return axis * (slabs_ + 1) + static_cast<int32_t>(clamped);
  }

 private:
  static constexpr int64_t kMaxSlabs = 512;
  // A finer index would take longer to build than it saves.
  static constexpr int64_t kPointsPerSlab = 16;
  // One box in this many may lie beyond the slabs at either end, so that a stray or giant box does
  // not squeeze the others into one slab.
  static constexpr int64_t kBoxesPerStray = 32;

  int64_t word_stride() const { return kAxes * (slabs_ + 1); }

  void place_slabs(const std::vector<Box<Real>>& boxes, int axis) {
    if (slabs_ == 1) return;
    std::vector<Real> ends;
    for (const Box<Real>& box : boxes) {
      if (!box.is_proper()) continue;
      for (Real end : box.bounds(axis)) ends.push_back(end);
    }
    if (ends.empty()) return;
    const int64_t strays = ends.size() / 2 / kBoxesPerStray;
    const auto ranked = [&](int64_t rank) {
      std::nth_element(ends.begin(), ends.begin() + rank, ends.end());
      return ends[rank];
    };
    const Real start = ranked(strays);
    const Real slabs_per_unit = (slabs_ - 2) / (ranked(ends.size() - 1 - strays) - start);
    if (!std::isnormal(slabs_per_unit)) return;
    // The first and last slab are left to what lies outside.
    start_[axis] = start - 1 / slabs_per_unit;
    slabs_per_unit_[axis] = slabs_per_unit;
  }

  int32_t slabs_;
  int64_t words_;
  std::vector<uint64_t> bits_;  // (word, axis, slab), with a spare slab where every box has ended
  std::array<Real, kAxes> start_{};
  std::array<Real, kAxes> slabs_per_unit_{};
};

}  // namespace torch_ascend_ops::cpu::voxels
