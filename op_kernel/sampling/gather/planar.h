// Fetches a tile's taps from planes as they lie, one at a time, for vectors across the points. Each
// part of the tile reads its boxes, or failing that its cells.
#pragma once

#include "kernel_operator.h"

#include "parts.h"
#include "planar_cells.h"

namespace tao::sampling {

// It only borrows its memory, so an op can make one for each geometry.
template <int32_t kRank>
class PlanarFetcher {
 public:
  __aicore__ inline PlanarFetcher(const PlanarMemory& memory, const Image<kRank>& image,
                                  const Corners<kRank>& corners)
      : geometry_(image.geometry()),
        memory_(memory),
        scratch_(memory.scratch),
        image_(image),
        corners_(corners),
        table_(memory, image, corners),
        cells_(memory, image, corners, table_),
        parts_(memory, image, corners) {}

  // Starts to load the box of a task whose corners are not yet found, if it fits and they need no
  // padding. Says whether it has. Run must follow either way.
  __aicore__ inline bool LoadAhead(const Task& task, const Reach<kRank>& reach) {
    const Part<kRank>* part = parts_.Whole(reach);
    if (part == nullptr) return false;
    if (part->boxes[0].sticks_out && geometry_.axes[0].padding != Padding::kConstant) return false;
    BeginBoxes(*part);
    bays_.Release(0);
    LoadPart(bays_.Of(0), image_.Plane(task.image, table_.FirstPlane(task)), *part);
    loading_ = part;
    return true;
  }

  // Hands the taps of a task, whose corners have been found, to a reader as table.h describes it.
  template <typename Reader>
  __aicore__ inline void Run(const Task& task, Reader& reader) {
    if (loading_ == nullptr) parts_.Begin();
    reader.Prepare();
    do {
      const Part<kRank>& part = loading_ != nullptr ? *loading_ : parts_.Next();
      if (part.box_count == 0) {
        reader.BeginPart(part.lanes, true);
        cells_.Run(task, task.image, part.lanes, reader);
        continue;
      }
      if (loading_ == nullptr) BeginBoxes(part);
      Steps<Reader> steps{*this, part, reader, task.image, table_.FirstPlane(task)};
      RunSteps(steps, table_.PlaneCount(task), bays_, loading_ != nullptr);
    } while (!parts_.done());
    loading_ = nullptr;
  }

  // Roughly how long one channel of the tile would keep DMA busy, or waiting for its bay. Its first
  // part stands for all.
  __aicore__ inline int32_t FetchCycles() {
    parts_.Begin();
    const Part<kRank>& part = parts_.Next(/*hurries=*/true);
    int32_t cycles = part.cycles;
    if (part.box_count > 0 && BaysFor(part) == 1) {
      cycles += part.lanes.count * TapsPerCell(geometry_) / kBlendedPerCycle;
    }
    return int64_t{cycles} * memory_.plan.tiles.lanes / part.lanes.count;
  }

 private:
  // A step is a plane.
  template <typename Reader>
  struct Steps {
    PlanarFetcher& fetcher;
    const Part<kRank>& part;
    Reader& reader;
    const int64_t image;
    const int64_t first_plane;

    __aicore__ inline void Load(int64_t step, const Bytes& bay) {
      fetcher.LoadPart(bay, fetcher.image_.Plane(image, first_plane + step), part);
    }
    __aicore__ inline void Prepare() {
      fetcher.AddressPart(part);
      reader.BeginPart(part.lanes, fetcher.sticks_out_);
    }
    __aicore__ inline void Use(int64_t step, const Bytes& bay) {
      fetcher.table_.Hand(reader, first_plane + step, part.lanes, bay, fetcher.bays_, part.strides,
                          fetcher.maps_columns_);
    }
  };

  __aicore__ inline int32_t BaysFor(const Part<kRank>& part) const {
    return BaysOfRoom(geometry_.pixel, 2) * part.bytes <= memory_.plan.arena_bytes ? 2 : 1;
  }

  __aicore__ inline void BeginBoxes(const Part<kRank>& part) {
    sticks_out_ = maps_columns_ = false;
    for (int32_t index = 0; index < part.box_count; ++index) {
      const Box<kRank>& box = part.boxes[index];
      if (image_.IsPlain(box)) box_copies_[index] = image_.Clip(box, part.strides);
      sticks_out_ |= box.sticks_out;
      maps_columns_ |= box.lacks_left || box.lacks_right;
    }
    if (!FindStrays(part)) {
      sticks_out_ = true;
      maps_columns_ = geometry_.maps_columns;
    }
    bays_ = {memory_.arena, part.bytes, BaysFor(part), sticks_out_ && geometry_.zero_outside};
  }

