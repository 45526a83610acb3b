// The backward pass of deformable_attention, in two halves with the parts in attention/backward/.
//
// The first goes through the queries as the forward pass does. It makes the gradients of the
// locations and the weights, and records where each point lies.
//
// The second goes through `value`. A core takes a region at a time, searches the records for the
// points that reach it, and sums their shares in UB. So nothing is added in GM, where cores would
// queue for the few lines of a small level, and a 16-bit gradient needs no float32 copy. Each pixel
// gets its terms in the order of the records, so its bits never vary, whatever the core count.
#include "common/ascendc.h"

#include "attention/backward/of_points.h"
#include "attention/backward/region_sums.h"

namespace tao::attention {

struct BackwardArguments {
  const DeformableAttentionBackwardTiling& tiling;
  GM_ADDR value;
  GM_ADDR locations;
  GM_ADDR weights;
  GM_ADDR upstream;
  GM_ADDR of_value;
  GM_ADDR of_locations;
  GM_ADDR of_weights;
  GM_ADDR workspace;
};

__aicore__ inline void GoThroughQueries(AscendC::TPipe& pipe, const BackwardArguments& arguments) {
  const DeformableAttentionBackwardTiling& tiling = arguments.tiling;
  const Geometry& geometry = tiling.geometry;
  const bool reads_value = tiling.wanted.locations || tiling.wanted.weights;
  const Locator locator(pipe, geometry, tiling.tiles, arguments.locations, arguments.weights,
                        /*lends=*/false);
  Fetcher fetcher(pipe, geometry, arguments.value, arguments.workspace, locator);
  const Recorder recorder(pipe, tiling, locator, arguments.workspace);
  PointsGradient gradient(pipe, tiling, locator, arguments.upstream, arguments.of_locations,
                          arguments.of_weights);
  for (Tile tile(geometry, tiling.tiles); tile.NextRuns();) {
    while (tile.NextPoints()) {
      locator.Locate(tile);
      if (tiling.wanted.value) recorder.Write(tile);
      if (reads_value) {
        if (!geometry.discrete) locator.Weigh();
        for (int64_t group = 0; group < geometry.group_count; ++group) {
          fetcher.Run(tile, group, gradient);
        }
      }
      Await<AscendC::HardEvent::MTE3_V>();
      if (reads_value) gradient.Write(tile);
    }
  }
}

// Heads share lines of GM, so they come last. Each starts at another region, or else a core might
// get the same, perhaps crowded, one every time.
__aicore__ inline Region RegionAt(const Geometry& geometry, const Level& level,
                                  const Regions& regions, int64_t index) {
  const int64_t count = int64_t{regions.across} * regions.down;
  const int64_t batch = TakeDigit(index, geometry.batch);
  const int64_t turn = TakeDigit(index, count);
  const int64_t group = TakeDigit(index, geometry.group_count);
  const int64_t head = index;
  const int64_t region = (turn + head) % count;
  const Range x = EvenShare(level.width, regions.across, region % regions.across);
  const Range y = EvenShare(level.height, regions.down, region / regions.across);
  return {level,
          batch * geometry.heads + head,
          group,
          static_cast<int32_t>(x.begin),
          static_cast<int32_t>(y.begin),
          static_cast<int32_t>(x.end - x.begin),
          static_cast<int32_t>(y.end - y.begin)};
}

// The regions are dealt out to the cores in turn.
__aicore__ inline void GoThroughValue(AscendC::TPipe& pipe, const BackwardArguments& arguments) {
  const DeformableAttentionBackwardTiling& tiling = arguments.tiling;
  const Geometry& geometry = tiling.geometry;
  Search search(pipe, tiling, arguments.workspace);
  RegionSums sums(pipe, tiling, search, arguments.upstream, arguments.of_value);
  int64_t index = AscendC::GetBlockIdx();
  for (int32_t level = 0; level < geometry.level_count; ++level) {
    const Regions& regions = tiling.regions[level];
    const int64_t count =
        geometry.batch * geometry.heads * geometry.group_count * regions.across * regions.down;
    for (; index < count; index += AscendC::GetBlockNum()) {
      const Region region = RegionAt(geometry, geometry.levels[level], regions, index);
      search.Begin(region);
      for (int32_t found = search.Next(); found > 0; found = search.Next()) sums.Add(region, found);
      sums.Store(region);
    }
    index -= count;
  }
}

}  // namespace tao::attention

extern "C" __global__ __aicore__ void tao_deformable_attention_backward(
    GM_ADDR value, GM_ADDR locations, GM_ADDR weights, GM_ADDR upstream, GM_ADDR of_value,
    GM_ADDR of_locations, GM_ADDR of_weights, GM_ADDR workspace, GM_ADDR tiling_data) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(DeformableAttentionBackwardTiling);
  GET_TILING_DATA(tiling, tiling_data);
  const tao::attention::BackwardArguments arguments{
      tiling,       value,      locations,
      weights,      upstream,   of_value,
      of_locations, of_weights, AscendC::GetUserWorkspace(workspace)};
  AscendC::TPipe pipe;
  tao::attention::GoThroughQueries(pipe, arguments);
  if (tiling.wanted.value) {
    tao::NextStep(pipe);
    tao::attention::GoThroughValue(pipe, arguments);
  }
}
