#include "op_host/threshold_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

int main() {
  for (const Platform& platform : kPlatforms) {
    for (const int32_t element_bytes : {1, 2, 4}) {
      for (const int64_t count : {1L, 513L, 1L << 20, (1L << 31) + 1, (1L << 36) + 7}) {
        const auto [tiling, blocks] = PlanThreshold(count, element_bytes, {}, platform);
        const int32_t tile_bytes = tiling.tile_length * element_bytes;
        EXPECT(tiling.count == count);
        EXPECT(tile_bytes > 0 && tile_bytes % kGmLineBytes == 0);
        EXPECT(6 * tile_bytes + tiling.tile_length / 8 + 3 * kRepeatBytes <= platform.ub_bytes);
        EXPECT(blocks == (count < 1024 ? 1 : platform.core_count));

        const int64_t lines = CeilDiv(count * element_bytes, kGmLineBytes);
        int64_t covered = 0;
        for (int32_t block = 0; block < blocks; ++block) {
          const Range share = EvenShare(lines, blocks, block);
          EXPECT(share.begin == covered && share.end > covered);
          covered = share.end;
        }
        EXPECT(covered == lines);
      }
    }
  }
}
