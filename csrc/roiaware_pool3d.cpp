#include "csrc/roiaware_pool3d.h"

#include <algorithm>
#include <limits>

#include "csrc/checks.h"
#include "csrc/library.h"

namespace torch_ascend_ops {

Slot<RoiawarePool3dKernel> roiaware_pool3d_slot("roiaware_pool3d");
Slot<RoiawarePairsKernel> roiaware_pairs_slot;

namespace {

constexpr const char* kOp = "roiaware_pool3d";

void check_rows(const char* name, const at::Tensor& tensor, int64_t columns, const char* meaning) {
  TORCH_CHECK(tensor.dim() == 2 && tensor.sym_size(1) == columns, kOp, ": ", name,
              " must have shape ", meaning, ", but has shape ", tensor.sym_sizes());
  check_float(kOp, name, tensor);
}

Voxelization check_geometry(const at::Tensor& rois, const at::Tensor& pts, at::IntArrayRef out_size,
                            int64_t max_pts_per_voxel, c10::string_view origin) {
  check_rows("rois", rois, 7, "(N, 7): x, y, z, dx, dy, dz, yaw");
  check_rows("pts", pts, 3, "(P, 3): x, y, z");
  check_same_device(kOp, "rois", rois, "pts", pts);
  TORCH_CHECK_VALUE(out_size.size() == 3 && out_size[0] > 0 && out_size[1] > 0 && out_size[2] > 0,
                    kOp, ": out_size must be one or three positive ints, but got ", out_size);
  TORCH_CHECK_VALUE(max_pts_per_voxel > 0, kOp, ": max_pts_per_voxel must be positive, but got ",
                    max_pts_per_voxel);
  return {{out_size[0], out_size[1], out_size[2]},
          max_pts_per_voxel,
          choose<BoxOrigin>(kOp, "origin", origin,
                            {{"bottom", BoxOrigin::kBottom}, {"center", BoxOrigin::kCenter}})};
}

void check_features(const at::Tensor& pts_feature, const at::Tensor& pts) {
  TORCH_CHECK(pts_feature.dim() == 2, kOp, ": pts_feature must have shape (P, C), but has shape ",
              pts_feature.sym_sizes());
  TORCH_SYM_CHECK(pts_feature.sym_size(0).sym_eq(pts.sym_size(0)), kOp,
                  ": pts_feature must have a row for each of the ", pts.sym_size(0),
                  " points, but has shape ", pts_feature.sym_sizes());
  check_float(kOp, "pts_feature", pts_feature);
  check_same_device(kOp, "pts_feature", pts_feature, "pts", pts);
}

// The NPU kernel numbers the points, and the voxels along an axis, in int32.
void check_npu_limits(const at::Tensor& pts, at::IntArrayRef out_size) {
  const int64_t largest = std::max({pts.size(0), out_size[0], out_size[1], out_size[2]});
  TORCH_CHECK_VALUE(largest <= std::numeric_limits<int32_t>::max(), kOp,
                    ": on an NPU, the length of pts and each out_size must be below 2^31, but got ",
                    pts.size(0), " and ", out_size);
}

RoiawareOutputs pool(const at::Tensor& rois, const at::Tensor& pts, const at::Tensor& pts_feature,
                     at::IntArrayRef out_size, int64_t max_pts_per_voxel, c10::string_view mode,
                     c10::string_view origin, bool with_indices) {
  const Voxelization voxelization = check_geometry(rois, pts, out_size, max_pts_per_voxel, origin);
  check_features(pts_feature, pts);
  if (pts.is_privateuseone()) check_npu_limits(pts, out_size);
  const auto pooling =
      choose<Pooling>(kOp, "mode", mode, {{"max", Pooling::kMax}, {"avg", Pooling::kAverage}});

  const auto per_voxel = [&](c10::SymInt length, at::ScalarType dtype) {
    return pts_feature.new_empty_symint(
        {rois.sym_size(0), out_size[0], out_size[1], out_size[2], std::move(length)}, dtype);
  };
  RoiawareOutputs outputs;
  outputs.pooled = per_voxel(pts_feature.sym_size(1), pts_feature.scalar_type());
  if (with_indices) {
    outputs.argmax = per_voxel(pts_feature.sym_size(1), at::kInt);
    outputs.pts_idx_of_voxels = per_voxel(max_pts_per_voxel, at::kInt);
  }
  if (pts.is_meta() || rois.size(0) == 0) return outputs;
  TORCH_CHECK(!with_indices || pts.size(0) <= std::numeric_limits<int32_t>::max(), kOp,
              ": pts must have fewer than 2^31 points for int32 indices, but has ", pts.size(0));

  if (pts_feature.size(1) == 0) {
    // Nothing to pool, but the voxels still hold their points.
    if (with_indices) {
      outputs.pts_idx_of_voxels = pool(rois, pts, pts_feature.new_zeros({pts.size(0), 1}), out_size,
                                       max_pts_per_voxel, mode, origin, with_indices)
                                      .pts_idx_of_voxels;
    }
  } else if (pts.size(0) == 0) {
    outputs.pooled.zero_();
    if (with_indices) {
      outputs.argmax.fill_(pooling == Pooling::kMax ? -1 : 0);
      outputs.pts_idx_of_voxels.zero_();
    }
  } else if (const auto kernel = roiaware_pool3d_slot.find(problem_of(pts_feature))) {
    const auto geometry = pts_feature.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
    kernel(rois.to(geometry).contiguous(), pts.to(geometry).contiguous(), pts_feature.contiguous(),
           voxelization, pooling, outputs);
  } else {
    auto results =
        call_fallback(with_indices ? "roiaware_pool3d_with_indices" : kOp,
                      {rois, pts, pts_feature, out_size, max_pts_per_voxel, mode, origin});
    results.resize(3);
    return {results[0], results[1], results[2]};
  }
  return outputs;
}

at::Tensor roiaware_pool3d(const at::Tensor& rois, const at::Tensor& pts,
                           const at::Tensor& pts_feature, at::IntArrayRef out_size,
                           int64_t max_pts_per_voxel, c10::string_view mode,
                           c10::string_view origin) {
  return pool(rois, pts, pts_feature, out_size, max_pts_per_voxel, mode, origin, false).pooled;
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> roiaware_pool3d_with_indices(
    const at::Tensor& rois, const at::Tensor& pts, const at::Tensor& pts_feature,
    at::IntArrayRef out_size, int64_t max_pts_per_voxel, c10::string_view mode,
    c10::string_view origin) {
  const RoiawareOutputs outputs =
      pool(rois, pts, pts_feature, out_size, max_pts_per_voxel, mode, origin, true);
  return {outputs.pooled, outputs.argmax, outputs.pts_idx_of_voxels};
}

at::Tensor roiaware_pairs(const at::Tensor& rois, const at::Tensor& pts, at::IntArrayRef out_size,
                          int64_t max_pts_per_voxel, c10::string_view origin) {
  const Voxelization voxelization = check_geometry(rois, pts, out_size, max_pts_per_voxel, origin);
  check_same_dtype(kOp, "rois", rois, "pts", pts);
  TORCH_CHECK(pts.element_size() >= 4, kOp, ": pts must be float32 or float64, but got ",
              pts.scalar_type());
  if (rois.size(0) == 0 || pts.size(0) == 0) return pts.new_empty({2, 0}, at::kLong);
  if (const auto kernel = roiaware_pairs_slot.find(problem_of(pts))) {
    return kernel(rois.contiguous(), pts.contiguous(), voxelization);
  }
  return call_fallback("_roiaware_pairs", {rois, pts, out_size, max_pts_per_voxel, origin})[0];
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "roiaware_pool3d(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, int "
            "max_pts_per_voxel=128, str mode='max', str origin='bottom') -> Tensor",
            &roiaware_pool3d);
  define_op(
      library,
      "roiaware_pool3d_with_indices(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, "
      "int max_pts_per_voxel=128, str mode='max', str origin='bottom') -> (Tensor, Tensor, Tensor)",
      &roiaware_pool3d_with_indices);
  // Private to the gradient, and never traced.
  library.def(
      "_roiaware_pairs(Tensor rois, Tensor pts, int[3] out_size, int max_pts_per_voxel, str "
      "origin) -> Tensor",
      torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd, &roiaware_pairs));
}

}  // namespace
}  // namespace torch_ascend_ops
