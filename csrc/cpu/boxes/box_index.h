// Finds the few boxes that a point may be in, 64 boxes at a time.
//
// Each axis is cut into bins, and each bin has a bit for every box whose bounds reach into it. A
// point's candidates are the bits that its three bins share. The bits are in the boxes' order
// along the scene's longest axis, so a bin of that axis has them in a few neighbouring words, and
// no other word is looked at. Points and bounds go through the same non-decreasing function to find
// their bins, so rounding cannot lose a pair.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "csrc/cpu/boxes/box.h"
#include "csrc/cpu/simd/gather.h"
#include "csrc/cpu/simd/math.h"

namespace torch_ascend_ops::cpu::boxes {

inline constexpr int kTilePoints = 512;
// Fewer points than this are not worth waking a thread for.
inline constexpr int64_t kPointsPerThread = 4096;

template <typename Real>
class BoxIndex {
 public:
  // Of those `boxes` that `members` names. About this many points will be looked up.
  BoxIndex(const std::vector<Box<Real>>& boxes, std::span<const int64_t> members, int64_t points)
      : bins_(std::clamp<int64_t>(points / kPointsPerBin, 1, kMaxBins)) {
    for (const int64_t box : members) {
      if (boxes[box].is_proper()) box_of_bit_.push_back(box);
    }
    if (bins_ > kOuterBins && !box_of_bit_.empty()) {
      for (int axis = 0; axis < kAxes; ++axis) place_bins(boxes, axis);
      long_axis_ = std::ranges::min_element(bins_per_unit_) - bins_per_unit_.begin();
      std::ranges::sort(box_of_bit_, {},
                        [&](int64_t box) { return boxes[box].bounds(long_axis_)[0]; });
    }
    set_bits(boxes);
  }

  // Calls `visit(box, point)` for every box that one of at most kTilePoints points may be in. A box
  // gets its points in their order.
  template <typename Visit>
  void for_each_candidate(const Real* pts, int count, Visit visit) const {
    TileBins bins;
    find_bins(pts, count, bins);
    for (int first = 0; first < count; first += kWordBits) {
      const int end = std::min<int>(first + kWordBits, count);
      // Neighbours in the input mostly use the same words, and a scene seldom has many.
      Words used{0, words_};
      if (words_ > kFewWords) used = words_used_by(&bins[long_axis_][first], end - first);
      if (used.end - used.first <= kFewWords) {
        visit_words(bins, first, end, used, visit);
        continue;
      }
      for (int point = first; point < end; ++point) {
        const Words own = words_in_use_[bins[long_axis_][point]];
        for (int32_t word = own.first; word < own.end; ++word) visit_bits(bins, point, word, visit);
      }
    }
  }

 private:
  static constexpr int64_t kWordBits = 64;
  static constexpr int64_t kMaxBins = 512;
  // The first and last bin of an axis hold what lies beyond the boxes.
  static constexpr int32_t kOuterBins = 2;
  // Reading this many words for every point costs less than finding out which each one needs.
  static constexpr int32_t kFewWords = 6;
  // A finer index would take longer to build than it saves.
  static constexpr int64_t kPointsPerBin = 16;
  // One box in this many may lie in an outer bin at either end, so that a stray or giant box does
  // not squeeze the others into one bin.
  static constexpr int64_t kBoxesPerStray = 32;

  using TileBins = int32_t[kAxes][kTilePoints];

  struct Words {
    int32_t first = 0, end = 0;
  };

  // Each axis has a spare bin, where every box has ended.
  int64_t word_stride() const { return kAxes * (bins_ + 1); }

  // The bins of all axes are numbered in one run. NaN is in an axis's first.
  int32_t bin(int axis, Real coordinate) const {
    const Real steps = (coordinate - start_[axis]) * bins_per_unit_[axis];
    const Real clamped = std::min(std::max(Real{0}, steps), static_cast<Real>(bins_ - 1));
    return axis * (bins_ + 1) + static_cast<int32_t>(clamped);
  }

  // The same for a run of points.
  void find_bins(const Real* pts, int count, TileBins& bins) const {
    using Reals = Vector<Real>;
    using Bins = Vector<int32_t, kWidth<Real> * sizeof(int32_t)>;
    int point = 0;
    for (; point + kWidth<Real> <= count; point += kWidth<Real>) {
      const auto coordinates = load_deinterleaved<kAxes>(pts + point * kAxes);
      for (int axis = 0; axis < kAxes; ++axis) {
        const Reals steps = (coordinates[axis] - start_[axis]) * bins_per_unit_[axis];
        const Reals clamped =
            clamp_between(steps, Reals{}, splat<Reals>(static_cast<Real>(bins_ - 1)));
        store(&bins[axis][point], __builtin_convertvector(clamped, Bins) + axis * (bins_ + 1));
      }
    }
    for (; point < count; ++point) {
      for (int axis = 0; axis < kAxes; ++axis)
        bins[axis][point] = bin(axis, pts[point * kAxes + axis]);
    }
  }

