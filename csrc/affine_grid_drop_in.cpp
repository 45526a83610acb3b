// F.affine_grid under patch() and enable().
#include <ATen/autocast_mode.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/affine_grid_generator_backward_compositeimplicitautograd_dispatch.h>
#include <ATen/ops/affine_grid_generator_ops.h>

#include "csrc/affine_grid.h"
#include "csrc/checks.h"
#include "csrc/drop_in.h"

namespace torch_ascend_ops::drop_in {
namespace {

at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& theta, c10::SymIntArrayRef size,
                   bool align_corners) {
  if (!(is_on() && are_plain_tensors(keys) && is_float(theta.scalar_type()) &&
        affine_grid_slot.find(problem_of(theta)))) {
    return at::_ops::affine_grid_generator::redispatch(to_torch(keys), theta, size, align_corners);
  }
  const at::Tensor grid =
      run("torch_ascend_ops::affine_grid", {theta, C10_AS_INTARRAYREF_SLOW(size), align_corners})[0]
          .toTensor();
  // torch's grid is a matrix product, which autocast narrows.
  const c10::DeviceType device = theta.device().type();
  const bool narrowed =
      at::autocast::is_autocast_enabled(device) && theta.scalar_type() != at::kDouble;
  return narrowed ? grid.to(at::autocast::get_autocast_dtype(device)) : grid;
}

// torch's backward op has no kernel to replace: it turns into matrix products at the autograd key.
// So this stands there too, and leaves alone whatever must see those: tracers, subclasses,
// transforms and second derivatives.
at::Tensor backward(c10::DispatchKeySet keys, const at::Tensor& upstream, c10::SymIntArrayRef size,
                    bool align_corners) {
  const auto below = (keys & c10::after_autograd_keyset).remove(c10::DispatchKey::ADInplaceOrView);
  const bool observed = below != to_torch(keys) || upstream.requires_grad() ||
                        upstream._fw_grad(/*level=*/0).defined();
  if (!(!observed && (is_on() || was_on_for_current_node()) && are_plain_tensors(keys) &&
        is_float(upstream.scalar_type()) && affine_grid_backward_slot.find(problem_of(upstream)))) {
    return at::compositeimplicitautograd::affine_grid_generator_backward_symint(upstream, size,
                                                                                align_corners);
  }
  return run("torch_ascend_ops::_affine_grid_backward", {upstream, align_corners})[0].toTensor();
}

TORCH_LIBRARY_FRAGMENT(aten, aten) {
  aten.impl("affine_grid_generator", torch::dispatch(kKey, &forward));
  for (const auto key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradPrivateUse1}) {
    aten.impl("affine_grid_generator_backward", torch::dispatch(key, &backward));
  }
  watch_nodes_of(aten, "affine_grid_generator");
}

}  // namespace
}  // namespace torch_ascend_ops::drop_in
