// Overlaps the copies of one step with the arithmetic of the step before.
#pragma once

#include "kernel_operator.h"

#include "../common/cores.h"
#include "points.h"

namespace tao::grid_sample {

// The UB that the steps load pixels into: one slot, or two that they take in turn.
struct Slots {
  Floats arena;
  int32_t bytes;
  int32_t count;
  bool needs_zeros;

  __aicore__ inline Floats Of(int64_t step) const {
    return arena[(step & (count - 1)) * (bytes / sizeof(float))];
  }

  // A queue would not do: the vector pipe writes a slot before DMA does.
  __aicore__ inline void Release(int64_t step) const {
    if (needs_zeros) AscendC::Duplicate(Of(step), 0.0f, bytes / sizeof(float));
    Await<AscendC::HardEvent::V_MTE2>();
  }
};

// `steps` has Load(step, slot) and Blend(step, slot), and Prepare() for the vector work that can be
// done while the first copy is under way. A blend is issued before the next load, since issuing
// the many copies of a load can keep the scalar unit busy until they are nearly done.
template <typename Steps>
__aicore__ inline void RunSteps(Steps& steps, int64_t count, const Slots& slots) {
  slots.Release(0);
  steps.Load(0, slots.Of(0));
  steps.Prepare();
  for (int64_t step = 0; step < count; ++step) {
    const bool more = step + 1 < count;
    if (more && slots.count == 2) slots.Release(step + 1);
    Await<AscendC::HardEvent::MTE2_V>();
    steps.Blend(step, slots.Of(step));
    if (more && slots.count == 1) slots.Release(step + 1);
    if (more) steps.Load(step + 1, slots.Of(step + 1));
  }
}

}  // namespace tao::grid_sample
