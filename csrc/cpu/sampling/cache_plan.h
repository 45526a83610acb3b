// How the forward pass walks the image so that it stays in cache. The plan never changes a result.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "csrc/cpu/sampling/forward.h"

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

struct CachePlan {
  int64_t group_channels;  // each group goes over all the points, which are located anew
  int64_t input_ahead;     // as in TileSamples
  // The points are cut into lines of this length, and those into tiles. The first tile of every
  // line comes before the second of any. So with one line they are in order, and with a line for
  // each output row they run down strips.
  int64_t line_points;
};

template <typename Real>
CachePlan plan_for_cache(const ForwardProblem& problem, const PositionReader<Real>& reader) {
  // Groups are shared out too, so that a few points with many channels occupy every thread.
  constexpr int64_t kMostChannels = 256;
  constexpr int64_t kCachedBytes = 256 << 10;  // half of a small second-level cache

  const Layout& layout = problem.layout;
  const int64_t plane_bytes =
      layout.sizes[0] * layout.sizes[1] * layout.sizes[2] * problem.element_bytes;
  const bool is_cached = problem.channels * plane_bytes <= kCachedBytes;
  const Course course = is_cached ? Course{} : course_of(problem, reader);
  CachePlan plan{kMostChannels, 0, problem.points()};
  if (course.is_scattered) {
    // The points come back to a cache line only much later, so a group has only as many planes as
    // stay in cache. But where one plane fits, the misses of a few cost less than locating the
    // points again.
    constexpr int64_t kFewChannels = 4;
    const int64_t cached_planes = kCachedBytes / plane_bytes;
    if (layout.channel_stride > layout.strides[0]) {
      plan.group_channels =
          cached_planes == 0 ? 1 : std::clamp(cached_planes, kFewChannels, kMostChannels);
    }
    return plan;
  }

  // A steep row of the output touches a cache line of many input rows. In a strip, the next output
  // row finds them still there.
  const int64_t row_points = problem.locations.output_sizes[0];
  if (course.is_steep && row_points > 2 * kTilePoints) plan.line_points = row_points;

  // The hardware finds no pattern in a warp's loads. Where the lanes lie in different rows, they
  // take turns at prefetching, and so must look further ahead.
  const int rows_ahead = std::max(static_cast<int>(problem.rule.filter), 2) + 1 +
                         (course.is_steep ? kWidth<float> : 0);
  for (int axis = 0; axis < layout.axes; ++axis) {
    plan.input_ahead += std::lround(rows_ahead * course.per_row[axis]) * layout.strides[axis];
  }
  return plan;
}

}  // namespace torch_ascend_ops::cpu::sampling
