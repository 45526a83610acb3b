#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops {

Slot<SamplingKernel, SamplingProblem> sampling_slot("sampling");
Slot<SamplingBackwardKernel, SamplingProblem> sampling_backward_slot("sampling backward");

}  // namespace torch_ascend_ops
