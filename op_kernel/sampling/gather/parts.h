// Divides a tile into parts whose taps lie in a box that is worth loading.
//
// Under wrap padding a box may cross the seam. Other points far from the rest would stretch it: NaN
// and other markers, the far side of an edge in the motion, or plain outliers. So they are set
// apart. They get a second box if they are close to each other, and otherwise a cell each. Either
// lies behind the first box and has its strides, so that one Gather serves all the lanes.
#pragma once

#include "kernel_operator.h"

#include "bounds.h"
#include "strays.h"
#include "table.h"

namespace tao::sampling {

template <int32_t kRank>
struct Part {
  Lanes lanes;
  int32_t box_count;  // With 0, every lane needs a cell.
  Box<kRank> boxes[2];
  uint32_t seams;  // A bit for each axis along which a lone box goes on at the image's start.
  Strays strays;
  Strides<kRank> strides;
  int32_t bytes;   // Of a bay for all these.
  int32_t cycles;  // Roughly what fetching one channel takes.
};

template <int32_t kRank>
class Parts {
 public:
  __aicore__ inline Parts(const PlanarMemory& memory, const Image<kRank>& image,
                          const Corners<kRank>& corners)
      : geometry_(image.geometry()),
        image_(image),
        corners_(corners),
        scratch_(memory.scratch),
        tiles_(memory.plan.tiles),
        lanes_(tiles_.lanes),
        most_bytes_(memory.plan.arena_bytes / BaysOfRoom(geometry_.pixel, 1)),
        cell_cycles_(CellCycles(geometry_)),
        bounds_(memory.bounds),
        near_(memory.near),
        far_(memory.far) {}

  // The whole tile as one part, if the box of these corners is worth loading.
  __aicore__ inline const Part<kRank>* Whole(const Reach<kRank>& reach) {
    part_.lanes = {0, lanes_};
    part_.strays.count = 0;
    return image_.Cover(part_.boxes[0], reach) && LayOutBoxes(1) ? &part_ : nullptr;
  }

  // Starts on the tile whose points have just been located.
  __aicore__ inline void Begin() {
    part_.lanes = {0, 0};
    part_lanes_ = lanes_;
    lanes_since_box_ = 0;
    bounds_.Find(corners_, {0, lanes_});
  }

  __aicore__ inline bool done() const { return part_.lanes.first + part_.lanes.count == lanes_; }

  // In a hurry, it does not halve a part that is too large, but takes the smallest at once.
  __aicore__ inline const Part<kRank>& Next(bool hurries = false) {
    Lanes& lanes = part_.lanes;
    lanes.first += lanes.count;
    while (true) {
      lanes.count = Smaller(part_lanes_, lanes_ - lanes.first);
      if (lanes.count < lanes_) bounds_.Find(corners_, lanes);
      part_.strays.count = 0;
      is_scattered_ = false;
      if (FitBoxes(1) || ((!hurries || lanes.count == lanes_) && FitDespiteFarPoints())) {
        // After a small box, the next part may be twice as long again.
        if (part_.bytes <= most_bytes_ / 4) part_lanes_ = 2 * lanes.count;
        lanes_since_box_ = 0;
        return part_;
      }
      if (lanes.count <= kSmallestPart) break;
      part_lanes_ =
          is_scattered_ || hurries ? kSmallestPart : RoundUp(lanes.count / 2, kRepeatLanes);
    }
    // The longer the points have been scattered, the less often it pays to try again.
    lanes.count = Smaller(Larger(lanes.count, 4 * lanes_since_box_), lanes_ - lanes.first);
    lanes_since_box_ += lanes.count;
    part_.box_count = 0;
    part_.cycles = lanes.count * cell_cycles_;
    return part_;
  }

 private:
  // Below this, the fixed cost of a part's instructions is more than cells would take.
  static constexpr int32_t kSmallestPart = 2 * kRepeatLanes;
  // On a shorter axis, a box across the seam could reach the next one.
  static constexpr int32_t kShortestCrossed = 8;
  // So few strays take less time as cells than a second box takes to find.
  static constexpr int32_t kFewStrays = 4;

  // Makes boxes of the sets just bounded. Says whether they fit UB and are quicker than cells.
  __aicore__ inline bool FitBoxes(int32_t count, uint32_t seams = 0) {
    for (int32_t set = 0; set < count; ++set) {
      if (!image_.Cover(part_.boxes[set], bounds_.Of(set))) return false;
    }
    return LayOutBoxes(count, seams);
  }

