// The peer for roiaware_pool3d, which has no CPU kernel in mmcv: the plain way to do it. Every
// point is tested against every box and listed in a dense buffer, from which the voxels are pooled.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace {

struct Problem {
  int64_t points, channels, out_size, slots;
};

void list_points(const Problem& problem, const float* roi, const float* pts, int32_t* lists) {
  const float cos = std::cos(roi[6]), sin = std::sin(roi[6]);
  const auto cell = [&](float offset, float size) {
    return std::min<int64_t>(offset / (size / problem.out_size), problem.out_size - 1);
  };
  for (int64_t point = 0; point < problem.points; ++point) {
    const float* p = pts + 3 * point;
    const float up = p[2] - roi[2];
    if (!(up >= 0 && up <= roi[5])) continue;
    const float x = p[0] - roi[0], y = p[1] - roi[1];
    const float along = x * cos + y * sin, across = y * cos - x * sin;
    if (!(std::abs(along) < roi[3] / 2 && std::abs(across) < roi[4] / 2)) continue;
    const int64_t column =
        cell(along + roi[3] / 2, roi[3]) * problem.out_size + cell(across + roi[4] / 2, roi[4]);
    int32_t* list = lists + (column * problem.out_size + cell(up, roi[5])) * problem.slots;
    if (list[0] < problem.slots - 1) list[++list[0]] = point;
  }
}

void pool_voxel(const Problem& problem, const int32_t* list, const float* features, bool average,
                float* pooled) {
  for (int64_t channel = 0; channel < problem.channels; ++channel) {
    float result = average ? 0 : -std::numeric_limits<float>::infinity();
    for (int32_t slot = 1; slot <= list[0]; ++slot) {
      const float value = features[list[slot] * problem.channels + channel];
      result = average ? result + value : std::max(result, value);
    }
    pooled[channel] = average ? result / list[0] : result;
  }
}

}  // namespace

// Boxes stand on their z. `lists` and `pooled` arrive zeroed.
extern "C" void roiaware_pool3d_peer(const float* rois, const float* pts, const float* features,
                                     int32_t* lists, float* pooled, int64_t boxes, int64_t points,
                                     int64_t channels, int64_t out_size, int64_t slots,
                                     int64_t average, int64_t threads) {
  const Problem problem{points, channels, out_size, slots};
  const int64_t voxels = out_size * out_size * out_size;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (boxes > 1)
  for (int64_t box = 0; box < boxes; ++box) {
    list_points(problem, rois + 7 * box, pts, lists + box * voxels * slots);
    for (int64_t voxel = box * voxels; voxel < (box + 1) * voxels; ++voxel) {
      const int32_t* list = lists + voxel * slots;
      if (list[0] > 0) pool_voxel(problem, list, features, average, pooled + voxel * channels);
    }
  }
}
