// Fetches the taps of a tile that spans many images, each with a few points in one row of lanes.
//
// The images' boxes have one layout and follow each other in a bay, so that one Gather serves them
// all. On small images they are one and the same box, and on others each lies around its points.
#pragma once

#include "kernel_operator.h"

#include "bounds.h"
#include "planar_cells.h"

namespace tao::sampling {

template <int32_t kRank>
class StackFetcher {
 public:
  __aicore__ inline StackFetcher(const PlanarMemory& memory, const Image<kRank>& image,
                                 const Corners<kRank>& corners)
      : geometry_(image.geometry()),
        memory_(memory),
        tiles_(memory.plan.tiles),
        image_(image),
        corners_(corners),
        table_(memory, image, corners),
        cells_(memory, image, corners, table_),
        bay_room_(memory.plan.arena_bytes / BaysOfRoom(geometry_.pixel, kDoubleBuffered)) {}

  // Hands the taps of a task, whose corners have been found, to a reader as table.h describes it.
  template <typename Reader>
  __aicore__ inline void Run(const Task& task, Reader& reader) {
    const int32_t images = task.owned[1];
    shares_box_ = FitSharedBox();
    const bool has_boxes = shares_box_ || FitOwnBoxes(images);
    reader.Prepare();
    reader.BeginPart({0, tiles_.lanes}, true);
    if (!has_boxes) {
      for (int32_t row = 0; row < images; ++row) {
        cells_.Run(task, task.image + row, LanesOf(row, 1), reader);
      }
      return;
    }
    const int32_t rounds = CeilDiv(images, bay_room_ / box_bytes_);
    const int32_t at_once = CeilDiv(images, rounds);
    const Bays bays{memory_.arena, at_once * box_bytes_, kDoubleBuffered, geometry_.zero_outside};
    Steps<Reader> steps{
        *this, reader, task, bays, at_once, table_.FirstPlane(task), table_.PlaneCount(task)};
    RunSteps(steps, CeilDiv(images, at_once) * steps.planes, bays);
  }

 private:
  // The scalar work of finding an image's own box, and of starting on its cells.
  static constexpr int32_t kOwnBoxCycles = 600;
  static constexpr int32_t kFirstCellCycles = 2000;

  // A step is one plane of as many images as a bay holds.
  template <typename Reader>
  struct Steps {
    StackFetcher& fetcher;
    Reader& reader;
    const Task& task;
    const Bays& bays;
    const int32_t at_once;
    const int64_t first_plane;
    const int64_t planes;
    // From Load to Use.
    int32_t first_row = 0;
    int32_t rows = 0;
    int64_t plane = 0;

    __aicore__ inline void Load(int64_t step, const Bytes& bay) {
      plane = first_plane + TakeDigit(step, planes);
      first_row = step * at_once;
      rows = Smaller(at_once, task.owned[1] - first_row);
      fetcher.LoadBoxes(bay, fetcher.image_.Plane(task.image + first_row, plane), first_row, rows);
    }
    __aicore__ inline void Prepare() { fetcher.Address(task.owned[1], at_once); }
    __aicore__ inline void Use(int64_t, const Bytes& bay) {
      fetcher.table_.Hand(reader, plane, fetcher.LanesOf(first_row, rows), bay, bays,
                          fetcher.strides_, fetcher.geometry_.maps_columns);
    }
  };

  __aicore__ inline Lanes LanesOf(int32_t first_row, int32_t rows) const {
    return {first_row * tiles_.row_lanes, rows * tiles_.row_lanes};
  }

  // Says whether a box of these extents fits a bay, and takes no longer to load than this.
  __aicore__ inline bool LayOut(const int32_t (&extent)[kRank], int32_t most_cycles) {
    const int64_t bytes = image_.LayOut(strides_, extent) * extent[kRank - 1];
    const int64_t rows = kRank == 3 ? extent[1] * extent[kRank - 1] : extent[1];
    box_bytes_ = bytes;
    return bytes <= bay_room_ && rows <= kMaxBursts && BoxCycles(rows, bytes) <= most_cycles;
  }

  __aicore__ inline bool FitSharedBox() {
    Bounds<kRank> bounds(memory_.bounds);
    bounds.Find(corners_, {0, tiles_.lanes});
    boxes_[0].at = 0;
    return image_.Cover(boxes_[0], bounds.Of(0)) && LayOut(boxes_[0].extent, kOwnBoxCycles / 2);
  }

