// deformable_attention, made of the sampler's parts, with a channel in each lane.
#include <ATen/Dispatch.h>
#include <c10/util/accumulate.h>

#include "csrc/core/rearrange.h"
#include "csrc/cpu/attention/forward.h"
#include "csrc/cpu/attention/points_gradient.h"
#include "csrc/cpu/attention/value_gradient.h"

namespace torch_ascend_ops::cpu::attention {
namespace {

// The kernels load a vector of adjacent channels at a time. Any other `value` is copied. A head of
// less than a vector is loaded with what follows it, so its copy has a vector of zeros at the end.
Attention with_loadable_value(Attention attention) {
  at::Tensor& value = attention.value;
  const int64_t channels = value.size(3);
  const int64_t width = value.scalar_type() == at::kDouble ? kWidth<double> : kWidth<float>;
  if (channels >= width && value.stride(3) == 1) return attention;
  const at::Tensor distinct = unexpanded(value);
  at::DimVector shape(distinct.sizes());
  shape[3] = channels;
  const int64_t count = c10::multiply_integers(shape);
  const at::Tensor copy = value.new_empty({count + width});
  prefer_huge_pages(copy);
  copy.narrow(0, count, width).zero_();
  value = copy.narrow(0, 0, count).view(shape).copy_(distinct).expand(value.sizes());
  return attention;
}

bool needs_float64(const Attention& attention) {
  return attention.value.scalar_type() != at::kDouble &&
         std::ranges::any_of(attention.levels, [](const AttentionLevel& level) {
           return Layout{2, {level.width, level.height, 1}}.has_long_axis();
         });
}

Attention in_float64(Attention attention) {
  for (at::Tensor* tensor : {&attention.value, &attention.locations, &attention.weights}) {
    *tensor = tensor->to(at::kDouble);
  }
  return attention;
}

// Calls `pass.template operator()<T, kTaps>()`.
void dispatch(const Attention& attention, auto pass) {
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, attention.value.scalar_type(),
                                  "deformable_attention", [&] {
                                    attention.discrete ? pass.template operator()<scalar_t, 1>()
                                                       : pass.template operator()<scalar_t, 2>();
                                  });
}

void run_forward(const Attention& attention, const at::Tensor& output) {
  if (needs_float64(attention)) {
    const at::Tensor wide = output.new_empty(output.sizes(), at::kDouble);
    run_forward(in_float64(attention), wide);
    output.copy_(wide);
    return;
  }
  const Attention loadable = with_loadable_value(attention);
  dispatch(attention, [&]<typename T, int kTaps>() { forward<T, kTaps>(loadable, output); });
}

void run_backward(const at::Tensor& upstream, const Attention& attention,
                  const AttentionGradients& gradients) {
  const std::array wanted{gradients.value, gradients.locations, gradients.weights};
  if (needs_float64(attention)) {
    std::array<at::Tensor, 3> wide;
    for (int i = 0; i < 3; ++i) {
      if (wanted[i].defined()) wide[i] = wanted[i].new_empty(wanted[i].sizes(), at::kDouble);
    }
    run_backward(upstream.to(at::kDouble), in_float64(attention), {wide[0], wide[1], wide[2]});
    for (int i = 0; i < 3; ++i) {
      if (wanted[i].defined()) wanted[i].copy_(wide[i]);
    }
    return;
  }
  for (const at::Tensor& gradient : wanted) {
    if (gradient.defined()) prefer_huge_pages(gradient);
  }
  dispatch(attention, [&]<typename T, int kTaps>() {
    if (gradients.locations.defined() || gradients.weights.defined()) {
      points_gradients<T, kTaps>(upstream, with_loadable_value(attention), gradients);
    }
    if (gradients.value.defined()) value_gradient<T, kTaps>(upstream, attention, gradients.value);
  });
}

const SlotFiller kForward(deformable_attention_slot, c10::DeviceType::CPU, &run_forward);
const SlotFiller kBackward(deformable_attention_backward_slot, c10::DeviceType::CPU, &run_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu::attention
