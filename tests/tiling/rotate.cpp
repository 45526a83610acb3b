#include "op_host/rotate_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

namespace {

void ExpectWholeImages(const RotatePlan& plan, const Platform& platform) {
  const RotateTiling& tiling = plan.tiling;
  const int32_t bytes = tiling.input_buffer_bytes;
  const int32_t lanes = bytes / tiling.lane_bytes;
  EXPECT(bytes > 0 && bytes % RotateTiles(tiling).image_bytes() == 0);
  EXPECT(lanes <= 16383);
  EXPECT(4 * RoundUp(bytes, 32) + 3 * RoundUp(4 * lanes, 32) <= platform.ub_bytes);
}

void ExpectPassesInLimits(const RotateTiling& tiling, const Platform& platform) {
  EXPECT(2 * (tiling.input_buffer_bytes + tiling.output_buffer_bytes) + tiling.scratch_bytes <=
         platform.ub_bytes);
  EXPECT(tiling.tile_height <= kMaxBursts && tiling.tile_width <= kMaxBursts);
  for (int32_t i = 0; i < tiling.pass_count; ++i) {
    const RotatePass& pass = tiling.passes[i];
    const int32_t rows = pass.groups * pass.group_rows;
    EXPECT(rows % 16 == 0 && rows <= kRotateMaxPassRows);
    EXPECT((pass.group_pitch | pass.row_pitch | pass.result_pitch) % kBlockBytes == 0);
    EXPECT(pass.group_pitch / kBlockBytes <= kMaxRepeats);  // A repeat for each block of a row.
  }
}

// The tile is not empty, and its last byte is inside both tensors.
void ExpectInside(const RotateTiles& tiles, const RotateShape& shape, const RotateTile& tile) {
  const int64_t total = shape.outer * tiles.image_bytes();
  const auto end = [&](int64_t offset, int64_t rows, int64_t pitch, int64_t columns) {
    return offset + (rows - 1) * pitch + (columns - 1) * shape.pixel_bytes + tile.part_bytes;
  };
  const bool swaps = tiles.swaps_axes();
  EXPECT(tile.height > 0 && tile.width > 0 && tile.part_bytes > 0);
  EXPECT(tile.input_offset >= 0 && tile.output_offset >= 0);
  EXPECT(end(tile.input_offset, tile.height, tiles.input_pitch(), tile.width) <= total);
  EXPECT(end(tile.output_offset, swaps ? tile.width : tile.height, tiles.output_pitch(),
             swaps ? tile.height : tile.width) <= total);
}

void ExpectValid(const RotateShape& shape, const Platform& platform) {
  const RotatePlan plan = PlanRotate(shape, platform);
  const RotateTiling& tiling = plan.tiling;
  EXPECT(plan.block_count >= 1 && plan.block_count <= platform.core_count);
  EXPECT(shape.pixel_bytes % tiling.lane_bytes == 0);
  if (tiling.method == RotateMethod::kGathering) return ExpectWholeImages(plan, platform);
  ExpectPassesInLimits(tiling, platform);

  const RotateTiles tiles(tiling);
  EXPECT(tiling.tiles_down * tiling.tile_height >= shape.height);
  EXPECT(tiling.tiles_across * tiling.tile_width >= shape.width);
  EXPECT(tiling.pixel_parts * tiling.part_bytes >= shape.pixel_bytes);
  for (const int64_t index : {int64_t{0}, tiles.count() / 2, tiles.count() - 1}) {
    ExpectInside(tiles, shape, tiles[index]);
  }
}

// Turned clockwise, the first tile of a 3 * 2^32 byte image is its bottom left corner, and the last
// goes to the bottom right.
void ExpectOffsetsOf64Bits() {
  constexpr int64_t kSide = 1 << 16;
  const RotateTiling tiling = PlanRotate({1, kSide, 1, kSide, 3, 1}, kPlatforms[2]).tiling;
  const RotateTiles tiles(tiling);
  const RotateTile first = tiles[0];
  const RotateTile last = tiles[tiles.count() - 1];
  EXPECT(first.input_offset == (kSide - first.height) * kSide * 3 && first.output_offset == 0);
  EXPECT(last.input_offset == (kSide - last.width) * 3);
  EXPECT(last.output_offset == ((kSide - last.width) * kSide + kSide - last.height) * 3);
}

RotateMethod MethodFor(int64_t side, int64_t pixel_bytes) {
  return PlanRotate({4, side, 1, side, pixel_bytes, 1}, kPlatforms[2]).tiling.method;
}

}  // namespace

int main() {
  constexpr int64_t kHuge = (int64_t{1} << 31) + 5;
  for (const Platform& platform : kPlatforms) {
    for (const int32_t turns : {1, 2, 3}) {
      for (const int64_t pixel : {1, 2, 3, 4, 8, 23, 25, 46, 60, 63, 64, 40001}) {
        ExpectValid({1, 1, 1, 1, pixel, turns}, platform);
        ExpectValid({3, 33, 2, 17, pixel, turns}, platform);
        ExpectValid({8, 1083, 1, 1917, pixel, turns}, platform);
        ExpectValid({kHuge, 3, 1, 2, pixel, turns}, platform);
        ExpectValid({1, kHuge, 1, 3, pixel, turns}, platform);
        ExpectValid({1, 3, kHuge, 2, pixel, turns}, platform);
        ExpectValid({1, 2, 1, kHuge, pixel, turns}, platform);
      }
      ExpectValid({1, 2, 1, 3, kHuge, turns}, platform);
    }
    EXPECT(PlanRotate({1, 1080, 1, 1920, 1, 1}, platform).block_count == platform.core_count);
  }
  ExpectOffsetsOf64Bits();
  EXPECT(MethodFor(32, 3) == RotateMethod::kGathering);
  EXPECT(MethodFor(224, 3) == RotateMethod::kTransposing);
  EXPECT(MethodFor(224, 128) == RotateMethod::kDma);
}
