#include "csrc/sampling.h"

#include "csrc/checks.h"
#include "csrc/library.h"

namespace torch_ascend_ops {

namespace {

constexpr const char* kOp = "grid_sample";

void check_tensors(const at::Tensor& input, const at::Tensor& grid) {
  TORCH_CHECK(input.dim() == 4 || input.dim() == 5, kOp,
              ": input must be 4-D (N,C,H,W) or 5-D (N,C,D,H,W), but has shape ",
              input.sym_sizes());
  TORCH_CHECK(grid.dim() == input.dim(), kOp, ": grid must be ", input.dim(),
              "-D like input, but has shape ", grid.sym_sizes());
  TORCH_SYM_CHECK(grid.sym_size(0).sym_eq(input.sym_size(0)), kOp,
                  ": grid must have the batch size of input (", input.sym_size(0),
                  "), but has shape ", grid.sym_sizes());
  TORCH_SYM_CHECK(grid.sym_size(-1).sym_eq(input.dim() - 2), kOp, ": grid must have ",
                  input.dim() - 2, " coordinates in its last dim, but has shape ",
                  grid.sym_sizes());
  for (int64_t dim = 2; dim < input.dim(); ++dim) {
    TORCH_SYM_CHECK(input.sym_size(dim).sym_gt(0), kOp,
                    ": input must have non-empty spatial dims, but has shape ", input.sym_sizes());
  }
  check_same_device(kOp, "grid", grid, "input", input);
  check_float(kOp, "input", input);
  TORCH_CHECK(grid.scalar_type() == input.scalar_type() ||
                  (grid.scalar_type() == at::kFloat && input.element_size() == 2),
              kOp, ": grid must have the dtype of input (", input.scalar_type(),
              "), or be float32 beside half or bfloat16, but got ", grid.scalar_type());
}

at::Tensor grid_sample(const at::Tensor& input, const at::Tensor& grid, c10::string_view mode,
                       c10::string_view padding_mode, bool align_corners) {
  const auto filter = choose<Filter>(
      kOp, "mode", mode,
      {{"bilinear", Filter::kLinear}, {"nearest", Filter::kNearest}, {"bicubic", Filter::kCubic}});
  const auto padding = choose<Padding>(kOp, "padding_mode", padding_mode,
                                       {{"zeros", Padding::kConstant},
                                        {"border", Padding::kBorder},
                                        {"reflection", Padding::kReflection}});
  check_tensors(input, grid);
  TORCH_CHECK(filter != Filter::kCubic || input.dim() == 4, kOp,
              ": mode 'bicubic' needs a 4-D input, but input has shape ", input.sym_sizes());

  c10::SymDimVector shape{input.sym_size(0), input.sym_size(1)};
  shape.append(grid.sym_sizes().begin() + 1, grid.sym_sizes().end() - 1);
  at::Tensor output = input.new_empty_symint(shape);
  if (output.is_meta() || output.numel() == 0) return output;

  const auto kernel = sampling_slot.find({problem_of(input), Source::kGrid, filter, padding});
  if (!kernel) {
    return call_fallback(kOp, {input, grid, mode, padding_mode, align_corners})[0].contiguous();
  }
  kernel(
      input,
      {{.source = Source::kGrid, .points = grid, .align_corners = align_corners}, filter, padding},
      output);
  return output;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "grid_sample(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', "
            "bool align_corners=False) -> Tensor",
            &grid_sample);
}

}  // namespace
}  // namespace torch_ascend_ops
