// F.affine_grid under patch() and enable().
#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/affine_grid_generator_ops.h>

#include "csrc/core/checks.h"
#include "csrc/drop_in/drop_in.h"
#include "csrc/ops/sampling/affine_grid.h"

namespace torch_ascend_ops::drop_in {
namespace {

constexpr const char* kOurs = "torch_ascend_ops::affine_grid";

bool serves(c10::DispatchKeySet keys, const at::Tensor& theta) {
  return is_on() && are_plain_tensors(keys) && is_float(theta.scalar_type()) &&
         affine_grid_slot.find(problem_of(theta));
}

// On the CPU, torch's grid is a matrix product, which autocast narrows.
at::Tensor in_torch_dtype(const at::Tensor& grid) {
  const bool narrowed = grid.is_cpu() && grid.scalar_type() != at::kDouble &&
                        at::autocast::is_autocast_enabled(at::kCPU);
  return narrowed ? grid.to(at::autocast::get_autocast_dtype(at::kCPU)) : grid;
}

at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& theta, c10::SymIntArrayRef size,
                   bool align_corners) {
  if (!serves(keys, theta)) {
    return at::_ops::affine_grid_generator::redispatch(to_torch(keys), theta, size, align_corners);
  }
  return in_torch_dtype(
      run(kOurs, {theta, C10_AS_INTARRAYREF_SLOW(size), align_corners})[0].toTensor());
}

// torch's backward op never reaches the drop-in's key: it is served at the autograd key, by matrix
// products or by torch_npu. So our op records its own node, unless a subclass, a mode or a
// transform is watching. Neither node saves a tensor, so a checkpoint may recompute with the other.
void record(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const at::Tensor& theta = torch::jit::peek(*stack, 0, op.schema().arguments().size()).toTensor();
  const bool watched = (keys & c10::after_ADInplaceOrView_keyset).highestPriorityTypeId() != kKey;
  if (watched || !serves(keys, theta)) {
    return op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
  }
  {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    c10::Dispatcher::singleton().findSchemaOrThrow(kOurs, "").callBoxed(stack);
  }
  torch::jit::push(*stack, in_torch_dtype(torch::jit::pop(*stack).toTensor()));
}

TORCH_LIBRARY_FRAGMENT(aten, aten) {
  aten.impl("affine_grid_generator", torch::dispatch(kKey, &forward));
  for (const auto key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradPrivateUse1}) {
    aten.impl("affine_grid_generator",
              torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<&record>()));
  }
}

}  // namespace
}  // namespace torch_ascend_ops::drop_in
