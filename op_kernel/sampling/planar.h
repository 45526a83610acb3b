// Fetches taps from the input as it is, one channel at a time, for vectors across the points.
#pragma once

#include "kernel_operator.h"

#include "parts.h"
#include "pipeline.h"

namespace tao::sampling {

// One channel's taps of some lanes, in UB.
template <int32_t kRank>
struct PlanarTaps {
  Bytes table;
  Element element;
  Ints offsets;  // Of each lane's first tap in the table, in bytes.
  // If not 0, the taps along x have offsets of their own, in arrays this many lanes apart.
  int32_t column_pitch;
  Strides<kRank> strides;
  int32_t count;

  // `row` is y * strides.along[1] + z * strides.along[2] for the tap (x, y, z). Pixels that are not
  // floats go by way of `picked`, with room for a half in each lane.
  __aicore__ inline void Gather(const Floats& result, const Bytes& picked, int32_t x,
                                int32_t row) const {
    if (column_pitch == 0) {
      GatherFloats(result, picked, table, element, offsets, row + x * strides.along[0], count);
    } else {
      GatherFloats(result, picked, table, element, offsets[x * column_pitch], row, count);
    }
  }
};

template <int32_t kRank>
class PlanarFetcher {
 public:
  __aicore__ inline PlanarFetcher(AscendC::TPipe& pipe, const Geometry& geometry,
                                  const Planar& planar, GM_ADDR input, const Points<kRank>& points)
      : geometry_(geometry),
        planar_(planar),
        points_(points),
        buffers_(geometry, planar),
        image_(geometry, input, geometry.channels, BytesOf(geometry.pixel)),
        widening_(IsByte(geometry.pixel) ? 2 : 1),
        offsets_(ReserveArrays(pipe, buffers_.offsets, planar.tiles)),
        arena_(Reserve<uint8_t>(pipe, buffers_.arena)),
        parts_(pipe, geometry, planar, buffers_, image_, points) {}

  // Takes a task whose points have been located through a pass, which has these:
  //
  //   Prepare()                       vector work on the whole tile
  //   BeginPart(lanes, sticks_out)    unless it sticks out, all taps of the part are in the image
  //   Consume(channel, lanes, taps)   some of the part's lanes; each gets its channels in order
  template <typename Pass>
  __aicore__ inline void Run(const Task& task, Pass& pass) {
    first_channel_ = task.first_channel;
    first_plane_ = task.image * geometry_.channels + task.first_channel;
    channels_ = Smaller(planar_.tiles.channels_per_task, geometry_.channels - task.first_channel);
    parts_.Begin();
    pass.Prepare();
    while (!parts_.done()) {
      const Part<kRank>& part = parts_.Next();
      if (part.box_count > 0) {
        RunBoxes(part, pass);
      } else {
        RunPatches(part.lanes, pass);
      }
    }
  }

  // Roughly how long one channel of the located tile would keep DMA busy, or waiting for its slot.
  __aicore__ inline int32_t FetchCycles() {
    int32_t cycles = 0;
    for (parts_.Begin(); !parts_.done();) {
      const Part<kRank>& part = parts_.Next();
      cycles += part.cycles;
      if (part.box_count > 0 && SlotsFor(part) == 1) {
        cycles += part.lanes.count * PatchRows(geometry_) * geometry_.taps / kBlendedPerCycle;
      }
    }
    return cycles;
  }

 private:
  // A step is a channel.
  template <typename Pass>
  struct BoxSteps {
    PlanarFetcher& fetcher;
    const Part<kRank>& part;
    Pass& pass;
    const Slots slots;
    const bool sticks_out;
    const bool maps_columns;

    __aicore__ inline void Load(int64_t step, const Bytes& slot) {
      fetcher.LoadPart(slot, fetcher.first_plane_ + step, part);
    }
    __aicore__ inline void Prepare() {
      fetcher.AddressPart(part, maps_columns);
      pass.BeginPart(part.lanes, sticks_out);
    }
    __aicore__ inline void Use(int64_t step, const Bytes& slot) {
      pass.Consume(fetcher.first_channel_ + step, part.lanes,
                   fetcher.TapsIn(slot, slots, part.strides, part.lanes, maps_columns));
    }
  };

  // A step is one channel of `patch_lanes` points.
  template <typename Pass>
  struct PatchSteps {
    PlanarFetcher& fetcher;
    const Lanes lanes;
    Pass& pass;
    const Slots slots;
    const Ints addresses;

    __aicore__ inline Lanes LanesOf(int64_t step) const {
      const int32_t most = fetcher.planar_.patch_lanes;
      const int32_t done = step / fetcher.channels_ * most;
      return {lanes.first + done, Smaller(most, lanes.count - done)};
    }
    __aicore__ inline void Load(int64_t step, const Bytes& slot) {
      fetcher.image_.LoadPatches(slot, fetcher.first_plane_ + step % fetcher.channels_,
                                 fetcher.points_, addresses, LanesOf(step));
    }
    __aicore__ inline void Prepare() { pass.BeginPart(lanes, true); }
    __aicore__ inline void Use(int64_t step, const Bytes& slot) {
      const Lanes some = LanesOf(step);
      pass.Consume(fetcher.first_channel_ + step % fetcher.channels_, some,
                   fetcher.TapsIn(slot, slots, fetcher.image_.patch_strides(), some,
                                  fetcher.geometry_.maps_columns));
    }
  };

  __aicore__ inline int32_t SlotsFor(const Part<kRank>& part) const {
    return SlotsOfRoom(geometry_.pixel, 2) * part.bytes <= planar_.arena_bytes ? 2 : 1;
  }

  __aicore__ inline int32_t OffsetArrays(bool maps_columns) const {
    return maps_columns ? geometry_.taps : 1;
  }

  __aicore__ inline PlanarTaps<kRank> TapsIn(const Bytes& slot, const Slots& slots,
                                             const Strides<kRank>& strides, Lanes lanes,
                                             bool maps_columns) const {
    PlanarTaps<kRank> taps{slot,
                           geometry_.pixel,
                           As<int32_t>(offsets_.first)[lanes.first],
                           maps_columns ? offsets_.pitch : 0,
                           strides,
                           lanes.count};
    if (IsByte(geometry_.pixel)) {
      taps.table = slots.arena[slots.count * slots.bytes];
      taps.element = Element::kHalf;
      for (int32_t axis = 0; axis < kRank; ++axis) taps.strides.along[axis] *= widening_;
      BytesToHalves(taps.table, slot, geometry_.pixel, slots.bytes);
    }
    return taps;
  }

  template <typename Pass>
  __aicore__ inline void RunBoxes(const Part<kRank>& part, Pass& pass) {
    bool sticks_out = false;
    bool maps_columns = false;
    for (int32_t index = 0; index < part.box_count; ++index) {
      const Box<kRank>& box = part.boxes[index];
      if (image_.IsPlain(box)) box_copies_[index] = image_.Clip(box, part.strides);
      sticks_out |= box.sticks_out;
      maps_columns |= box.lacks_left || box.lacks_right;
    }
    if (!FindStrays(part)) {
      sticks_out = true;
      maps_columns = geometry_.maps_columns;
    }
    const Slots slots{arena_, part.bytes, SlotsFor(part), sticks_out && geometry_.zero_outside};
    BoxSteps<Pass> steps{*this, part, pass, slots, sticks_out, maps_columns};
    RunSteps(steps, channels_, slots);
  }

  // Notes the first tap of each stray that is well inside the image, and says whether all are.
  __aicore__ inline bool FindStrays(const Part<kRank>& part) {
    if (part.stray_count == 0) return true;
    // A negative cell turns into a large one, so that a single comparison finds both edges.
    uint32_t inner_cells[kMaxRank];
    for (int32_t axis = 0; axis < kMaxRank; ++axis) {
      const int64_t count = geometry_.axes[axis].size - geometry_.taps + 1;
      inner_cells[axis] = geometry_.has_32_bit_addresses ? Larger(count, 0) : 0;
    }
    const Floats xs = points_.cells(0);
    const Floats ys = points_.cells(1);
    const Floats zs = points_.cells(kRank - 1);
    const int64_t width = geometry_.axes[0].size;
    const int64_t height = geometry_.axes[1].size;
    bool all_inside = true;
    for (int64_t index = part.stray_count - 1; index >= 0; --index) {
      const int32_t lane = part.strays[index].lane;
      const uint32_t x = static_cast<int32_t>(xs.GetValue(lane));
      const uint32_t y = static_cast<int32_t>(ys.GetValue(lane));
      const uint32_t z = kRank == 3 ? static_cast<int32_t>(zs.GetValue(lane)) : 0;
      if (x < inner_cells[0] && y < inner_cells[1] && (kRank == 2 || z < inner_cells[2])) {
        stray_taps_[index] = ((z * height + y) * width + x) * image_.pixel_bytes();
      } else {
        stray_taps_[index] = -1;
        all_inside = false;
      }
    }
    return all_inside;
  }

