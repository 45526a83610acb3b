#include "csrc/ops/boxes/roiaware_pool3d.h"

#include <algorithm>
#include <limits>

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<RoiawarePool3dKernel> roiaware_pool3d_slot("roiaware_pool3d");
Slot<RoiawarePool3dBackwardKernel> roiaware_pool3d_backward_slot("roiaware_pool3d backward");

namespace {

constexpr const char* kOp = "roiaware_pool3d";
constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();

using MaybeTensor = std::optional<at::Tensor>;
using ThreeTensors = std::tuple<at::Tensor, at::Tensor, at::Tensor>;

// The arguments that all three schemas have, as the caller gave them.
struct Call {
  const at::Tensor& rois;
  const at::Tensor& pts;
  const at::Tensor& pts_feature;
  at::IntArrayRef out_size;
  int64_t max_pts_per_voxel;
  c10::string_view mode;
  c10::string_view origin;
  const MaybeTensor& rois_batch;
  const MaybeTensor& pts_batch;

  std::vector<c10::IValue> boxed() const {
    return {rois, pts,    pts_feature, out_size, max_pts_per_voxel,
            mode, origin, rois_batch,  pts_batch};
  }

  at::ScalarType geometry() const {
    return geometry_dtype({rois.scalar_type(), pts.scalar_type(), pts_feature.scalar_type()});
  }

  Problem problem() const {
    return {pts.device(), geometry() == at::kDouble ? at::kDouble : pts_feature.scalar_type()};
  }

  RoiawareInputs kernel_inputs() const {
    const auto dense = [](const at::Tensor& tensor, at::ScalarType dtype) {
      return as_contiguous(tensor.to(dtype));
    };
    return {dense(rois, geometry()), dense(pts, geometry()),
            dense(pts_feature, pts_feature.scalar_type()),
            rois_batch ? dense(*rois_batch, at::kLong) : at::Tensor(),
            pts_batch ? dense(*pts_batch, at::kLong) : at::Tensor()};
  }

