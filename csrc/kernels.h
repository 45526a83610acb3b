// What a device implements. The ops (csrc/<op>.cpp) check their arguments, allocate the results and
// then call one of these kernels, so a kernel may rely on the following:
//   - all tensors are on one device, and their shapes and dtypes fit the op;
//   - the result has at least one element, and is uninitialised;
//   - inputs have any strides and storage offset, unless stated otherwise.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>

namespace torch_ascend_ops {

enum class Interpolation { kBilinear, kNearest };
enum class Padding { kZeros, kBorder, kReflection };

struct GridSampleOptions {
  Interpolation interpolation;
  Padding padding;
  bool align_corners;
};

// `input` is 4-D or 5-D with no empty dim. `grid` has its dtype, or float32 beside half and
// bfloat16. `output` is contiguous.
using GridSampleKernel = void(const at::Tensor& input, const at::Tensor& grid,
                              const GridSampleOptions& options, const at::Tensor& output);

// Both comparisons are false when either side is NaN.
enum class Comparison { kGreater, kLessEqual };
enum class Selection { kValueElseInput, kValueElseZero, kInputElseZero };

// torch's rule and OpenCV's five, as `comparison(x, threshold) ? first : second`. Both constants
// are values of the tensor's dtype, given as that dtype's bits, zero-extended. They are already
// rounded so that an exact comparison in that dtype gives the op's answer.
struct ThresholdRule {
  Comparison comparison;
  Selection selection;
  uint64_t threshold_bits;
  uint64_t value_bits;
};

// Both tensors are 1-D and contiguous. They are the same memory, or do not overlap. With
// `threshold_takes_strides`, `input` may instead have any shape and strides, beside a contiguous
// `output` of that shape which does not overlap it.
using ThresholdKernel = void(const at::Tensor& input, const ThresholdRule& rule,
                             const at::Tensor& output);

// Adds the occurrences of each value of a contiguous uint8 or uint16 CPU tensor to `counts`, which
// has 256 or 65536 entries.
using HistogramKernel = void(const at::Tensor& input, int64_t* counts);

// A clockwise turn of the plane whose rows run along `row_dim` and columns along `column_dim`:
// torch.rot90(input, -quarter_turns, (row_dim, column_dim)).
struct Rotation {
  int64_t quarter_turns;  // 1, 2 or 3
  int64_t row_dim;        // 0 <= row_dim < column_dim
  int64_t column_dim;
};

// Elements have 1, 2, 4 or 8 bytes. `output` is contiguous and does not overlap `input`.
using RotateKernel = void(const at::Tensor& input, const Rotation& rotation,
                          const at::Tensor& output);

// All four tensors have one shape, of rank 1 or more: the dims are in the result's memory order,
// dims of size 1 are dropped, and neighbours are merged wherever all four allow. `output` is
// contiguous; a broadcast dim of `background` or `mask` has stride 0. So the usual forms arrive as
// (frames, pixels, channels), (frames, channels, pixels) or a part of those. `background` has the
// dtype of `source`. `mask` is bool, uint8 (0 to 255), half, bfloat16 or float32; beside a float64
// source it is always float64.
using BackgroundReplaceKernel = void(const at::Tensor& background, const at::Tensor& source,
                                     const at::Tensor& mask, const at::Tensor& output);

enum class Pooling { kMax, kAverage };
enum class BoxOrigin { kBottom, kCenter };

struct Voxelization {
  std::array<int64_t, 3> out_size;  // each 1 or more
  int64_t max_pts_per_voxel;        // 1 or more; a voxel keeps one point fewer than this
  BoxOrigin origin;
};

// All contiguous. The index tensors are both undefined unless the caller asked for them.
struct RoiawareOutputs {
  at::Tensor pooled;
  at::Tensor argmax;
  at::Tensor pts_idx_of_voxels;
};

// Inputs are contiguous, with at least one box, point and channel. `rois` and `pts` are float32, or
// float64 beside float64 features. Every element of every defined output must be written.
using RoiawarePool3dKernel = void(const at::Tensor& rois, const at::Tensor& pts,
                                  const at::Tensor& pts_feature, const Voxelization& voxelization,
                                  Pooling pooling, const RoiawareOutputs& outputs);

// The points that RoiawarePool3dKernel would pool, for its gradient: int64 (2, pairs), where row 0
// is the voxel's flat index in (box, x, y, z) and row 1 the point, in any fixed order. `rois` and
// `pts` are contiguous, not empty, and both float32 or both float64.
using RoiawarePairsKernel = at::Tensor(const at::Tensor& rois, const at::Tensor& pts,
                                       const Voxelization& voxelization);

// For a device that may store a tensor in a layout that its strides do not describe: a copy in the
// plain layout, or the tensor itself if it has that. Ops and kernels see only plain tensors.
using PlainLayoutKernel = at::Tensor(const at::Tensor& tensor);

// A null kernel sends its op to the plain-torch fallback.
struct Kernels {
  bool has_64_bit_arithmetic = false;  // float64 everywhere, and int64 in threshold
  bool threshold_takes_strides = false;
  PlainLayoutKernel* in_plain_layout = nullptr;  // NPU only
  GridSampleKernel* grid_sample = nullptr;
  ThresholdKernel* threshold = nullptr;
  HistogramKernel* histogram = nullptr;  // CPU only
  RotateKernel* rotate = nullptr;
  BackgroundReplaceKernel* background_replace = nullptr;
  RoiawarePool3dKernel* roiaware_pool3d = nullptr;
  RoiawarePairsKernel* roiaware_pairs = nullptr;  // CPU only
};

// Binds every op to `kernels` under the device's dispatch key (CPU or PrivateUse1). A device's
// library calls this once, as it loads.
C10_EXPORT void register_kernels(c10::DeviceType device, const Kernels& kernels);

}  // namespace torch_ascend_ops
