// The forward pass: locate, gather, blend and store, task by task.
#pragma once

#include "kernel_operator.h"

#include "gather/blend.h"
#include "gather/pack.h"
#include "gather/packed.h"
#include "gather/planar.h"
#include "gather/stack.h"
#include "gather/whole_planes.h"
#include "locate/positions.h"
#include "store.h"

namespace tao::sampling {

struct ForwardArguments {
  const Call& call;
  const Fetching& fetching;
  Step step;
  GM_ADDR input;
  LocationTensors locations;
  GM_ADDR fills;
  GM_ADDR output;
  GM_ADDR workspace;  // The kernel's own, behind CANN's.
};

__aicore__ inline Arrays ReserveWeights(AscendC::TPipe& pipe, const Geometry& geometry,
                                        const Tiles& tiles) {
  const Floats buffer = Reserve<float>(pipe, WeightBuffers(geometry, tiles).weights);
  return {buffer[kBankPeriodBytes / 2 / kFloatBytes], tiles.array_lanes};
}

// All that is known of a tile's points before any pixel is read.
template <int32_t kRank>
struct Located {
  __aicore__ inline Located(AscendC::TPipe& pipe, const ForwardArguments& arguments,
                            const Tiles& tiles, const Arrays& weight_arrays)
      : scratch(pipe, tiles),
        positions(pipe, arguments.call, tiles, arguments.locations, scratch),
        corners(positions.corners()),
        weights(weight_arrays, corners.geometry().taps),
        filler(pipe, arguments.call.fill, arguments.fills, tiles, corners, scratch) {}

  __aicore__ inline void Locate(const Task& task, bool needs_padding = true) {
    const Arrays fractions = weights.fractions();
    positions.Read(task, fractions);
    needs_padding ? corners.Find(fractions) : corners.FindUnpadded(fractions);
    if (HasOneRow(corners.geometry())) corners.StartAtTheRow(fractions);
  }

  const Scratch scratch;
  Positions<kRank> positions;
  const Corners<kRank>& corners;
  const Weights<kRank> weights;
  Filler<kRank> filler;
};

template <typename Fetcher, int32_t kRank, typename Blend>
__aicore__ inline void SampleAll(Fetcher&& fetcher, Tasks& tasks, Located<kRank>& points,
                                 Blend& blend) {
  while (tasks.Next()) {
    points.Locate(tasks.task);
    fetcher.Run(tasks.task, blend);
  }
}

// Does nothing, and says so, if the cores vote to pack instead.
template <int32_t kRank>
__aicore__ inline bool SamplePlanes(AscendC::TPipe& pipe, const ForwardArguments& arguments) {
  const Call& call = arguments.call;
  const Planar& plan = arguments.fetching.planar;
  Tasks tasks = PlanarTasks(call.geometry, plan);
  const Task& task = tasks.task;
  // The arena keeps the weights out of the other arrays' banks, whose writes would meet their
  // reads.
  const Arrays weights = ReserveWeights(pipe, call.geometry, plan.tiles);
  const Bytes arena = Reserve<uint8_t>(pipe, plan.arena_bytes);
  Located<kRank> points(pipe, arguments, plan.tiles, weights);
  PlanarStore store(pipe, call, plan.tiles, task, arguments.output, points.scratch);
  PlanarBlend<kRank, PlanarStore> blend(pipe, call.geometry, plan.tiles, points.weights,
                                        points.filler, points.scratch, store);
  if (HasOneRow(call.geometry)) blend.SkipSecondRow();
  const PlanarMemory memory(pipe, call.geometry, plan, arena, points.scratch);
  const Image<kRank> image(call.geometry, PlanesOf(call, arguments.input));

  if (plan.tiles.stacks_images) {
    SampleAll(StackFetcher<kRank>(memory, image, points.corners), tasks, points, blend);
    return true;
  }
  if constexpr (!kChip.has_padded_copy) {
    if (plan.whole_plane_bays > 0) {
      SampleAll(WholePlaneFetcher<kRank>(memory, image, points.corners), tasks, points, blend);
      return true;
    }
  }
  PlanarFetcher<kRank> fetcher(memory, image, points.corners);
  if (arguments.fetching.packing == kIfPointsAreScattered && arguments.step == Step::kVoting) {
    points.Locate(TrialTask(plan.tiles));
    if (VotesToPack(fetcher.FetchCycles(), plan, arguments.workspace, points.scratch)) return false;
  }
  while (tasks.Next()) {
    Reach<kRank> reach;
    const bool is_foreseen = points.positions.Foresee(reach, task);
    if (is_foreseen && IsLost(call.geometry, reach)) {
      blend.FillTile(task);
      continue;
    }
    const bool is_loading = is_foreseen && fetcher.LoadAhead(task, reach);
    points.Locate(task, !is_loading);
    fetcher.Run(task, blend);
  }
  return true;
}

template <int32_t kRank>
__aicore__ inline void SamplePacked(AscendC::TPipe& pipe, const ForwardArguments& arguments) {
  const Call& call = arguments.call;
  const Packed& plan = arguments.fetching.packed;
  const Image<kRank> image(call.geometry,
                           Pack(pipe, call, plan, arguments.input, arguments.workspace));
  Tasks tasks(plan.tiles, /*in_turn=*/false);
  Located<kRank> points(pipe, arguments, plan.tiles,
                        ReserveWeights(pipe, call.geometry, plan.tiles));
  PackedStore store(pipe, call, plan, tasks.task, arguments.output);
  PackedBlend<kRank, PackedStore> blend(pipe, call.geometry, plan, points.weights, points.filler,
                                        store);
  const PackedMemory memory(pipe, call.geometry, plan, points.scratch);
  SampleAll(PackedFetcher<kRank>(memory, image, points.corners), tasks, points, blend);
}

// One launch's share, where the cores cannot wait for each other.
template <int32_t kRank>
__aicore__ inline void RunStep(AscendC::TPipe& pipe, const ForwardArguments& arguments) {
  const Fetching& fetching = arguments.fetching;
  const Step step = arguments.step;
  bool packs = fetching.packing == kAlways;
  if (fetching.packing == kIfPointsAreScattered && step != Step::kVoting) {
    const Ints room = Reserve<int32_t>(pipe, kBallotInts);
    packs = CountVotes(fetching.planar, arguments.workspace, room);
    pipe.Reset();
  }
  if (step == Step::kPacking) {
    if (!packs || fetching.packed.is_input) return;
    GM_ADDR copy = arguments.workspace + fetching.packed.offset;
    Packer(pipe, arguments.call, fetching.packed, arguments.input, copy).Run();
  } else if (!packs) {
    SamplePlanes<kRank>(pipe, arguments);
  } else if (step == Step::kSampling) {
    SamplePacked<kRank>(pipe, arguments);
  }
}

template <int32_t kRank>
__aicore__ inline void RunForward(const ForwardArguments& arguments) {
  AscendC::TPipe pipe;
  if constexpr (kChip.has_sync_all) {
    if (arguments.fetching.packing != kAlways) {
      if (SamplePlanes<kRank>(pipe, arguments)) return;
      pipe.Reset();
    }
    SamplePacked<kRank>(pipe, arguments);
  } else {
    RunStep<kRank>(pipe, arguments);
  }
}

}  // namespace tao::sampling
