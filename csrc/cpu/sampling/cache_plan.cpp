#include "csrc/cpu/sampling/cache_plan.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

int64_t per_vector(const ForwardProblem& problem) {
  return problem.dtype == c10::ScalarType::Double ? kWidth<double> : kWidth<float>;
}

// How many planes to interleave at a time, or 0 if that would cost more than it saves.
int64_t channels_to_copy(const ForwardProblem& problem, const Course& course, int64_t threads) {
  constexpr int64_t kMostBytes = 4 << 20;  // for each thread
  constexpr int64_t kMostChannels = 64;
  const Layout& layout = problem.layout;
  const int64_t taps = static_cast<int>(problem.rule.filter), span = layout.span();
  if ((problem.dtype != c10::ScalarType::Float && problem.dtype != c10::ScalarType::Double) ||
      layout.channel_stride < span || span < kWidth<float> || (taps == 1 && !course.is_scattered)) {
    return 0;
  }
  const int64_t vectors = std::max<int64_t>(kCachedBytes / (span * kVectorBytes), 1);
  const int64_t channels =
      std::min({problem.channels, vectors * per_vector(problem), kMostChannels});
  if (channels * span * problem.element_bytes > kMostBytes ||
      !gains_by_interleaving(problem, channels))
    return 0;
  // Copying a pixel costs about what is saved on one row of taps.
  const int64_t copies = problem.locations.batch * divide_up(problem.channels, channels);
  const int64_t rows =
      problem.points() / divide_up(threads, copies) * taps * (layout.axes == 3 ? taps : 1);
  return rows >= std::max<int64_t>(span, kTilePoints) ? channels : 0;
}

// Scattered points come back to a cache line only much later, so a group has only as many planes as
// stay in cache. But where one plane fits, the misses of a few cost less than locating the points
// again.
int64_t planes_at_once(const ForwardProblem& problem) {
  constexpr int64_t kFewChannels = 4;
  const int64_t cached_planes = kCachedBytes / (problem.layout.pixels() * problem.element_bytes);
  return cached_planes == 0 ? 1 : std::max(cached_planes, kFewChannels);
}

// At most `most` channels, and about as many in the last group: threads share out groups by number.
int64_t even_groups(int64_t channels, int64_t most) {
  return divide_up(channels, divide_up(channels, most));
}

// A steep row of the output touches a cache line of many input rows. In a strip, the next output
// row finds them still there.
void cut_into_strips(const ForwardProblem& problem, CachePlan& plan) {
  // In a transposed view every point has a line of its own. Lines that lie a multiple of this apart
  // share a few of the cache's sets, which then hold only a narrow strip of several planes.
  constexpr int64_t kAliasingBytes = 1024;
  const bool aliases = problem.layout.strides[0] * problem.element_bytes % kAliasingBytes == 0;
  const int width = aliases && plan.group_channels > 2 ? kTilePoints / 4 : kTilePoints;
  const int64_t row_points = problem.locations.output_sizes[0];
  if (row_points > 2 * width) plan.line_points = row_points, plan.tile_points = width;
}

}  // namespace

bool gains_by_interleaving(const ForwardProblem& problem, int64_t channels) {
  const bool fills_run = problem.dtype == c10::ScalarType::Float &&
                         problem.rule.filter != Filter::kNearest &&
                         (channels == 3 || channels == 4) &&
                         (problem.layout.axes == 2 || problem.rule.filter == Filter::kLinear);
  // Nearest mode copies only for scattered points, and in float64 has no shorter way for them.
  const bool shares_line = problem.dtype == c10::ScalarType::Double &&
                           problem.rule.filter == Filter::kNearest && channels > 1;
  return fills_run || shares_line || channels >= per_vector(problem);
}

CachePlan plan_for_cache(const ForwardProblem& problem, const Course& course, int64_t threads) {
  // Groups are shared out too, so that a few points with many channels occupy every thread.
  constexpr int64_t kMostChannels = 256, kMostBufferedChannels = 32;
  const Layout& layout = problem.layout;
  const int64_t batch = problem.locations.batch, points = problem.points();
  CachePlan plan{even_groups(problem.channels, kMostChannels), points};

  // Several planar channels go through a buffer, which only pays for images of very few points.
  const bool continues = problem.channels == 1 || problem.interleaves;
  if (batch > 1 && images_per_tile(points) >= (continues ? 2 : 4)) {
    plan.tile_images = images_per_tile(points);
    if (!continues) plan.group_channels = even_groups(problem.channels, kMostBufferedChannels);
    plan.touches_images = !problem.is_cached() && layout.pixels() > 8 * points;
    return plan;
  }
  if (const int64_t channels = channels_to_copy(problem, course, threads)) {
    plan.group_channels = channels;
    plan.copies_groups = true;
    return plan;
  }
  if (problem.is_cached()) return plan;

  if (course.is_scattered && layout.channel_stride > layout.strides[0]) {
    plan.group_channels =
        even_groups(problem.channels, std::min(planes_at_once(problem), kMostChannels));
  }
  const int64_t group_bytes =
      ((plan.group_channels - 1) * layout.channel_stride + layout.span()) * problem.element_bytes;
  if (group_bytes <= std::min(2 * kCachedBytes, points * kCacheLineBytes) &&
      batch * problem.channels > plan.group_channels) {
    plan.lookahead.bytes_per_vector = divide_up(group_bytes * per_vector(problem), points);
  } else if (!course.is_scattered) {
    plan.lookahead.offset = course.ahead(problem);
  }
  if (course.is_steep && !course.is_scattered) cut_into_strips(problem, plan);
  return plan;
}

}  // namespace torch_ascend_ops::cpu::sampling
