#include <initializer_list>

#include "op_host/boxes/points_in_boxes_plan.h"
#include "tests/tiling/expect.h"

int main() {
  using namespace tao;
  for (const Platform& platform : PlatformsThatMeet(kPointsInBoxesNeeds)) {
    for (const int64_t scenes : {1, 3, 47, 100000}) {
      for (const int64_t points : {1LL, 129LL, 16384LL, 166768LL, 1LL << 33}) {
        const PointsInBoxesPlan plan =
            PlanPointsInBoxes({scenes, points, 5, false, false}, platform);
        const PointsInBoxesTiling& tiling = plan.tiling;
        EXPECT(CeilDiv(points, tiling.tile_points) == tiling.tiles);
        EXPECT(tiling.tile_points % kPerRepeat<float> == 0);
        EXPECT(boxes::LocatorBuffers(tiling.tile_points).bytes() <= platform.ub_bytes);
        EXPECT(plan.used_cores >= 1 && plan.used_cores <= platform.core_count);
        EXPECT(points < 16384 || 2 * scenes * tiling.tiles > platform.core_count);
      }
    }
  }
}
