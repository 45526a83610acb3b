// Fetches taps from packed planes, cell by cell, for vectors across the channels of a group.
#pragma once

#include "kernel_operator.h"

#include "../tile.h"
#include "cells.h"
#include "pipeline.h"

namespace tao::sampling {

// The UB of a PackedFetcher. It serves any image with these taps, so an op reserves it once.
struct PackedMemory {
  __aicore__ inline PackedMemory(AscendC::TPipe& pipe, const Geometry& geometry, const Packed& plan,
                                 const Scratch& scratch)
      : plan(plan), scratch(scratch) {
    const PackedBuffers buffers(geometry, plan);
    addresses = ReserveArrays(pipe, buffers.addresses, plan.tiles);
    arena = Reserve<uint8_t>(pipe, buffers.arena);
    widened = Reserve<float>(pipe, buffers.widened);
  }

  const Packed& plan;
  const Scratch& scratch;
  Arrays addresses;
  Bytes arena;
  Floats widened;
};

template <int32_t kRank>
class PackedFetcher {
 public:
  __aicore__ inline PackedFetcher(const PackedMemory& memory, const Image<kRank>& image,
                                  const Corners<kRank>& corners)
      : memory_(memory),
        image_(image),
        cells_(image, corners, memory.addresses, memory.scratch),
        width_(image.planes().channels),
        cell_lanes_(memory.plan.cell_lanes),
        cell_pitch_(PackedCellPitch(image.geometry(), memory.plan)) {}

  // Hands the taps of a task, whose corners have been found, to a reader:
  //
  //   Prepare()                     vector work on the whole tile
  //   Read(channel, lanes, cells)   floats (lane, [z,] y, x, channel of the group that starts at
  //                                 `channel`), with lanes PackedCellPitch apart, which it may
  //                                 overwrite. The same lanes get their groups in order.
  template <typename Reader>
  __aicore__ inline void Run(const Task& task, Reader& reader) const {
    const Tiles& tiles = memory_.plan.tiles;
    cells_.Address({0, tiles.lanes});
    const int32_t owned = OwnedSpan(tiles, task);
    Steps<Reader> steps{*this, reader, task, CeilDiv(task.channels, width_), owned};
    RunSteps(steps, CeilDiv(owned, cell_lanes_) * steps.groups,
             Bays{memory_.arena, cell_lanes_ * image_.cell_bytes(), kDoubleBuffered,
                  image_.geometry().zero_outside});
  }

 private:
  // A step is one channel group of `cell_lanes` points.
  template <typename Reader>
  struct Steps {
    const PackedFetcher& fetcher;
    Reader& reader;
    const Task& task;
    const int64_t groups;
    const int32_t owned;
    // From Load to Use.
    Lanes lanes = {};
    int64_t channel = 0;
    bool has_one_cell = false;  // Cores would queue for its pixels if each lane fetched them.

    __aicore__ inline void Load(int64_t step, const Bytes& bay) {
      channel = task.first_channel + TakeDigit(step, groups) * fetcher.width_;
      lanes.first = step * fetcher.cell_lanes_;
      lanes.count = Smaller(fetcher.cell_lanes_, owned - lanes.first);
      has_one_cell = fetcher.cells_.AreAllOne(lanes);
      const Input<uint8_t> plane = fetcher.image_.Plane(task.image, channel / fetcher.width_);
      if (has_one_cell) return fetcher.cells_.LoadOne(bay, plane, lanes.first);
      fetcher.cells_.Load(bay, plane, lanes);
    }
    __aicore__ inline void Prepare() { reader.Prepare(); }
    __aicore__ inline void Use(int64_t, const Bytes& bay) {
      const int32_t pitch = fetcher.cell_pitch_;
      const Element element = fetcher.image_.planes().element;
      const Floats cells = element == Element::kFloat ? As<float>(bay) : fetcher.memory_.widened;
      if (element != Element::kFloat) PairsToFloats(cells, bay, element, lanes.count * pitch);
      if (has_one_cell) Repeat(cells, pitch, lanes.count * pitch);
      reader.Read(channel, lanes, cells);
    }
  };

  const PackedMemory& memory_;
  const Image<kRank>& image_;
  const CellLoader<kRank> cells_;
  const int32_t width_;
  const int32_t cell_lanes_;
  const int32_t cell_pitch_;
};

}  // namespace tao::sampling
