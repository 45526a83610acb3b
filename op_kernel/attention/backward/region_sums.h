// Scatter: sums the gradient of a region of `value` in UB, and stores it.
//
// Vector instructions make the patches of 64 points, the upstream gradient times each tap's weight,
// and then one instruction for each point adds its patch where it belongs.
#pragma once

#include "kernel_operator.h"

#include "../lane_loader.h"
#include "search.h"

namespace tao::attention {

class RegionSums {
 public:
  __aicore__ inline RegionSums(AscendC::TPipe& pipe,
                               const DeformableAttentionBackwardTiling& tiling,
                               const Search& search, GM_ADDR upstream, GM_ADDR of_value)
      : geometry_(tiling.geometry),
        upstream_unit_(tiling.upstream_unit),
        bytes_(BytesOf(geometry_.pixel)),
        pixel_floats_(geometry_.group_channels),
        side_(geometry_.discrete ? 1 : kPatchSide),
        row_bytes_(geometry_.heads * geometry_.channels * bytes_),
        upstream_(upstream, ResultSize(geometry_) * bytes_),
        of_value_(GlobalOf<uint8_t>(of_value)),
        found_(search.found()),
        spare_(search.spare()),
        buffers_(geometry_, tiling.region_pixels),
        loaded_(Reserve<uint8_t>(pipe, buffers_.loaded)),
        widened_(Reserve<float>(pipe, buffers_.widened)),
        factors_(Reserve<float>(pipe, buffers_.factors)),
        spread_(Reserve<float>(pipe, buffers_.spread)),
        patches_(Reserve<float>(pipe, buffers_.patches_and_sums)),
        sums_(patches_[kTaps * RunElements(geometry_)]) {}

  // Adds the points whose records the search has just found.
  __aicore__ inline void Add(const Region& region, int32_t count) {
    const int32_t lane_bytes = pixel_floats_ * bytes_;
    const LaneLoader loader(
        Rows{1, ChannelsOf(geometry_, region.group) * bytes_, row_bytes_, lane_bytes},
        upstream_[FirstByte(region, geometry_.queries)], upstream_unit_, lane_bytes);
    const Offsets queries = As<uint32_t>(found_[kRecordQuery]);
    Place(region, count);
    loader.Load(loaded_, queries, Smaller(count, kRunLanes));
    Weigh(count);
    ClearOnce(region);
    for (int32_t first = 0; first < count; first += kRunLanes) {
      const int32_t next = first + kRunLanes;
      const int32_t lanes = Smaller(count - first, kRunLanes);
      Await<AscendC::HardEvent::MTE2_V>();
      MakePatches(first, lanes);
      Await<AscendC::HardEvent::V_MTE2>();
      if (next < count) {
        loader.Load(loaded_, queries[next], Smaller(count - next, kRunLanes));
      }
      AddPatches(region, first, lanes);
    }
  }

  __aicore__ inline void Store(const Region& region) {
    ClearOnce(region);
    is_cleared_ = false;
    const Bytes results = Narrowed(FloatsOf(region));
    Await<AscendC::HardEvent::V_MTE3>();
    const Level& level = region.level;
    const int32_t pixel_bytes = pixel_floats_ * bytes_;
    const RowStorer<uint8_t> row(
        Rows{region.width, ChannelsOf(geometry_, region.group) * bytes_, row_bytes_, pixel_bytes});
    const int64_t corner = level.first_pixel + int64_t{region.top} * level.width + region.left;
    const int64_t gm_pitch = level.width * row_bytes_;
    const int32_t ub_pitch = (region.width + 1) * pixel_bytes;
    auto to = of_value_[FirstByte(region, geometry_.pixels) + corner * row_bytes_];
    Bytes from = results[ub_pitch + pixel_bytes];
    for (int32_t left = region.height; left > 0; --left, to = to[gm_pitch], from = from[ub_pitch]) {
      row.Issue(to, from);
    }
  }

 private:
  static constexpr int32_t kUnrolled = kBlockLanes;  // The search finds whole blocks of records.

  // Of the region's image and channel group, in a tensor of (batch, `rows`, head, channel).
  __aicore__ inline int64_t FirstByte(const Region& region, int64_t rows) const {
    const int64_t channel = region.image % geometry_.heads * geometry_.channels +
                            region.group * geometry_.group_channels;
    return region.image / geometry_.heads * rows * row_bytes_ + channel * bytes_;
  }

  __aicore__ inline int32_t FloatsOf(const Region& region) const {
    return RegionPixels(region.width, region.height) * pixel_floats_;
  }

  // As late as can be, since the sums of the region before are still leaving.
  __aicore__ inline void ClearOnce(const Region& region) {
    if (is_cleared_) return;
    is_cleared_ = true;
    Await<AscendC::HardEvent::MTE3_V>();
    AscendC::Duplicate(sums_, 0.0f, FloatsOf(region));
  }

  // Of each patch in the sums, in bytes.
  __aicore__ inline Ints places() const { return spare_.AsInts(0); }

  // Leaves the fractions in `positions`, and in `cells` how far they are into the margined region.
  __aicore__ inline void Split(const Ints& cells, const Floats& positions, int32_t first,
                               int32_t count) const {
    AscendC::Cast(cells, positions, AscendC::RoundMode::CAST_FLOOR, count);
    AscendC::Cast(spread_, cells, AscendC::RoundMode::CAST_NONE, count);
    AscendC::Sub(positions, positions, spread_, count);
    AscendC::Adds(cells, cells, 1 - first, count);
  }

