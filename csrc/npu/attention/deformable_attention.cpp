#include "csrc/ops/attention/deformable_attention.h"

#include <algorithm>
#include <vector>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/element.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "op_host/attention/deformable_attention_plan.h"
#include "op_kernel/attention/deformable_attention_backward_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

namespace plans = tao::attention;

// The kernels count these in 32 bits.
void check_sizes(const Attention& attention) {
  TORCH_CHECK(attention.weights.size(1) <= plans::kMostQueries,
              "deformable_attention: on the NPU, sampling_locations must have at most ",
              plans::kMostQueries, " queries, but has ", attention.weights.size(1));
  const at::Tensor& value = attention.value;
  TORCH_CHECK(value.size(2) * value.size(3) * value.element_size() <= plans::kMostPixelStride,
              "deformable_attention: on the NPU, the heads of a pixel of value must take less than "
              "2 GiB, but it has shape ",
              value.sizes());
  for (const AttentionLevel& level : attention.levels) {
    TORCH_CHECK(std::max(level.height, level.width) <= plans::kMostSide &&
                    level.height * level.width <= plans::kMostLevelPixels,
                "deformable_attention: on the NPU, a level of spatial_shapes must have sides of at "
                "most 2^30 and an area below 2^32, but one is ",
                level.height, " x ", level.width);
  }
}

// Without its levels.
plans::Problem launch_problem(const Attention& attention) {
  plans::Problem problem;
  problem.batch = attention.value.size(0);
  problem.pixels = attention.value.size(1);
  problem.heads = attention.value.size(2);
  problem.channels = attention.value.size(3);
  problem.queries = attention.weights.size(1);
  problem.points = attention.weights.size(3);
  problem.pixel = element_of(attention.value.scalar_type());
  problem.coordinate = element_of(attention.weights.scalar_type());
  problem.discrete = attention.discrete;
  return problem;
}

// Of a (B, S, H, D) whose channels are adjacent.
plans::Strides strides_of(const at::Tensor& value, const plans::Problem& problem) {
  const int64_t bytes = value.element_size();
  return {value.stride(0) * bytes, value.stride(2) * bytes, plans::GroupChannels(problem) * bytes,
          (problem.pixels > 1 ? value.stride(1) : problem.channels) * bytes};
}

// Copies `value` to (B, H, channel group, S, channel), where its channels are whole groups.
at::Tensor packed(const at::Tensor& value, plans::Problem& problem) {
  const int64_t group = plans::GroupChannels(problem);
  const int64_t adjacent = problem.channels % group == 0 ? group : problem.channels;
  const at::Tensor copy = as_contiguous(value.unflatten(3, {-1, adjacent}).movedim(1, 3));
  const int64_t bytes = value.element_size();
  problem.strides = {copy.stride(0) * bytes, copy.stride(1) * bytes,
                     (adjacent == group ? copy.stride(2) : group) * bytes, adjacent * bytes};
  return copy;
}

// The bytes of `value` as the kernels read them. Gives the problem their strides.
at::Tensor value_to_read(const at::Tensor& value, plans::Problem& problem) {
  problem.strides = strides_of(value, problem);
  const bool is_readable = (problem.channels == 1 || value.stride(3) == 1) &&
                           problem.strides.pixel >= problem.channels * value.element_size() &&
                           problem.strides.pixel <= plans::kMostPixelStride;
  const at::Tensor source =
      is_readable && !plans::IsWorthPacking(problem) ? value : packed(value, problem);
  return flat_bytes_of(source.as_strided({plans::ValueBytes(problem) / value.element_size()}, {1}));
}

// The levels of each launch.
std::vector<std::vector<plans::Level>> launches_of(const Attention& attention, bool needs_points) {
  std::vector<std::vector<plans::Level>> launches;
  for (const AttentionLevel& level : attention.levels) {
    if (needs_points && level.points == 0) continue;
    if (launches.empty() || launches.back().size() == plans::kMostLevels) launches.emplace_back();
    launches.back().push_back({level.first_pixel, level.first_point, level.points,
                               static_cast<int32_t>(level.height),
                               static_cast<int32_t>(level.width), plans::kNotCopied});
  }
  return launches;
}

void attend(const Attention& attention, const at::Tensor& output) {
  check_sizes(attention);
  plans::Problem problem = launch_problem(attention);
  const at::Tensor value = value_to_read(attention.value, problem);
  const auto launches = launches_of(attention, true);
  at::Tensor earlier;
  for (const std::vector<plans::Level>& levels : launches) {
    problem.levels = levels;
    const bool goes_on = &levels != &launches.back();
    const at::Tensor result =
        flat_bytes_of(goes_on ? output.new_empty(output.sizes(), at::kFloat) : output);
    launch("aclnnTaoDeformableAttention", value, flat_bytes_of(attention.locations),
           flat_bytes_of(attention.weights), earlier, ToList(problem), goes_on, result);
    earlier = result;
  }
}

void attend_backward(const at::Tensor& upstream, const Attention& attention,
                     const AttentionGradients& gradients) {
  check_sizes(attention);
  const auto& [of_value, of_locations, of_weights] = gradients;
  plans::Problem problem = launch_problem(attention);
  // Its own gradient needs only its shape, which the result has without a copy.
  const bool reads_value = of_locations.defined() || of_weights.defined();
  if (!reads_value) problem.strides = strides_of(of_value, problem);
  const at::Tensor value =
      reads_value ? value_to_read(attention.value, problem) : flat_bytes_of(of_value);
  for (const std::vector<plans::Level>& levels : launches_of(attention, !of_value.defined())) {
    problem.levels = levels;
    launch("aclnnTaoDeformableAttentionBackward", value, flat_bytes_of(attention.locations),
           flat_bytes_of(attention.weights), flat_bytes_of(upstream), ToList(problem),
           of_value.defined(), of_locations.defined(), of_weights.defined(),
           bytes_to_write(of_value, value), bytes_to_write(of_locations, value),
           bytes_to_write(of_weights, value));
  }
}

const SlotFiller filler(deformable_attention_slot, at::kPrivateUse1, attend,
                        computes<plans::kForwardNeeds>);
const SlotFiller backward_filler(deformable_attention_backward_slot, at::kPrivateUse1,
                                 attend_backward, computes<plans::kBackwardNeeds>);

}  // namespace
}  // namespace torch_ascend_ops::npu