  __aicore__ inline void LoadPart(const Bytes& slot, int64_t plane_number,
                                  const Part<kRank>& part) const {
    const Input<uint8_t> plane = image_.Plane(plane_number);
    for (int32_t index = 0; index < part.box_count; ++index) {
      if (image_.IsPlain(part.boxes[index])) {
        box_copies_[index].Issue(slot, plane);
      } else {
        image_.LoadBox(slot, plane, part.boxes[index], part.strides);
      }
    }
    if (part.stray_count == 0) return;
    const Copies<kRank> inner = image_.InnerPatch(part.strides);
    for (int64_t index = part.stray_count - 1; index >= 0; --index) {
      const Stray& stray = part.strays[index];
      if (stray_taps_[index] < 0) {
        image_.LoadPatch(slot, plane, points_, stray, part.strides);
      } else if constexpr (kRank == 2) {
        inner.template IssueAt<1>(slot[stray.at], plane[stray_taps_[index]]);
      } else {
        inner.Issue(slot[stray.at], plane[stray_taps_[index]]);
      }
    }
  }

  __aicore__ inline void AddressPart(const Part<kRank>& part, bool maps_columns) {
    const Lanes lanes = part.lanes;
    const int32_t arrays = OffsetArrays(maps_columns);
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const Floats offset = offsets_[tap][lanes.first];
      for (int32_t index = 0; index < part.box_count; ++index) {
        AddressBox(index == 0 ? offset : points_.scratch(0), part, part.boxes[index], tap);
      }
      if (part.box_count == 2) {
        KeepOr(offset, parts_.near(), offset, points_.scratch(0), lanes.count);
      }
      AscendC::Cast(As<int32_t>(offset), offset, AscendC::RoundMode::CAST_RINT, lanes.count);
    }
    if (part.stray_count == 0) return;
    Await<AscendC::HardEvent::V_S>();
    const Ints offsets = As<int32_t>(offsets_.first);
    for (int64_t index = part.stray_count - 1; index >= 0; --index) {
      offsets.SetValue(part.strays[index].lane, part.strays[index].at * widening_);
    }
    for (int32_t index = 0; !geometry_.zero_outside && index < part.stray_count; ++index) {
      if (arrays > 1 || stray_taps_[index] < 0) AddressPatch(part.strays[index], arrays);
    }
    Await<AscendC::HardEvent::S_V>();
  }

