// Fetches the taps of scattered points from planes as they lie, cell by cell.
#pragma once

#include "kernel_operator.h"

#include "cells.h"
#include "table.h"

namespace tao::sampling {

template <int32_t kRank>
class PlanarCells {
 public:
  // The cells' addresses take the start of the arena.
  __aicore__ inline PlanarCells(const PlanarMemory& memory, const Image<kRank>& image,
                                const Corners<kRank>& corners, const Table<kRank>& table)
      : geometry_(image.geometry()),
        memory_(memory),
        image_(image),
        table_(table),
        cells_(image, corners, {As<float>(memory.arena), memory.offsets.pitch}, memory.scratch) {}

  // For lanes of one image, whose part the reader has begun.
  template <typename Reader>
  __aicore__ inline void Run(const Task& task, int64_t image, Lanes lanes, Reader& reader) const {
    const int32_t at_once = Smaller(memory_.plan.cell_lanes, lanes.count);
    AddressInner(lanes, at_once);
    cells_.Address(lanes);
    if (!geometry_.zero_outside && geometry_.taps > 1) {
      const int32_t arrays = table_.OffsetArrays(geometry_.maps_columns);
      for (int32_t i = 0; i < lanes.count; ++i) {
        if (cells_.IsInner(lanes.first + i)) continue;
        table_.AddressCell({lanes.first + i, i % at_once * image_.cell_bytes()}, arrays);
      }
      Await<AscendC::HardEvent::S_V>();
    }
    const Bays bays{memory_.arena[2 * memory_.offsets.pitch * kFloatBytes],
                    at_once * image_.cell_bytes(), kDoubleBuffered, geometry_.zero_outside};
    Steps<Reader> steps{
        *this, reader, bays, lanes, image, table_.FirstPlane(task), table_.PlaneCount(task)};
    RunSteps(steps, CeilDiv(lanes.count, at_once) * steps.planes, bays);
  }

 private:
  // A step is one plane of `cell_lanes` points.
  template <typename Reader>
  struct Steps {
    const PlanarCells& fetcher;
    Reader& reader;
    const Bays& bays;
    const Lanes all;
    const int64_t image;
    const int64_t first_plane;
    const int64_t planes;
    // From Load to Use.
    Lanes lanes = {};
    int64_t plane = 0;

    __aicore__ inline void Load(int64_t step, const Bytes& bay) {
      const int32_t most = fetcher.memory_.plan.cell_lanes;
      plane = first_plane + TakeDigit(step, planes);
      const int32_t done = step * most;
      lanes = {all.first + done, Smaller(most, all.count - done)};
      fetcher.cells_.Load(bay, fetcher.image_.Plane(image, plane), lanes);
    }
    __aicore__ inline void Prepare() {}
    __aicore__ inline void Use(int64_t, const Bytes& bay) {
      fetcher.table_.Hand(reader, plane, lanes, bay, bays, fetcher.image_.cell_strides(),
                          fetcher.geometry_.maps_columns);
    }
  };

  // As if every cell were inside the image.
  __aicore__ inline void AddressInner(Lanes lanes, int32_t at_once) const {
    const Ints offsets = As<int32_t>(table_.offsets(0))[lanes.first];
    AscendC::CreateVecIndex(offsets, 0, at_once);
    AscendC::Muls(offsets, offsets, image_.cell_bytes() * table_.widening(), at_once);
    Repeat(offsets, at_once, lanes.count);
    for (int32_t tap = 1; tap < table_.OffsetArrays(geometry_.maps_columns); ++tap) {
      AscendC::Adds(As<int32_t>(table_.offsets(tap))[lanes.first], offsets,
                    tap * image_.pixel_bytes() * table_.widening(), lanes.count);
    }
  }

  const Geometry& geometry_;
  const PlanarMemory& memory_;
  const Image<kRank>& image_;
  const Table<kRank>& table_;
  const CellLoader<kRank> cells_;
};

}  // namespace tao::sampling