  __aicore__ inline bool FitOwnBoxes(int32_t images) {
    constexpr int32_t kPitch = kMostStacked * kReducedFloats;
    const Floats least = memory_.bounds;
    const Floats greatest = least[kRank * kPitch];
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      BoundRows(least[axis * kPitch], greatest[axis * kPitch], corners_[axis], images);
    }
    Await<AscendC::HardEvent::V_S>();
    int32_t widest[kRank] = {};
    for (int32_t row = 0; row < images; ++row) {
      Reach<kRank> reach;
      TAO_UNROLLED
      for (int32_t axis = 0; axis < kRank; ++axis) {
        reach.least[axis] = least.GetValue(axis * kPitch + row * kReducedFloats);
        reach.greatest[axis] = greatest.GetValue(axis * kPitch + row * kReducedFloats);
      }
      Box<kRank>& box = boxes_[row];
      if (!image_.Cover(box, reach)) return false;
      box.at = 0;
      TAO_UNROLLED
      for (int32_t axis = 0; axis < kRank; ++axis)
        widest[axis] = Larger(widest[axis], box.extent[axis]);
    }
    return LayOut(widest, kFirstCellCycles + tiles_.row_lanes * CellCycles(geometry_));
  }

  // A repeat for each row. A row that is longer than a repeat is first folded onto its start.
  __aicore__ inline void BoundRows(const Floats& least, const Floats& greatest,
                                   const Floats& corners, int32_t rows) const {
    const int32_t length = tiles_.row_lanes;
    const int32_t stride = length / kPerBlock<float>;
    const AscendC::BinaryRepeatParams by_rows(1, 1, 1, stride, stride, stride);
    Floats lows = corners;
    Floats highs = corners;
    for (int32_t done = kRepeatLanes; done < length; done += kRepeatLanes) {
      const Floats next = corners[Smaller(done, length - kRepeatLanes)];
      AscendC::Min(memory_.scratch.first, next, lows, uint64_t{kRepeatLanes}, rows, by_rows);
      AscendC::Max(memory_.scratch.second, next, highs, uint64_t{kRepeatLanes}, rows, by_rows);
      lows = memory_.scratch.first;
      highs = memory_.scratch.second;
    }
    AscendC::WholeReduceMin(least, lows, Smaller(length, kRepeatLanes), rows, 1, 1, stride);
    AscendC::WholeReduceMax(greatest, highs, Smaller(length, kRepeatLanes), rows, 1, 1, stride);
  }

  __aicore__ inline void LoadBoxes(Bytes bay, Input<uint8_t> plane, int32_t first_row,
                                   int32_t rows) const {
    const int64_t image_bytes = image_.planes().per_image * geometry_.pixels * image_.pixel_bytes();
    if (shares_box_ && image_.IsPlain(boxes_[0])) {
      const Copies<kRank> copies = image_.Clip(boxes_[0], strides_);
      for (; rows > 0; --rows, bay = bay[box_bytes_], plane = plane[image_bytes]) {
        copies.Issue(bay, plane);
      }
      return;
    }
    for (int32_t i = 0; i < rows; ++i, bay = bay[box_bytes_], plane = plane[image_bytes]) {
      const Box<kRank>& box = boxes_[shares_box_ ? 0 : first_row + i];
      if (image_.IsPlain(box)) {
        image_.Clip(box, strides_).Issue(bay, plane);
      } else {
        image_.LoadBox(bay, plane, box, strides_);
      }
    }
  }

  // offset = that within the image's box + (row % at_once) * box_bytes
  __aicore__ inline void Address(int32_t images, int32_t at_once) const {
    const Lanes all = LanesOf(0, images);
    const int32_t arrays = table_.OffsetArrays(geometry_.maps_columns);
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const Floats offsets = table_.offsets(tap);
      if (shares_box_) table_.AddressBox(offsets, all, boxes_[0], strides_, tap);
      for (int32_t row = 0; row < images && !shares_box_; ++row) {
        const Lanes lanes = LanesOf(row, 1);
        table_.AddressBox(offsets[lanes.first], lanes, boxes_[row], strides_, tap);
      }
    }
    const Floats places = memory_.scratch.first;
    const Floats rows = memory_.scratch.second;
    FillLaneNumbers(places, LanesOf(0, at_once).count);
    SplitDigit(places, rows, tiles_.row_lanes, LanesOf(0, at_once).count);
    Repeat(rows, LanesOf(0, at_once).count, all.count);
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const Floats offsets = table_.offsets(tap);
      AscendC::Axpy(offsets, rows, static_cast<float>(box_bytes_ * table_.widening()), all.count);
      AscendC::Cast(As<int32_t>(offsets), offsets, AscendC::RoundMode::CAST_RINT, all.count);
    }
  }

  const Geometry& geometry_;
  const PlanarMemory& memory_;
  const Tiles& tiles_;
  const Image<kRank>& image_;
  const Corners<kRank>& corners_;
  const Table<kRank> table_;
  const PlanarCells<kRank> cells_;
  const int32_t bay_room_;
  // The rest describe the task at hand.
  bool shares_box_;
  Strides<kRank> strides_;
  int32_t box_bytes_;
  Box<kRank> boxes_[kMostStacked];
};

}  // namespace tao::sampling
