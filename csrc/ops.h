// The ops as the dispatcher calls them, one body for every device. Each checks its arguments,
// allocates its results, and hands over to the device's kernel or to the fallback. On meta tensors
// it stops after allocating, so everything before that point must accept symbolic sizes.
#pragma once

#include <ATen/core/Tensor.h>

#include <tuple>

namespace torch_ascend_ops {

at::Tensor grid_sample(const at::Tensor& input, const at::Tensor& grid, c10::string_view mode,
                       c10::string_view padding_mode, bool align_corners);

at::Tensor threshold(const at::Tensor& input, const at::Scalar& threshold, const at::Scalar& value);
void threshold_(const at::Tensor& input, const at::Scalar& threshold, const at::Scalar& value);
at::Tensor threshold_cv(const at::Tensor& src, const at::Scalar& thresh, const at::Scalar& maxval,
                        int64_t type);
void threshold_cv_into(const at::Tensor& src, const at::Scalar& thresh, const at::Scalar& maxval,
                       int64_t type, const at::Tensor& dst);
at::Tensor threshold_level(const at::Tensor& src, c10::string_view method);

at::Tensor rotate(const at::Tensor& input, int64_t angle, at::IntArrayRef dims);
void rotate_into(const at::Tensor& input, int64_t angle, at::IntArrayRef dims,
                 const at::Tensor& dst);

at::Tensor background_replace(const at::Tensor& background, const at::Tensor& source,
                              const at::Tensor& mask);

at::Tensor roiaware_pool3d(const at::Tensor& rois, const at::Tensor& pts,
                           const at::Tensor& pts_feature, at::IntArrayRef out_size,
                           int64_t max_pts_per_voxel, c10::string_view mode,
                           c10::string_view origin);
std::tuple<at::Tensor, at::Tensor, at::Tensor> roiaware_pool3d_with_indices(
    const at::Tensor& rois, const at::Tensor& pts, const at::Tensor& pts_feature,
    at::IntArrayRef out_size, int64_t max_pts_per_voxel, c10::string_view mode,
    c10::string_view origin);
at::Tensor roiaware_pairs(const at::Tensor& rois, const at::Tensor& pts, at::IntArrayRef out_size,
                          int64_t max_pts_per_voxel, c10::string_view origin);

}  // namespace torch_ascend_ops
