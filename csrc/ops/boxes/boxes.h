// What the ops on 3-D boxes and points have in common. A box is x, y, z, dx, dy, dz and yaw.
#pragma once

#include <ATen/core/Tensor.h>

#include <initializer_list>

#include "csrc/core/checks.h"

namespace torch_ascend_ops {

inline constexpr int kPointValues = 3;
inline constexpr int kBoxValues = 7;

// Whether a box's z is its floor or its middle.
enum class BoxOrigin { kBottom, kCenter };

inline BoxOrigin choose_box_origin(const char* op, c10::string_view origin) {
  return choose<BoxOrigin>(op, "origin", origin,
                           {{"bottom", BoxOrigin::kBottom}, {"center", BoxOrigin::kCenter}});
}

// One float64 argument is enough: float32 rounds map coordinates to half a metre.
inline at::ScalarType geometry_dtype(std::initializer_list<at::ScalarType> dtypes) {
  for (const at::ScalarType dtype : dtypes) {
    if (dtype == at::kDouble) return at::kDouble;
  }
  return at::kFloat;
}

}  // namespace torch_ascend_ops
