// A survey of a problem's points, for the choices that keep the image in cache.
#pragma once

#include "csrc/cpu/sampling/forward.h"

namespace torch_ascend_ops::cpu::sampling {

// How the points move through the image, told from a few runs from all over the output.
struct Course {
  bool is_scattered = false;                      // most points are many rows from the one before
  bool is_steep = false;                          // an output row soon leaves an input row
  std::array<double, kMaxAxes> per_row{0, 1, 0};  // from a point to the one below it, in pixels

  // From a pixel that is being read to one that will be in a few rows of the output. Where the
  // lanes lie in different rows, they take turns at prefetching, and so must look further ahead.
  int64_t ahead(const ForwardProblem& problem) const {
    const Layout& layout = problem.layout;
    const int rows =
        std::max(static_cast<int>(problem.rule.filter), 2) + 1 + (is_steep ? kWidth<float> : 0);
    if (problem.points() <= 2 * rows * problem.locations.output_sizes[0])
      return 0;  // mostly wasted
    int64_t offset = 0;
    for (int axis = 0; axis < layout.axes; ++axis)
      offset += std::lround(rows * per_row[axis]) * layout.strides[axis];
    return offset;
  }
};

// Few points, and an input that stays in cache anyway, are not surveyed.
template <typename Real>
Course course_of(const ForwardProblem& problem, const PositionReader<Real>& reader);

}  // namespace torch_ascend_ops::cpu::sampling
