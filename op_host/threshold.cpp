// TaoThreshold: y = (greater ? x > threshold : x <= threshold) ? first : second.
//
// `first` is x or the value, and `second` is x or zero. The two constants come as bits of x's
// dtype, since a Float attribute cannot hold every int32. y may be x.
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/threshold/threshold_plan.h"

namespace {

enum Attribute { kGreater, kFirstIsInput, kSecondIsInput, kThresholdBits, kValueBits };

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const ThresholdRuleData rule{
      static_cast<uint32_t>(*attributes.GetAttrPointer<int64_t>(kThresholdBits)),
      static_cast<uint32_t>(*attributes.GetAttrPointer<int64_t>(kValueBits)),
      *attributes.GetAttrPointer<bool>(kGreater), *attributes.GetAttrPointer<bool>(kFirstIsInput),
      *attributes.GetAttrPointer<bool>(kSecondIsInput)};
  const auto plan =
      tao::PlanThreshold(context->GetInputShape(0)->GetStorageShape().GetShapeSize(),
                         ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType()), rule,
                         tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores);
}

}  // namespace

namespace ops {

class TaoThreshold : public OpDef {
 public:
  explicit TaoThreshold(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> dtypes{ge::DT_UINT8, ge::DT_INT8,  ge::DT_UINT16,  ge::DT_INT16,
                                           ge::DT_INT32, ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
    tao::DeclareKernel(*this, Tile, kThresholdNeeds, {{"x", dtypes}}, {{"y", dtypes}});
    Attr("greater").Bool();
    Attr("first_is_input").Bool();
    Attr("second_is_input").Bool();
    Attr("threshold_bits").Int();
    Attr("value_bits").Int();
    SetInferShape(tao::ShapeOfInput<0>).SetInferDataType(tao::DtypeOfInput<0>);
  }
};

OP_ADD(TaoThreshold);

}  // namespace ops
