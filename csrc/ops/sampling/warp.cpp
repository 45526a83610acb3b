#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {
namespace {

constexpr const char* kOp = "warp";
constexpr const char* kBackward = "_warp_backward";

using OptionalTensor = std::optional<at::Tensor>;

// The views in which kernels take a flow, a matrix and their gradients.
at::Tensor as_points(const at::Tensor& flow) { return flow.defined() ? flow.movedim(1, -1) : flow; }

at::Tensor as_batch(const at::Tensor& matrix) {
  return matrix.defined() && matrix.dim() == 2 ? matrix.unsqueeze(0) : matrix;
}

void check_flow(const at::Tensor& flow, const at::Tensor& input) {
  const int64_t rank = input.dim() - 2;
  TORCH_CHECK(flow.dim() == input.dim() && flow.sym_size(1) == rank, kOp, ": flow must be ",
              rank == 2 ? "(N,2,H,W)" : "(N,3,D,H,W)", " beside a ", input.dim(),
              "-D input, but has shape ", flow.sym_sizes());
  check_batch_or_one(kOp, "flow", flow, input);
  check_points(kOp, "flow", flow, input);
}

void check_matrix(const at::Tensor& matrix, const at::Tensor& input) {
  const int64_t rank = input.dim() - 2;
  TORCH_CHECK((matrix.dim() == 2 || matrix.dim() == 3) && matrix.sym_size(-1) == rank + 1 &&
                  (matrix.sym_size(-2) == rank || matrix.sym_size(-2) == rank + 1),
              kOp, ": matrix must be ", rank == 2 ? "(2,3) or (3,3)" : "(3,4) or (4,4)",
              ", or a batch of either, beside a ", input.dim(), "-D input, but has shape ",
              matrix.sym_sizes());
  if (matrix.dim() == 3) check_batch_or_one(kOp, "matrix", matrix, input);
  check_same_device(kOp, "matrix", matrix, "input", input);
  check_float(kOp, "matrix", matrix);
}

void check_matrix_numbers(at::ArrayRef<double> numbers, const at::Tensor& matrix,
                          const at::Tensor& input) {
  const size_t rank = input.dim() - 2, count = numbers.size();
  TORCH_CHECK(!matrix.defined(), kOp,
              ": matrix_numbers stand in the place of matrix, but both are given");
  TORCH_CHECK(count == rank * (rank + 1) || count == (rank + 1) * (rank + 1), kOp,
              ": matrix must be ", rank == 2 ? "(2,3) or (3,3)" : "(3,4) or (4,4)", " beside a ",
              input.dim(), "-D input, but has ", count, " numbers");
}

Sampling checked_sampling(const at::Tensor& input, const at::Tensor& flow, const at::Tensor& matrix,
                          at::ArrayRef<double> matrix_numbers, const PixelOptions& options) {
  Sampling sampling = pixel_sampling(kOp, input, Source::kTransform, options);
  TORCH_CHECK_VALUE(flow.defined() || matrix.defined() || !matrix_numbers.empty(), kOp,
                    ": flow or matrix must be given, but both are None");
  if (!matrix_numbers.empty()) check_matrix_numbers(matrix_numbers, matrix, input);
  sampling.locations.matrix_numbers.assign(matrix_numbers.begin(), matrix_numbers.end());
  if (flow.defined()) check_flow(flow, input);
  if (matrix.defined()) check_matrix(matrix, input);
  sampling.locations.points = as_points(flow);
  sampling.locations.matrix = as_batch(matrix);
  return sampling;
}

c10::SymDimVector checked_shape(const at::Tensor& input, const at::Tensor& flow,
                                at::OptionalSymIntArrayRef size) {
  const c10::SymIntArrayRef implied = (flow.defined() ? flow : input).sym_sizes().slice(2);
  if (!size.has_value()) return sampled_shape(input, implied);
  TORCH_CHECK_VALUE(size->size() == implied.size(), kOp, ": size must have ", implied.size(),
                    " numbers beside a ", input.dim(), "-D input, but got ", *size);
  for (const c10::SymInt& length : *size) {
    TORCH_SYM_CHECK(length.sym_ge(0), kOp, ": size must not be negative, but got ", *size);
  }
  TORCH_CHECK_VALUE(!flow.defined() || *size == implied, kOp, ": size must be that of flow ",
                    implied, ", but got ", *size);
  return sampled_shape(input, *size);
}

at::Tensor warp(const at::Tensor& input, const OptionalTensor& given_flow,
                const OptionalTensor& given_matrix, at::OptionalSymIntArrayRef size,
                c10::string_view mode, c10::string_view padding_mode, at::ArrayRef<double> fill,
                c10::string_view indexing, at::IntArrayRef exact_fill,
                at::ArrayRef<double> matrix_numbers) {
  const at::Tensor flow = given_flow.value_or(at::Tensor());
  const at::Tensor matrix = given_matrix.value_or(at::Tensor());
  Sampling sampling = checked_sampling(input, flow, matrix, matrix_numbers,
                                       {mode, padding_mode, fill, indexing, exact_fill});
  at::Tensor output = new_result(input, checked_shape(input, flow, size));
  if (try_sampling(input, std::move(sampling), output)) return output;
  return call_fallback(kOp, {input, given_flow, given_matrix, output.sizes().slice(2), mode,
                             padding_mode, fill, indexing, exact_fill, matrix_numbers})[0]
      .contiguous();
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> warp_backward(
    const at::Tensor& upstream, const at::Tensor& input, const OptionalTensor& given_flow,
    const OptionalTensor& given_matrix, c10::string_view mode, c10::string_view padding_mode,
    at::ArrayRef<double> fill, c10::string_view indexing, std::array<bool, 3> wanted,
    at::ArrayRef<double> matrix_numbers) {
  const at::Tensor flow = given_flow.value_or(at::Tensor());
  const at::Tensor matrix = given_matrix.value_or(at::Tensor());
  Sampling sampling =
      checked_sampling(input, flow, matrix, matrix_numbers, {mode, padding_mode, fill, indexing});
  TORCH_CHECK(upstream.dim() == input.dim(), kBackward, ": upstream must be ", input.dim(),
              "-D like input, but has shape ", upstream.sym_sizes());
  check_upstream(kBackward, upstream, input,
                 checked_shape(input, flow, upstream.sym_sizes().slice(2)));
  const at::Tensor of_input = new_gradient(input, wanted[0]);
  const at::Tensor of_flow = new_gradient(flow, wanted[1]);
  const at::Tensor of_matrix = new_gradient(matrix, wanted[2]);
  if (try_sampling_backward(upstream, input, std::move(sampling),
                            {of_input, as_points(of_flow), as_batch(of_matrix)})) {
    return {of_input, of_flow, of_matrix};
  }
  const auto results =
      call_fallback(kBackward, {upstream, input, given_flow, given_matrix, mode, padding_mode, fill,
                                indexing, wanted, matrix_numbers});
  return {results[0], results[1], results[2]};
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "warp(Tensor input, Tensor? flow=None, Tensor? matrix=None, SymInt[]? size=None, "
            "str mode='bilinear', str padding_mode='constant', float[] fill=[], "
            "str indexing='xy', int[] exact_fill=[], float[] matrix_numbers=[]) -> Tensor",
            &warp);
  define_op(library,
            "_warp_backward(Tensor upstream, Tensor input, Tensor? flow, Tensor? matrix, str mode, "
            "str padding_mode, float[] fill, str indexing, bool[3] wanted, "
            "float[] matrix_numbers=[]) -> (Tensor, Tensor, Tensor)",
            &warp_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
