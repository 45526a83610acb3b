// The CPU kernels; csrc/kernels.h says what each may rely on.
#pragma once

#include "csrc/kernels.h"

namespace torch_ascend_ops::cpu {

GridSampleKernel grid_sample;
ThresholdKernel threshold;
HistogramKernel histogram;
RotateKernel rotate;
BackgroundReplaceKernel background_replace;
RoiawarePool3dKernel roiaware_pool3d;
RoiawarePairsKernel roiaware_pairs;

}  // namespace torch_ascend_ops::cpu
