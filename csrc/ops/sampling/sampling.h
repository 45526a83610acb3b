// What a device implements for grid_sample, remap and warp, which are one sampler.
#pragma once

#include <c10/util/SmallVector.h>

#include <vector>

#include "csrc/core/slot.h"
#include "csrc/shared/sampling.h"

namespace torch_ascend_ops {

using tao::sampling::Filter;
using tao::sampling::Padding;
using tao::sampling::Source;

// Where each output pixel reads. With d spatial dims, and `size` the output's:
struct Locations {
  Source source;
  // (N, *size, d), with any strides; a batch of 1 is expanded. It is the grid, the positions, or a
  // view of the flow. Undefined for a transform that has no flow. Half or bfloat16 only beside an
  // input of that dtype; float64 exactly when the input is float64; float32 otherwise.
  at::Tensor points;
  // If defined, `points` is (N, H, W, 1) and holds x, and this holds y likewise: cv.remap's maps.
  at::Tensor y_points;
  // (N, d, d + 1) or (N, d + 1, d + 1), with any strides; a batch of 1 is expanded. Only for a
  // transform, where it may be undefined for the identity. float32 or float64; always float32 on
  // the NPU.
  at::Tensor matrix;
  // In the place of `matrix`: one for the whole batch, as d or d + 1 rows of d + 1 numbers. These
  // travel with the launch, so the NPU waits for no copy from the host. They have no gradient.
  c10::SmallVector<double, 16> matrix_numbers;
  // The components of `points`, and the rows and columns of `matrix`, start at the first spatial
  // dim ("ij") and not at the last ("xy").
  bool first_dim_first = false;
  bool align_corners = false;  // Only for a grid.
};

struct Sampling {
  Locations locations;
  Filter filter;
  // A grid takes kConstant (with a fill of 0), kBorder and kReflection, and pads as torch does: so
  // without `align_corners` it reflects about the image's edge. The other sources pad each tap.
  Padding padding;
  std::vector<double> fill;  // For kConstant: empty for 0, one number, or one for each channel.
  // If not empty, the bits of each number of `fill` beside a 64-bit integer image, which a double
  // may not hold exactly.
  std::vector<int64_t> exact_fill;
};

// `dtype` is the input's.
struct SamplingProblem : Problem {
  Source source = Source::kGrid;
  Filter filter = Filter::kLinear;
  Padding padding = Padding::kConstant;
};

// `input` is (N, C, H, W) or (N, C, D, H, W), with no empty dim. `output` is (N, C, *size) with the
// same dtype: contiguous or, for OpenCV's interleaved images, dense with its channels last.
using SamplingKernel = void(const at::Tensor& input, const Sampling& sampling,
                            const at::Tensor& output);
C10_EXPORT extern Slot<SamplingKernel, SamplingProblem> sampling_slot;

// Each is undefined unless it is wanted; at least one is. The kernel writes every element.
// On the CPU, `points` and `matrix` have a batch of 1 if the images share them, and get the sum.
struct SamplingGradients {
  at::Tensor input;   // Contiguous, with the input's shape and dtype.
  at::Tensor points;  // (N, *size, d) in their dtype: contiguous, or for a flow planar.
  at::Tensor matrix;  // Contiguous (N, rows, d + 1), in its dtype.
};

// `upstream` has the output's shape and any strides, and the input's dtype, which is a float.
using SamplingBackwardKernel = void(const at::Tensor& upstream, const at::Tensor& input,
                                    const Sampling& sampling, const SamplingGradients& gradients);
C10_EXPORT extern Slot<SamplingBackwardKernel, SamplingProblem> sampling_backward_slot;

}  // namespace torch_ascend_ops
