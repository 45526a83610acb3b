// Turns a sampling problem into the numbers by which the kernels read and pad positions.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "op_host/sampling/sampling_problem.h"
#include "op_kernel/common/integers.h"

namespace tao::sampling {

inline int32_t TapsOf(const Problem& problem) { return static_cast<int32_t>(problem.filter); }

inline Rule RuleOf(const Problem& problem) {
  return resolve_rule(problem.source, problem.filter, problem.padding, problem.align_corners);
}

// Above 2^24, not every integer is a float.
inline float FloatAtMost(double value) {
  const float nearest = static_cast<float>(value);
  return nearest <= value ? nearest : std::nextafter(nearest, -INFINITY);
}

// On the shortest axes some paddings are the same as others, which spares the kernel those cases.
inline Padding PaddingAlong(const Problem& problem, int64_t size) {
  if (problem.padding == Padding::kConstant) return Padding::kConstant;
  if (size == 1) return Padding::kBorder;
  if (problem.padding == Padding::kWrap && size == 2) return Padding::kReflection;
  return RuleOf(problem).padding;
}

inline Axis PlanAxis(const Problem& problem, int32_t index) {
  const int64_t size = problem.input_size[index];
  const double last = size - 1.0;
  const int32_t taps = TapsOf(problem);
  Axis axis{};
  axis.size = size;
  axis.component = problem.first_dim_first ? problem.rank - 1 - index : index;
  axis.padding = PaddingAlong(problem, size);
  axis.scale = 1;
  if (problem.source == Source::kGrid) {
    axis.scale = static_cast<float>(problem.align_corners ? size - 1 : size) / 2;
  }
  axis.shift = RuleOf(problem).origin;

  const double mirror = axis.padding == Padding::kSymmetric ? -0.5 : 0.0;
  double period = 2 * (last - 2 * mirror);
  double centre = mirror;
  double lowest = 0;
  double highest = last;
  axis.home = axis.shift;  // Where a grid's -1 is, and otherwise pixel 0.
  if (axis.padding == Padding::kConstant) {
    // Whole positions that have no tap in the image.
    lowest = taps == 4 ? -3 : -2;
    highest = -FloatAtMost(-(taps == 4 ? last + 2 : last + 1));
    axis.home = lowest;
  } else if (RuleOf(problem).pads_positions) {
    axis.home = 0;
  } else if (axis.padding == Padding::kBorder) {
    // Positions whose taps all stand for the edge. The linear ones have no weight of 0, which would
    // make NaN of an infinite pixel.
    lowest = taps == 1 ? 0 : taps == 2 ? -0.5 : -2;
    highest = taps == 1 ? last : taps == 2 ? last + 0.5 : last + 1;
  } else if (axis.padding == Padding::kWrap) {
    period = size;
    centre = last / 2;
  } else {
    // The kernel folds the first tap, and it is the middle of the taps that meets the mirror.
    centre = mirror - (taps - 1) / 2.0;
    lowest = std::ceil(centre);
    highest = std::floor(centre + period / 2);
  }
  axis.centre = centre;
  axis.period = period;
  axis.inverse_period = period > 0 ? 1 / period : 0;
  axis.lowest = lowest;
  axis.highest = FloatAtMost(highest);
  return axis;
}

// Floats hold every corner, an int32 every pixel's number, and DMA's gap field any packed row.
inline bool Has32BitAddresses(const Extents& size) {
  constexpr int64_t kExactFloats = int64_t{1} << std::numeric_limits<float>::digits;
  return Larger(size[0], Larger(size[1], size[2])) < kExactFloats &&
         Product(size) <= std::numeric_limits<int32_t>::max();
}

inline Geometry GeometryOf(const Problem& problem) {
  Geometry geometry{};
  geometry.pixels = Product(problem.input_size);
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) geometry.axes[axis] = PlanAxis(problem, axis);
  geometry.rank = problem.rank;
  geometry.taps = TapsOf(problem);
  geometry.pixel = problem.pixel;
  geometry.pads_positions = RuleOf(problem).pads_positions;
  geometry.zero_outside = geometry.pads_positions || problem.padding == Padding::kConstant;
  geometry.maps_columns =
      !geometry.zero_outside && geometry.taps > 1 && geometry.axes[0].padding != Padding::kWrap;
  geometry.has_32_bit_addresses = Has32BitAddresses(problem.input_size);
  return geometry;
}

inline Call CallOf(const Problem& problem) {
  Call call{};
  call.geometry = GeometryOf(problem);
  Locations& locations = call.locations;
  locations.source = problem.source;
  locations.coordinate = problem.coordinate;
  locations.matrix_rows = problem.matrix_rows;
  std::memcpy(locations.matrix, problem.matrix_bits.data(), sizeof(locations.matrix));
  locations.matrix_is_in_tensor = problem.matrix_is_in_tensor;
  locations.shares_matrix = problem.shares_matrix || !problem.matrix_is_in_tensor;
  locations.has_points = problem.has_points;
  locations.planar_points = problem.planar_points;
  locations.shares_points = problem.shares_points;
  std::memcpy(call.fill.values, problem.fill_bits.data(), sizeof(call.fill.values));
  call.fill.period = problem.fill_period;
  call.fill.is_used = problem.has_fill;
  call.batch = problem.batch;
  call.channels = problem.channels;
  call.points = Product(problem.output_size);
  call.least_row = 1;
  call.stored_points = StoredPoints(problem);
  call.layout = problem.layout;
  call.interleaves_output = problem.interleaves_output;
  return call;
}

}  // namespace tao::sampling
