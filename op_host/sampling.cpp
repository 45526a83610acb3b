// TaoSampling: the forward pass of grid_sample, remap and warp. `problem` is a sampling::Problem,
// which gives the shapes and dtypes of these:
//
//   x        the bytes of (N, C, *input size), or with `channels_last` of (N, *input size, C)
//   points   the bytes of a grid, positions or a flow
//   matrix   (N or 1, rows, d + 1)
//   fills    (C), each pixel as the float32 that it converts to
//   y        the bytes of (N, C, *output size)
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/sampling_plan.h"

namespace {

using namespace tao::sampling;

enum InputIndex { kX, kPoints, kMatrix, kFills };

std::optional<Problem> ProblemOf(const gert::RuntimeAttrs& attributes) {
  const auto* list = attributes.GetListInt(0);
  return FromList(list->GetData(), list->GetSize());
}

int64_t BytesOfImages(const Problem& problem, const Extents& size) {
  return problem.batch * problem.channels * Product(size) * BytesOf(problem.pixel);
}

ge::graphStatus InferOutputShape(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  gert::Shape& y = *context->GetOutputShape(0);
  y.SetDimNum(1);
  y.SetDim(0, BytesOfImages(*problem, problem->output_size));
  return ge::GRAPH_SUCCESS;
}

bool InputsFit(const gert::TilingContext& context, const Problem& problem) {
  const auto size_of = [&](InputIndex input) -> int64_t {
    const gert::StorageShape* shape = context.GetOptionalInputShape(input);
    return shape == nullptr ? 0 : shape->GetStorageShape().GetShapeSize();
  };
  const int64_t point_sets = !problem.has_points ? 0 : problem.shares_points ? 1 : problem.batch;
  const int64_t matrices = problem.shares_matrix ? 1 : problem.batch;
  return context.GetInputShape(kX)->GetStorageShape().GetShapeSize() ==
             BytesOfImages(problem, problem.input_size) &&
         size_of(kPoints) == point_sets * Product(problem.output_size) * problem.rank *
                                 BytesOf(problem.coordinate) &&
         size_of(kMatrix) == matrices * problem.matrix_rows * (problem.rank + 1) &&
         size_of(kFills) == (problem.fill_count > 1 ? problem.channels : 0);
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem || !InputsFit(*context, *problem)) return ge::GRAPH_FAILED;
  const Plan plan = MakePlan(*problem, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.block_count, problem->rank, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoSampling : public OpDef {
 public:
  explicit TaoSampling(const char* name) : OpDef(name) {
    tao::DeclareTensor(Input("x"), {ge::DT_UINT8});
    tao::DeclareTensor(Input("points"), {ge::DT_UINT8}, OPTIONAL);
    tao::DeclareTensor(Input("matrix"), {ge::DT_FLOAT}, OPTIONAL);
    tao::DeclareTensor(Input("fills"), {ge::DT_FLOAT}, OPTIONAL);
    tao::DeclareTensor(Output("y"), {ge::DT_UINT8});
    Attr("problem").ListInt();
    SetInferShape(InferOutputShape).SetInferDataType(tao::DtypeOfInput<kX>);
    tao::DeclareKernel(*this, Tile);
  }
};

OP_ADD(TaoSampling);

}  // namespace ops
