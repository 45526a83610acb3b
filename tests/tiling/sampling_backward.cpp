#include "op_host/sampling/sampling_backward_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;
using namespace tao::sampling;

namespace {

constexpr Wanted kBoth{true, true, false};

Problem Bilinear(int64_t batch, int64_t channels, const Extents& input, const Extents& output) {
  return {input[2] > 1 || output[2] > 1 ? 3 : 2, batch, channels, input, output};
}

int64_t TileCount(const Tiles& tiles) { return tiles.count[0] * tiles.count[1] * tiles.count[2]; }

void CheckSums(const SamplingBackwardTiling& tiling, const Platform& platform) {
  const Geometry& geometry = tiling.call.geometry;
  const Sums& sums = tiling.sums;
  for (int32_t axis = 0; axis < geometry.rank; ++axis) {
    const int64_t after = sums.size[axis] - geometry.axes[axis].size - sums.margin[axis];
    EXPECT(sums.margin[axis] >= 0 && sums.margin[axis] < geometry.taps);
    EXPECT(after >= 0 && after < geometry.taps && sums.size[axis] >= geometry.taps);
  }
  EXPECT(sums.group_count == CeilDiv(tiling.call.channels, sums.group_channels));
  EXPECT(CellRowFloats(geometry, sums) <= kPerRepeat<float>);
  EXPECT(sums.run_rows == 1 || sums.run_length == geometry.axes[0].size);
  EXPECT(UnpackerBuffers(geometry.pixel, sums).bytes() <= platform.ub_bytes);
  EXPECT(!sums.has_32_bit_offsets || sums.plane_floats < int64_t{1} << 31);

  const Scattering& scattering = tiling.scattering;
  EXPECT(scattering.tiles.task_count > 0);
  EXPECT(scattering.tiles.channels_per_task % sums.group_channels == 0);
  EXPECT(scattering.cell_lanes % kPerBlock<float> == 0 && scattering.cell_lanes <= kMaxRepeats);
  EXPECT(scattering.band_count <= sums.size[geometry.rank - 1]);
  EXPECT(ScatteringBytes(tiling.call, sums, scattering) <= platform.ub_bytes);
}

void CheckFetching(const SamplingBackwardTiling& tiling, int64_t workspace_bytes) {
  const auto& [planar, packed, packing] = tiling.fetching;
  EXPECT(planar.tiles.task_count > 0 && planar.tiles.tasks_per_tile == 1);
  EXPECT(planar.cell_lanes > 0);
  EXPECT(packed.cell_lanes <= kPerRepeat<float>);  // Their dots take one repeat.
  EXPECT(packing == kNever || (packed.cell_lanes > 0 && packed.tiles.tasks_per_tile == 1));
  if (!tiling.wanted.matrix) return;
  EXPECT(packing != kIfPointsAreScattered);
  EXPECT(workspace_bytes >= tiling.matrix_shares_offset + MatrixTiles(tiling.fetching).task_count *
                                                              kMatrixFloats * kFloatBytes);
}

void CheckPlan(const Problem& problem, bool deterministic, const Platform& platform) {
  const Wanted wanted{true, true, problem.matrix_rows > 0};
  const auto [tiling, blocks, workspace_bytes] =
      MakeBackwardPlan(problem, wanted, deterministic, platform);
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT((tiling.scattering.band_count > 0) == deterministic);
  EXPECT(workspace_bytes >= tiling.sums.copy_count * problem.batch * tiling.sums.group_count *
                                tiling.sums.plane_floats * kFloatBytes);
  EXPECT(!deterministic || (tiling.sums.copy_count == 1 && !tiling.scattering.tiles.stacks_images));
  CheckSums(tiling, platform);
  if (problem.filter != Filter::kNearest) CheckFetching(tiling, workspace_bytes);
}

void CheckSizes(const Platform& platform) {
  const Extents sizes[] = {{1, 1, 1},       {1, 70001, 1},      {3, 5, 7},       {1917, 1083, 1},
                           {223, 191, 161}, {1301, 1303, 1307}, {5L << 31, 1, 1}};
  for (const int64_t channels : {1, 65}) {
    for (const Extents& input : sizes) {
      for (const Extents& output : {sizes[0], sizes[4], input}) {
        CheckPlan(Bilinear(3, channels, input, output), input == output, platform);
      }
    }
  }
}

// A flow with a projective matrix takes the most UB, so every variant must fit beside those.
void CheckVariants(const Platform& platform) {
  for (const Extents& size : {Extents{1917, 1083, 1}, Extents{223, 2, 161}}) {
    for (const Filter filter : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
      for (const Padding padding :
           {Padding::kConstant, Padding::kBorder, Padding::kSymmetric, Padding::kWrap}) {
        for (const Element pixel : {Element::kFloat, Element::kHalf}) {
          Problem problem = Bilinear(1, 64, size, size);
          problem.source = Source::kTransform;
          problem.matrix_rows = problem.rank + 1;
          problem.filter = filter;
          problem.padding = padding;
          problem.pixel = pixel;
          const bool is_tricubic = problem.rank == 3 && filter == Filter::kCubic;
          if (pixel == Element::kHalf && !is_tricubic) problem.layout = Layout::kChannelsLast;
          problem.has_fill = padding == Padding::kConstant;
          CheckPlan(problem, pixel == Element::kHalf, platform);
        }
      }
    }
  }
}

// The order of a sum follows the tiles.
void CheckOrderIgnoresCores() {
  Problem problem = Bilinear(1, 5, {50, 60, 70}, {50, 60, 70});
  problem.source = Source::kTransform;
  problem.matrix_rows = 3;
  const auto tiling_on = [&](int32_t cores) {
    Platform platform = PlatformOf(kAtlasA2);
    platform.core_count = cores;
    return MakeBackwardPlan(problem, {true, true, true}, true, platform).tiling;
  };
  const SamplingBackwardTiling one = tiling_on(1);
  const SamplingBackwardTiling many = tiling_on(40);
  EXPECT(one.scattering.band_count == 1 && many.scattering.band_count == 40);
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
    EXPECT(one.scattering.tiles.size[axis] == many.scattering.tiles.size[axis]);
    EXPECT(MatrixTiles(one.fetching).size[axis] == MatrixTiles(many.fetching).size[axis]);
  }
}

void CheckWorkspace() {
  const Problem problem = Bilinear(1, 1, {224, 192, 160}, {224, 192, 160});
  const Platform platform = PlatformOf(kAtlasA2);
  EXPECT(MakeBackwardPlan(problem, {false, true, false}, false, platform).workspace_bytes == 0);
  const BackwardPlan plan = MakeBackwardPlan(problem, kBoth, false, platform);
  EXPECT(plan.workspace_bytes == RoundUp(226 * 194 * 162 * kFloatBytes, kGmLineBytes));
  EXPECT(TileCount(plan.tiling.scattering.tiles) == plan.tiling.scattering.tiles.task_count);
}

}  // namespace

int main() {
  for (const Platform& platform : PlatformsThatMeet(kSamplingBackwardNeeds)) {
    CheckSizes(platform);
    CheckVariants(platform);
  }
  CheckOrderIgnoresCores();
  CheckWorkspace();
}
