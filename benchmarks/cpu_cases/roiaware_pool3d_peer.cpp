// The peers for roiaware_pool3d and points_in_boxes: the plain way to do them, on several threads.
// Every point is tested against every box. Pooling lists the points in a dense buffer, as mmcv's
// CUDA kernel does.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace {

struct Problem {
  int64_t points, channels, out_size, slots;
};

// It stands on its z.
struct Box {
  explicit Box(const float* values) : roi(values), cos(std::cos(roi[6])), sin(std::sin(roi[6])) {}

  // If the box holds the point, `local` is set to its place along the box's axes.
  bool holds(const float* point, float* local) const {
    local[2] = point[2] - roi[2];
    if (!(local[2] >= 0 && local[2] <= roi[5])) return false;
    const float x = point[0] - roi[0], y = point[1] - roi[1];
    local[0] = x * cos + y * sin;
    local[1] = y * cos - x * sin;
    return std::abs(local[0]) < roi[3] / 2 && std::abs(local[1]) < roi[4] / 2;
  }

  const float* roi;
  float cos, sin;
};

void list_points(const Problem& problem, const float* roi, const float* pts, int32_t* lists) {
  const Box box(roi);
  const auto cell = [&](float offset, float size) {
    return std::min<int64_t>(offset / (size / problem.out_size), problem.out_size - 1);
  };
  for (int64_t point = 0; point < problem.points; ++point) {
    float local[3];
    if (!box.holds(pts + 3 * point, local)) continue;
    const int64_t column = cell(local[0] + roi[3] / 2, roi[3]) * problem.out_size +
                           cell(local[1] + roi[4] / 2, roi[4]);
    int32_t* list = lists + (column * problem.out_size + cell(local[2], roi[5])) * problem.slots;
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

// `lists` and `pooled` arrive zeroed.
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

// The gradient of max pooling, from the `lists` of the forward pass. `gradient` arrives zeroed.
extern "C" void roiaware_pool3d_backward_peer(const float* features, const int32_t* lists,
                                              const float* upstream, float* gradient,
                                              int64_t voxels, int64_t channels, int64_t slots,
                                              int64_t threads) {
#pragma omp parallel for schedule(dynamic, 1024) num_threads(threads)
  for (int64_t voxel = 0; voxel < voxels; ++voxel) {
    const int32_t* list = lists + voxel * slots;
    for (int64_t channel = 0; channel < channels && list[0] > 0; ++channel) {
      int64_t highest = list[1] * channels + channel;
      for (int32_t slot = 2; slot <= list[0]; ++slot) {
        const int64_t element = list[slot] * channels + channel;
        if (features[element] > features[highest]) highest = element;
      }
#pragma omp atomic
      gradient[highest] += upstream[voxel * channels + channel];
    }
  }
}

// Writes `first` (points), or else `every` (points, boxes).
extern "C" void points_in_boxes_peer(const float* rois, const float* pts, int32_t* first,
                                     bool* every, int64_t box_count, int64_t points,
                                     int64_t threads) {
  std::vector<Box> boxes;
  for (int64_t box = 0; box < box_count; ++box) boxes.emplace_back(rois + 7 * box);
#pragma omp parallel for schedule(dynamic, 1024) num_threads(threads) if (points > 1024)
  for (int64_t point = 0; point < points; ++point) {
    float local[3];
    const auto holds = [&](const Box& box) { return box.holds(pts + 3 * point, local); };
    if (first) {
      const auto found = std::find_if(boxes.begin(), boxes.end(), holds);
      first[point] = found == boxes.end() ? -1 : found - boxes.begin();
    } else {
      std::transform(boxes.begin(), boxes.end(), every + point * box_count, holds);
    }
  }
}
