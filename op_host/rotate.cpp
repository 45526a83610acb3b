// TaoRotate: turns dims 1 and 3 of x, which is (outer, height, mid, width, bytes of a pixel),
// clockwise by 1, 2 or 3 quarter turns. Only bits are moved, so uint8 serves every dtype.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/rotate_plan.h"

namespace {

enum Dim { kOuter, kHeight, kMid, kWidth, kPixelBytes, kRank };

template <typename Context>
int64_t QuarterTurns(const Context* context) {
  return *context->GetAttrs()->template GetAttrPointer<int64_t>(0);
}

ge::graphStatus InferShape(gert::InferShapeContext* context) {
  const gert::Shape& x = *context->GetInputShape(0);
  if (x.GetDimNum() != kRank) return ge::GRAPH_FAILED;
  gert::Shape& y = *context->GetOutputShape(0);
  y = x;
  if (QuarterTurns(context) != 2) {
    y.SetDim(kHeight, x.GetDim(kWidth));
    y.SetDim(kWidth, x.GetDim(kHeight));
  }
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
  const int64_t turns = QuarterTurns(context);
  if (x.GetDimNum() != kRank || x.GetShapeSize() <= 0 || turns < 1 || turns > 3) {
    return ge::GRAPH_FAILED;
  }
  const tao::RotatePlan plan =
      tao::PlanRotate({x.GetDim(kOuter), x.GetDim(kHeight), x.GetDim(kMid), x.GetDim(kWidth),
                       x.GetDim(kPixelBytes), static_cast<int32_t>(turns)},
                      tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.block_count, plan.tiling.lane_bytes);
}

}  // namespace

namespace ops {

class TaoRotate : public OpDef {
 public:
  explicit TaoRotate(const char* name) : OpDef(name) {
    tao::DeclareTensor(Input("x"), {ge::DT_UINT8});
    tao::DeclareTensor(Output("y"), {ge::DT_UINT8});
    Attr("quarter_turns").Int();
    SetInferShape(InferShape).SetInferDataType(tao::DtypeOfInput<0>);
    tao::DeclareKernel(*this, Tile);
  }
};

OP_ADD(TaoRotate);

}  // namespace ops
