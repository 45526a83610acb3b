#include "op_host/attention/deformable_attention_backward_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;
using namespace tao::attention;

namespace {

struct Shape {
  int32_t height;
  int32_t width;
  int64_t points;
};

// With a contiguous value.
Problem ProblemOf(int64_t batch, int64_t queries, int64_t heads, int64_t channels,
                  const std::vector<Shape>& shapes, Element pixel = Element::kFloat,
                  Element coordinate = Element::kFloat) {
  Problem problem{batch, 0, heads, channels, queries, 0, {}, pixel, coordinate, false, {}};
  for (const Shape& shape : shapes) {
    problem.levels.push_back(
        {problem.pixels, problem.points, shape.points, shape.height, shape.width, kNotCopied});
    problem.pixels += int64_t{shape.height} * shape.width;
    problem.points += shape.points;
  }
  const int64_t head = channels * BytesOf(pixel);
  problem.strides = {problem.pixels * heads * head, head, GroupChannels(problem) * BytesOf(pixel),
                     heads * head};
  return problem;
}

void CheckTiles(const Geometry& geometry, const Tiles& tiles) {
  EXPECT(geometry.group_channels <= kMostGroupChannels);
  EXPECT(geometry.group_channels * BytesOf(geometry.pixel) % kBlockBytes == 0);
  EXPECT(ChannelsOf(geometry, geometry.group_count - 1) > 0);
  EXPECT(geometry.group_count * geometry.group_channels >= geometry.channels);
  EXPECT(geometry.value_bytes == geometry.batch * geometry.strides.batch);
  int64_t copied = 0;
  for (int32_t index = 0; index < geometry.level_count; ++index) {
    const Level& level = geometry.levels[index];
    const int64_t pixels = int64_t{level.height} * level.width;
    EXPECT(geometry.counts_pixels || (pixels - 1) * PixelStride(geometry, level) <= UINT32_MAX);
    if (!IsCopied(level)) continue;
    EXPECT(level.first_copied == copied);
    copied += pixels;
  }
  EXPECT(copied == geometry.copied_pixels && CopyBytes(geometry) <= 1 << 20);

  EXPECT(tiles.run_length >= 1 && tiles.run_length <= kRunLanes);
  EXPECT(tiles.runs == CeilDiv(geometry.queries, tiles.run_length));
  EXPECT(StepsOf(tiles) >= 1 && StepsOf(tiles) <= kMostTileSteps);
  EXPECT(tiles.tile_runs <= kMostTileRuns);
  EXPECT(tiles.tile_runs == 1 || tiles.tile_points >= geometry.points);
}

void CheckForward(const Problem& problem, const Platform& platform) {
  const auto [tiling, cores, workspace] = MakePlan(problem, problem.pixel, false, platform);
  const Geometry& geometry = tiling.geometry;
  CheckTiles(geometry, tiling.tiles);
  EXPECT(ForwardBytes(geometry, tiling.tiles) <= platform.ub_bytes);
  EXPECT(cores >= 1 && cores <= platform.core_count);
  EXPECT(workspace == static_cast<uint64_t>(cores * CopyBytes(geometry)));
  const int32_t last_bytes =
      ChannelsOf(geometry, geometry.group_count - 1) * BytesOf(problem.pixel);
  EXPECT(platform.chip.has_padded_copy || last_bytes >= kBlockBytes || cores == 1);

  // A tile's points decide the order of a sum.
  const Platform alone{1, platform.ub_bytes, platform.chip};
  EXPECT(MakePlan(problem, problem.pixel, false, alone).tiling.tiles.tile_points ==
         tiling.tiles.tile_points);
}

void CheckBackward(const Problem& problem, const Platform& platform) {
  const auto [tiling, cores, workspace] = MakeBackwardPlan(problem, {true, true, true}, platform);
  const Geometry& geometry = tiling.geometry;
  CheckTiles(geometry, tiling.tiles);
  EXPECT(cores >= 1 && cores <= platform.core_count);
  EXPECT(FirstHalfBytes(geometry, tiling.tiles) <= platform.ub_bytes);
  EXPECT(SearchBuffers().bytes() + RegionSumsBuffers(geometry, tiling.region_pixels).bytes() <=
         platform.ub_bytes);
  EXPECT(tiling.records.field_floats == PointCount(geometry));
  const int64_t record_bytes = workspace - cores * CopyBytes(geometry);
  EXPECT(record_bytes >= kRecordFields * kFloatBytes * PointCount(geometry));
  EXPECT(record_bytes <= (kRecordFields + 1) * kFloatBytes * PointCount(geometry));
  const int64_t row_bytes = geometry.heads * geometry.channels * BytesOf(geometry.pixel);
  EXPECT((geometry.queries - 1) * row_bytes / tiling.upstream_unit <= UINT32_MAX);
  for (int32_t index = 0; index < geometry.level_count; ++index) {
    const Level& level = geometry.levels[index];
    const auto [across, down] = tiling.regions[index];
    EXPECT(across >= 1 && across <= level.width && down >= 1 && down <= level.height);
    const int64_t width = CeilDiv(int64_t{level.width}, across);
    EXPECT(RegionPixels(width, CeilDiv(int64_t{level.height}, down)) <= tiling.region_pixels);
    EXPECT((width + 1) * geometry.group_channels / kPerBlock<float> <= UINT8_MAX);
  }
}

const std::vector<Shape> kEncoder = {{100, 167, 4}, {50, 84, 4}, {25, 42, 4}, {13, 21, 4}};
const std::vector<Shape> kDecoder = {{80, 80, 3}, {40, 40, 6}, {20, 20, 3}};

void CheckEveryKindOfProblem(const Platform& platform) {
  const std::vector<Shape> pyramids[] = {
      kEncoder,      kDecoder,          {{1, 1, 1}},         {{40, 40, 2}, {3, 3, 0}},
      {{5, 7, 700}}, {{9000, 9000, 4}}, {{1, kMostSide, 5}}, {{kMostSide, 3, 17}}};
  const std::pair<Element, Element> dtypes[] = {{Element::kFloat, Element::kFloat},
                                                {Element::kHalf, Element::kHalf},
                                                {Element::kHalf, Element::kFloat}};
  for (const std::vector<Shape>& shapes : pyramids) {
    for (const auto& [pixel, coordinate] : dtypes) {
      for (const int64_t channels : {1, 16, 24, 32, 33, 600}) {
        for (const int64_t queries : {1, 300, 5000000}) {
          const Problem problem = ProblemOf(3, queries, 8, channels, shapes, pixel, coordinate);
          CheckForward(problem, platform);
          if (Meets(platform.chip, kBackwardNeeds)) CheckBackward(problem, platform);
        }
      }
    }
  }
}

}  // namespace

