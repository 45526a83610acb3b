// F.affine_grid under patch() and enable(): only its gradient on the CPU is ours.
//
// The grid stays torch's. Its last bits come from a BLAS library, or from CANN, and decide the ties
// of nearest sampling: with ours, resampling labels from 2 mm to 3 mm would change many of them.
#include <ATen/ops/affine_grid_generator_backward_compositeimplicitautograd_dispatch.h>
#include <ATen/ops/affine_grid_generator_ops.h>

#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/drop_in/drop_in.h"

namespace torch_ascend_ops::drop_in {
namespace {

// torch's op is made of other ops, and so never reaches the drop-in's key. This one stands at the
// autograd key, and leaves to torch what a subclass, a mode or a transform would see differently.
at::Tensor backward(c10::DispatchKeySet keys, const at::Tensor& upstream, c10::SymIntArrayRef size,
                    bool align_corners) {
  const bool watched =
      (keys & c10::after_ADInplaceOrView_keyset).highestPriorityTypeId() != c10::DispatchKey::CPU;
  if (watched || !was_on_for_current_node() || !current_node_is("AffineGrid") ||
      !is_float(upstream.scalar_type())) {
    return at::compositeimplicitautograd::affine_grid_generator_backward_symint(upstream, size,
                                                                                align_corners);
  }
  static const auto ours = find_op<at::Tensor(const at::Tensor&, bool)>("_affine_grid_backward");
  return ours.call(upstream, align_corners);
}

const AtFirstUse installer([](torch::Library& aten) {
  aten.impl("affine_grid_generator_backward",
            torch::dispatch(c10::DispatchKey::AutogradCPU, &backward));
  watch_nodes_of<at::_ops::affine_grid_generator>(aten);
});

}  // namespace
}  // namespace torch_ascend_ops::drop_in