  Words words_used_by(const int32_t* bins, int count) const {
    Words all{words_, 0};
    for (const int32_t bin : std::span(bins, count)) {
      const Words own = words_in_use_[bin];
      all = {std::min(all.first, own.end == 0 ? words_ : own.first), std::max(all.end, own.end)};
    }
    return all;
  }

  static uint64_t shared_bits(const uint64_t* bits, const TileBins& bins, int point) {
    return bits[bins[0][point]] & bits[bins[1][point]] & bits[bins[2][point]];
  }

  template <typename Visit>
  void visit_bits(const TileBins& bins, int point, int32_t word, Visit& visit) const {
    uint64_t rest = shared_bits(&bits_[word * word_stride()], bins, point);
    for (; rest != 0; rest &= rest - 1) {
      visit(box_of_bit_[word * kWordBits + std::countr_zero(rest)], point);
    }
  }

  // For up to 64 points. Those with candidates are marked first, since a branch on that would often
  // be mispredicted.
  template <typename Visit>
  void visit_words(const TileBins& bins, int first, int end, Words words, Visit& visit) const {
    for (int32_t word = words.first; word < words.end; ++word) {
      const uint64_t* bits = &bits_[word * word_stride()];
      uint64_t marked = 0;
#pragma GCC unroll 4
      for (int point = end - 1; point >= first; --point) {
        marked = 2 * marked + (shared_bits(bits, bins, point) != 0);
      }
      for (; marked != 0; marked &= marked - 1) {
        visit_bits(bins, first + std::countr_zero(marked), word, visit);
      }
    }
  }

  void place_bins(const std::vector<Box<Real>>& boxes, int axis) {
    std::vector<Real> ends;
    for (int64_t box : box_of_bit_) {
      for (Real end : boxes[box].bounds(axis)) ends.push_back(end);
    }
    const auto ranked = [&](int64_t rank) {
      std::nth_element(ends.begin(), ends.begin() + rank, ends.end());
      return ends[rank];
    };
    const int64_t strays = box_of_bit_.size() / kBoxesPerStray;
    const Real low = ranked(strays), high = ranked(ends.size() - 1 - strays);
    const Real bins_per_unit = (bins_ - kOuterBins) / (high - low);
    if (!std::isnormal(bins_per_unit)) return;  // everything stays in the first bin
    start_[axis] = low - 1 / bins_per_unit;
    bins_per_unit_[axis] = bins_per_unit;
  }

  void set_bits(const std::vector<Box<Real>>& boxes) {
    words_ = (box_of_bit_.size() + kWordBits - 1) / kWordBits;
    bits_.resize(words_ * word_stride());
    for (size_t bit = 0; bit < box_of_bit_.size(); ++bit) {
      uint64_t* word = bits_.data() + bit / kWordBits * word_stride();
      for (int axis = 0; axis < kAxes; ++axis) {
        const auto [low, high] = boxes[box_of_bit_[bit]].bounds(axis);
        word[bin(axis, low)] ^= uint64_t{1} << bit % kWordBits;
        word[bin(axis, high) + 1] ^= uint64_t{1} << bit % kWordBits;
      }
    }
    // So far a bit marks where its box starts or ends.
    words_in_use_.resize(word_stride());
    uint64_t open = 0;
    for (int32_t word = 0; word < words_; ++word) {
      for (int64_t bin = 0; bin < word_stride(); ++bin) {
        uint64_t& bits = bits_[word * word_stride() + bin];
        bits = open ^= bits;
        Words& used = words_in_use_[bin];
        if (bits != 0) used = {used.end == 0 ? word : used.first, word + 1};
      }
    }
  }

  int32_t bins_;  // along each axis
  int32_t words_ = 0;
  int long_axis_ = 0;
  std::array<Real, kAxes> start_{};
  std::array<Real, kAxes> bins_per_unit_{};
  std::vector<int64_t> box_of_bit_;
  std::vector<uint64_t> bits_;       // (word, bin)
  std::vector<Words> words_in_use_;  // by bin
};

}  // namespace torch_ascend_ops::cpu::boxes
