// The leading inputs and attributes of TaoRoiawarePool3d and TaoRoiawarePool3dBackward.
//
// Features and their gradients come as bytes, with one more dim for the bytes of an element.
// Tensors that a call does not use are still passed, so that the kernel's arguments never move:
// they have one element each, which is neither read nor written.
#pragma once

#include "op_host/boxes/roiaware_pool3d_plan.h"
#include "op_host/common/op_def.h"

namespace tao {
namespace roiaware {

enum InputIndex { kRois, kPts, kPtsFeature };
enum Attribute {
  kOutX,
  kOutY,
  kOutZ,
  kMaxPtsPerVoxel,
  kAverage,
  kOriginAtCenter,
  kWithScenes,
  kFeatureType,
  kSharedAttributes
};

inline void DeclareSharedArguments(ops::OpDef& op) {
  DeclareTensor(op.Input("rois"), {ge::DT_FLOAT});
  DeclareTensor(op.Input("pts"), {ge::DT_FLOAT});
  DeclareTensor(op.Input("pts_feature"), {ge::DT_UINT8});
  DeclareTensor(op.Input("rois_batch"), {ge::DT_INT64});
  DeclareTensor(op.Input("pts_batch"), {ge::DT_INT64});
  for (const char* name : {"out_x", "out_y", "out_z", "max_pts_per_voxel"}) op.Attr(name).Int();
  for (const char* name : {"average", "origin_at_center", "with_scenes"}) op.Attr(name).Bool();
  op.Attr("feature_type").Int();
}

inline RoiawarePool3dProblem ProblemOf(const gert::Shape& rois, const gert::Shape& features,
                                       const gert::RuntimeAttrs& attributes) {
  const auto integer = [&](Attribute index) { return *attributes.GetAttrPointer<int64_t>(index); };
  const auto flag = [&](Attribute index) { return *attributes.GetAttrPointer<bool>(index); };
  return {rois.GetDim(0),
          features.GetDim(0),
          features.GetDim(1),
          static_cast<Element>(integer(kFeatureType)),
          {integer(kOutX), integer(kOutY), integer(kOutZ)},
          integer(kMaxPtsPerVoxel),
          flag(kAverage),
          flag(kOriginAtCenter),
          flag(kWithScenes)};
}

inline RoiawarePool3dProblem ProblemOf(gert::TilingContext* context) {
  return ProblemOf(context->GetInputShape(kRois)->GetStorageShape(),
                   context->GetInputShape(kPtsFeature)->GetStorageShape(), *context->GetAttrs());
}

inline ge::graphStatus SetPlanFor(gert::TilingContext* context,
                                  const RoiawarePool3dProblem& problem) {
  if (!FitsInt32(problem)) return ge::GRAPH_FAILED;
  const RoiawarePool3dPlan plan = PlanRoiawarePool3d(problem, PlatformOf(context));
  return SetPlan(context, plan.tiling, plan.used_cores, /*tiling_key=*/0, plan.workspace_bytes);
}

}  // namespace roiaware
}  // namespace tao
