#include <vector>

#include "op_host/boxes/roiaware_pool3d_plan.h"
#include "tests/tiling/expect.h"

namespace {

using namespace tao;
using namespace tao::roiaware;

constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
constexpr RoiawarePool3dProblem kSweep{113,   166768, 16,   Element::kFloat, {14, 14, 14}, 128,
                                       false, false,  false};
constexpr Platform kA2 = PlatformOf(kAtlasA2);

void TilesCoverThePointsAndKeepCoresBusy(const Platform& platform) {
  for (const int64_t points :
       std::vector<int64_t>{1, 127, 129, 4000, 16384, 70001, 100000, 166768, 10000019, kMaxInt32}) {
    RoiawarePool3dProblem problem = kSweep;
    problem.points = points;
    const RoiawarePool3dPlan plan = PlanRoiawarePool3d(problem, platform);
    const RoiawarePool3dTiling& tiling = plan.tiling;
    EXPECT(plan.used_cores == platform.core_count);
    EXPECT(CeilDiv(points, tiling.tile_points) == tiling.tiles);
    EXPECT(tiling.tile_points % kPerRepeat<float> == 0);
    EXPECT(tiling.list_capacity >= tiling.tile_points);  // Or a round could finish no section.
    const int64_t jobs = int64_t{tiling.tiles} * tiling.groups;
    EXPECT(2 * jobs > platform.core_count);
    EXPECT(tiling.groups == 1 || jobs <= platform.core_count);
    EXPECT(plan.workspace_bytes - tiling.lists_offset == jobs * tiling.list_capacity * 8);
    EXPECT(tiling.groups * tiling.group_sections >= problem.boxes);
    EXPECT(SearchBuffers(tiling.tile_points, false).bytes() <= platform.ub_bytes);
  }
}

void WorkspaceDoesNotGrowWithBoxesOrVoxels() {
  RoiawarePool3dProblem huge = kSweep;
  huge.boxes = int64_t{1} << 33;
  huge.out_size = {100, 100, 100};
  const int64_t bytes = PlanRoiawarePool3d(huge, kA2).workspace_bytes;
  huge.boxes = kRoundSections;
  huge.out_size = kSweep.out_size;
  EXPECT(bytes == PlanRoiawarePool3d(huge, kA2).workspace_bytes);
  EXPECT(bytes < 48 * kSweep.points);
}

void KeysAreAPermutationOfTheVoxels() {
  for (const int64_t side : {1, 2, 3, 14, 16, 101, 102}) {
    RoiawarePool3dProblem problem = kSweep;
    problem.out_size = {side, side, side};
    const RoiawarePool3dTiling tiling = PlanRoiawarePool3d(problem, kA2).tiling;
    EXPECT(tiling.key_bits >= 1 && tiling.key_bits <= kSectionBits);
    EXPECT(tiling.sections_per_box << tiling.key_bits >= side * side * side);
    const uint32_t keys = 1u << tiling.key_bits;
    for (uint32_t voxel = 0; voxel < keys; ++voxel) {
      EXPECT(voxel * tiling.key_factor % keys * tiling.voxel_factor % keys == voxel);
    }
  }
}

void SizesAbove32BitsSurvive() {
  constexpr int64_t kHuge = (int64_t{1} << 32) + 5;
  const RoiawarePool3dProblem problem{
      kHuge, 10, kHuge, Element::kHalf, {2048, 2048, 1025}, kHuge, false, false, true};
  EXPECT(FitsInt32(problem));
  const RoiawarePool3dTiling tiling = PlanRoiawarePool3d(problem, kA2).tiling;
  EXPECT(tiling.boxes == kHuge && tiling.channels == kHuge && tiling.max_pts_per_voxel == kHuge);
  EXPECT(tiling.voxels == int64_t{2048} * 2048 * 1025);
  EXPECT(tiling.sections_per_box == 4100);
  EXPECT(tiling.row_lanes == 256);

  RoiawarePool3dProblem long_axis = kSweep;
  long_axis.out_size[1] = kMaxInt32 + 1;
  EXPECT(!FitsInt32(long_axis));
}

void RowsAreWholeBlocksAndHaveSlots(Element type, bool average, bool backward,
                                    const Platform& platform) {
  RoiawarePool3dProblem problem = kSweep;
  problem.feature_type = type;
  problem.average = average;
  problem.max_pts_per_voxel = 1000;
  problem.with_indices = !backward;
  problem.backward = problem.in_box_order = backward;
  for (problem.channels = 1; problem.channels < 1100; ++problem.channels) {
    const RoiawarePool3dTiling tiling = PlanRoiawarePool3d(problem, platform).tiling;
    EXPECT(tiling.row_lanes * tiling.feature_bytes % kBlockBytes == 0);
    EXPECT(CeilDiv(problem.channels, tiling.row_lanes) == CeilDiv(problem.channels, 256));
    EXPECT(tiling.batch_rows >= 1 && tiling.batch_rows <= kMaxBatchRows);
    EXPECT(tiling.slots >= tiling.batch_rows && tiling.slots <= kMaxSlots);
    EXPECT(VoxelBuffers(tiling, tiling.slots).bytes() <= platform.ub_bytes);
  }
}

}  // namespace

int main() {
  for (const Platform& platform : PlatformsThatMeet(kNeeds))
    TilesCoverThePointsAndKeepCoresBusy(platform);
  WorkspaceDoesNotGrowWithBoxesOrVoxels();
  KeysAreAPermutationOfTheVoxels();
  SizesAbove32BitsSurvive();
  for (const Element type : {Element::kFloat, Element::kHalf}) {
    for (const bool average : {false, true}) {
      for (const Platform& platform : PlatformsThatMeet(kNeeds)) {
        RowsAreWholeBlocksAndHaveSlots(type, average, false, platform);
        RowsAreWholeBlocksAndHaveSlots(type, average, true, platform);
      }
    }
  }
}
