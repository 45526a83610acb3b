#include "op_host/grid_sample_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;
using namespace tao::grid_sample;

namespace {

Problem Bilinear(int64_t batch, int64_t channels, const Extents& input, const Extents& grid) {
  const int32_t rank = input[2] > 1 || grid[2] > 1 ? 3 : 2;
  return {rank, batch, channels, input, grid, Filter::kLinear, Padding::kConstant, false, false};
}

void CheckTiles(const Problem& problem, const Tiles& tiles) {
  int64_t points = 1;
  int64_t tasks = problem.batch * tiles.channel_groups;
  for (int32_t axis = 0; axis < kMaxRank; ++axis) {
    EXPECT(tiles.size[axis] >= 1 && tiles.size[axis] <= tiles.grid_size[axis]);
    EXPECT(tiles.count[axis] == CeilDiv(tiles.grid_size[axis], tiles.size[axis]));
    points *= tiles.grid_size[axis];
    tasks *= tiles.count[axis];
  }
  EXPECT(points == Product(problem.grid_size) && tasks == tiles.task_count);
  EXPECT(tiles.channel_groups == CeilDiv(problem.channels, tiles.channels_per_task));
  EXPECT(tiles.row_lanes % kRowLanes == 0 && tiles.row_lanes >= tiles.size[0]);
  EXPECT(tiles.lanes % kGroupLanes == 0 && tiles.lanes <= tiles.array_lanes);
  EXPECT(tiles.lanes >= tiles.row_lanes * tiles.size[1] * tiles.size[2]);
}

void CheckPlan(const Problem& problem, const Platform& platform) {
  const auto [tiling, blocks, workspace_bytes] = MakePlan(problem, platform);
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(tiling.points < 1 << 20 || blocks == platform.core_count);

  const Planar& planar = tiling.planar;
  CheckTiles(problem, planar.tiles);
  EXPECT(planar.tiles.array_lanes % kPlanarLaneUnit == 0);
  EXPECT(planar.tiles.array_lanes <= kMostPlanarLanes);
  EXPECT(planar.arena_bytes >= 2 * kPlanarPatchLanes * (kBlockBytes << (problem.rank - 1)));

  const Packed& packed = tiling.packed;
  CheckTiles(problem, packed.tiles);
  EXPECT(packed.tiles.size[1] == 1 && packed.tiles.size[2] == 1);
  EXPECT(packed.slab_channels % kPerBlock<float> == 0 && packed.slab_channels <= kPerRepeat<float>);
  EXPECT(packed.slab_count == CeilDiv(problem.channels, packed.slab_channels));
  EXPECT(packed.tiles.channels_per_task % packed.slab_channels == 0);
  EXPECT(packed.patch_lanes >= kRowLanes && packed.patch_lanes % kRowLanes == 0);
  EXPECT(packed.slabs_offset >= 4 * blocks);

  const int64_t elements = problem.batch * problem.channels * tiling.pixels;
  EXPECT(tiling.packing == kNever ? workspace_bytes == 0
                                  : workspace_bytes >= packed.slabs_offset + 4 * elements);
  EXPECT(workspace_bytes <= packed.slabs_offset + 2 * 4 * elements);
}

void CheckLongAxes() {
  for (const int64_t size : {1L, 2L, (1L << 24) - 1, (1L << 24) + 1, (1L << 24) + 4, 3L << 31}) {
    Problem problem = Bilinear(1, 1, {size, 1, 1}, {1, 1, 1});
    EXPECT(static_cast<int64_t>(PlanAxis(problem, size).highest) >= size);
    problem.padding = Padding::kBorder;
    const float last = PlanAxis(problem, size).highest;
    EXPECT(static_cast<int64_t>(last) < size);
    EXPECT(static_cast<double>(std::nextafter(last, INFINITY)) > size - 1.0);
    EXPECT(Has32BitAddresses(problem.input_size) == (size < 1 << 24));
  }
  EXPECT(Has32BitAddresses({1 << 15, (1 << 16) - 1, 1}));
  EXPECT(!Has32BitAddresses({1 << 15, 1 << 16, 1}));
}

void CheckChoices() {
  const auto plan = [](const Problem& problem) { return MakePlan(problem, kPlatforms[2]).tiling; };
  EXPECT(plan(Bilinear(1, 3, {1920, 1080, 1}, {1920, 1080, 1})).packing == kNever);
  EXPECT(plan(Bilinear(1, 256, {1000, 1000, 1}, {10, 10, 1})).packing == kNever);
  EXPECT(plan(Bilinear(2, 16, {256, 256, 1}, {256, 256, 1})).packing == kIfGridIsIrregular);
  EXPECT(plan(Bilinear(64, 256, {14, 14, 1}, {14, 14, 1})).packing == kAlways);

  // A list of points fills its lanes, whichever dim it runs along.
  for (const Extents& grid : {Extents{1, 1000000, 1}, Extents{1, 1, 1000000}, {4, 250000, 1}}) {
    const Tiles tiles = plan(Bilinear(1, 1, {50, 50, 50}, grid)).planar.tiles;
    EXPECT(tiles.task_count * tiles.lanes < 1100000);
  }
}

}  // namespace

int main() {
  const Extents sizes[] = {{1, 1, 1},         {1, 70001, 1},      {3, 5, 7},
                           {33, 2, 1},        {1917, 1083, 1},    {223, 191, 161},
                           {65537, 65539, 1}, {1301, 1303, 1307}, {5L << 31, 1, 1}};
  for (const Platform& platform : kPlatforms) {
    for (const int64_t channels : {1, 4, 65, 4099}) {
      for (const Extents& input : sizes) {
        for (const Extents& grid : sizes) {
          Problem problem = Bilinear(3, channels, input, grid);
          if (input == grid) problem.interpolation = Filter::kNearest;
          CheckPlan(problem, platform);
        }
      }
    }
  }
  CheckLongAxes();
  CheckChoices();
}
