// TaoRoiawarePool3d: pools point features (P, C) into the voxels of boxes (N, 7).
#include "op_host/boxes/roiaware_pool3d_problem.h"

namespace {

using namespace tao::roiaware;

enum OutputIndex { kPooled, kArgmax, kPtsIdxOfVoxels };
constexpr size_t kWithIndices = kSharedAttributes;

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  const gert::Shape& features = *context->GetInputShape(kPtsFeature);
  const tao::RoiawarePool3dProblem problem =
      ProblemOf(*context->GetInputShape(kRois), features, *context->GetAttrs());
  const auto per_voxel = [&](int64_t length) {
    const auto& size = problem.out_size;
    return gert::Shape({problem.boxes, size[kX], size[kY], size[kZ], length});
  };
  const bool with_indices = *context->GetAttrs()->GetAttrPointer<bool>(kWithIndices);
  const gert::Shape unused({1});
  *context->GetOutputShape(kPooled) = per_voxel(problem.channels).AppendDim(features.GetDim(2));
  *context->GetOutputShape(kArgmax) = with_indices ? per_voxel(problem.channels) : unused;
  *context->GetOutputShape(kPtsIdxOfVoxels) =
      with_indices ? per_voxel(problem.max_pts_per_voxel) : unused;
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(kArgmax, ge::DT_INT32);
  context->SetOutputDataType(kPtsIdxOfVoxels, ge::DT_INT32);
  return context->SetOutputDataType(kPooled, ge::DT_UINT8);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  tao::RoiawarePool3dProblem problem = ProblemOf(context);
  problem.with_indices = *context->GetAttrs()->GetAttrPointer<bool>(kWithIndices);
  return SetPlanFor(context, problem);
}

}  // namespace

namespace ops {

class TaoRoiawarePool3d : public OpDef {
 public:
  explicit TaoRoiawarePool3d(const char* name) : OpDef(name) {
    DeclareSharedArguments(*this);
    tao::DeclareTensor(Output("pooled"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("argmax"), {ge::DT_INT32});
    tao::DeclareTensor(Output("pts_idx_of_voxels"), {ge::DT_INT32});
    Attr("with_indices").Bool();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile, tao::roiaware::kNeeds);
  }
};

OP_ADD(TaoRoiawarePool3d);

}  // namespace ops
