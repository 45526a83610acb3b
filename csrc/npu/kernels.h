// The NPU's kernels. Each one prepares its arguments and launches an op of our CANN package.
#pragma once

#include "csrc/kernels.h"

namespace torch_ascend_ops::npu {

PlainLayoutKernel in_plain_layout;  // in launch.cpp
GridSampleKernel grid_sample;
ThresholdKernel threshold;
RotateKernel rotate;
BackgroundReplaceKernel background_replace;
RoiawarePool3dKernel roiaware_pool3d;

}  // namespace torch_ascend_ops::npu
