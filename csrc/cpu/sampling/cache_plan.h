// How the forward pass walks the image so that it stays in cache. The plan never changes a result.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "csrc/cpu/sampling/forward.h"
#include "csrc/cpu/sampling/lookahead.h"

namespace torch_ascend_ops::cpu::sampling {

// How the points move through the image, told from a few runs from all over the output.
struct Course {
  bool is_scattered = false;                      // most points are many rows from the one before
  bool is_steep = false;                          // an output row soon leaves an input row
  std::array<double, kMaxAxes> per_row{0, 1, 0};  // from a point to the one below it, in pixels
};

template <typename Real>
Course course_of(const ForwardProblem& problem, const PositionReader<Real>& reader) {
  constexpr int kRuns = 9;
  constexpr int kRunPoints = 32;
  constexpr Real kManyRows = 4;
  constexpr Real kSteepRows = 0.25;  // for each point
  constexpr double kFarPixels = 1 << 10;
  const int64_t row_points = problem.locations.output_sizes[0];
  const int64_t starts = problem.points() - kRunPoints;
  if (starts < kRuns * kRunPoints) return {};
  Course course;
  int jumps = 0, steep_runs = 0;
  std::array<double, kRuns> row_steps[kMaxAxes]{};
  Positions<Real> run, below;
  for (int index = 0; index < kRuns; ++index) {
    const int64_t image = index * problem.locations.batch / kRuns;
    // Steps of an irrational share do not keep landing on the same row or column.
    const int64_t first = starts * std::fmod((index + 1) * std::numbers::phi, 1);
    reader.read(image, first, kRunPoints, run);
    int steep_points = 0;
    for (int point = 1; point < kRunPoints; ++point) {
      Real rows = 0;
      for (int axis = 1; axis < problem.layout.axes; ++axis) {
        rows += std::abs(run.along[axis][point] - run.along[axis][point - 1]);
      }
      jumps += rows > kManyRows;
      steep_points += rows > kSteepRows;
    }
    steep_runs += steep_points > kRunPoints / 2;
    const bool has_row_below = first + row_points < problem.points();
    reader.read(image, has_row_below ? first + row_points : first, 1, below);
    for (int axis = 0; axis < problem.layout.axes; ++axis) {
      const double step = below.along[axis][0] - run.along[axis][0];
      row_steps[axis][index] =
          has_row_below && std::abs(step) < kFarPixels ? step : course.per_row[axis];
    }
  }
  course.is_scattered = jumps > kRuns * kRunPoints / 2;
  course.is_steep = steep_runs > kRuns / 2;
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    std::ranges::sort(row_steps[axis]);
    course.per_row[axis] = row_steps[axis][kRuns / 2];
  }
  return course;
}

// Of a copy that has the same pixels with this many channels side by side.
inline Layout interleaved(Layout layout, int64_t channels) {
  for (int64_t& stride : layout.strides) stride *= channels;
  layout.channel_stride = 1;
  return layout;
}

// Whether there is a kernel that loads this many adjacent channels at once.
inline bool gains_by_interleaving(const ForwardProblem& problem, int64_t channels) {
  const bool fills_run = problem.dtype == c10::ScalarType::Float &&
                         problem.layout.strides[0] == 1 && (channels == 3 || channels == 4);
  return fills_run || channels * problem.element_bytes >= kVectorBytes;
}

struct CachePlan {
  int64_t group_channels;  // each group goes over all the points, which are located anew
  // The points are cut into lines of this length, and those into tiles. The first tile of every
  // line comes before the second of any. So with one line they are in order, and with a line for
  // each output row they run down strips.
  int64_t line_points;
  int tile_images = 1;
  bool copies_groups = false;  // a thread interleaves a group's planes, and samples its copy
  Lookahead lookahead{};
};

inline constexpr int64_t kCachedBytes = 256 << 10;  // half of a small second-level cache

