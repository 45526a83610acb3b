// F.grid_sample under patch() and enable().
#include "csrc/ops/sampling/grid_sample.h"

#include <ATen/ops/grid_sampler_2d_backward_ops.h>
#include <ATen/ops/grid_sampler_2d_ops.h>
#include <ATen/ops/grid_sampler_3d_backward_ops.h>
#include <ATen/ops/grid_sampler_3d_ops.h>

#include "csrc/core/library.h"
#include "csrc/drop_in/drop_in.h"
#include "csrc/ops/sampling/grid_sample_double_backward.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops::drop_in {
namespace {

// In the order of torch's numbers.
constexpr std::array<c10::string_view, 3> kModes{"bilinear", "nearest", "bicubic"};
constexpr std::array<c10::string_view, 3> kPaddingModes{"zeros", "border", "reflection"};

template <typename Slot>
bool serves(const Slot& slot, int64_t rank, const at::Tensor& input, const at::Tensor& grid,
            uint64_t mode, uint64_t padding_mode) {
  if (input.dim() != rank + 2 || mode >= kModes.size() || padding_mode >= kPaddingModes.size()) {
    return false;
  }
  return unless_refused([&] {
    const Sampling sampling =
        checked_grid_sampling(input, grid, kModes[mode], kPaddingModes[padding_mode], false);
    return slot.find(problem_of(input, sampling)) != nullptr;
  });
}

template <typename Slot>
bool takes_backward(const Slot& slot, c10::DispatchKeySet keys, int64_t rank,
                    const at::Tensor& upstream, const at::Tensor& input, const at::Tensor& grid,
                    int64_t mode, int64_t padding_mode) {
  return (is_on() || was_on_for_current_node()) && are_plain_tensors(keys) &&
         serves(slot, rank, input, grid, mode, padding_mode) && unless_refused([&] {
           check_upstream("", upstream, input, sampled_shape(input, size_of_points(grid)));
           return true;
         });
}

const auto& our_backward() {
  static const auto op = find_op<decltype(grid_sample_backward)>("_grid_sample_backward");
  return op;
}

// torch's op always returns the grid's gradient. Only its own node is known to ignore it.
std::array<bool, 2> expected_of_torch(std::array<bool, 2> wanted) {
  return {wanted[0], wanted[1] || !current_node_is("GridSampler")};
}

template <typename TorchOp, int kRank>
at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& input, const at::Tensor& grid,
                   int64_t mode, int64_t padding_mode, bool align_corners) {
  if (!(is_on() && are_plain_tensors(keys) &&
        serves(sampling_slot, kRank, input, grid, mode, padding_mode))) {
    return TorchOp::redispatch(to_torch(keys), input, grid, mode, padding_mode, align_corners);
  }
  static const auto ours = find_op<decltype(grid_sample)>("grid_sample");
  return run(ours, input, grid, kModes[mode], kPaddingModes[padding_mode], align_corners);
}

template <typename TorchOp, int kRank>
std::tuple<at::Tensor, at::Tensor> backward(c10::DispatchKeySet keys, const at::Tensor& upstream,
                                            const at::Tensor& input, const at::Tensor& grid,
                                            int64_t mode, int64_t padding_mode, bool align_corners,
                                            std::array<bool, 2> wanted) {
  if (!takes_backward(sampling_backward_slot, keys, kRank, upstream, input, grid, mode,
                      padding_mode)) {
    return TorchOp::redispatch(to_torch(keys), upstream, input, grid, mode, padding_mode,
                               align_corners, wanted);
  }
  return run(our_backward(), upstream, input, grid, kModes[mode], kPaddingModes[padding_mode],
             align_corners, expected_of_torch(wanted));
}

// torch differentiates its backward op with a long chain of small ones. So where autograd alone
// records this call, and no tracer, transform or subclass is still to see it, our op and its node
// take its place. Nearest mode has nothing to gain.
template <typename TorchOp, int kRank>
std::tuple<at::Tensor, at::Tensor> record_backward(c10::DispatchKeySet keys,
                                                   const at::Tensor& upstream,
                                                   const at::Tensor& input, const at::Tensor& grid,
                                                   int64_t mode, int64_t padding_mode,
                                                   bool align_corners, std::array<bool, 2> wanted) {
  const auto below = (keys & c10::after_autograd_keyset).remove(c10::DispatchKey::ADInplaceOrView);
  if (!(c10::GradMode::is_enabled() && below.highestPriorityTypeId() == kKey &&
        takes_backward(grid_sample_double_backward_slot, keys, kRank, upstream, input, grid, mode,
                       padding_mode) &&
        kModes[mode] != "nearest")) {
    return TorchOp::redispatch(to_torch_autograd(keys), upstream, input, grid, mode, padding_mode,
                               align_corners, wanted);
  }
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  return our_backward().call(upstream, input, grid, kModes[mode], kPaddingModes[padding_mode],
                             align_corners, expected_of_torch(wanted));
}

template <typename Forward, typename Backward, int kRank>
void install(torch::Library& aten) {
  aten.impl(Forward::name, torch::dispatch(kKey, &forward<Forward, kRank>));
  aten.impl(Backward::name, torch::dispatch(kKey, &backward<Backward, kRank>));
  watch_nodes_of<Forward>(aten);
  aten.impl(Backward::name,
            torch::dispatch(c10::DispatchKey::AutogradCPU, &record_backward<Backward, kRank>));
}

using namespace at::_ops;
const AtFirstUse images(install<grid_sampler_2d, grid_sampler_2d_backward, 2>);
const AtFirstUse volumes(install<grid_sampler_3d, grid_sampler_3d_backward, 3>);

}  // namespace
}  // namespace torch_ascend_ops::drop_in
