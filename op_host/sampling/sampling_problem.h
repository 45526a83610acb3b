// What the sampler is asked to do. The adapter sends it to the tiling functions as one list of
// integers, and the tensors as plain bytes, so that one build of a kernel serves every dtype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "op_kernel/sampling/sampling_tiling.h"

namespace tao::sampling {

using Extents = std::array<int64_t, kMaxAxes>;  // x, y, z; z is 1 in 2-D

inline int64_t Product(const Extents& extents) { return extents[0] * extents[1] * extents[2]; }

// Every size is 1 or more. Call explains the fields that it shares with this.
struct Problem {
  int32_t rank = 2;
  int64_t batch = 1;
  int64_t channels = 1;
  Extents input_size{1, 1, 1};
  Extents output_size{1, 1, 1};
  Source source = Source::kGrid;
  Filter filter = Filter::kLinear;
  Padding padding = Padding::kConstant;
  Element pixel = Element::kFloat;
  Element coordinate = Element::kFloat;
  int32_t matrix_rows = 0;
  bool matrix_is_in_tensor = false;
  bool has_points = true;
  bool planar_points = false;
  bool shares_points = false;
  bool shares_matrix = false;
  Layout layout = Layout::kPlanar;
  bool interleaves_output = false;
  bool pads_rows = false;  // See MustPadRows.
  Step step = Step::kVoting;
  bool align_corners = false;
  bool first_dim_first = false;
  bool has_fill = false;
  int32_t fill_period = 0;
  // Of float32 numbers.
  std::array<uint32_t, kMostFills> fill_bits{};
  std::array<uint32_t, kMatrixFloats> matrix_bits{};
};

// The most points of the output that a tile can take as one row.
inline int64_t LongestRow(const Problem& problem) {
  const Extents& size = problem.output_size;
  return problem.source == Source::kTransform ? size[0] * size[1] : Product(size);
}

// Whether cores cannot store those side by side. Each then gets a block of its own.
inline bool MustPadRows(const Problem& problem, const Chip& chip) {
  return LongestRow(problem) < LeastCopied(chip, BytesOf(problem.pixel));
}

// For each channel.
inline int64_t StoredPoints(const Problem& problem) {
  const int64_t points = Product(problem.output_size);
  return problem.pads_rows ? points / LongestRow(problem) * kBlockBytes / BytesOf(problem.pixel)
                           : points;
}

template <typename Visit>
void ForEachField(Problem& p, Visit visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(p.rank, p.batch, p.channels, p.source, p.filter, p.padding, p.pixel, p.coordinate,
       p.matrix_rows, p.matrix_is_in_tensor, p.has_points, p.planar_points, p.shares_points,
       p.shares_matrix, p.layout, p.interleaves_output, p.pads_rows, p.step, p.align_corners,
       p.first_dim_first, p.has_fill, p.fill_period);
  for (uint32_t& bits : p.fill_bits) each(bits);
  for (uint32_t& bits : p.matrix_bits) each(bits);
  for (int32_t axis = 0; axis < kMaxAxes; ++axis) each(p.input_size[axis], p.output_size[axis]);
}

inline std::vector<int64_t> ToList(Problem problem) {
  std::vector<int64_t> list;
  ForEachField(problem, [&](auto field) { list.push_back(static_cast<int64_t>(field)); });
  return list;
}

inline std::optional<Problem> FromList(const int64_t* list, size_t size) {
  Problem problem;
  if (size != ToList(problem).size()) return std::nullopt;
  ForEachField(problem,
               [&](auto& field) { field = static_cast<std::decay_t<decltype(field)>>(*list++); });
  const bool has_work = problem.batch > 0 && problem.channels > 0 &&
                        Product(problem.input_size) > 0 && Product(problem.output_size) > 0;
  if (!has_work || (problem.rank != 2 && problem.rank != 3)) return std::nullopt;
  if (problem.fill_period < 0 || problem.fill_period > kMostFills) return std::nullopt;
  return problem;
}

}  // namespace tao::sampling
