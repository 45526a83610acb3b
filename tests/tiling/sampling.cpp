#include "op_host/sampling/sampling_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;
using namespace tao::sampling;

namespace {

Problem Bilinear(int64_t batch, int64_t channels, const Extents& input, const Extents& output) {
  return {input[2] > 1 || output[2] > 1 ? 3 : 2, batch, channels, input, output};
}

void CheckTiles(const Problem& problem, const Tiles& tiles) {
  const int64_t images = tiles.stacks_images ? problem.batch : 1;
  int64_t points = 1;
  int64_t tasks = problem.batch / images * tiles.tasks_per_tile;
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) {
    EXPECT(tiles.size[axis] >= 1 && tiles.size[axis] <= tiles.grid_size[axis]);
    EXPECT(tiles.count[axis] == CeilDiv(tiles.grid_size[axis], tiles.size[axis]));
    EXPECT(problem.source != Source::kTransform || tiles.merged_width > 0 ||
           tiles.grid_size[axis] == problem.output_size[axis]);
    points *= tiles.grid_size[axis];
    tasks *= tiles.count[axis];
  }
  EXPECT(points == images * Product(problem.output_size) && tasks == tiles.task_count);
  EXPECT(tiles.tasks_per_tile == CeilDiv(problem.channels, tiles.channels_per_task));
  EXPECT(tiles.row_lanes % kPerBlock<float> == 0 && tiles.row_lanes >= tiles.size[0]);
  EXPECT(tiles.row_lanes * BytesOf(problem.pixel) % kBlockBytes == 0);
  EXPECT(!problem.has_points || tiles.row_lanes * BytesOf(problem.coordinate) % kBlockBytes == 0);
  EXPECT(tiles.merged_width == 0 || tiles.size[0] % problem.output_size[0] == 0);
  EXPECT(!tiles.stacks_images || (tiles.count[0] == 1 && tiles.size[1] <= kMostStacked));
  EXPECT(tiles.lanes % kRepeatLanes == 0 && tiles.lanes <= tiles.array_lanes);
  EXPECT(tiles.array_lanes % kArrayLaneUnit == 0 && tiles.array_lanes <= kMostLanes);
  EXPECT(tiles.lanes >= tiles.row_lanes * tiles.size[1] * tiles.size[2]);
}

void CheckStores(const Problem& problem, const Tiles& tiles, const Chip& chip) {
  EXPECT(tiles.least_owned >= LeastCopied(chip, BytesOf(problem.pixel)) && OwnLongRows(tiles));
  EXPECT((tiles.size[0] < tiles.least_owned) == problem.pads_rows);
}

void CheckPlan(Problem problem, const Platform& platform) {
  problem.pads_rows = MustPadRows(problem, platform.chip);
  const auto [tiling, blocks, workspace_bytes] = MakePlan(problem, platform);
  const Geometry& geometry = tiling.call.geometry;
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(tiling.call.points < 1 << 20 || blocks == platform.core_count);

  const Planar& planar = tiling.fetching.planar;
  CheckTiles(problem, planar.tiles);
  CheckStores(problem, planar.tiles, platform.chip);
  const int32_t cells = planar.cell_lanes * CellRows(geometry) * PlanarCellRowBytes(geometry);
  if (planar.whole_plane_bays > 0) {
    const int64_t planes = Smaller(planar.tiles.channels_per_task, planar.whole_plane_bays);
    EXPECT(planar.arena_bytes >= planes * WholePlaneBytes(geometry));
  } else {
    EXPECT(planar.cell_lanes >= kRowLanes);
    EXPECT(planar.arena_bytes >=
           BaysOfRoom(geometry.pixel, 2) * cells + 2 * planar.tiles.array_lanes * kFloatBytes);
  }

  const Packed& packed = tiling.fetching.packed;
  CheckTiles(problem, packed.tiles);
  CheckStores(problem, packed.tiles, platform.chip);
  EXPECT(packed.group_channels * BytesOf(packed.element) % kBlockBytes == 0);
  EXPECT(geometry.taps == 1 || packed.group_channels <= kPerRepeat<float>);
  EXPECT(PackedCellPitch(geometry, packed) / kPerBlock<float> <= UINT8_MAX);
  EXPECT(packed.group_count == CeilDiv(problem.channels, packed.group_channels));
  EXPECT(packed.tiles.channels_per_task % packed.group_channels == 0);
  EXPECT(packed.cell_lanes > 0 &&
         packed.cell_lanes % Larger(kRowLanes, RowLaneUnit(tiling.call)) == 0);
  EXPECT(packed.offset >= kBallotCopies * kGmLineBytes &&
         kMostVoters * kBlockBytes <= kGmLineBytes);
  EXPECT(PackerBuffers(problem.pixel, packed).bytes() <= platform.ub_bytes);

  const int64_t elements = packed.is_input ? 0 : problem.batch * problem.channels * geometry.pixels;
  EXPECT(tiling.fetching.packing == kNever || (packed.is_input && !platform.chip.has_sync_all)
             ? workspace_bytes == 0
             : workspace_bytes >= packed.offset + BytesOf(packed.element) * elements);
  EXPECT(workspace_bytes <= packed.offset + 2 * 4 * elements);
}