  std::vector<c10::SymInt> per_voxel(c10::SymInt length) const {
    return {rois.sym_size(0), out_size[0], out_size[1], out_size[2], std::move(length)};
  }
};

void check_rows(const char* name, const at::Tensor& tensor, int64_t columns, const char* meaning) {
  TORCH_CHECK(tensor.dim() == 2 && tensor.sym_size(1) == columns, kOp, ": ", name,
              " must have shape ", meaning, ", but has shape ", tensor.sym_sizes());
  check_float(kOp, name, tensor);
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

void check_scenes(const char* name, const at::Tensor& scenes, const char* rows_name,
                  const at::Tensor& rows) {
  TORCH_CHECK(scenes.dim() == 1, kOp, ": ", name, " must have one dim, but has shape ",
              scenes.sym_sizes());
  TORCH_SYM_CHECK(scenes.sym_size(0).sym_eq(rows.sym_size(0)), kOp, ": ", name,
                  " must have a number for each of the ", rows.sym_size(0), " rows of ", rows_name,
                  ", but has shape ", scenes.sym_sizes());
  TORCH_CHECK(at::isIntegralType(scenes.scalar_type(), /*includeBool=*/false), kOp, ": ", name,
              " must have an integer dtype, but got ", dtype_name(scenes.scalar_type()));
  check_same_device(kOp, name, scenes, rows_name, rows);
}

// The NPU's kernels number the points, and the voxels along an axis, in int32.
void check_npu_limits(const at::Tensor& pts, at::IntArrayRef out_size) {
  TORCH_CHECK_VALUE(std::max({pts.size(0), out_size[0], out_size[1], out_size[2]}) <= kMaxInt32,
                    kOp,
                    ": on an NPU, the length of pts and each out_size must be below 2^31, but got ",
                    pts.size(0), " and ", out_size);
}

RoiawareOptions check(const Call& call) {
  const at::IntArrayRef out_size = call.out_size;
  check_rows("rois", call.rois, kBoxValues, "(N, 7): x, y, z, dx, dy, dz, yaw");
  check_rows("pts", call.pts, kPointValues, "(P, 3): x, y, z");
  check_same_device(kOp, "rois", call.rois, "pts", call.pts);
  check_features(call.pts_feature, call.pts);
  TORCH_CHECK_VALUE(out_size.size() == 3 && out_size[0] > 0 && out_size[1] > 0 && out_size[2] > 0,
                    kOp, ": out_size must be one or three positive ints, but got ", out_size);
  TORCH_CHECK_VALUE(call.max_pts_per_voxel > 0, kOp,
                    ": max_pts_per_voxel must be positive, but got ", call.max_pts_per_voxel);
  TORCH_CHECK_VALUE(call.rois_batch.has_value() == call.pts_batch.has_value(), kOp,
                    ": rois_batch and pts_batch must be given together, but got only ",
                    call.rois_batch ? "rois_batch" : "pts_batch");
  if (call.rois_batch) {
    check_scenes("rois_batch", *call.rois_batch, "rois", call.rois);
    check_scenes("pts_batch", *call.pts_batch, "pts", call.pts);
  }
  if (call.pts.is_privateuseone()) check_npu_limits(call.pts, out_size);
  return {
      {out_size[0], out_size[1], out_size[2]},
      call.max_pts_per_voxel,
      choose<Pooling>(kOp, "mode", call.mode, {{"max", Pooling::kMax}, {"avg", Pooling::kAverage}}),
      choose_box_origin(kOp, call.origin)};
}

RoiawareOutputs pool(const Call& call, bool with_indices) {
  const RoiawareOptions options = check(call);
  const at::Tensor& features = call.pts_feature;
  RoiawareOutputs outputs;
  outputs.pooled = new_result(features, call.per_voxel(features.sym_size(1)));
  if (with_indices) {
    outputs.argmax = features.new_empty_symint(outputs.pooled.sym_sizes(), at::kInt);
    outputs.pts_idx_of_voxels =
        features.new_empty_symint(call.per_voxel(call.max_pts_per_voxel), at::kInt);
  }
  if (features.is_meta() || call.rois.size(0) == 0) return outputs;
  const int64_t points = features.size(0);
  TORCH_CHECK(!with_indices || points <= kMaxInt32, kOp,
              ": pts must have fewer than 2^31 points for int32 indices, but has ", points);

  if (features.size(1) == 0) {
    // Nothing to pool, but the voxels still hold their points.
    if (with_indices) {
      outputs.pts_idx_of_voxels =
          pool({call.rois, call.pts, features.new_zeros({points, 1}), call.out_size,
                call.max_pts_per_voxel, call.mode, call.origin, call.rois_batch, call.pts_batch},
               with_indices)
              .pts_idx_of_voxels;
    }
  } else if (points == 0) {
    outputs.pooled.zero_();
    if (with_indices) {
      outputs.argmax.fill_(options.pooling == Pooling::kMax ? -1 : 0);
      outputs.pts_idx_of_voxels.zero_();
    }
  } else if (const auto kernel = roiaware_pool3d_slot.find(call.problem())) {
    kernel(call.kernel_inputs(), options, outputs);
  } else {
    auto results = call_fallback(with_indices ? "roiaware_pool3d_with_indices" : kOp, call.boxed());
    results.resize(3);
    return {results[0], results[1], results[2]};
  }
  return outputs;
}

at::Tensor roiaware_pool3d(const at::Tensor& rois, const at::Tensor& pts,
                           const at::Tensor& pts_feature, at::IntArrayRef out_size,
                           int64_t max_pts_per_voxel, c10::string_view mode,
                           c10::string_view origin, const MaybeTensor& rois_batch,
                           const MaybeTensor& pts_batch) {
  const Call call{rois, pts,    pts_feature, out_size, max_pts_per_voxel,
                  mode, origin, rois_batch,  pts_batch};
  return pool(call, /*with_indices=*/false).pooled;
}

ThreeTensors roiaware_pool3d_with_indices(const at::Tensor& rois, const at::Tensor& pts,
                                          const at::Tensor& pts_feature, at::IntArrayRef out_size,
                                          int64_t max_pts_per_voxel, c10::string_view mode,
                                          c10::string_view origin, const MaybeTensor& rois_batch,
                                          const MaybeTensor& pts_batch) {
  const Call call{rois, pts,    pts_feature, out_size, max_pts_per_voxel,
                  mode, origin, rois_batch,  pts_batch};
  const RoiawareOutputs outputs = pool(call, /*with_indices=*/true);
  return {outputs.pooled, outputs.argmax, outputs.pts_idx_of_voxels};
}

void check_upstream(const at::Tensor& upstream, const Call& call) {
  const std::vector<c10::SymInt> shape = call.per_voxel(call.pts_feature.sym_size(1));
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    TORCH_SYM_CHECK(upstream.sym_sizes().size() == shape.size()
                        ? upstream.sym_size(dim).sym_eq(shape[dim])
                        : c10::SymBool(false),
                    kOp, ": upstream must have the result's shape ", c10::SymIntArrayRef(shape),
                    ", but has shape ", upstream.sym_sizes());
  }
  check_same_dtype(kOp, "upstream", upstream, "pts_feature", call.pts_feature);
  check_same_device(kOp, "upstream", upstream, "pts_feature", call.pts_feature);
}

// The gradients of rois, pts and pts_feature. Without `with_geometry`, the first two are empty.
ThreeTensors roiaware_pool3d_backward(const at::Tensor& upstream, const at::Tensor& rois,
                                      const at::Tensor& pts, const at::Tensor& pts_feature,
                                      at::IntArrayRef out_size, int64_t max_pts_per_voxel,
                                      c10::string_view mode, c10::string_view origin,
                                      const MaybeTensor& rois_batch, const MaybeTensor& pts_batch,
                                      bool with_geometry) {
  const Call call{rois, pts,    pts_feature, out_size, max_pts_per_voxel,
                  mode, origin, rois_batch,  pts_batch};
  const RoiawareOptions options = check(call);
  check_upstream(upstream, call);
  const auto new_gradient = [](const at::Tensor& tensor, bool wanted) {
    return wanted ? new_result(tensor, tensor.sym_sizes()) : tensor.new_empty({0});
  };
  const RoiawareGradients gradients{new_gradient(rois, with_geometry),
                                    new_gradient(pts, with_geometry),
                                    new_gradient(pts_feature, true)};
  const ThreeTensors results{gradients.rois, gradients.pts, gradients.pts_feature};
  if (pts.is_meta()) return results;

  if (rois.size(0) == 0 || pts_feature.numel() == 0) {
    return {cleared(gradients.rois), cleared(gradients.pts), cleared(gradients.pts_feature)};
  }
  if (const auto kernel = roiaware_pool3d_backward_slot.find(call.problem())) {
    kernel(upstream, call.kernel_inputs(), options, gradients);
    return results;
  }
  std::vector<c10::IValue> arguments = call.boxed();
  arguments.insert(arguments.begin(), upstream);
  arguments.push_back(with_geometry);
  const auto by_reference = call_fallback("_roiaware_pool3d_backward", std::move(arguments));
  return {by_reference[0], by_reference[1], by_reference[2]};
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "roiaware_pool3d(Tensor rois, Tensor pts, Tensor pts_feature, int[3] out_size, int "
            "max_pts_per_voxel=128, str mode='max', str origin='bottom', Tensor? rois_batch=None, "
            "Tensor? pts_batch=None) -> Tensor",
            &roiaware_pool3d);
  define_op(library,
            "roiaware_pool3d_with_indices(Tensor rois, Tensor pts, Tensor pts_feature, int[3] "
            "out_size, int max_pts_per_voxel=128, str mode='max', str origin='bottom', Tensor? "
            "rois_batch=None, Tensor? pts_batch=None) -> (Tensor, Tensor, Tensor)",
            &roiaware_pool3d_with_indices);
  define_op(library,
            "_roiaware_pool3d_backward(Tensor upstream, Tensor rois, Tensor pts, Tensor "
            "pts_feature, int[3] out_size, int max_pts_per_voxel, str mode, str origin, Tensor? "
            "rois_batch, Tensor? pts_batch, bool with_geometry) -> (Tensor, Tensor, Tensor)",
            &roiaware_pool3d_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
