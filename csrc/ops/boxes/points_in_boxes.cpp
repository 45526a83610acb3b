#include "csrc/ops/boxes/points_in_boxes.h"

#include <limits>

#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"

namespace torch_ascend_ops {

Slot<PointsInBoxesKernel> points_in_boxes_slot("points_in_boxes");

namespace {

constexpr const char* kOp = "points_in_boxes";

void check(const at::Tensor& points, const at::Tensor& boxes) {
  TORCH_CHECK((points.dim() == 2 || points.dim() == 3) && points.sym_size(-1) == kPointValues, kOp,
              ": points must have shape (P, 3) or (B, P, 3), but has shape ", points.sym_sizes());
  const bool batched = points.dim() == 3;
  TORCH_CHECK(boxes.dim() == points.dim() && boxes.sym_size(-1) == kBoxValues, kOp,
              ": boxes must have shape ", batched ? "(B, N, 7)" : "(N, 7)",
              " beside points of shape ", points.sym_sizes(), ", but has shape ",
              boxes.sym_sizes());
  if (batched) {
    TORCH_SYM_CHECK(boxes.sym_size(0).sym_eq(points.sym_size(0)), kOp,
                    ": boxes must have the batch size of points (", points.sym_size(0),
                    "), but has shape ", boxes.sym_sizes());
  }
  check_float(kOp, "points", points);
  check_float(kOp, "boxes", boxes);
  check_same_device(kOp, "boxes", boxes, "points", points);
}

at::Tensor points_in_boxes(const at::Tensor& points, const at::Tensor& boxes,
                           c10::string_view origin, bool every_box) {
  check(points, boxes);
  const BoxOrigin box_origin = choose_box_origin(kOp, origin);
  std::vector<c10::SymInt> shape(points.sym_sizes().begin(), points.sym_sizes().end() - 1);
  if (every_box) shape.push_back(boxes.sym_size(-2));
  const at::Tensor result = points.new_empty_symint(shape, every_box ? at::kBool : at::kInt);
  if (points.is_meta() || result.numel() == 0) return result;
  if (boxes.numel() == 0) return result.fill_(-1);
  TORCH_CHECK(boxes.size(-2) <= std::numeric_limits<int32_t>::max(), kOp,
              ": boxes must have fewer than 2^31 boxes in a scene, but has ", boxes.size(-2));

  const at::ScalarType dtype = geometry_dtype({points.scalar_type(), boxes.scalar_type()});
  const auto kernel = points_in_boxes_slot.find({points.device(), dtype});
  if (!kernel) return call_fallback(kOp, {points, boxes, origin, every_box})[0];
  const auto as_batch = [&](const at::Tensor& tensor) {
    return points.dim() == 3 ? tensor : tensor.unsqueeze(0);
  };
  kernel(as_batch(as_contiguous(points.to(dtype))), as_batch(as_contiguous(boxes.to(dtype))),
         box_origin, as_batch(result));
  return result;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "points_in_boxes(Tensor points, Tensor boxes, str origin='bottom', bool "
            "every_box=False) -> Tensor",
            &points_in_boxes);
}

}  // namespace
}  // namespace torch_ascend_ops
