// TaoDeformableAttentionBackward: the backward pass of TaoDeformableAttention, whose first three
// inputs and `problem` it takes too. It writes the parts of the gradients that its levels have.
//
//   upstream       the bytes of (B, Q, H, D), in the dtype of value
//   of_value       the bytes of a contiguous (B, S, H, D)
//   of_locations   like locations
//   of_weights     like weights
//
// A gradient that is not wanted has one element, which is left alone.
#include "op_host/attention/deformable_attention_backward_plan.h"
#include "op_host/attention/deformable_attention_inputs.h"

namespace {

using namespace tao::attention;

enum OutputIndex { kOfValue, kOfLocations, kOfWeights };
enum Attribute { kWantsValue = 1, kWantsLocations, kWantsWeights };

Wanted WantedOf(const gert::RuntimeAttrs& attributes) {
  return {*attributes.GetBool(kWantsValue), *attributes.GetBool(kWantsLocations),
          *attributes.GetBool(kWantsWeights)};
}

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  const Wanted wanted = WantedOf(*context->GetAttrs());
  const int64_t elements = problem->batch * problem->pixels * problem->heads * problem->channels;
  const int64_t weights = WeightsBytes(*problem);
  *context->GetOutputShape(kOfValue) =
      gert::Shape({wanted.value ? elements * tao::BytesOf(problem->pixel) : 1});
  *context->GetOutputShape(kOfLocations) = gert::Shape({wanted.locations ? kAxes * weights : 1});
  *context->GetOutputShape(kOfWeights) = gert::Shape({wanted.weights ? weights : 1});
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(kOfValue, ge::DT_UINT8);
  context->SetOutputDataType(kOfLocations, ge::DT_UINT8);
  return context->SetOutputDataType(kOfWeights, ge::DT_UINT8);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  const Wanted wanted = WantedOf(*context->GetAttrs());
  if (!problem || !InputsFit(*context, *problem) ||
      SizeOf(context->GetInputShape(kLikeResult)) !=
          BytesOfRows(*problem, problem->channels, problem->pixel) ||
      (wanted.locations && problem->discrete)) {
    return ge::GRAPH_FAILED;
  }
  const BackwardPlan plan = MakeBackwardPlan(*problem, wanted, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, 0, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoDeformableAttentionBackward : public OpDef {
 public:
  explicit TaoDeformableAttentionBackward(const char* name) : OpDef(name) {
    DeclareAttentionInputs(*this);
    tao::DeclareTensor(Input("upstream"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_value"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_locations"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_weights"), {ge::DT_UINT8});
    Attr("problem").ListInt();
    Attr("wants_value").Bool();
    Attr("wants_locations").Bool();
    Attr("wants_weights").Bool();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile, kBackwardNeeds);
  }
};

OP_ADD(TaoDeformableAttentionBackward);

}  // namespace ops
