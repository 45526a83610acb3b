#include "op_host/core/rearrange_plan.h"
#include "op_host/rotate/rotate_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

namespace {

constexpr int64_t kHuge = (int64_t{1} << 31) + 5;

// The tile is not empty, and its last byte is inside both tensors.
void ExpectInside(const RotateTiles& tiles, const RotateShape& shape, const RotateTile& tile) {
  const int64_t total = shape.outer * shape.height * tiles.input_pitch();
  const auto end = [&](int64_t offset, int64_t rows, int64_t pitch, int64_t columns) {
    return offset + (rows - 1) * pitch + columns * shape.pixel_bytes;
  };
  EXPECT(tile.height > 0 && tile.width > 0);
  EXPECT(tile.input_offset >= 0 && tile.output_offset >= 0);
  EXPECT(end(tile.input_offset, tile.height, tiles.input_pitch(), tile.width) <= total);
  EXPECT(end(tile.output_offset, tile.width, tiles.output_pitch(), tile.height) <= total);
}

void ExpectValidTransposition(const RotateShape& shape, const Platform& platform) {
  const auto [tiling, blocks] = PlanRotate(shape, platform);
  EXPECT(blocks >= 1 && blocks <= platform.core_count);
  EXPECT(RotateBuffers(tiling).bytes() <= platform.ub_bytes);
  for (const int32_t side : {tiling.tile_height, tiling.tile_width}) {
    EXPECT(side % 16 == 0 && side * shape.pixel_bytes % kBlockBytes == 0);
    EXPECT(side * shape.pixel_bytes / kBlockBytes <= kMaxRepeats && side <= kMaxBursts);
  }
  const RotateTiles tiles(tiling);
  EXPECT(tiling.tiles_down * tiling.tile_height >= shape.height);
  EXPECT(tiling.tiles_across * tiling.tile_width >= shape.width);
  for (const int64_t index : {int64_t{0}, tiles.count() / 2, tiles.count() - 1}) {
    ExpectInside(tiles, shape, tiles[index]);
  }
}

// Turned clockwise, the first tile of a 2^33 byte image is its bottom left corner, and the last
// goes to the bottom right.
void ExpectOffsetsOf64Bits() {
  constexpr int64_t kSide = 1 << 16;
  const RotateTiling tiling =
      PlanRotate({1, kSide, 1, kSide, 2, true}, PlatformOf(kAtlasA2)).tiling;
  const RotateTiles tiles(tiling);
  const RotateTile first = tiles[0];
  const RotateTile last = tiles[tiles.count() - 1];
  EXPECT(first.input_offset == (kSide - first.height) * kSide * 2 && first.output_offset == 0);
  EXPECT(last.input_offset == (kSide - last.width) * 2);
  EXPECT(last.output_offset == ((kSide - last.width) * kSide + kSide - last.height) * 2);
}

// The tiles cover the axis once, and each loads a box inside it.
void ExpectCovered(const RearrangeAxis& axis) {
  EXPECT(TileStart(axis, 0) == 0);
  for (const int64_t index : {int64_t{0}, axis.tiles - 3, axis.tiles - 2, axis.tiles - 1}) {
    if (index < 0) continue;
    const int64_t start = TileStart(axis, index), length = TileStart(axis, index + 1) - start;
    EXPECT(start >= 0 && start + axis.extent <= axis.size);
    EXPECT(length > 0 && length <= axis.extent);
  }
}

RearrangePlan CheckedRearrangement(const std::vector<StridedDim>& dims, const Platform& platform) {
  const RearrangePlan plan = PlanRearrange(dims, platform);
  const RearrangeTiling& tiling = plan.tiling;
  EXPECT(plan.used_cores >= 1 && plan.used_cores <= platform.core_count);
  EXPECT(RearrangeBuffers(tiling).bytes() <= platform.ub_bytes);
  EXPECT(tiling.stored.tile_bytes / tiling.lane_bytes <= 16383);
  for (int32_t i = 0; i < tiling.rank; ++i) ExpectCovered(tiling.axes[i]);
  for (const RearrangeRows& rows : {tiling.loaded, tiling.stored}) {
    EXPECT(rows.rank == 0 || tiling.axes[rows.axes[0]].extent <= kMaxBursts);
  }
  const RearrangeAxis& last = tiling.axes[tiling.last_row_axis];
  EXPECT(platform.chip.has_padded_copy || tiling.tiles == 1 || last.stored_step >= kBlockBytes ||
         tiling.stored.row_bytes % kBlockBytes == 0);
  return plan;
}

RearrangePlan CheckedTurn(int64_t images, int64_t height, int64_t width, int64_t pixel,
                          const Platform& platform) {
  return CheckedRearrangement(
      {{images, height * width * pixel}, {width, pixel}, {height, -width * pixel}, {pixel, 1}},
      platform);
}

}  // namespace

int main() {
  for (const Platform& platform : PlatformsThatMeet(kRearrangeNeeds)) {
    for (const int32_t pixel : {1, 2, 4}) {
      for (const bool clockwise : {false, true}) {
        ExpectValidTransposition({3, 33, 2, 17, pixel, clockwise}, platform);
        ExpectValidTransposition({8, 1083, 1, 1917, pixel, clockwise}, platform);
        ExpectValidTransposition({1, kHuge, 3, 129, pixel, clockwise}, platform);
      }
    }
    for (const int64_t pixel : {1, 2, 3, 4, 25, 64, 40001}) {
      CheckedTurn(1, 1, 1, pixel, platform);
      CheckedTurn(3, 33, 17, pixel, platform);
      CheckedTurn(kHuge, 3, 2, pixel, platform);
      EXPECT(CheckedTurn(8, 1083, 1917, pixel, platform).used_cores == platform.core_count);
      // A strip's tiles are as full as an image's.
      EXPECT(CheckedTurn(1, kHuge, 3, pixel, platform).tiling.stored.tile_bytes >= 8192);
      EXPECT(CheckedTurn(1, 2, kHuge, pixel, platform).tiling.stored.tile_bytes >= 8192);
      CheckedRearrangement({{kHuge, 0}, {pixel, 1}}, platform);
      CheckedRearrangement({{49153, 1000 * pixel}, {pixel, 1}}, platform);
    }
  }
  ExpectOffsetsOf64Bits();
}
