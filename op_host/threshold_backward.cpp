// TaoThresholdBackward: result = (greater ? x > threshold : x <= threshold) == passes ? grad : 0.
//
// `grad` has as many elements as x, or one that stands for all. The threshold comes as bits of x's
// dtype. `result` may be `grad`.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/threshold/threshold_plan.h"

namespace {

enum InputIndex { kGrad, kX };
enum Attribute { kGreater, kPasses, kThresholdBits };

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const int64_t count = context->GetInputShape(kX)->GetStorageShape().GetShapeSize();
  const int64_t grad_count = context->GetInputShape(kGrad)->GetStorageShape().GetShapeSize();
  if (grad_count != count && grad_count != 1) return ge::GRAPH_FAILED;
  const ThresholdGateData gate{
      static_cast<uint32_t>(*attributes.GetAttrPointer<int64_t>(kThresholdBits)),
      *attributes.GetAttrPointer<bool>(kGreater), *attributes.GetAttrPointer<bool>(kPasses),
      grad_count != count};
  const auto plan = tao::PlanThresholdBackward(
      count, ge::GetSizeByDataType(context->GetInputDesc(kX)->GetDataType()), gate,
      tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores);
}

}  // namespace

namespace ops {

class TaoThresholdBackward : public OpDef {
 public:
  explicit TaoThresholdBackward(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> dtypes{ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    tao::DeclareKernel(*this, Tile, kThresholdNeeds, {{"grad", dtypes}, {"x", dtypes}},
                       {{"result", dtypes}});
    Attr("greater").Bool();
    Attr("passes").Bool();
    Attr("threshold_bits").Int();
    SetInferShape(tao::ShapeOfInput<kX>).SetInferDataType(tao::DtypeOfInput<kX>);
  }
};

OP_ADD(TaoThresholdBackward);

}  // namespace ops
