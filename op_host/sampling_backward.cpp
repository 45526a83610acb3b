// TaoSamplingBackward: the backward pass of TaoSampling, whose inputs and `problem` it takes too.
//
//   upstream    the bytes of (N, C, *output size), in the dtype of x
//   of_x        the bytes of (N, C, *input size), in the dtype of x
//   of_points   the bytes of (N, *output size, d), or for a flow of (N, d, *output size)
//   of_matrix   (N * rows * (d + 1))
//
// A gradient that is not wanted has one element, which is left alone.
#include "op_host/common/op_def.h"
#include "op_host/sampling/sampling_backward_plan.h"
#include "op_host/sampling/sampling_inputs.h"

namespace {

using namespace tao::sampling;

constexpr size_t kUpstream = kFills + 1;
enum OutputIndex { kOfX, kOfPoints, kOfMatrix };
enum Attribute { kWantsX = 1, kWantsPoints, kWantsMatrix, kDeterministic };

Wanted WantedOf(const gert::RuntimeAttrs& attributes) {
  return {*attributes.GetBool(kWantsX), *attributes.GetBool(kWantsPoints),
          *attributes.GetBool(kWantsMatrix)};
}

ge::graphStatus InferShapes(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  const Wanted wanted = WantedOf(*context->GetAttrs());
  const auto infer = [&](OutputIndex output, bool is_wanted, int64_t size) {
    *context->GetOutputShape(output) = gert::Shape({is_wanted ? size : 1});
  };
  const int64_t coordinates = problem->batch * Product(problem->output_size) * problem->rank;
  infer(kOfX, wanted.input, BytesOfImages(*problem, problem->input_size));
  infer(kOfPoints, wanted.points, coordinates * BytesOf(problem->coordinate));
  infer(kOfMatrix, wanted.matrix, problem->batch * problem->matrix_rows * (problem->rank + 1));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDtypes(gert::InferDataTypeContext* context) {
  context->SetOutputDataType(kOfX, ge::DT_UINT8);
  context->SetOutputDataType(kOfPoints, ge::DT_UINT8);
  return context->SetOutputDataType(kOfMatrix, ge::DT_FLOAT);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const std::optional<Problem> problem = ProblemOf(attributes);
  const Wanted wanted = WantedOf(attributes);
  if (!problem || !InputsFit(*context, *problem) ||
      context->GetOptionalInputShape(kUpstream)->GetStorageShape().GetShapeSize() !=
          BytesOfImages(*problem, problem->output_size) ||
      !(wanted.input || wanted.points || wanted.matrix)) {
    return ge::GRAPH_FAILED;
  }
  const BackwardPlan plan = MakeBackwardPlan(*problem, wanted, *attributes.GetBool(kDeterministic),
                                             tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, problem->rank, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoSamplingBackward : public OpDef {
 public:
  explicit TaoSamplingBackward(const char* name) : OpDef(name) {
    DeclareSamplingInputs(*this);
    tao::DeclareTensor(Input("upstream"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_x"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_points"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("of_matrix"), {ge::DT_FLOAT});
    Attr("problem").ListInt();
    Attr("wants_x").Bool();
    Attr("wants_points").Bool();
    Attr("wants_matrix").Bool();
    Attr("deterministic").Bool();
    SetInferShape(InferShapes).SetInferDataType(InferDtypes);
    tao::DeclareKernel(*this, Tile, kSamplingBackwardNeeds);
  }
};

OP_ADD(TaoSamplingBackward);

}  // namespace ops
