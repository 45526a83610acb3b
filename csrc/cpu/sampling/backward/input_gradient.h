// The gradient of the input: the upstream gradient, scattered.
//
// A task owns its pixels. It goes through the points in order and adds what falls on those. There
// are no atomics and no copy for each thread, and the bits are those of one thread. Planes are cut
// into bands only where they are few or large; a survey of the points then lets each band skip the
// tiles that lie elsewhere.
#pragma once

#include "csrc/cpu/sampling/backward/input_plan.h"

namespace torch_ascend_ops::cpu::sampling::backward {

template <typename Real>
class InputGradient {
 public:
  InputGradient(const Pass& pass, const Result& result)
      : pass_(pass), result_(result), plan_(pass, result.dtype), bands_(pass, plan_.bands) {}

  // Whoever locates all points before `run` may make their survey.
  Bands& bands() { return bands_; }

  void run();

 private:
  const Pass& pass_;
  Result result_;
  InputPlan<Real> plan_;
  Bands bands_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
