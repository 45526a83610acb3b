// Pass: runs one over all tasks, on the input as it is or on a packed copy.
#pragma once

#include "kernel_operator.h"

#include "pack.h"
#include "packed.h"
#include "planar.h"

namespace tao::sampling {

// Beside what its fetcher asks for, a pass has Locate(task), which calls that of the points with
// its own arrays, and End().
//
// Costly tiles lie together, along an edge or around a hole. So the cores take the tasks `in_turn`,
// and start each round one further on. Where all tasks cost about the same, each core takes a run
// of them instead, and fewer cores wait for the same pixels.
template <typename Fetcher, typename Pass>
__aicore__ inline void RunTasks(Fetcher& fetcher, Pass& pass, const Tiles& tiles, bool in_turn) {
  const int64_t step = in_turn ? AscendC::GetBlockNum() : 1;
  const Range share = in_turn ? Range{0, tiles.task_count} : CoreShare(tiles.task_count);
  int64_t turn = in_turn ? AscendC::GetBlockIdx() : 0;
  for (int64_t round = share.begin; round + turn < share.end; round += step) {
    const Task task = TaskAt(tiles, round + turn);
    pass.Locate(task);
    fetcher.Run(task, pass);
    pass.End();
    if (++turn == step) turn = 0;
  }
}

// Each core looks at one tile, and all come to the same answer.
template <int32_t kRank, typename Pass>
__aicore__ inline bool PointsAreScattered(PlanarFetcher<kRank>& fetcher, Pass& pass,
                                          const Points<kRank>& points, const Planar& planar,
                                          GM_ADDR workspace) {
  const int64_t cores = AscendC::GetBlockNum();
  const int64_t core = AscendC::GetBlockIdx();
  pass.Locate(TaskAt(planar.tiles, planar.tiles.task_count * (2 * core + 1) / (2 * cores)));
  const int32_t own_cycles = fetcher.FetchCycles();
  const AscendC::GlobalTensor<int32_t> shared = GlobalOf<int32_t>(workspace);
  const Ints votes = As<int32_t>(points.scratch(0));
  votes.SetValue(0, own_cycles);
  Await<AscendC::HardEvent::S_MTE3>();
  CopyOut(shared[core], votes, 1);
  AwaitAllCores();
  CopyIn(votes, shared, cores);
  Await<AscendC::HardEvent::MTE2_S>();
  int64_t cycles = 0;
  for (int32_t voter = 0; voter < cores; ++voter) cycles += votes.GetValue(voter);
  return cycles > cores * planar.most_fetch_cycles;
}

// Both forms of the pass are constructed from (pipe, points, arguments). `workspace` is the
// kernel's own, behind CANN's.
template <int32_t kRank, typename PlanarPass, typename PackedPass, typename Arguments>
__aicore__ inline void RunPass(AscendC::TPipe& pipe, const Geometry& geometry,
                               const Fetching& fetching, GM_ADDR input, const Locations& locations,
                               GM_ADDR workspace, const Arguments& arguments) {
  if (fetching.packing != kAlways) {
    const Planar& planar = fetching.planar;
    Points<kRank> points(pipe, geometry, planar.tiles, locations);
    PlanarPass pass(pipe, points, arguments);
    PlanarFetcher<kRank> fetcher(pipe, geometry, planar, input, points);
    if (fetching.packing == kNever ||
        !PointsAreScattered(fetcher, pass, points, planar, workspace)) {
      const bool fits_ub = geometry.pixels * BytesOf(geometry.pixel) <= planar.arena_bytes;
      RunTasks(fetcher, pass, planar.tiles, !fits_ub);
      return;
    }
    pipe.Reset();
  }
  const Packed& packed = fetching.packed;
  GM_ADDR copy = workspace + packed.offset;
  Packer(pipe, geometry, packed, input, copy).Run();
  AwaitAllCores();
  pipe.Reset();
  Points<kRank> points(pipe, geometry, packed.tiles, locations);
  PackedPass pass(pipe, points, arguments);
  PackedFetcher<kRank> fetcher(pipe, geometry, packed, copy, points);
  RunTasks(fetcher, pass, packed.tiles, false);
}

}  // namespace tao::sampling
