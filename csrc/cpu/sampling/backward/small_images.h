// A shorter way for a batch of small float32 images of one channel, where locating a point would
// cost more than its gradients. It works on the forward pass's frames.
#pragma once

#include "csrc/cpu/sampling/backward/points_gradient.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Returns false if it leaves the pass to the general way. The number of threads plays no part in
// it.
bool try_small_images(const Pass& pass, const Result& of_input, const PointsResults& of_points);

}  // namespace torch_ascend_ops::cpu::sampling::backward