  // Notes the first tap of each stray that is well inside the image, and says whether all are.
  __aicore__ inline bool FindStrays(const Part<kRank>& part) {
    if (part.strays.count == 0) return true;
    // A negative corner turns into a large one, so that a single comparison finds both edges.
    uint32_t inner_corners[kMaxAxes];
    for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
      const int64_t count = geometry_.axes[axis].size - geometry_.taps + 1;
      inner_corners[axis] = geometry_.has_32_bit_addresses ? Larger(count, 0) : 0;
    }
    const Floats xs = corners_[0];
    const Floats ys = corners_[1];
    const Floats zs = corners_[kRank - 1];
    const int64_t width = geometry_.axes[0].size;
    const int64_t height = geometry_.axes[1].size;
    bool all_inside = true;
    for (int64_t index = part.strays.count - 1; index >= 0; --index) {
      const int32_t lane = part.strays.list[index].lane;
      const uint32_t x = static_cast<int32_t>(xs.GetValue(lane));
      const uint32_t y = static_cast<int32_t>(ys.GetValue(lane));
      const uint32_t z = kRank == 3 ? static_cast<int32_t>(zs.GetValue(lane)) : 0;
      if (x < inner_corners[0] && y < inner_corners[1] && (kRank == 2 || z < inner_corners[2])) {
        stray_taps_[index] = ((z * height + y) * width + x) * image_.pixel_bytes();
      } else {
        stray_taps_[index] = -1;
        all_inside = false;
      }
    }
    return all_inside;
  }

  __aicore__ inline void LoadPart(const Bytes& bay, const Input<uint8_t>& plane,
                                  const Part<kRank>& part) const {
    for (int32_t index = 0; index < part.box_count; ++index) {
      if (image_.IsPlain(part.boxes[index])) {
        box_copies_[index].Issue(bay, plane);
      } else {
        image_.LoadBox(bay, plane, part.boxes[index], part.strides);
      }
    }
    if (part.strays.count == 0) return;
    const Copies<kRank> inner = image_.InnerCell(part.strides);
    for (int64_t index = part.strays.count - 1; index >= 0; --index) {
      const Stray& stray = part.strays.list[index];
      if (stray_taps_[index] < 0) {
        image_.LoadCell(bay, plane, corners_, stray, part.strides);
      } else if constexpr (kRank == 2) {
        inner.template IssueAt<1>(bay[stray.at], plane[stray_taps_[index]]);
      } else {
        inner.Issue(bay[stray.at], plane[stray_taps_[index]]);
      }
    }
  }

  __aicore__ inline void AddressPart(const Part<kRank>& part) {
    const Lanes lanes = part.lanes;
    const int32_t arrays = table_.OffsetArrays(maps_columns_);
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const Floats offset = table_.offsets(tap)[lanes.first];
      for (int32_t index = 0; index < part.box_count; ++index) {
        table_.AddressBox(index == 0 ? offset : scratch_.first, lanes, part.boxes[index],
                          part.strides, tap, part.seams);
      }
      if (part.box_count == 2) {
        KeepOr(offset, memory_.near, offset, scratch_.first, lanes.count);
      }
      AscendC::Cast(As<int32_t>(offset), offset, AscendC::RoundMode::CAST_RINT, lanes.count);
    }
    if (part.strays.count == 0) return;
    Await<AscendC::HardEvent::V_S>();
    const Ints offsets = As<int32_t>(table_.offsets(0));
    for (int64_t index = part.strays.count - 1; index >= 0; --index) {
      offsets.SetValue(part.strays.list[index].lane,
                       part.strays.list[index].at * table_.widening());
    }
    for (int32_t index = 0; !geometry_.zero_outside && index < part.strays.count; ++index) {
      if (arrays > 1 || stray_taps_[index] < 0) table_.AddressCell(part.strays.list[index], arrays);
    }
    Await<AscendC::HardEvent::S_V>();
  }

  const Geometry& geometry_;
  const PlanarMemory& memory_;
  const Scratch& scratch_;
  const Image<kRank>& image_;
  const Corners<kRank>& corners_;
  const Table<kRank> table_;
  const PlanarCells<kRank> cells_;
  Parts<kRank> parts_;
  const Part<kRank>* loading_ = nullptr;  // From LoadAhead to Run.
  // The rest describe the part at hand.
  Bays bays_;
  bool sticks_out_;
  bool maps_columns_;
  Copies<kRank> box_copies_[2];      // For its plain boxes.
  int64_t stray_taps_[kMostStrays];  // Bytes in a plane, or -1.
};

}  // namespace tao::sampling