  // Gives the scalar unit the places of the patches, and the offsets of the queries.
  __aicore__ inline void Place(const Region& region, int32_t count) const {
    const Ints columns = places();
    const Ints rows = spare_.AsInts(1);
    Split(columns, found_[kRecordX], region.left, count);
    Split(rows, found_[kRecordY], region.top, count);
    AscendC::Maxs(columns, columns, 0, count);  // These two move only what fills up a block.
    AscendC::Mins(rows, rows, region.height + 1, count);
    AscendC::Muls(rows, rows, region.width + 1, count);
    AscendC::Add(columns, columns, rows, count);
    AscendC::Muls(columns, columns, pixel_floats_ * kFloatBytes, count);
    if (upstream_unit_ == 1) {
      const Ints queries = found_.AsInts(kRecordQuery);
      AscendC::Muls(queries, queries, static_cast<int32_t>(row_bytes_), count);
    }
    Await<AscendC::HardEvent::V_S>();
  }

  // The weight is split between the two columns, in its own array and the next. The lower row's
  // share is the fraction of y, and the upper one's goes to a spare array.
  __aicore__ inline void Weigh(int32_t count) const {
    AscendC::Mul(found_[kRecordX], found_[kRecordX], found_[kRecordWeight], count);
    AscendC::Sub(found_[kRecordWeight], found_[kRecordWeight], found_[kRecordX], count);
    sampling::SubtractFrom(spare_[1], 1.0f, found_[kRecordY], count);
  }

  // (lane, row, column, channel)
  __aicore__ inline void MakePatches(int32_t first, int32_t lanes) const {
    const Floats upstream = AsFloats(widened_, loaded_, geometry_.pixel, lanes * pixel_floats_);

    const Floats columns = found_[kRecordWeight][first];
    const AscendC::BinaryRepeatParams by_column(1, 1, 1, kBlocksPerRepeat, kMostFound / kBlockLanes,
                                                0);
    AscendC::Mul(factors_, columns, spare_[1][first], kRunLanes, kPatchSide, by_column);
    AscendC::Mul(factors_[kPatchSide * kRunLanes], columns, found_[kRecordY][first], kRunLanes,
                 kPatchSide, by_column);
    const int32_t taps = side_ * side_;
    Spread(spread_, factors_, taps * kRunLanes);
    const int32_t blocks = pixel_floats_ / kBlockLanes;
    const AscendC::BinaryRepeatParams by_lane(1, 1, 0, kTaps * blocks, blocks, 1);
    for (int32_t tap = 0; tap < taps; ++tap) {
      AscendC::Mul(patches_[tap * pixel_floats_], upstream, spread_[tap * kRunLanes * kBlockLanes],
                   pixel_floats_, lanes, by_lane);
    }
  }

  struct Adder {
    const Bytes sums;
    const AscendC::BinaryRepeatParams by_row;
    const uint64_t row_floats;
    const uint8_t rows;
    const int32_t patch_bytes;
    Bytes patch;

    template <int32_t kCount>
    __aicore__ inline void AddSeveral(const Ints& places) {
      if constexpr (kCount > 1) AddSeveral<kCount - 1>(places);
      const Floats place = As<float>(sums[places.GetValue(kCount - 1)]);
      AscendC::Add(place, place, As<float>(patch), row_floats, rows, by_row);
      patch = patch[patch_bytes];
    }
  };

  __aicore__ inline void AddPatches(const Region& region, int32_t first, int32_t lanes) const {
    const int32_t blocks = pixel_floats_ / kBlockLanes;
    const int32_t row_blocks = (region.width + 1) * blocks;
    Adder adder{As<uint8_t>(sums_),
                AscendC::BinaryRepeatParams(1, 1, 1, row_blocks, row_blocks, kPatchSide * blocks),
                static_cast<uint64_t>(side_ * pixel_floats_),
                static_cast<uint8_t>(side_),
                kTaps * pixel_floats_ * kFloatBytes,
                As<uint8_t>(patches_)};
    for (int32_t lane = first; lane < first + lanes; lane += kUnrolled) {
      adder.AddSeveral<kUnrolled>(places()[lane]);
    }
  }

  // Sums that shrink move into the patches before them, and then into what they have left.
  __aicore__ inline Bytes Narrowed(int32_t count) const {
    if (geometry_.pixel == Element::kFloat) return As<uint8_t>(sums_);
    const Bytes results = As<uint8_t>(patches_);
    for (int32_t done = 0, piece = 0; done < count; done += piece) {
      piece = Smaller(count - done, 2 * kTaps * RunElements(geometry_) + done);
      FromFloats(results[done * bytes_], sums_[done], geometry_.pixel, piece);
    }
    return results;
  }

  const Geometry& geometry_;
  const int64_t upstream_unit_;
  const int32_t bytes_;
  const int32_t pixel_floats_;
  const int32_t side_;
  const int64_t row_bytes_;  // All heads of a query's upstream gradient, or of a pixel's.
  const Input<uint8_t> upstream_;
  const AscendC::GlobalTensor<uint8_t> of_value_;
  const Arrays found_;
  const Arrays spare_;
  const RegionSumsBuffers buffers_;
  const Bytes loaded_;  // The upstream gradient of each lane's query.
  const Floats widened_;
  const Floats factors_;  // (tap, lane)
  const Floats spread_;   // The same with a block for each.
  const Floats patches_;
  const Floats sums_;  // (row, column, channel), as RegionPixels has them.
  bool is_cleared_ = false;
};

}  // namespace tao::attention
