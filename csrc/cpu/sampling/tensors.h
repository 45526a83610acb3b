// From tensors to the plain descriptions that the rest of this folder takes. Without torch's
// tensors, those files compile in a fraction of the time, and run under an emulator.
#pragma once

#include "csrc/cpu/sampling/positions.h"
#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops::cpu::sampling {

inline Layout layout_of(const at::Tensor& input) {
  Layout layout{static_cast<int>(input.dim() - 2), {1, 1, 1}, {}, input.stride(1)};
  for (int axis = 0; axis < layout.axes; ++axis) {
    layout.sizes[axis] = input.size(-1 - axis);
    layout.strides[axis] = layout.sizes[axis] > 1 ? input.stride(-1 - axis) : 0;
  }
  return layout;
}

// One element of `dtype` for each channel, or none for a fill of 0.
std::vector<char> fill_elements(const Sampling& how, at::ScalarType dtype, int64_t channels);

inline Rule rule_of(const Sampling& how) {
  return resolve_rule(how.locations.source, how.filter, how.padding, how.locations.align_corners);
}

// Only the shape of `output` is read.
inline PlainLocations locations_of(const Locations& locations, const Layout& layout,
                                   const at::Tensor& output) {
  PlainLocations plain{.source = locations.source,
                       .first_dim_first = locations.first_dim_first,
                       .align_corners = locations.align_corners,
                       .axes = layout.axes,
                       .batch = output.size(0),
                       .input_sizes = layout.sizes,
                       .output_sizes = layout_of(output).sizes};
  for (int axis = 0; locations.points.defined() && axis < layout.axes; ++axis) {
    const int index = locations.first_dim_first ? layout.axes - 1 - axis : axis;
    const bool is_apart = index == 1 && locations.y_points.defined();
    const at::Tensor& points = is_apart ? locations.y_points : locations.points;
    const int64_t skipped = is_apart ? 0 : index * points.stride(-1) * points.element_size();
    auto& component = plain.components[axis];
    component = {static_cast<const char*>(points.const_data_ptr()) + skipped, points.stride(0)};
    for (int along = 0; along < layout.axes; ++along) {
      component.strides[along] = points.stride(-2 - along);
    }
    plain.points_dtype = points.scalar_type();
    plain.points_element_bytes = points.element_size();
  }
  if (const at::Tensor& matrix = locations.matrix; matrix.defined()) {
    plain.matrix = {matrix.const_data_ptr(), matrix.scalar_type(), matrix.size(1) > layout.axes,
                    matrix.stride(0),        matrix.stride(1),     matrix.stride(2)};
  }
  if (const auto& numbers = locations.matrix_numbers; !numbers.empty()) {
    const int columns = layout.axes + 1;
    plain.matrix = {
        numbers.data(), at::kDouble, std::ssize(numbers) > layout.axes * columns, 0, columns, 1};
  }
  return plain;
}

}  // namespace torch_ascend_ops::cpu::sampling
