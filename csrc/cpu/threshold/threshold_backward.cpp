// The gradient of threshold: the forward pass's comparison, and an `and` with the gradient's bits.
#include <ATen/Parallel.h>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/threshold/order.h"
#include "csrc/ops/threshold/threshold_backward.h"

namespace torch_ascend_ops::cpu {
namespace {

// Contiguous elements. `result` may be `grad`.
struct GateRun {
  const uint8_t* grad;
  int64_t grad_step;  // 1, or 0 if `grad` is a vector that stands for all
  const uint8_t* input;
  uint8_t* result;
  int64_t bytes;
};

template <typename Order, Comparison kComparison>
void gate_bytes(const GateRun run, uint64_t threshold_bits, bool passes) {
  using Bits = typename Order::Bits;
  const Bits threshold = broadcast<Bits>(threshold_bits);
  const Bits inversion = broadcast<Bits>(passes ? 0 : ~uint64_t{0});
  const auto gate = [&](const uint8_t* grad, const uint8_t* input, uint8_t* result) {
    const Bits x = load<Bits>(input);
    const Bits holds = kComparison == Comparison::kGreater ? Order::greater(x, threshold)
                                                           : Order::less_equal(x, threshold);
    store(result, (holds ^ inversion) & load<Bits>(grad));
  };
  int64_t done = 0;
#pragma GCC unroll 4
  for (; done + kVectorBytes <= run.bytes; done += kVectorBytes) {
    gate(run.grad + done * run.grad_step, run.input + done, run.result + done);
  }
  uint8_t grad[kVectorBytes] = {}, input[kVectorBytes] = {};
  std::memcpy(grad, run.grad + done * run.grad_step, run.bytes - done);
  std::memcpy(input, run.input + done, run.bytes - done);
  gate(grad, input, grad);
  std::memcpy(run.result + done, grad, run.bytes - done);
}

template <Comparison kComparison>
auto gate_bytes_for(at::ScalarType dtype) {
  return dtype == at::kHalf       ? gate_bytes<Float16Order<at::Half>, kComparison>
         : dtype == at::kBFloat16 ? gate_bytes<Float16Order<at::BFloat16>, kComparison>
         : dtype == at::kFloat    ? gate_bytes<NativeOrder<float>, kComparison>
                                  : gate_bytes<NativeOrder<double>, kComparison>;
}

void threshold_backward(const at::Tensor& grad, const at::Tensor& input, uint64_t threshold_bits,
                        Gate gate, const at::Tensor& result) {
  const auto kernel = gate.comparison == Comparison::kGreater
                          ? gate_bytes_for<Comparison::kGreater>(input.scalar_type())
                          : gate_bytes_for<Comparison::kLessEqual>(input.scalar_type());
  // The result first: in place on a lazily copied tensor, asking to write moves the data.
  auto* results = static_cast<uint8_t*>(result.mutable_data_ptr());
  const auto* inputs = static_cast<const uint8_t*>(input.const_data_ptr());
  const auto* grads = static_cast<const uint8_t*>(grad.const_data_ptr());
  if (results != grads) prefer_huge_pages(result);
  const int64_t width = input.element_size();
  const int64_t grad_step = grad.numel() == 1 ? 0 : 1;
  uint8_t repeated[kVectorBytes];
  if (grad_step == 0) {
    for (int byte = 0; byte < kVectorBytes; ++byte) repeated[byte] = grads[byte % width];
    grads = repeated;
  }
  const auto gate_range = [&](int64_t begin, int64_t end) {
    const int64_t at = begin * width;
    kernel({grads + at * grad_step, grad_step, inputs + at, results + at, (end - begin) * width},
           threshold_bits, gate.passes);
  };
  at::parallel_for(0, input.numel(), kMinThresholdBytesPerThread / width, gate_range);
}

const SlotFiller filler(threshold_backward_slot, at::kCPU, threshold_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu
