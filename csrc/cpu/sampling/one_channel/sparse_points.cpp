// A small window in each of many images, as in RAFT, or scattered points, as in Mask2Former's loss.
// Locating them keeps the arithmetic units busy, while gathering waits for the cache. One loop from
// the grid to the result does both at once: it locates a vector of points, prefetches for an
// earlier one, and blends a still earlier one.
#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/cache_plan.h"
#include "csrc/cpu/sampling/shortcuts.h"
#include "csrc/cpu/simd/wide.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

using V = Vector<float>;
constexpr int kLanes = kWidth<float>;
constexpr int64_t kFewPoints = 4 * kTilePoints;  // of an image; any more must be scattered

// The batch's points are one run, so a vector of them may reach into the next image.
struct Walk {
  const float *input, *grid;
  float* output;
  int32_t points;  // of an image
  int32_t image_stride, row_stride;
  Unit<V> units[2];
  Axis<float> axes[2];
  Lookahead lookahead;
};

struct Located {
  V weights[2][2];  // of each axis, as in a Pair
  int32_t offsets[kLanes];
  const float* image;  // the first point's
};

template <bool kIsScattered>
[[gnu::flatten]] void sample(const Walk& given, int64_t first_point, int64_t vectors) {
  Walk walk = given;  // a copy, which no store to the output can change
  walk.units[0].fuses = walk.units[1].fuses = torch_fuses_units(2);
  const float* grid = walk.grid + 2 * first_point;
  float* output = walk.output + first_point;
  int64_t image = first_point / walk.points * walk.image_stride;
  int32_t points_left = walk.points - first_point % walk.points;  // in that image

  const auto locate = [&](Located& located) {
    prefetch<Cache::kFirstLevel>(grid, 2 * kTilePoints);
    const auto components = load_deinterleaved<2>(std::exchange(grid, grid + 2 * kLanes));
    Ints firsts[2];
    for_each_index<2>([&](int axis) {
      const Pair<V> pair = walk.axes[axis].pair_at(walk.units[axis].to_pixels(components[axis]));
      firsts[axis] = __builtin_convertvector(pair.first, Ints);
      for (int tap = 0; tap < 2; ++tap) located.weights[axis][tap] = pair.weights[tap];
    });
    const Ints is_in_next = lane_numbers<Ints>() >= points_left;
    store(located.offsets,
          firsts[0] + firsts[1] * walk.row_stride + (is_in_next & walk.image_stride));
    located.image = walk.input + image;
    if ((points_left -= kLanes) <= 0) image += walk.image_stride, points_left += walk.points;
  };
  const auto fetch = [&](const Located& located) {
    if constexpr (kIsScattered) {
      const float* below = in_register(located.image + walk.row_stride);
#pragma GCC unroll 8
      for (const int64_t offset : load_offsets<kLanes>(located.offsets)) {
        prefetch<Cache::kFirstLevel>(located.image, offset);
        prefetch<Cache::kFirstLevel>(below, offset);
      }
      walk.lookahead.next_planes =
          reinterpret_cast<uintptr_t>(walk.input) + (image + walk.image_stride) * sizeof(float);
      walk.lookahead.fetch_next_planes((walk.points - points_left) / unsigned{kLanes});
    } else {
      // These two lanes move through a window's rows from vector to vector.
      prefetch<Cache::kFirstLevel>(located.image, located.offsets[0]);
      prefetch<Cache::kFirstLevel>(located.image,
                                   located.offsets[kLanes - 1] + walk.row_stride + 1);
    }
  };
  const auto blend = [&](const Located& located) {
    const auto& weights = located.weights;
    const auto offsets = load_offsets<kLanes>(located.offsets);
    const auto row = [&](int64_t, bool y) {
      return [run = GatheredRun<float, 2>(located.image + y * walk.row_stride, offsets.data()),
              &weights, y](auto x, int) {
        return (Ints(weights[0][x]) | Ints(weights[1][y])) < 0 ? V{} : run.template get<x>();
      };
    };
    const auto corners =
        blend_with<V, 2, 2>([&](int axis, int tap) { return at_least(weights[axis][tap], V{}); });
    prefetch<Cache::kFirstLevel>(output, kTilePoints);
    store(std::exchange(output, output + kLanes),
          corners.template sum<false, 1, true>(Layout{}, row)[0]);
  };

  constexpr int64_t kLead = kIsScattered ? 8 : 16;  // vectors from locating to blending
  Located ring[2 * kLead];
  const auto at = [&](int64_t vector) -> Located& { return ring[vector & (2 * kLead - 1)]; };
  int64_t vector = 0;
#pragma GCC unroll 1
  for (const int64_t early = std::min(kLead, vectors); vector < early; ++vector) locate(at(vector));
  for (; vector < vectors; ++vector) {
    locate(at(vector));
    fetch(at(vector - 2));
    blend(at(vector - kLead));
  }
#pragma GCC unroll 1
  for (vector = std::max<int64_t>(vectors - kLead, 0); vector < vectors; ++vector)
    blend(at(vector));
}

bool fits(const ForwardProblem& problem) {
  const Layout& layout = problem.layout;
  const Rule& rule = problem.rule;
  return problem.channels == 1 && problem.dtype == c10::ScalarType::Float && !problem.fill &&
         problem.locations.batch > 1 && problem.points() >= kLanes &&
         (problem.points() <= kFewPoints || problem.points() < layout.span()) &&
         (rule.padding == Padding::kConstant ||
          (rule.padding == Padding::kBorder && rule.pads_positions)) &&
         layout.axes == 2 && layout.strides[0] == 1 && !layout.has_long_axis() &&
         problem.image_stride + 2 * layout.span() < INT32_MAX;
}

}  // namespace

bool try_sparse_points(const ForwardProblem& problem, const Threads& threads) {
  if (!fits(problem)) return false;
  const int64_t all_points = problem.locations.batch * problem.points();
  const PositionReader<float> reader(problem.locations);
  const auto [xs, x_step] = reader.evenly_spaced(0, 0, all_points, 0);
  const auto [ys, y_step] = reader.evenly_spaced(0, 0, all_points, 1);
  if (!xs || x_step != 2 || y_step != 2 || ys != xs + 1) return false;
  const Course course = course_of(problem, reader);
  if (problem.points() > kFewPoints && !course.is_scattered) return false;

  Walk walk{.input = static_cast<const float*>(problem.input),
            .grid = xs,
            .output = static_cast<float*>(problem.output),
            .points = static_cast<int32_t>(problem.points()),
            .image_stride = static_cast<int32_t>(problem.image_stride),
            .row_stride = static_cast<int32_t>(problem.layout.strides[1]),
            .lookahead = plan_for_cache(problem, course, threads.count).lookahead};
  for (int axis = 0; axis < 2; ++axis) {
    const Unit<float>& unit = reader.unit(axis);
    walk.units[axis] = {splat<V>(unit.shift), splat<V>(unit.scale), splat<V>(unit.margin)};
    walk.axes[axis] = {problem.layout.sizes[axis], problem.rule};
  }
  const auto kernel = course.is_scattered ? sample<true> : sample<false>;
  threads.share(all_points / kLanes, kSamplesPerThread / kLanes,
                [&](int64_t begin, int64_t end) { kernel(walk, begin * kLanes, end - begin); });
  // The last vector overlaps the one before.
  if (all_points % kLanes != 0) kernel(walk, all_points - kLanes, 1);
  return true;
}

}  // namespace torch_ascend_ops::cpu::sampling
