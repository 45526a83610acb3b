// The built-in ops of a transformer's layer that normalize: softmax and LayerNorm.
#include <ATen/ops/_softmax_backward_data.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/native_layer_norm_backward.h>

#include "sim/runtime/builtin/builtin.h"

using namespace sim::dtypes;
using at::Tensor;
using Ints = std::vector<int64_t>;

namespace {

// The real LayerNorm mixes 16 bits with float32 more freely than the CPU's does.
Tensor Widened(const Tensor& tensor) { return tensor.defined() ? tensor.to(at::kFloat) : tensor; }

void CopyIfWanted(const Tensor& out, const Tensor& result) {
  if (out.defined() && result.defined()) out.copy_(result.view_as(out));
}

}  // namespace

BUILTIN(Softmax, kFloats | kDouble, Tensor self, int64_t dim, Tensor out) {
  out.copy_(self.softmax(dim, out.scalar_type()));
}

BUILTIN(SoftmaxBackward, kFloats, Tensor grad, Tensor result, int64_t dim, Tensor out) {
  out.copy_(at::_softmax_backward_data(grad, result, dim, result.scalar_type()));
}

BUILTIN(LayerNorm, kFloats, Tensor input, Ints shape, Tensor weight, Tensor bias, double eps,
        Tensor out, Tensor mean_out, Tensor rstd_out) {
  const auto [result, mean, rstd] =
      at::native_layer_norm(Widened(input), shape, Widened(weight), Widened(bias), eps);
  out.copy_(result);
  CopyIfWanted(mean_out, mean);
  CopyIfWanted(rstd_out, rstd);
}

BUILTIN(LayerNormBackward, kFloats, Tensor grad, Tensor input, Ints shape, Tensor mean, Tensor rstd,
        Tensor weight, Tensor bias, Ints wanted, Tensor input_grad, Tensor weight_grad,
        Tensor bias_grad) {
  const auto grads = at::native_layer_norm_backward(
      Widened(grad), Widened(input), shape, Widened(mean), Widened(rstd), Widened(weight),
      Widened(bias), {wanted[0] != 0, wanted[1] != 0, wanted[2] != 0});
  CopyIfWanted(input_grad, std::get<0>(grads));
  CopyIfWanted(weight_grad, std::get<1>(grads));
  CopyIfWanted(bias_grad, std::get<2>(grads));
}
