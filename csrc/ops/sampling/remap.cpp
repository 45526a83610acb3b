#include "csrc/core/library.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {
namespace {

constexpr const char* kOp = "remap";
constexpr const char* kBackward = "_remap_backward";

Sampling checked_sampling(const at::Tensor& input, const at::Tensor& positions,
                          const PixelOptions& options) {
  Sampling sampling = pixel_sampling(kOp, input, Source::kPositions, options);
  const int64_t rank = input.dim() - 2;
  TORCH_CHECK(positions.dim() == input.dim() && positions.sym_size(-1) == rank, kOp,
              ": positions must be ", rank == 2 ? "(N,H,W,2)" : "(N,D,H,W,3)", " beside a ",
              input.dim(), "-D input, but has shape ", positions.sym_sizes());
  check_batch_or_one(kOp, "positions", positions, input);
  check_points(kOp, "positions", positions, input);
  sampling.locations.points = positions;
  return sampling;
}

at::Tensor remap(const at::Tensor& input, const at::Tensor& positions, c10::string_view mode,
                 c10::string_view padding_mode, at::ArrayRef<double> fill,
                 c10::string_view indexing, at::IntArrayRef exact_fill) {
  Sampling sampling =
      checked_sampling(input, positions, {mode, padding_mode, fill, indexing, exact_fill});
  at::Tensor output = new_result(input, sampled_shape(input, size_of_points(positions)));
  if (try_sampling(input, std::move(sampling), output)) return output;
  return call_fallback(kOp, {input, positions, mode, padding_mode, fill, indexing, exact_fill})[0]
      .contiguous();
}

std::tuple<at::Tensor, at::Tensor> remap_backward(
    const at::Tensor& upstream, const at::Tensor& input, const at::Tensor& positions,
    c10::string_view mode, c10::string_view padding_mode, at::ArrayRef<double> fill,
    c10::string_view indexing, std::array<bool, 2> wanted) {
  Sampling sampling = checked_sampling(input, positions, {mode, padding_mode, fill, indexing});
  check_upstream(kBackward, upstream, input, sampled_shape(input, size_of_points(positions)));
  const SamplingGradients gradients{new_gradient(input, wanted[0]),
                                    new_gradient(positions, wanted[1])};
  if (try_sampling_backward(upstream, input, std::move(sampling), gradients)) {
    return {gradients.input, gradients.points};
  }
  const auto results = call_fallback(
      kBackward, {upstream, input, positions, mode, padding_mode, fill, indexing, wanted});
  return {results[0], results[1]};
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "remap(Tensor input, Tensor positions, str mode='bilinear', "
            "str padding_mode='constant', float[] fill=[], str indexing='xy', "
            "int[] exact_fill=[]) -> Tensor",
            &remap);
  define_op(library,
            "_remap_backward(Tensor upstream, Tensor input, Tensor positions, str mode, "
            "str padding_mode, float[] fill, str indexing, bool[2] wanted) -> (Tensor, Tensor)",
            &remap_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
