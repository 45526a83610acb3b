#include "op_host/sampling/affine_grid_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;
using namespace tao::affine_grid;

namespace {

void CheckPlan(const Problem& problem, const Platform& platform) {
  const auto [tiling, blocks, backward_blocks, workspace_bytes] = MakePlan(problem, platform);
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(backward_blocks >= 1 && backward_blocks <= platform.core_count);
  EXPECT(Buffers(tiling).bytes() <= platform.ub_bytes);
  EXPECT(TotalBuffers().bytes() <= platform.ub_bytes);

  int64_t lanes = problem.rank;
  int64_t tiles = 1;
  for (int32_t index = 0; index < problem.rank; ++index) {
    const AffineGridTiling::Axis& axis = tiling.axes[index];
    EXPECT(axis.tile_count == CeilDiv(axis.size, axis.tile_size));
    EXPECT(tiles == 1 || axis.tile_size == 1);  // Or the tile would not be contiguous.
    EXPECT(std::abs((double{axis.coarse} + axis.fine) * axis.size - 1) < 1e-10);
    EXPECT(axis.tile_count == 1 || axis.tile_size >= 2 * axis.least - 1);
    EXPECT(blocks == 1 || axis.tile_count == 1 ||
           lanes * axis.least >= LeastCopied(platform.chip, sizeof(float)));
    lanes *= axis.tile_size;
    tiles *= axis.tile_count;
  }
  EXPECT(tiling.lanes == RoundUp(lanes, kPatternLanes));
  EXPECT(tiling.lanes / kPatternLanes <= kMaxRepeats);
  EXPECT(tiling.tiles_per_image == tiles && tiling.sums_per_image <= kMostSums);
  EXPECT(tiling.sums_per_image == CeilDiv(tiles, tiling.tiles_per_sum));
  EXPECT(workspace_bytes == problem.batch * tiling.sums_per_image * kThetaLanes * 4);
}

}  // namespace

int main() {
  const sampling::Extents sizes[] = {{1, 1, 1},       {2208, 3, 1},    {2209, 3, 1},
                                     {1, 70001, 1},   {1917, 1083, 1}, {5L << 31, 2, 1},
                                     {223, 191, 161}, {1472, 5, 3},    {3, 5, 100003}};
  for (const Platform& platform : PlatformsThatMeet(kNeeds)) {
    for (const int64_t batch : {1, 7, 100000}) {
      for (const sampling::Extents& size : sizes) {
        CheckPlan({size[2] > 1 ? 3 : 2, batch, size, Element::kFloat, false}, platform);
      }
    }
  }
}
