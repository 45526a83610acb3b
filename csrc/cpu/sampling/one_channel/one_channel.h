// Shorter ways for images of one channel, where locating a point would cost more than sampling it.
// Each gives the bits of the general pass, or returns false and leaves the problem to that.
#pragma once

#include "csrc/cpu/sampling/forward.h"

namespace torch_ascend_ops::cpu::sampling {

// The nearest filter, at the points of a dense float32 grid: label maps. It also takes a few
// planes, one by one.
bool try_nearest_pixels(const ForwardProblem& problem, const Threads& threads);

// The linear filter on small float32 images, where most vectors of points touch an edge.
bool try_small_images(const ForwardProblem& problem, const Threads& threads);

}  // namespace torch_ascend_ops::cpu::sampling
