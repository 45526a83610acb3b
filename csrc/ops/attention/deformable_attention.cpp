#include "csrc/ops/attention/deformable_attention.h"

#include <limits>

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {

Slot<DeformableAttentionKernel> deformable_attention_slot("deformable_attention");
Slot<DeformableAttentionBackwardKernel> deformable_attention_backward_slot(
    "deformable_attention backward");

namespace {

constexpr const char* kOp = "deformable_attention";
constexpr const char* kBackward = "_deformable_attention_backward";

// As the schemas give them.
struct Arguments {
  const at::Tensor& value;
  c10::SymIntArrayRef shapes;  // Each level's height and width in turn.
  const at::Tensor& locations;
  const at::Tensor& weights;
  at::OptionalIntArrayRef counts;
  c10::string_view method;

  int64_t levels() const { return shapes.size() / 2; }

  bool discrete() const {
    return choose<bool>(kOp, "method", method, {{"default", false}, {"discrete", true}});
  }

  c10::SymDimVector result_shape() const {
    return {value.sym_size(0), locations.sym_size(1), value.sym_size(2) * value.sym_size(3)};
  }
};

void check_beside_value(const char* name, const at::Tensor& tensor, const at::Tensor& value) {
  check_same_device(kOp, name, tensor, "value", value);
  const bool is_wider = tensor.scalar_type() == at::kFloat && value.element_size() == 2;
  if (!is_wider) check_same_dtype(kOp, name, tensor, "value", value);
}

void check_tensors(const at::Tensor& value, const at::Tensor& locations,
                   const at::Tensor& weights) {
  check_float(kOp, "value", value);
  TORCH_CHECK(value.dim() == 4, kOp, ": value must be (B,S,H,D), but has shape ",
              value.sym_sizes());
  TORCH_CHECK((locations.dim() == 5 || locations.dim() == 6) && locations.sym_size(-1) == 2, kOp,
              ": sampling_locations must be (B,Q,H,L,P,2) or (B,Q,H,all points,2), but has shape ",
              locations.sym_sizes());
  for (const int64_t dim : {0, 2}) {
    TORCH_SYM_CHECK(locations.sym_size(dim).sym_eq(value.sym_size(dim)), kOp,
                    ": sampling_locations must have the batch size and heads of value ",
                    value.sym_sizes(), ", but has shape ", locations.sym_sizes());
  }
  const c10::SymIntArrayRef points = locations.sym_sizes().slice(0, locations.dim() - 1);
  TORCH_CHECK(weights.sym_sizes() == points, kOp, ": attention_weights must have the shape of ",
              "sampling_locations without its last dim, ", points, ", but has ",
              weights.sym_sizes());
  check_beside_value("sampling_locations", locations, value);
  check_beside_value("attention_weights", weights, value);
}

void check_shapes(c10::SymIntArrayRef shapes, const c10::SymInt& pixels) {
  TORCH_CHECK_VALUE(shapes.size() % 2 == 0, kOp,
                    ": spatial_shapes must be pairs of height and width, but got ", shapes);
  for (const c10::SymInt& size : shapes) {
    TORCH_SYM_CHECK(size.sym_gt(0), kOp, ": spatial_shapes must be positive, but got ", shapes);
  }
  c10::SymInt area = 0;
  for (size_t i = 0; i < shapes.size(); i += 2) {
    const auto height = shapes[i].maybe_as_int(), width = shapes[i + 1].maybe_as_int();
    const int64_t room = std::numeric_limits<int64_t>::max() - area.maybe_as_int().value_or(0);
    TORCH_CHECK(!height || !width || *height <= room / *width, kOp,
                ": the areas of spatial_shapes must fit in 64 bits, but got ", shapes);
    area += shapes[i] * shapes[i + 1];
  }
  TORCH_SYM_CHECK(area.sym_eq(pixels), kOp, ": the areas of spatial_shapes must add up to the ",
                  pixels, " pixels of value, but ", shapes, " gives ", area);
}

void check_counts(const at::Tensor& weights, int64_t levels, at::OptionalIntArrayRef counts) {
  if (weights.dim() == 5) {
    TORCH_CHECK(weights.sym_size(3) == levels, kOp, ": sampling_locations must have the ", levels,
                " levels of spatial_shapes, but has ", weights.sym_size(3));
  }
  const c10::SymInt points = weights.sym_size(-1);
  if (!counts) {
    TORCH_CHECK(weights.dim() == 5 || (levels == 0 ? points : points % levels) == 0, kOp,
                ": without num_points_list, the points must be shared equally by the ", levels,
                " levels, but there are ", points);
    return;
  }
  TORCH_CHECK_VALUE(static_cast<int64_t>(counts->size()) == levels, kOp,
                    ": num_points_list must have a number for each of the ", levels,
                    " levels, but got ", *counts);
  int64_t total = 0;
  for (const int64_t count : *counts) {
    TORCH_CHECK_VALUE(count >= 0 && (weights.dim() == 5 ? points == count : points >= count), kOp,
                      ": num_points_list must count the points of sampling_locations (", points,
                      weights.dim() == 5 ? " in each level" : " in all", "), but got ", *counts);
    total += count;
  }
  TORCH_CHECK_VALUE(weights.dim() == 5 || points == total, kOp,
                    ": num_points_list must add up to the ", points,
                    " points of sampling_locations, but got ", *counts);
}

void check(const Arguments& arguments) {
  arguments.discrete();
  check_tensors(arguments.value, arguments.locations, arguments.weights);
  check_shapes(arguments.shapes, arguments.value.sym_size(1));
  check_counts(arguments.weights, arguments.levels(), arguments.counts);
}

Attention for_kernel(const Arguments& arguments) {
  Attention attention{arguments.value,
                      as_contiguous(arguments.locations).flatten(3, -2),
                      as_contiguous(arguments.weights).flatten(3),
                      {},
                      arguments.discrete()};
  if (attention.locations.dtype() != attention.weights.dtype()) {
    attention.locations = as_float32(attention.locations);
    attention.weights = as_float32(attention.weights);
  }
  const at::IntArrayRef shapes = C10_AS_INTARRAYREF_SLOW(arguments.shapes);
  int64_t pixel = 0, point = 0;
  for (int64_t level = 0; level < arguments.levels(); ++level) {
    const int64_t height = shapes[2 * level], width = shapes[2 * level + 1];
    const int64_t points = arguments.counts ? (*arguments.counts)[level]
                                            : attention.weights.size(3) / arguments.levels();
    attention.levels.push_back({height, width, pixel, points, point});
    pixel += height * width;
    point += points;
  }
  return attention;
}

at::Tensor deformable_attention(const at::Tensor& value, c10::SymIntArrayRef shapes,
                                const at::Tensor& locations, const at::Tensor& weights,
                                at::OptionalIntArrayRef counts, c10::string_view method) {
  const Arguments arguments{value, shapes, locations, weights, counts, method};
  check(arguments);
  at::Tensor output = new_result(value, arguments.result_shape());
  if (output.is_meta() || output.numel() == 0) return output;
  if (weights.numel() == 0) return cleared(output);

  const auto kernel = deformable_attention_slot.find(problem_of(value));
  if (!kernel) return call_fallback(kOp, {value, shapes, locations, weights, counts, method})[0];
  kernel(for_kernel(arguments), output);
  return output;
}

// Where the kernel writes the gradient of `prepared`: straight into `gradient` if that fits.
at::Tensor kernel_gradient(const at::Tensor& gradient, const at::Tensor& prepared) {
  if (!gradient.defined()) return gradient;
  return gradient.dtype() == prepared.dtype() ? gradient.view(prepared.sizes())
                                              : prepared.new_empty(prepared.sizes());
}

void collect_gradient(const at::Tensor& gradient, const at::Tensor& written) {
  if (!written.defined() || gradient.dtype() == written.dtype()) return;
  if (!try_batch_sum(written, gradient)) gradient.copy_(written.view(gradient.sizes()));
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> deformable_attention_backward(
    const at::Tensor& upstream, const at::Tensor& value, const at::Tensor& locations,
    const at::Tensor& weights, c10::SymIntArrayRef shapes, at::OptionalIntArrayRef counts,
    c10::string_view method, std::array<bool, 3> wanted) {
  const Arguments arguments{value, shapes, locations, weights, counts, method};
  check(arguments);
  check_upstream(kBackward, upstream, value, arguments.result_shape());
  const std::tuple gradients{new_gradient(value, wanted[0]), new_gradient(locations, wanted[1]),
                             new_gradient(weights, wanted[2])};
  const auto& [of_value, of_locations, of_weights] = gradients;
  if (value.is_meta()) return gradients;
  if (upstream.numel() == 0 || weights.numel() == 0) {
    for (const at::Tensor& gradient : {of_value, of_locations, of_weights}) {
      if (gradient.defined()) cleared(gradient);
    }
    return gradients;
  }

  const auto kernel = deformable_attention_backward_slot.find(problem_of(value));
  if (!kernel) {
    const auto results = call_fallback(
        kBackward, {upstream, value, locations, weights, shapes, counts, method, wanted});
    return {results[0], results[1], results[2]};
  }
  const Attention attention = for_kernel(arguments);
  if (attention.discrete && wanted[1]) cleared(of_locations);
  const AttentionGradients written{
      of_value,
      attention.discrete ? at::Tensor() : kernel_gradient(of_locations, attention.locations),
      kernel_gradient(of_weights, attention.weights)};
  if (wanted[0] || written.locations.defined() || wanted[2]) {
    kernel(as_contiguous(upstream), attention, written);
  }
  collect_gradient(of_locations, written.locations);
  collect_gradient(of_weights, written.weights);
  return gradients;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "deformable_attention(Tensor value, SymInt[] spatial_shapes, "
            "Tensor sampling_locations, Tensor attention_weights, int[]? num_points_list=None, "
            "str method='default') -> Tensor",
            &deformable_attention);
  define_op(library,
            "_deformable_attention_backward(Tensor upstream, Tensor value, "
            "Tensor sampling_locations, Tensor attention_weights, SymInt[] spatial_shapes, "
            "int[]? num_points_list, str method, bool[3] wanted) -> (Tensor, Tensor, Tensor)",
            &deformable_attention_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
