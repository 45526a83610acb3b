// What the definitions of affine_grid and of its gradient share. One reads the bytes of theta and
// writes those of the grid, and the other does the reverse.
#pragma once

#include <optional>

#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/sampling/affine_grid_plan.h"

namespace tao::affine_grid {

enum Attribute { kGridShape, kElement, kAlignCorners };

inline std::optional<Problem> ProblemOf(const gert::RuntimeAttrs& attributes) {
  const auto* list = attributes.GetListInt(kGridShape);
  const int64_t* shape = list->GetData();
  const int32_t rank = static_cast<int32_t>(list->GetSize()) - 2;
  if ((rank != 2 && rank != 3) || *std::min_element(shape, shape + rank + 1) <= 0) return {};
  Problem problem{rank,
                  shape[0],
                  {1, 1, 1},
                  static_cast<Element>(*attributes.GetAttrPointer<int64_t>(kElement)),
                  *attributes.GetAttrPointer<bool>(kAlignCorners)};
  for (int32_t axis = 0; axis < rank; ++axis) problem.size[axis] = shape[rank - axis];
  return problem;
}

inline int64_t BytesOf(const Problem& problem, bool of_theta) {
  return problem.batch * problem.rank * tao::BytesOf(problem.element) *
         (of_theta ? problem.rank + 1 : sampling::Product(problem.size));
}

template <bool kBackward>
ge::graphStatus InferOutputShape(gert::InferShapeContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  gert::Shape& output = *context->GetOutputShape(0);
  output.SetDimNum(1);
  output.SetDim(0, BytesOf(*problem, kBackward));
  return ge::GRAPH_SUCCESS;
}

template <bool kBackward>
ge::graphStatus Tile(gert::TilingContext* context) {
  const std::optional<Problem> problem = ProblemOf(*context->GetAttrs());
  const int64_t input_bytes = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  if (!problem || input_bytes != BytesOf(*problem, !kBackward)) return ge::GRAPH_FAILED;
  const Plan plan = MakePlan(*problem, PlatformOf(context));
  if (!kBackward) return SetPlan(context, plan.tiling, plan.used_cores);
  return SetPlan(context, plan.tiling, plan.backward_used_cores, 0, plan.backward_workspace_bytes);
}

template <bool kBackward>
void Define(ops::OpDef& op, const char* input, const char* output) {
  DeclareTensor(op.Input(input), {ge::DT_UINT8});
  DeclareTensor(op.Output(output), {ge::DT_UINT8});
  op.Attr("grid_shape").ListInt();
  op.Attr("element").Int();
  op.Attr("align_corners").Bool();
  op.SetInferShape(InferOutputShape<kBackward>).SetInferDataType(DtypeOfInput<0>);
  DeclareKernel(op, Tile<kBackward>, kBackward ? kBackwardNeeds : kNeeds);
}

}  // namespace tao::affine_grid
