// Overlaps the copies of one step with the arithmetic of the step before.
#pragma once

#include "kernel_operator.h"

#include "../arrays.h"

namespace tao::sampling {

// The UB that the steps load pixels into: one bay, or two that they take in turn.
struct Bays {
  Bytes arena;
  int32_t bytes;
  int32_t count;
  bool needs_zeros;

  __aicore__ inline Bytes Of(int64_t step) const { return arena[(step & (count - 1)) * bytes]; }

  // A queue would not do: the vector pipe writes a bay before DMA does.
  __aicore__ inline void Release(int64_t step) const {
    if (needs_zeros) AscendC::Duplicate(As<float>(Of(step)), 0.0f, bytes / sizeof(float));
    Await<AscendC::HardEvent::V_MTE2>();
  }
};

// `steps` has Load(step, bay) and Use(step, bay), and Prepare() for the vector work that can be
// done while the first copy is under way. A step's arithmetic is issued before the next load, since
// issuing the many copies of a load can keep the scalar unit busy until they are nearly done.
// The first step `is_loading` if the caller has released its bay and loaded it.
template <typename Steps>
__aicore__ inline void RunSteps(Steps& steps, int64_t count, const Bays& bays,
                                bool is_loading = false) {
  if (!is_loading) bays.Release(0);
  for (int64_t step = 0; step < count; ++step) {
    const bool more = step + 1 < count;
    if (step > 0 || !is_loading) steps.Load(step, bays.Of(step));
    if (step == 0) steps.Prepare();
    if (more && bays.count == 2) bays.Release(step + 1);
    Await<AscendC::HardEvent::MTE2_V>();
    steps.Use(step, bays.Of(step));
    if (more && bays.count == 1) bays.Release(step + 1);
  }
}

}  // namespace tao::sampling
