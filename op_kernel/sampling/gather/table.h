// Pixels in UB as a table for Gather, and each lane's offsets into it.
#pragma once

#include "kernel_operator.h"

#include "../tile.h"
#include "image.h"
#include "pipeline.h"

namespace tao::sampling {

// The UB of a PlanarFetcher or a StackFetcher. It serves any image with these taps and this
// padding, so an op reserves it once.
struct PlanarMemory {
  __aicore__ inline PlanarMemory(AscendC::TPipe& pipe, const Geometry& geometry, const Planar& plan,
                                 const Bytes& arena, const Scratch& scratch)
      : plan(plan), scratch(scratch), arena(arena) {
    const PlanarBuffers buffers(geometry, plan);
    offsets = ReserveArrays(pipe, buffers.offsets, plan.tiles);
    bounds = Reserve<float>(pipe, buffers.bounds);
    near = Reserve<uint8_t>(pipe, buffers.near);
    far = Reserve<uint8_t>(pipe, buffers.far);
  }

  const Planar& plan;
  const Scratch& scratch;
  const Bytes arena;  // Of `arena_bytes`, which the op places.
  Arrays offsets;
  Floats bounds;
  Bits near;  // With two boxes, the lanes that read the first, and those that read the second.
  Bits far;
};

// One channel's taps of some lanes.
template <int32_t kRank>
struct PlanarTaps {
  Bytes table;
  Element element;
  Ints offsets;  // Of each lane's corner in the table, in bytes.
  // If not 0, the taps along x have offsets of their own, in arrays this many lanes apart.
  int32_t column_pitch;
  Strides<kRank> strides;
  int32_t count;
  int32_t channel_offset;
  // The element is then kInt16, and an entry is a uint8 plus 256 times the one in the next row.
  bool pairs_rows;
  // The commonest case, with its operands ready: the scalar pipe pays for every test and cast.
  const bool is_plain = element == Element::kFloat && column_pitch == 0;
  const Floats floats = As<float>(table);
  const AscendC::LocalTensor<uint32_t> unsigned_offsets = As<uint32_t>(offsets);

  // `row` is y * strides.along[1] + z * strides.along[2] for the tap (x, y, z). Pixels that are not
  // floats go by way of `picked`, with room for a half in each lane.
  __aicore__ inline void Gather(const Floats& result, const Bytes& picked, int32_t x,
                                int32_t row) const {
    if (is_plain) {
      AscendC::Gather(result, floats, unsigned_offsets, row + x * kFloatBytes, count);
    } else if (column_pitch == 0) {
      GatherFloats(result, picked, table, element, offsets,
                   channel_offset + row + x * strides.along[0], count);
    } else {
      GatherFloats(result, picked, table, element, offsets[x * column_pitch], channel_offset + row,
                   count);
    }
  }

  // With `pairs_rows`: the entries as they are.
  __aicore__ inline void GatherPairs(const AscendC::LocalTensor<uint16_t>& pairs, int32_t x,
                                     int32_t row) const {
    AscendC::Gather(pairs, As<uint16_t>(table), As<uint32_t>(offsets[x * column_pitch]),
                    channel_offset + row + (column_pitch == 0 ? x * strides.along[0] : 0), count);
  }
};

// The fetchers hand a task's taps to a reader, which has these:
//
//   Prepare()                      vector work on the whole tile
//   BeginPart(lanes, sticks_out)   unless they stick out, all taps of these lanes are in the image
//   Read(channel, lanes, taps)     some of the part's lanes; each gets its channels in order
template <int32_t kRank>
class Table {
 public:
  __aicore__ inline Table(const PlanarMemory& memory, const Image<kRank>& image,
                          const Corners<kRank>& corners)
      : geometry_(image.geometry()),
        memory_(memory),
        scratch_(memory.scratch),
        image_(image),
        corners_(corners),
        widening_(IsByte(geometry_.pixel) ? 2 : 1),
        can_pair_rows_(kChip.has_every_cast && geometry_.pixel == Element::kUint8 &&
                       geometry_.taps == 2 && !HasOneRow(geometry_)) {}

  // From bytes in a bay to bytes in the table, since Gather cannot pick single ones.
  __aicore__ inline int32_t widening() const { return widening_; }

  __aicore__ inline int32_t OffsetArrays(bool maps_columns) const {
    return maps_columns ? geometry_.taps : 1;
  }
  __aicore__ inline Floats offsets(int32_t tap) const { return memory_.offsets[tap]; }

  __aicore__ inline int64_t PlaneCount(const Task& task) const {
    return task.channels / image_.planes().channels;
  }
  __aicore__ inline int64_t FirstPlane(const Task& task) const {
    return task.first_channel / image_.planes().channels;
  }

