#include "op_host/threshold/threshold_plan.h"
#include "tests/tiling/expect.h"

using namespace tao;

namespace {

template <typename Buffers, typename Plan>
void ExpectValid(const Plan& plan, int64_t count, int32_t element_bytes, const Platform& platform) {
  const auto [tiling, blocks] = plan;
  EXPECT(tiling.count == count);
  EXPECT(tiling.tile_bytes == kFullRateBytes);
  EXPECT(Buffers(tiling.tile_bytes).bytes() <= platform.ub_bytes);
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

}  // namespace

int main() {
  for (const Platform& platform : PlatformsThatMeet(kThresholdNeeds)) {
    for (const int32_t bytes : {1, 2, 4}) {
      for (const int64_t count : {1L, 513L, 1L << 20, (1L << 31) + 1, (1L << 36) + 7}) {
        ExpectValid<ThresholdBuffers>(PlanThreshold(count, bytes, {}, platform), count, bytes,
                                      platform);
        ExpectValid<ThresholdBackwardBuffers>(PlanThresholdBackward(count, bytes, {}, platform),
                                              count, bytes, platform);
      }
    }
  }
}
