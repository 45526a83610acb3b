// TaoSampling: the forward pass of grid_sample, remap and warp. `problem` is a sampling::Problem,
// which gives the shapes and dtypes of these:
//
//   x        the bytes of (N, C, *input size), or if its layout says so of (N, *input size, C)
//   points   the bytes of a grid, positions or a flow
//   matrix   (N or 1, rows, d + 1), unless the problem holds its numbers
//   fills    (C), each pixel as the float32 that it converts to, unless the problem holds these
//   y        the bytes of (N, C, StoredPoints), or of (N, StoredPoints, C) if it is interleaved
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/sampling/sampling_inputs.h"
#include "op_host/sampling/sampling_plan.h"

namespace {

using namespace tao::sampling;

ge::graphStatus InferOutputShape(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  gert::Shape& y = *context->GetOutputShape(0);
  y.SetDimNum(1);
  y.SetDim(0, BytesOfImages(*problem, {StoredPoints(*problem), 1, 1}));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem || !InputsFit(*context, *problem)) return ge::GRAPH_FAILED;
  const tao::Platform platform = tao::PlatformOf(context);
  if (problem->pads_rows != MustPadRows(*problem, platform.chip)) return ge::GRAPH_FAILED;
  const Plan plan = MakePlan(*problem, platform);
  return tao::SetPlan(context, plan.tiling, plan.used_cores, problem->rank, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoSampling : public OpDef {
 public:
  explicit TaoSampling(const char* name) : OpDef(name) {
    DeclareSamplingInputs(*this);
    tao::DeclareTensor(Output("y"), {ge::DT_UINT8});
    Attr("problem").ListInt();
    SetInferShape(InferOutputShape).SetInferDataType(tao::DtypeOfInput<kX>);
    tao::DeclareKernel(*this, Tile, kSamplingNeeds);
  }
};

OP_ADD(TaoSampling);

}  // namespace ops