  // Hands the reader each channel of the plane that has arrived in a bay.
  template <typename Reader>
  __aicore__ inline void Hand(Reader& reader, int64_t plane, Lanes lanes, const Bytes& bay,
                              const Bays& bays, const Strides<kRank>& strides,
                              bool maps_columns) const {
    PlanarTaps<kRank> taps{bay,
                           geometry_.pixel,
                           As<int32_t>(memory_.offsets.first)[lanes.first],
                           maps_columns ? memory_.offsets.pitch : 0,
                           strides,
                           lanes.count,
                           0,
                           false};
    if (widening_ == 1) return reader.Read(plane, lanes, taps);

    const int32_t channels = image_.planes().channels;
    taps.table = bays.arena[bays.count * bays.bytes];
    taps.element = Element::kHalf;
    for (int32_t axis = 0; axis < kRank; ++axis) taps.strides.along[axis] *= 2;
    BytesToHalves(taps.table, bay, geometry_.pixel, bays.bytes);
    if (can_pair_rows_ && bays.bytes <= kMostPairedPerSample * lanes.count * channels) {
      PairRows(taps.table, bays.bytes, strides.along[1]);
      taps.element = Element::kInt16;
      taps.pairs_rows = true;
    }
    for (int32_t i = 0; i < channels; ++i, taps.channel_offset += 2) {
      reader.Read(plane * channels + i, lanes, taps);
    }
  }

  // The byte offsets in the table of one tap along x. They are small, so floats hold them exactly.
  __aicore__ inline void AddressBox(const Floats& offset, Lanes lanes, const Box<kRank>& box,
                                    const Strides<kRank>& strides, int32_t tap,
                                    uint32_t seams = 0) const {
    const int32_t count = lanes.count;
    const Floats steps = scratch_.second;
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats index = axis == 0 ? offset : steps;
      const float stride = static_cast<float>(strides.along[axis] * widening_);
      AscendC::Adds(index, corners_[axis][lanes.first], -box.least_corner[axis], count);
      if (seams >> axis & 1) {
        LiftNegatives(index, scratch_.first, geometry_.axes[axis].period, count);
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

  // Leads a lane to its cell, wherever that is in the image.
  __aicore__ inline void AddressCell(Stray stray, int32_t arrays) const {
    const int64_t corner = corners_.At(stray.lane, 0);
    const int64_t low = corner - image_.CellOf(corners_, stray).lead;
    for (int32_t tap = 0; tap < arrays; ++tap) {
      const int64_t column = arrays > 1 ? PadIndex(corner + tap, geometry_.axes[0]) : corner;
      const int32_t offset = stray.at + (column - low) * image_.pixel_bytes();
      As<int32_t>(offsets(tap)).SetValue(stray.lane, offset * widening_);
    }
  }

 private:
  // Pairing halves the Gathers, which pays unless there are many more bytes than samples.
  static constexpr int32_t kMostPairedPerSample = 8;

  // table[i] += 256 * table[i + row], from halves to int16.
  __aicore__ inline void PairRows(const Bytes& table, int32_t count, int32_t row) const {
    if constexpr (kChip.has_every_cast) {
      const AscendC::LocalTensor<int16_t> entries = As<int16_t>(table);
      const AscendC::LocalTensor<int16_t> lower = As<int16_t>(scratch_.first);
      const int32_t most = 4 * scratch_.arrays.pitch;
      AscendC::Cast(entries, As<half>(table), AscendC::RoundMode::CAST_RINT, count);
      for (int32_t done = 0; done < count - row; done += most) {
        const int32_t length = Smaller(count - row - done, most);
        AscendC::ShiftLeft(As<uint16_t>(lower), As<uint16_t>(entries[done + row]),
                           uint16_t{kByteBits}, length);
        AscendC::Add(entries[done], entries[done], lower, length);
      }
    }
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
    const Floats mirrored = scratch_.second;
    if (box.lacks_left) {
      SubtractFrom(mirrored, -repeats_edge, columns, count);
      AscendC::Max(columns, columns, mirrored, count);
    }
    if (box.lacks_right) {
      SubtractFrom(mirrored, 2 * last + repeats_edge, columns, count);
      AscendC::Min(columns, columns, mirrored, count);
    }
  }

  const Geometry& geometry_;
  const PlanarMemory& memory_;
  const Scratch& scratch_;
  const Image<kRank>& image_;
  const Corners<kRank>& corners_;
  const int32_t widening_;
  const bool can_pair_rows_;
};

}  // namespace tao::sampling