  __aicore__ inline bool LayOutBoxes(int32_t count, uint32_t seams = 0) {
    int32_t widest[kRank] = {};
    int32_t layers = 0;  // Along the last axis, where the second box follows the first.
    int32_t rows = 0;
    for (int32_t set = 0; set < count; ++set) {
      const Box<kRank>& box = part_.boxes[set];
      TAO_UNROLLED
      for (int32_t axis = 0; axis < kRank - 1; ++axis) {
        widest[axis] = Larger(widest[axis], box.extent[axis]);
      }
      layers += box.extent[kRank - 1];
      rows += kRank == 3 ? box.extent[1] * box.extent[kRank - 1] : box.extent[1];
    }

    const int64_t layer_bytes = image_.LayOut(part_.strides, widest);
    if (layers * layer_bytes > most_bytes_ || rows > kMaxBursts) return false;
    part_.box_count = count;
    part_.seams = seams;
    part_.boxes[0].at = 0;
    part_.boxes[1].at = part_.boxes[0].extent[kRank - 1] * layer_bytes;
    part_.bytes = layers * layer_bytes;
    part_.cycles = kLatencyCycles + BoxCycles(rows, part_.bytes);
    return part_.cycles <= part_.lanes.count * cell_cycles_;
  }

  // For a part whose plain box, which has just been bounded, is too large.
  __aicore__ inline bool FitDespiteFarPoints() {
    const int32_t middle = MiddleLane();
    EstimateRadius(middle);
    bool has_strays = false;
    uint32_t seams = 0;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Axis& along = geometry_.axes[axis];
      const float span = bounds_.Greatest(0, axis) - bounds_.Least(0, axis);
      has_strays |= span > 2 * radius_[axis];
      const bool can_cross = along.padding == Padding::kWrap && along.size >= kShortestCrossed;
      if (can_cross && span > 0.75f * along.period) seams |= 1 << axis;
    }
    if (seams != 0 && geometry_.has_32_bit_addresses && FitAcrossSeams(seams)) return true;
    return has_strays && SetStraysApart(middle);
  }

  // The middle of the part's middle row, if it has several; and likewise of its middle slice.
  __aicore__ inline int32_t MiddleLane() const {
    const Lanes lanes = part_.lanes;
    const int32_t row = tiles_.row_lanes;
    const int32_t slice = row * tiles_.size[1];
    const int32_t lane = lanes.first + lanes.count / 2;
    if (2 * row > lanes.count) return lane;
    const int32_t start = 2 * slice > lanes.count
                              ? RoundDown(lane, row)
                              : RoundDown(lane, slice) + tiles_.size[1] / 2 * row;
    return start + tiles_.size[0] / 2;
  }

