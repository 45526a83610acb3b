// Puts a sampling call into the form that the NPU's kernels take, forward and backward.
#pragma once

#include "csrc/npu/core/element.h"
#include "csrc/ops/sampling/sampling.h"
#include "op_host/sampling/sampling_problem.h"

namespace torch_ascend_ops::npu {

// op_host/sampling.cpp describes the tensors. Those that the problem lacks are undefined.
struct SamplingArguments {
  tao::sampling::Problem problem;
  at::Tensor input;
  at::Tensor points;
  at::Tensor matrix;
  at::Tensor fills;
};

// How the kernels take a dtype. Nearest only moves bits, so one type of each size serves it.
tao::Element element_of(at::ScalarType dtype, Filter filter);

// In the order of the tensor's dims; a copy unless it is contiguous.
at::Tensor flat_bytes(const at::Tensor& tensor);

// `size` is that of the output's spatial dims.
SamplingArguments sampling_arguments(const at::Tensor& input, const Sampling& sampling,
                                     at::IntArrayRef size);

}  // namespace torch_ascend_ops::npu
