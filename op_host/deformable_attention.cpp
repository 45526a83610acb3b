// TaoDeformableAttention: the forward pass of deformable_attention, over up to 16 levels. `problem`
// is an attention::Problem, which gives the shapes and dtypes of these:
//
//   value       the bytes from the first element of (B, S, H, D) to the last, by its strides
//   locations   the bytes of (B, Q, H, P, 2)
//   weights     the bytes of (B, Q, H, P)
//   earlier     the bytes of float32 (B, Q, H, D): the result for the levels before these
//   result      the bytes of (B, Q, H, D), in float32 if `goes_on` to further levels
#include "op_host/attention/deformable_attention_inputs.h"
#include "op_host/attention/deformable_attention_plan.h"
#include "op_host/common/inference.h"

namespace {

using namespace tao::attention;

constexpr size_t kGoesOn = 1;

tao::Element ResultElement(const Problem& problem, const gert::RuntimeAttrs& attributes) {
  return *attributes.GetBool(kGoesOn) ? tao::Element::kFloat : problem.pixel;
}

ge::graphStatus InferResultShape(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  const tao::Element element = ResultElement(*problem, *context->GetAttrs());
  *context->GetOutputShape(0) = gert::Shape({BytesOfRows(*problem, problem->channels, element)});
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem || !InputsFit(*context, *problem)) return ge::GRAPH_FAILED;
  const int64_t earlier = SizeOf(context->GetOptionalInputShape(kLikeResult));
  if (earlier != 0 && earlier != BytesOfRows(*problem, problem->channels, tao::Element::kFloat)) {
    return ge::GRAPH_FAILED;
  }
  const Plan plan = MakePlan(*problem, ResultElement(*problem, *context->GetAttrs()), earlier != 0,
                             tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, 0, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoDeformableAttention : public OpDef {
 public:
  explicit TaoDeformableAttention(const char* name) : OpDef(name) {
    DeclareAttentionInputs(*this);
    tao::DeclareTensor(Input("earlier"), {ge::DT_UINT8}, OPTIONAL);
    tao::DeclareTensor(Output("result"), {ge::DT_UINT8});
    Attr("problem").ListInt();
    Attr("goes_on").Bool();
    SetInferShape(InferResultShape).SetInferDataType(tao::DtypeOfInput<kValue>);
    tao::DeclareKernel(*this, Tile, kForwardNeeds);
  }
};

OP_ADD(TaoDeformableAttention);

}  // namespace ops