  // The ends of the part's rows show how it lies in the image, whatever its turn and zoom. One that
  // is farther than a box of this tile could reach is a stray itself.
  __aicore__ inline void EstimateRadius(int32_t middle) {
    constexpr float kFarthest = kRank == 2 ? 128 : 40;
    constexpr float kSlack = 1.25f;
    constexpr float kMargin = kRank == 2 ? 16 : 4;  // For the bends between them.
    const Lanes lanes = part_.lanes;
    const int32_t last_row = (tiles_.size[1] - 1) * tiles_.row_lanes;
    const int32_t ends[] = {0, tiles_.size[0] - 1, last_row, last_row + tiles_.size[0] - 1};
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const float centre = CornerAt(middle, axis);
      float radius = 0;
      for (const int32_t end : ends) {
        const float step = CornerAt(lanes.first + Smaller(end, lanes.count - 1), axis) - centre;
        const float distance = Larger(step, -step);
        if (distance < kFarthest) radius = Larger(radius, distance);
      }
      radius_[axis] = kSlack * radius + kMargin;
    }
  }

  // Bounds the corners as if the image's first half followed its end, along the axes that have a
  // bit.
  __aicore__ inline bool FitAcrossSeams(uint32_t seams) {
    const Lanes lanes = part_.lanes;
    bounds_.Begin(1);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      Floats corners = corners_[axis][lanes.first];
      if (seams >> axis & 1) {
        const Axis& along = geometry_.axes[axis];
        const Floats lifted = scratch_.first;
        const float middle = static_cast<float>(static_cast<int32_t>(along.size / 2));
        AscendC::Adds(lifted, corners, -middle, lanes.count);
        LiftNegatives(lifted, scratch_.second, along.period, lanes.count);
        AscendC::Adds(lifted, lifted, middle, lanes.count);
        corners = lifted;
      }
      bounds_.Add(0, axis, corners, lanes.count);
    }
    bounds_.End();
    return FitBoxes(1, seams);
  }

  // The middle point stands for the majority. Should it be a stray itself, the second box may still
  // take the others, or else the halves of the part have other middles.
  __aicore__ inline bool SetStraysApart(int32_t middle) {
    const Lanes lanes = part_.lanes;
    MarkFarFrom(middle);
    bounds_.Begin(2);
    BoundSet(0, near_, middle);
    Await<AscendC::HardEvent::V_S>();
    part_.strays.List(far_, lanes, kFewStrays);
    const bool many = part_.strays.count > kFewStrays;
    if (many) BoundSet(1, far_, part_.strays.list[0].lane);
    bounds_.End();
    if (many && (FitBoxes(2) || (JoinLostStrays(middle) && FitBoxes(2)))) {
      part_.strays.count = 0;
      return true;
    }
    const int32_t most = Smaller(kMostStrays, lanes.count / 4);
    if (many) {
      // Counting is quicker than listing, where the first lanes suggest that there are too many.
      const int32_t early = CountBits(far_, Smaller(lanes.count, kSmallestPart));
      is_scattered_ = early > kMostStrays;
      if (is_scattered_ || (early > 2 * kFewStrays && CountBits(far_, lanes.count) > most))
        return false;
    }
    if (!FitBoxes(1)) return false;
    if (many) part_.strays.List(far_, lanes, most);
    if (part_.strays.count > most) return false;
    part_.bytes = part_.strays.Place(part_.bytes, part_.strides, image_);
    part_.cycles += part_.strays.count * cell_cycles_;
    return part_.bytes <= most_bytes_;
  }

  // Points with no tap in the image read only zeros, so the far ones may as well share a corner. If
  // there are any, this moves them and bounds both sets again.
  __aicore__ inline bool JoinLostStrays(int32_t middle) {
    const Lanes lanes = part_.lanes;
    const float lost = static_cast<float>(-geometry_.taps);
    bool any = false;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      any |= bounds_.Least(1, axis) <= lost ||
             bounds_.Greatest(1, axis) >= FloatOf(geometry_.axes[axis].size);
    }
    if (!any || !geometry_.has_32_bit_addresses) return false;

    const Bits stays = scratch_.bits;
    corners_.CountMisses(scratch_.first, lanes);
    KeepOr(scratch_.first, far_, scratch_.first, 0.0f, lanes.count);
    AscendC::CompareScalar(stays, scratch_.first, lost, AscendC::CMPMODE::GT, lanes.count);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats corners = corners_[axis][lanes.first];
      KeepOr(corners, stays, corners, lost, lanes.count);
    }
    Await<AscendC::HardEvent::V_S>();
    bounds_.Begin(2);
    BoundSet(0, near_, middle);
    BoundSet(1, far_, part_.strays.list[0].lane);
    bounds_.End();
    return true;
  }

  __aicore__ inline float CornerAt(int32_t lane, int32_t axis) const {
    return corners_[axis].GetValue(lane);
  }

  __aicore__ inline void MarkFarFrom(int32_t lane) {
    const Lanes lanes = part_.lanes;
    const Floats distance = scratch_.first;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats along = axis == 0 ? distance : scratch_.second;
      AscendC::Adds(along, corners_[axis][lanes.first], -CornerAt(lane, axis), lanes.count);
      AscendC::Abs(along, along, lanes.count);
      if (axis > 0) AscendC::Adds(along, along, radius_[0] - radius_[axis], lanes.count);
      if (axis > 0) AscendC::Max(distance, distance, along, lanes.count);
    }
    AscendC::CompareScalar(far_, distance, radius_[0], AscendC::CMPMODE::GT, lanes.count);
    AscendC::CompareScalar(near_, distance, radius_[0], AscendC::CMPMODE::LE, lanes.count);
  }

  // The lanes that are not in the set take the corner of one that is.
  __aicore__ inline void BoundSet(int32_t set, const Bits& members, int32_t member) {
    const Lanes lanes = part_.lanes;
    const Floats corners = scratch_.first;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      KeepOr(corners, members, corners_[axis][lanes.first], CornerAt(member, axis), lanes.count);
      bounds_.Add(set, axis, corners, lanes.count);
    }
  }

  const Geometry& geometry_;
  const Image<kRank>& image_;
  const Corners<kRank>& corners_;
  const Scratch& scratch_;
  const Tiles& tiles_;
  const int32_t lanes_;
  const int32_t most_bytes_;
  const int32_t cell_cycles_;
  Bounds<kRank> bounds_;
  const Bits near_;
  const Bits far_;
  Part<kRank> part_;
  float radius_[kRank];  // How far from the part's middle point the majority may be.
  int32_t part_lanes_;
  int32_t lanes_since_box_;
  bool is_scattered_;  // Most of the part's first points are strays, so halving would be wasted.
};

}  // namespace tao::sampling
