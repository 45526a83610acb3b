// Shorter ways for problems where locating a point would cost more than sampling it.
// Each gives the bits of the general pass, or returns false and leaves the problem to that.
#pragma once

#include "csrc/cpu/sampling/forward.h"

namespace torch_ascend_ops::cpu::sampling {

// The nearest filter on 2-D images whose sizes and strides fit in 16 bits.
bool try_nearest_2d(const ForwardProblem& problem, const Threads& threads);

// The linear filter on small float32 images of one channel, where most vectors of points touch an
// edge.
bool try_small_images(const ForwardProblem& problem, const Threads& threads);

// The linear filter on float32 images of one channel, each with a few or scattered points.
bool try_sparse_points(const ForwardProblem& problem, const Threads& threads);

}  // namespace torch_ascend_ops::cpu::sampling
