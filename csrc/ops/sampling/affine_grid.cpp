#include "csrc/ops/sampling/affine_grid.h"

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<AffineGridKernel> affine_grid_slot("affine_grid");
Slot<AffineGridBackwardKernel> affine_grid_backward_slot("affine_grid backward");

namespace {

constexpr const char* kOp = "affine_grid";
constexpr const char* kBackward = "_affine_grid_backward";

void check_arguments(const at::Tensor& theta, c10::SymIntArrayRef size) {
  check_float(kOp, "theta", theta);
  TORCH_CHECK_VALUE(size.size() == 4 || size.size() == 5, kOp,
                    ": size must be (N,C,H,W) or (N,C,D,H,W), but got ", size);
  for (const c10::SymInt& length : size) {
    TORCH_SYM_CHECK(length.sym_ge(0), kOp, ": size must not be negative, but got ", size);
  }
  const int64_t rank = size.size() - 2;
  TORCH_CHECK_VALUE(theta.dim() == 3 && theta.sym_size(1) == rank && theta.sym_size(2) == rank + 1,
                    kOp, ": theta must be (N,", rank, ",", rank + 1, ") for size ", size,
                    ", but has shape ", theta.sym_sizes());
  TORCH_SYM_CHECK(theta.sym_size(0).sym_eq(size[0]), kOp, ": theta must have the batch size of ",
                  "size (", size[0], "), but has shape ", theta.sym_sizes());
}

at::Tensor affine_grid(const at::Tensor& theta, c10::SymIntArrayRef size, bool align_corners) {
  check_arguments(theta, size);
  c10::SymDimVector shape{size[0]};
  shape.append(size.begin() + 2, size.end());
  shape.emplace_back(static_cast<int64_t>(size.size()) - 2);
  at::Tensor grid = new_result(theta, shape);
  if (grid.is_meta() || grid.numel() == 0) return grid;

  const auto kernel = affine_grid_slot.find(problem_of(theta));
  if (!kernel) return call_fallback(kOp, {theta, size, align_corners})[0].contiguous();
  kernel(theta, align_corners, grid);
  return grid;
}

at::Tensor affine_grid_backward(const at::Tensor& upstream, bool align_corners) {
  check_float(kBackward, "upstream", upstream);
  const int64_t rank = upstream.dim() - 2;
  TORCH_CHECK((rank == 2 || rank == 3) && upstream.sym_size(-1) == rank, kBackward,
              ": upstream must be (N,H,W,2) or (N,D,H,W,3), but has shape ", upstream.sym_sizes());
  at::Tensor gradient = new_result(upstream, {upstream.sym_size(0), rank, rank + 1});
  if (gradient.is_meta()) return gradient;
  if (upstream.numel() == 0) return cleared(gradient);

  const auto kernel = affine_grid_backward_slot.find(problem_of(upstream));
  if (!kernel) return call_fallback(kBackward, {upstream, align_corners})[0].contiguous();
  kernel(upstream, align_corners, gradient);
  return gradient;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "affine_grid(Tensor theta, SymInt[] size, bool align_corners=False) -> Tensor",
            &affine_grid);
  define_op(library, "_affine_grid_backward(Tensor upstream, bool align_corners) -> Tensor",
            &affine_grid_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