int main() {
  const Problem encoder = ProblemOf(1, 22223, 8, 32, kEncoder);
  const Problem decoder = ProblemOf(8, 300, 8, 32, kDecoder);
  EXPECT(IsWorthPacking(encoder) && !IsWorthPacking(decoder));
  EXPECT(!IsWorthPacking(ProblemOf(1, 22223, 1, 32, kEncoder)));  // It lies so already.

  // Half pays for its casts with the UB that it saves, and copies no more levels than float32.
  const Platform a2 = PlatformOf(kAtlasA2);
  const Problem halves = ProblemOf(1, 22223, 8, 32, kEncoder, Element::kHalf, Element::kHalf);
  EXPECT(MakeBackwardPlan(halves, {true, true, true}, a2).tiling.tiles.tile_points == 16);
  EXPECT(MakeBackwardPlan(decoder, {true, true, true}, a2).tiling.tiles.tile_points == 12);
  for (const Element pixel : {Element::kFloat, Element::kHalf}) {
    const Problem problem = ProblemOf(1, 5120, 8, 32, {{64, 64, 4}, {32, 32, 4}}, pixel, pixel);
    EXPECT(MakePlan(problem, pixel, false, a2).tiling.geometry.copied_pixels == 32 * 32);
  }

  std::vector<int64_t> list = ToList(decoder);
  EXPECT(ToList(*FromList(list.data(), list.size())) == list);
  EXPECT(!FromList(list.data(), list.size() - 1));
  ++list.back();  // The last level now reaches beyond the value.
  EXPECT(!FromList(list.data(), list.size()));

  for (const Platform& platform : PlatformsThatMeet(kForwardNeeds)) {
    CheckEveryKindOfProblem(platform);
    for (const Problem& problem : {encoder, decoder}) {
      EXPECT(MakePlan(problem, problem.pixel, false, platform).used_cores == platform.core_count);
    }
  }
}
