// TaoRoiawarePool3d: pools point features (P, C) into the voxels of boxes (N, 7).
//
// The two index outputs are always passed, so that the kernel's arguments never move. Without
// `with_indices` they have one element each, which is not written.
#include "op_host/common/op_def.h"
#include "op_host/roiaware_pool3d_plan.h"

namespace {

enum InputIndex { kRois, kPts, kPtsFeature };
enum OutputIndex { kPooled, kArgmax, kPtsIdxOfVoxels };
enum Attribute { kOutX, kOutY, kOutZ, kMaxPtsPerVoxel, kAverage, kOriginAtCenter, kWithIndices };

std::array<int64_t, tao::roiaware::kAxes> OutSizeOf(const gert::RuntimeAttrs& attributes) {
  return {*attributes.GetAttrPointer<int64_t>(kOutX), *attributes.GetAttrPointer<int64_t>(kOutY),
          *attributes.GetAttrPointer<int64_t>(kOutZ)};
}

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const auto out_size = OutSizeOf(attributes);
  const auto per_voxel = [&](int64_t length) {
    return gert::Shape(
        {context->GetInputShape(kRois)->GetDim(0), out_size[0], out_size[1], out_size[2], length});
  };
  const bool with_indices = *attributes.GetAttrPointer<bool>(kWithIndices);
  const gert::Shape pooled = per_voxel(context->GetInputShape(kPtsFeature)->GetDim(1));
  const gert::Shape members = per_voxel(*attributes.GetAttrPointer<int64_t>(kMaxPtsPerVoxel));
  const gert::Shape unused({1});
  *context->GetOutputShape(kPooled) = pooled;
  *context->GetOutputShape(kArgmax) = with_indices ? pooled : unused;
  *context->GetOutputShape(kPtsIdxOfVoxels) = with_indices ? members : unused;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(kArgmax, ge::DT_INT32);
  context->SetOutputDataType(kPtsIdxOfVoxels, ge::DT_INT32);
  return context->SetOutputDataType(kPooled, context->GetInputDataType(kPtsFeature));
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const gert::Shape& features = context->GetInputShape(kPtsFeature)->GetStorageShape();
  const tao::RoiawarePool3dProblem problem{
      context->GetInputShape(kRois)->GetStorageShape().GetDim(0),
      features.GetDim(0),
      features.GetDim(1),
      ge::GetSizeByDataType(context->GetInputDesc(kPtsFeature)->GetDataType()),
      OutSizeOf(attributes),
      *attributes.GetAttrPointer<int64_t>(kMaxPtsPerVoxel),
      *attributes.GetAttrPointer<bool>(kAverage),
      *attributes.GetAttrPointer<bool>(kOriginAtCenter),
      *attributes.GetAttrPointer<bool>(kWithIndices)};
  if (!tao::roiaware::FitsInt32(problem)) return ge::GRAPH_FAILED;

  const tao::RoiawarePool3dPlan plan = tao::PlanRoiawarePool3d(problem, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.block_count, /*tiling_key=*/0,
                      plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoRoiawarePool3d : public OpDef {
 public:
  explicit TaoRoiawarePool3d(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> features{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    const std::vector<ge::DataType> geometry(features.size(), ge::DT_FLOAT);
    const std::vector<ge::DataType> indices(features.size(), ge::DT_INT32);
    tao::DeclareTensor(Input("rois"), geometry);
    tao::DeclareTensor(Input("pts"), geometry);
    tao::DeclareTensor(Input("pts_feature"), features);
    tao::DeclareTensor(Output("pooled"), features);
    tao::DeclareTensor(Output("argmax"), indices);
    tao::DeclareTensor(Output("pts_idx_of_voxels"), indices);
    Attr("out_x").Int();
    Attr("out_y").Int();
    Attr("out_z").Int();
    Attr("max_pts_per_voxel").Int();
    Attr("average").Bool();
    Attr("origin_at_center").Bool();
    Attr("with_indices").Bool();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile);
  }
};

OP_ADD(TaoRoiawarePool3d);

}  // namespace ops
