// What one launch of deformable_attention is asked to do. The adapter sends it to the tiling
// functions as one list of integers, and the tensors as plain bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "op_kernel/attention/deformable_attention_tiling.h"

namespace tao::attention {

constexpr int64_t kMostQueries = INT32_MAX - kRunLanes;
constexpr int64_t kMostLevelPixels = UINT32_MAX;
constexpr int64_t kMostPixelStride = INT32_MAX;  // In bytes, also of the contiguous gradient.

// Every size is 1 or more. Geometry explains the fields.
struct Problem {
  int64_t batch = 1;
  int64_t pixels = 1;
  int64_t heads = 1;
  int64_t channels = 1;
  int64_t queries = 1;
  int64_t points = 1;
  Strides strides{};
  Element pixel = Element::kFloat;
  Element coordinate = Element::kFloat;
  bool discrete = false;
  std::vector<Level> levels;  // Their points follow each other.
};

// As few groups as can be, of about one size.
inline int32_t GroupChannels(const Problem& problem) {
  const int64_t groups = CeilDiv(problem.channels, kMostGroupChannels);
  return RoundUp(CeilDiv(problem.channels, groups), kBlockBytes / BytesOf(problem.pixel));
}

// From the first element of `value` to the end of its last.
inline int64_t ValueBytes(const Problem& problem) {
  const Strides& strides = problem.strides;
  const int64_t last_channel = problem.channels - 1;
  return (problem.batch - 1) * strides.batch + (problem.heads - 1) * strides.head +
         (problem.pixels - 1) * strides.pixel +
         last_channel / GroupChannels(problem) * strides.group +
         (last_channel % GroupChannels(problem) + 1) * BytesOf(problem.pixel);
}

template <typename Visit>
void ForEachField(Problem& p, Visit visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  each(p.batch, p.pixels, p.heads, p.channels, p.queries, p.points, p.strides.batch, p.strides.head,
       p.strides.group, p.strides.pixel, p.pixel, p.coordinate, p.discrete);
  for (Level& level : p.levels) {
    each(level.first_pixel, level.first_point, level.points, level.height, level.width);
  }
}

// The number of levels, and then the fields.
inline std::vector<int64_t> ToList(Problem problem) {
  std::vector<int64_t> list{static_cast<int64_t>(problem.levels.size())};
  ForEachField(problem, [&](auto field) { list.push_back(static_cast<int64_t>(field)); });
  return list;
}

inline std::optional<Problem> FromList(const int64_t* list, size_t size) {
  if (size == 0 || *list < 1 || *list > kMostLevels) return std::nullopt;
  Problem problem;
  problem.levels.resize(*list++);
  if (size != ToList(problem).size()) return std::nullopt;
  ForEachField(problem,
               [&](auto& field) { field = static_cast<std::decay_t<decltype(field)>>(*list++); });

  const auto is_inside = [&](const Level& level) {
    return level.height > 0 && level.width > 0 && level.points >= 0 &&
           level.first_pixel + int64_t{level.height} * level.width <= problem.pixels &&
           level.first_point + level.points <= problem.points;
  };
  if (std::min({problem.batch, problem.heads, problem.channels, problem.queries}) < 1 ||
      !std::all_of(problem.levels.begin(), problem.levels.end(), is_inside)) {
    return std::nullopt;
  }
  return problem;
}

}  // namespace tao::attention
