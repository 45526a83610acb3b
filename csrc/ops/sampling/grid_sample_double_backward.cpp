#include "csrc/ops/sampling/grid_sample_double_backward.h"

namespace torch_ascend_ops {

Slot<GridSampleDoubleBackwardKernel, SamplingProblem> grid_sample_double_backward_slot;

}  // namespace torch_ascend_ops
