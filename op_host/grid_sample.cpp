// TaoGridSample: samples x (N, C, [D,] H, W) at the points of grid (N, [d,] h, w, 2 or 3).
//
// With `channels_last`, x is (N, [D,] H, W, C) instead. y is always (N, C, [d,] h, w).
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/grid_sample_plan.h"

namespace {

using namespace tao::grid_sample;

enum InputIndex { kX, kGrid };
enum Attribute { kInterpolation, kPadding, kAlignCorners, kChannelsLast };

size_t ChannelDim(const gert::Shape& x, const gert::RuntimeAttrs& attributes) {
  return *attributes.GetAttrPointer<bool>(kChannelsLast) ? x.GetDimNum() - 1 : 1;
}

ge::graphStatus InferOutputShape(gert::InferShapeContext* context) {
  const gert::Shape& x = *context->GetInputShape(kX);
  const gert::Shape& grid = *context->GetInputShape(kGrid);
  gert::Shape& y = *context->GetOutputShape(0);
  y = grid;
  y.SetDim(1, x.GetDim(ChannelDim(x, *context->GetAttrs())));
  for (size_t dim = 2; dim < grid.GetDimNum(); ++dim) y.SetDim(dim, grid.GetDim(dim - 1));
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const gert::Shape& x = context->GetInputShape(kX)->GetStorageShape();
  const gert::Shape& grid = context->GetInputShape(kGrid)->GetStorageShape();
  const int32_t rank = static_cast<int32_t>(x.GetDimNum()) - 2;
  if ((rank != 2 && rank != 3) || grid.GetDimNum() != x.GetDimNum() ||
      grid.GetDim(0) != x.GetDim(0) || grid.GetDim(rank + 1) != rank || x.GetShapeSize() <= 0 ||
      grid.GetShapeSize() <= 0) {
    return ge::GRAPH_FAILED;
  }

  Problem problem{rank,
                  x.GetDim(0),
                  x.GetDim(ChannelDim(x, attributes)),
                  {1, 1, 1},
                  {1, 1, 1},
                  static_cast<Filter>(*attributes.GetAttrPointer<int64_t>(kInterpolation)),
                  static_cast<Padding>(*attributes.GetAttrPointer<int64_t>(kPadding)),
                  *attributes.GetAttrPointer<bool>(kAlignCorners),
                  *attributes.GetAttrPointer<bool>(kChannelsLast)};
  const int32_t width_dim = problem.channels_last ? rank : rank + 1;
  for (int32_t axis = 0; axis < rank; ++axis) {
    problem.input_size[axis] = x.GetDim(width_dim - axis);
    problem.grid_size[axis] = grid.GetDim(rank - axis);
  }
  const Plan plan = MakePlan(problem, tao::PlatformOf(context));

  return tao::SetPlan(context, plan.tiling, plan.block_count, rank, plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoGridSample : public OpDef {
 public:
  explicit TaoGridSample(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> pixels{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16,
                                           ge::DT_FLOAT16, ge::DT_BF16};
    const std::vector<ge::DataType> coordinates{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16,
                                                ge::DT_FLOAT, ge::DT_FLOAT};
    tao::DeclareTensor(Input("x"), pixels);
    tao::DeclareTensor(Input("grid"), coordinates);
    tao::DeclareTensor(Output("y"), pixels);
    Attr("interpolation").Int();
    Attr("padding").Int();
    Attr("align_corners").Bool();
    Attr("channels_last").Bool();
    SetInferShape(InferOutputShape).SetInferDataType(tao::DtypeOfInput<kX>);
    tao::DeclareKernel(*this, Tile);
  }
};

OP_ADD(TaoGridSample);

}  // namespace ops
