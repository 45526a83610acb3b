// What the sampler's ops share: their checks, and the way from their arguments to a kernel.
#pragma once

#include <array>

#include "csrc/core/results.h"
#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops {

Filter choose_filter(const char* op, c10::string_view mode);

// The options of the ops that work in pixels, as their schemas give them.
struct PixelOptions {
  c10::string_view mode;
  c10::string_view padding_mode;
  at::ArrayRef<double> fill;
  c10::string_view indexing = "xy";
  // In the place of `fill` beside a 64-bit integer image: the bits of its numbers.
  at::IntArrayRef exact_fill = {};
};

// Checks `input` and the options. The caller adds the tensors of the result's `locations`.
Sampling pixel_sampling(const char* op, const at::Tensor& input, Source source,
                        const PixelOptions& options);

void check_sampled_input(const char* op, const at::Tensor& input, Filter filter);

// The device and dtype of a flow or positions.
void check_points(const char* op, const char* name, const at::Tensor& points,
                  const at::Tensor& input);

void check_batch_or_one(const char* op, const char* name, const at::Tensor& tensor,
                        const at::Tensor& input);

void check_upstream(const char* op, const at::Tensor& upstream, const at::Tensor& input,
                    c10::SymIntArrayRef output_shape);

// (N, C, *size).
c10::SymDimVector sampled_shape(const at::Tensor& input, c10::SymIntArrayRef size);

// The `size` of (N, *size, d).
inline c10::SymIntArrayRef size_of_points(const at::Tensor& points) {
  return points.sym_sizes().slice(1, points.dim() - 2);
}

inline SamplingProblem problem_of(const at::Tensor& input, const Sampling& sampling) {
  return {problem_of(input), sampling.locations.source, sampling.filter, sampling.padding};
}

// The two passes. They take locations as the user gave them, in any dtype that passes the checks
// and perhaps with a batch of 1, and tensors that may be empty or meta. They return false where
// the device has no kernel, so that the op must call its reference.
bool try_sampling(const at::Tensor& input, Sampling sampling, const at::Tensor& output);

// Each gradient that is defined has the shape and dtype of its tensor in `input` and `sampling`,
// and the layout that `SamplingGradients` names.
bool try_sampling_backward(const at::Tensor& upstream, const at::Tensor& input, Sampling sampling,
                           const SamplingGradients& gradients);

inline at::Tensor new_gradient(const at::Tensor& tensor, bool wanted) {
  return wanted && tensor.defined() ? new_result(tensor, tensor.sym_sizes()) : at::Tensor();
}

}  // namespace torch_ascend_ops
