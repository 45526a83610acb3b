#include "csrc/cpu/sampling/course.h"

#include <numbers>

namespace torch_ascend_ops::cpu::sampling {

template <typename Real>
Course course_of(const ForwardProblem& problem, const PositionReader<Real>& reader) {
  constexpr int kRuns = 9;
  constexpr int kRunPoints = 32;
  constexpr Real kManyRows = 4;
  constexpr Real kSteepRows = 0.25;  // for each point
  constexpr double kFarPixels = 1 << 10;
  const int64_t row_points = problem.locations.output_sizes[0];
  const int64_t starts = problem.points() - kRunPoints;
  if (starts < kRuns * kRunPoints || problem.is_cached()) return {};
  // Rows run along x, unless the image is a transposed view.
  const PerAxis& strides = problem.layout.strides;
  const int row_axis = strides[1] != 0 && strides[1] < strides[0];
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
      for (int axis = 0; axis < problem.layout.axes; ++axis) {
        if (axis != row_axis) rows += std::abs(run.along[axis][point] - run.along[axis][point - 1]);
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

template Course course_of(const ForwardProblem&, const PositionReader<float>&);
template Course course_of(const ForwardProblem&, const PositionReader<double>&);

}  // namespace torch_ascend_ops::cpu::sampling
