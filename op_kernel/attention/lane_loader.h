// Copies in the same rows for each lane, from wherever the lane's offset says.
#pragma once

#include "kernel_operator.h"

#include "../common/convert.h"
#include "../common/copy.h"
#include "../common/plain_rows.h"

namespace tao::attention {

using Offsets = AscendC::LocalTensor<uint32_t>;

class LaneLoader {
 public:
  // An offset counts `unit` bytes of the source. The lanes are `lane_bytes` apart in UB.
  __aicore__ inline LaneLoader(const Rows& rows, const Input<uint8_t>& source, int64_t unit,
                               int32_t lane_bytes)
      : rows_(rows),
        lean_rows_(rows),
        is_lean_(unit == 1 && (kChip.has_padded_copy || PlainRowLoader<uint8_t>::Takes(rows))),
        source_(source),
        unit_(unit),
        lane_bytes_(lane_bytes) {}

  // Gives each lane a second copy, this many bytes beyond its first.
  __aicore__ inline void CopyTwice(int64_t in_gm, int32_t in_ub) {
    second_source_ = source_[in_gm];
    second_in_ub_ = in_ub;
  }

  __aicore__ inline void Load(const Bytes& first_lane, const Offsets& offsets,
                              int32_t count) const {
    second_in_ub_ == 0 ? LoadAll<1>(first_lane, offsets, count)
                       : LoadAll<2>(first_lane, offsets, count);
  }

 private:
  // The scalar unit bounds this loop, so it is unrolled and does nothing but copy, where it can.
  template <int32_t kCopies>
  __aicore__ inline void LoadAll(Bytes lane, Offsets offsets, int32_t count) const {
    constexpr int32_t kUnrolled = 8;
    if (is_lean_) {
      for (; count >= kUnrolled; count -= kUnrolled, offsets = offsets[kUnrolled]) {
        LoadSeveral<kCopies, kUnrolled>(lane, offsets);
      }
    }
    for (int32_t i = 0; i < count; ++i) LoadOne<kCopies>(rows_, lane, offsets.GetValue(i) * unit_);
  }

  template <int32_t kCopies, int32_t kCount>
  __aicore__ inline void LoadSeveral(Bytes& lane, const Offsets& offsets) const {
    if constexpr (kCount > 1) LoadSeveral<kCopies, kCount - 1>(lane, offsets);
    LoadOne<kCopies>(lean_rows_, lane, offsets.GetValue(kCount - 1));
  }

  template <int32_t kCopies, typename Loader>
  __aicore__ inline void LoadOne(const Loader& rows, Bytes& lane, int64_t offset) const {
    rows.Issue(lane, source_[offset]);
    if constexpr (kCopies == 2) rows.Issue(lane[second_in_ub_], second_source_[offset]);
    lane = lane[lane_bytes_];
  }

  const RowLoader<uint8_t> rows_;
  const Either<kChip.has_padded_copy, RowLoader<uint8_t>, PlainRowLoader<uint8_t>> lean_rows_;
  const bool is_lean_;
  const Input<uint8_t> source_;
  const int64_t unit_;
  const int32_t lane_bytes_;
  Input<uint8_t> second_source_;
  int32_t second_in_ub_ = 0;
};

}  // namespace tao::attention