void CheckSizes(const Platform& platform) {
  const Extents sizes[] = {{1, 1, 1},         {1, 70001, 1},      {3, 5, 7},
                           {33, 2, 1},        {1917, 1083, 1},    {223, 191, 161},
                           {65537, 65539, 1}, {1301, 1303, 1307}, {5L << 31, 1, 1}};
  for (const int64_t channels : {1, 4, 65, 4099}) {
    for (const Extents& input : sizes) {
      for (const Extents& output : sizes) {
        Problem problem = Bilinear(3, channels, input, output);
        if (input == output) problem.filter = Filter::kNearest;
        if (channels == 4) problem.source = Source::kTransform;
        CheckPlan(problem, platform);
        if (Product(input) > 1000 || Product(output) > 1000) continue;
        problem.batch = 1001;
        CheckPlan(problem, platform);
      }
    }
  }
}

// A flow with a projective matrix takes the most UB, so every variant must fit beside those.
void CheckVariants(const Platform& platform) {
  for (const Extents& size : {Extents{1917, 1083, 1}, Extents{223, 191, 161}}) {
    for (const Filter filter : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
      for (const Padding padding : {Padding::kConstant, Padding::kSymmetric, Padding::kWrap}) {
        for (const Element pixel : {Element::kFloat, Element::kHalf, Element::kUint8}) {
          Problem problem = Bilinear(1, 64, size, size);
          problem.source = Source::kTransform;
          problem.matrix_rows = problem.rank + 1;
          problem.filter = filter;
          problem.padding = padding;
          problem.pixel = pixel;
          if (pixel == Element::kHalf) problem.layout = Layout::kChannelsLast;
          problem.has_fill = padding == Padding::kConstant;
          CheckPlan(problem, platform);
          if (pixel != Element::kUint8) continue;
          problem.channels = kMostInterleaved;
          problem.layout = Layout::kInterleaved;
          problem.interleaves_output = true;
          CheckPlan(problem, platform);
        }
      }
    }
  }
}

// On the 310P a tile's rows must be long, and the largest cells must still fit beside them.
void CheckNarrowOutputs() {
  for (int64_t width = 1; width < 140; ++width) {
    for (const Element pixel : {Element::kFloat, Element::kHalf, Element::kUint8}) {
      Problem problem = Bilinear(1, 16, {9, 9, 9}, {width, 1 + width % 7, 3});
      problem.source = Source::kTransform;
      problem.matrix_rows = 4;
      problem.filter = Filter::kCubic;
      problem.pixel = pixel;
      problem.has_fill = true;
      if (pixel != Element::kUint8) problem.layout = Layout::kChannelsLast;
      CheckPlan(problem, PlatformOf(kAscend310P));
    }
  }
}