  // The byte offsets in the table of one tap along x. They are small, so floats hold them exactly.
  __aicore__ inline void AddressBox(const Floats& offset, const Part<kRank>& part,
                                    const Box<kRank>& box, int32_t tap) const {
    const int32_t count = part.lanes.count;
    const Floats steps = points_.scratch(1);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats index = axis == 0 ? offset : steps;
      const float stride = static_cast<float>(part.strides.along[axis] * widening_);
      AscendC::Adds(index, points_.cells(axis)[part.lanes.first], -box.least_cell[axis], count);
      if (part.seams >> axis & 1) {
        LiftNegatives(index, points_.scratch(0), geometry_.axes[axis].period, count);
      }
      if (axis == 0) {
        const int32_t shift = box.lead + tap;
        if (shift != 0) AscendC::Adds(offset, offset, static_cast<float>(shift), count);
        if (box.lacks_left || box.lacks_right) MapColumns(offset, box, count);
        AscendC::Muls(offset, offset, stride, count);
      } else {
        AscendC::Axpy(offset, steps, stride, count);
      }
    }
    if (box.at > 0) AscendC::Adds(offset, offset, static_cast<float>(box.at * widening_), count);
  }

  // PadIndex, for columns that are counted from the box's first.
  __aicore__ inline void MapColumns(const Floats& columns, const Box<kRank>& box,
                                    int32_t count) const {
    const float last = static_cast<float>(box.extent[0] - 1);
    if (geometry_.axes[0].padding == Padding::kBorder) {
      AscendC::Maxs(columns, columns, 0.0f, count);
      AscendC::Mins(columns, columns, last, count);
      return;
    }
    const float repeats_edge = geometry_.axes[0].padding == Padding::kSymmetric ? 1.0f : 0.0f;
    const Floats mirrored = points_.scratch(1);
    if (box.lacks_left) {
      SubtractFrom(mirrored, -repeats_edge, columns, count);
      AscendC::Max(columns, columns, mirrored, count);
    }
    if (box.lacks_right) {
      SubtractFrom(mirrored, 2 * last + repeats_edge, columns, count);
      AscendC::Min(columns, columns, mirrored, count);
    }
  }

  // Leads a lane to its patch, wherever that is in the image.
  __aicore__ inline void AddressPatch(Stray stray, int32_t arrays) const {
    const int64_t cell = points_.CellOf(stray.lane, 0);
    const int64_t low = cell - image_.PatchOf(points_, stray).lead;
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const int64_t column = arrays > 1 ? PadIndex(cell + tap, geometry_.axes[0]) : cell;
      const int32_t offset = stray.at + (column - low) * image_.pixel_bytes();
      As<int32_t>(offsets_[tap]).SetValue(stray.lane, offset * widening_);
    }
  }

  template <typename Pass>
  __aicore__ inline void RunPatches(Lanes lanes, Pass& pass) {
    const Ints addresses = As<int32_t>(arena_);
    const int32_t patch_lanes = Smaller(planar_.patch_lanes, lanes.count);
    AddressPatches(lanes, patch_lanes);
    points_.AddressPixels(addresses, lanes);
    if (!geometry_.zero_outside && geometry_.taps > 1) {
      const int32_t arrays = OffsetArrays(geometry_.maps_columns);
      for (int32_t i = 0; i < lanes.count; ++i) {
        if (addresses.GetValue(lanes.first + i) >= 0) continue;
        AddressPatch({lanes.first + i, i % patch_lanes * image_.patch_bytes()}, arrays);
      }
      Await<AscendC::HardEvent::S_V>();
    }
    const Slots slots{arena_[planar_.tiles.array_lanes * sizeof(int32_t)],
                      patch_lanes * image_.patch_bytes(), 2, geometry_.zero_outside};
    PatchSteps<Pass> steps{*this, lanes, pass, slots, addresses};
    RunSteps(steps, CeilDiv(lanes.count, patch_lanes) * channels_, slots);
  }

  // As if every patch were inside the image.
  __aicore__ inline void AddressPatches(Lanes lanes, int32_t patch_lanes) const {
    const Ints offsets = As<int32_t>(offsets_.first)[lanes.first];
    AscendC::CreateVecIndex(offsets, 0, patch_lanes);
    AscendC::Muls(offsets, offsets, image_.patch_bytes() * widening_, patch_lanes);
    for (int32_t done = patch_lanes; done < lanes.count; done *= 2) {
      AscendC::DataCopy(offsets[done], offsets, Smaller(done, lanes.count - done));
    }
    for (int32_t tap = 1; tap < OffsetArrays(geometry_.maps_columns); ++tap) {
      AscendC::Adds(offsets[tap * offsets_.pitch], offsets, tap * image_.pixel_bytes() * widening_,
                    lanes.count);
    }
  }

  const Geometry& geometry_;
  const Planar& planar_;
  const Points<kRank>& points_;
  const PlanarBuffers buffers_;
  const Image<kRank> image_;
  const int32_t widening_;  // From bytes in a slot to bytes in the table that Gather reads.
  const Arrays offsets_;
  const Bytes arena_;
  Parts<kRank> parts_;
  Copies<kRank> box_copies_[2];      // For the plain boxes of the part.
  int64_t stray_taps_[kMostStrays];  // Bytes in a channel, or -1.
  int64_t first_channel_;
  int64_t first_plane_;
  int64_t channels_;
};

}  // namespace tao::sampling