// How many planes to interleave at a time, or 0 if that would cost more than it saves.
inline int64_t channels_to_copy(const ForwardProblem& problem, const Course& course,
                                int64_t threads) {
  constexpr int64_t kMostBytes = 4 << 20;  // for each thread
  constexpr int64_t kMostChannels = 64;
  const Layout& layout = problem.layout;
  const bool is_float =
      problem.dtype == c10::ScalarType::Float || problem.dtype == c10::ScalarType::Double;
  if (!is_float || problem.channels == 1 || layout.channel_stride < layout.span() ||
      layout.span() < kWidth<float>)
    return 0;
  const int64_t plane_bytes = layout.span() * problem.element_bytes;
  const int64_t per_vector = kVectorBytes / problem.element_bytes;
  const int64_t vectors = std::max<int64_t>(kCachedBytes / (plane_bytes * per_vector), 1);
  const int64_t channels = std::min({problem.channels, vectors * per_vector, kMostChannels});
  if (channels * plane_bytes > kMostBytes || !gains_by_interleaving(problem, channels)) return 0;
  const int64_t copies = problem.locations.batch * divide_up(problem.channels, channels);
  const int64_t taps = static_cast<int>(problem.rule.filter);
  const int64_t rows =
      problem.points() / divide_up(threads, copies) * taps * (layout.axes == 3 ? taps : 1);
  return rows >= layout.span() && (taps > 1 || course.is_scattered) ? channels : 0;
}

template <typename Real>
CachePlan plan_for_cache(const ForwardProblem& problem, const PositionReader<Real>& reader,
                         int64_t threads) {
  // Groups are shared out too, so that a few points with many channels occupy every thread.
  constexpr int64_t kMostChannels = 256;
  const Layout& layout = problem.layout;
  const int64_t batch = problem.locations.batch, points = problem.points();
  const int64_t plane_bytes = layout.pixels() * problem.element_bytes;
  const bool is_cached = batch * problem.channels * plane_bytes <= kCachedBytes;
  const bool is_planar = problem.channels == 1 || layout.channel_stride > layout.strides[0];
  CachePlan plan{std::min(problem.channels, kMostChannels), points};

  // Several planar channels go through a buffer, which only pays for images of very few points.
  const bool continues = problem.channels == 1 || problem.interleaves;
  if (batch > 1 && images_per_tile(points) >= (continues ? 2 : 4)) {
    plan.tile_images = images_per_tile(points);
    if (!continues) plan.group_channels = std::min<int64_t>(problem.channels, 32);
    return plan;
  }

  const Course course = is_cached ? Course{} : course_of(problem, reader);
  if (const int64_t channels = channels_to_copy(problem, course, threads)) {
    plan.group_channels = channels;
    plan.copies_groups = true;
    return plan;
  }
  if (is_cached) return plan;

  if (course.is_scattered && is_planar) {
    // The points come back to a cache line only much later, so a group has only as many planes as
    // stay in cache. But where one plane fits, the misses of a few cost less than locating the
    // points again.
    constexpr int64_t kFewChannels = 4;
    const int64_t cached_planes = kCachedBytes / plane_bytes;
    plan.group_channels = std::min(plan.group_channels,
                                   cached_planes == 0 ? 1 : std::max(cached_planes, kFewChannels));
  }
  const int64_t lanes = problem.dtype == c10::ScalarType::Double ? kWidth<double> : kWidth<float>;
  const int64_t group_bytes =
      ((plan.group_channels - 1) * layout.channel_stride + layout.span()) * problem.element_bytes;
  if (group_bytes <= 2 * kCachedBytes && group_bytes <= points * kCacheLineBytes &&
      batch * problem.channels > plan.group_channels) {
    plan.lookahead.bytes_per_vector = divide_up(group_bytes * lanes, points);
    return plan;
  }
  if (course.is_scattered) return plan;

  // A steep row of the output touches a cache line of many input rows. In a strip, the next output
  // row finds them still there.
  const int64_t row_points = problem.locations.output_sizes[0];
  if (course.is_steep && row_points > 2 * kTilePoints) plan.line_points = row_points;

  // Where the lanes lie in different rows, they take turns at prefetching, and so must look further
  // ahead.
  const int rows_ahead = std::max(static_cast<int>(problem.rule.filter), 2) + 1 +
                         (course.is_steep ? kWidth<float> : 0);
  for (int axis = 0; axis < layout.axes; ++axis) {
    plan.lookahead.offset += std::lround(rows_ahead * course.per_row[axis]) * layout.strides[axis];
  }
  return plan;
}

}  // namespace torch_ascend_ops::cpu::sampling