void CheckLongAxes() {
  for (const int64_t size : {1L, 2L, (1L << 24) - 1, (1L << 24) + 1, (1L << 24) + 4, 3L << 31}) {
    Problem problem = Bilinear(1, 1, {size, 1, 1}, {1, 1, 1});
    EXPECT(static_cast<int64_t>(PlanAxis(problem, 0).highest) >= size);
    problem.padding = Padding::kBorder;
    const float last = PlanAxis(problem, 0).highest;
    EXPECT(static_cast<int64_t>(last) < size);
    EXPECT(static_cast<double>(std::nextafter(last, INFINITY)) > size - 1.0);
    EXPECT(Has32BitAddresses(problem.input_size) == (size < 1 << 24));
  }
  EXPECT(Has32BitAddresses({1 << 15, (1 << 16) - 1, 1}));
  EXPECT(!Has32BitAddresses({1 << 15, 1 << 16, 1}));
}

void CheckChoices() {
  const auto plan = [](const Problem& problem) {
    return MakePlan(problem, PlatformOf(kAtlasA2)).tiling.fetching;
  };
  EXPECT(plan(Bilinear(1, 3, {1920, 1080, 1}, {1920, 1080, 1})).packing == kNever);
  EXPECT(plan(Bilinear(1, 256, {1000, 1000, 1}, {10, 10, 1})).packing == kNever);
  EXPECT(plan(Bilinear(2, 16, {256, 256, 1}, {256, 256, 1})).packing == kIfPointsAreScattered);
  EXPECT(plan(Bilinear(4, 64, {16, 16, 16}, {16, 16, 16})).packing == kAlways);
  const Fetching small = plan(Bilinear(64, 256, {14, 14, 1}, {14, 14, 1}));
  EXPECT(small.packing == kNever && small.planar.tiles.stacks_images);

  // A list of points fills its lanes, whichever dim it runs along.
  for (const Extents& grid : {Extents{1, 1000000, 1}, Extents{1, 1, 1000000}, {4, 250000, 1}}) {
    const Tiles tiles = plan(Bilinear(1, 1, {50, 50, 50}, grid)).planar.tiles;
    EXPECT(tiles.task_count * tiles.lanes < 1100000);
  }
}

// A matrix's tiles fill their lanes at any width.
void CheckWidths() {
  for (int64_t width = 1; width < 200; width += 4) {
    const Extents size{width, 130, 20000 / width};
    Problem problem = Bilinear(1, 1, size, size);
    problem.source = Source::kTransform;
    problem.has_points = false;
    const Tiles tiles = MakePlan(problem, PlatformOf(kAtlasA2)).tiling.fetching.planar.tiles;
    EXPECT(tiles.task_count * tiles.lanes < 1.3 * Product(size));
  }
}

void CheckZooms() {
  for (const float zoom : {0.5f, 1.2f, 3.0f, 1e30f, NAN}) {
    Problem problem = Bilinear(1, 3, {1920, 1080, 1}, {1920, 1080, 1});
    problem.source = Source::kTransform;
    problem.has_points = false;
    problem.pixel = Element::kUint8;
    problem.layout = Layout::kInterleaved;
    problem.matrix_rows = 2;
    const float turned[] = {0.8f * zoom, -0.6f * zoom, 0, 0.6f * zoom, 0.8f * zoom, 0};
    std::memcpy(problem.matrix_bits.data(), turned, sizeof(turned));
    const SamplingTiling tiling = MakePlan(problem, PlatformOf(kAtlasA2)).tiling;
    CheckTiles(problem, tiling.fetching.planar.tiles);
    EXPECT(HoldsForeseenBoxes(tiling.call, tiling.fetching.planar) == (zoom < 4));
  }
}

void CheckLists() {
  Problem problem = Bilinear(2, 3, {4, 5, 6}, {7, 8, 9});
  problem.fill_bits[3] = 0xffc00001;
  const std::vector<int64_t> list = ToList(problem);
  const Problem same = FromList(list.data(), list.size()).value();
  EXPECT(same.output_size == problem.output_size && same.fill_bits == problem.fill_bits);
  EXPECT(!FromList(list.data(), list.size() - 1));
}

}  // namespace

int main() {
  for (const Platform& platform : PlatformsThatMeet(kSamplingNeeds)) {
    CheckSizes(platform);
    CheckVariants(platform);
  }
  CheckNarrowOutputs();
  CheckLongAxes();
  CheckChoices();
  CheckWidths();
  CheckZooms();
  CheckLists();
}
