// roiaware_pool3d and its gradient on the CPU.
//
// First the threads share out the points (pairs.h). An index of the boxes names the few that a
// point may be in, and only those are tested. Then they share out the boxes: a box's pairs are
// sorted by voxel, and each voxel is reduced in registers (members.h). The backward pass finds the
// pairs again, which costs less than keeping them would in memory.
#include "csrc/ops/boxes/roiaware_pool3d.h"

#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>

#include "csrc/cpu/boxes/roiaware_pool3d/backward.h"
#include "csrc/cpu/boxes/roiaware_pool3d/forward.h"
#include "csrc/cpu/core/memory.h"

namespace torch_ascend_ops::cpu {
namespace {

using namespace voxels;

void roiaware_pool3d(const RoiawareInputs& inputs, const RoiawareOptions& options,
                     const RoiawareOutputs& outputs) {
  const at::Tensor& features = inputs.pts_feature;
  int64_t elements = features.numel();
  for (const at::Tensor& output : {outputs.pooled, outputs.argmax, outputs.pts_idx_of_voxels}) {
    if (!output.defined()) continue;
    prefer_huge_pages(output);
    elements += output.numel();
  }
  const auto pool =
      AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, features.scalar_type(),
                                      "roiaware_pool3d", [] { return &pool_box<scalar_t>; });
  for (Pairs pairs(inputs, options); pairs.next_round();) {
    pairs.for_each_box(elements, [&](int64_t box, const std::vector<Pair>& sorted) {
      pool(box, sorted, features, options.pooling, outputs);
      if (outputs.pts_idx_of_voxels.defined()) list_members(box, sorted, outputs.pts_idx_of_voxels);
    });
  }
}

void roiaware_pool3d_backward(const at::Tensor& upstream, const RoiawareInputs& inputs,
                              const RoiawareOptions& options, const RoiawareGradients& gradients) {
  const at::Tensor& features = inputs.pts_feature;
  const at::ScalarType dtype = features.scalar_type(), sum_dtype = at::toOpMathType(dtype);
  const auto [find, add, finish] =
      AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "roiaware_pool3d", [] {
        return std::tuple(&find_receivers<scalar_t>, &add_gradients_of_box<scalar_t>,
                          &finish_gradient<scalar_t>);
      });
  const at::Tensor by_voxel = upstream.flatten(1, 3);
  Sums sums{
      dtype == sum_dtype ? gradients.pts_feature : features.new_empty(features.sizes(), sum_dtype),
      std::vector<uint8_t>(features.size(0))};
  const Owners owners(features.size(0));
  prefer_huge_pages(gradients.pts_feature);
  prefer_huge_pages(sums.rows);
  for (const at::Tensor& zeros : {gradients.rois, gradients.pts}) {
    if (zeros.numel() > 0) zeros.zero_();
  }

  for (Pairs pairs(inputs, options); pairs.next_round();) {
    std::vector<Receivers> by_box(pairs.boxes());
    pairs.for_each_box(
        features.numel(), [&, find = find](int64_t box, const std::vector<Pair>& sorted) {
          by_box[box - pairs.first_box()] = find(sorted, features, options.pooling, owners);
        });
    at::parallel_for(0, owners.count(), 1, [&, add = add](int64_t first, int64_t end) {
      for (int64_t owner = first; owner < end; ++owner) {
        for (int64_t box = 0; box < pairs.boxes(); ++box) {
          add(pairs.first_box() + box, by_box[box], owner, by_voxel, sums);
        }
      }
    });
  }
  finish(sums, gradients.pts_feature);
}

const SlotFiller forward_filler(roiaware_pool3d_slot, at::kCPU, roiaware_pool3d);
const SlotFiller backward_filler(roiaware_pool3d_backward_slot, at::kCPU, roiaware_pool3d_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu
