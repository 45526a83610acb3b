// TaoAdaptiveThreshold: an AdaptiveRule of csrc/ops/threshold/adaptive_threshold.h, on images of
// (count, height, width).
//
// `weight_bits` has the bits of the radius + 1 float weights. For the plain mean it has one number,
// which is not read.
#include <cstring>

#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"
#include "op_host/threshold/adaptive_threshold_plan.h"

namespace {

enum Attribute { kRadius, kWeightBits, kOffset, kAbove, kOtherwise };

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
  const auto& weight_bits = *attributes.GetListInt(kWeightBits);
  const int64_t radius = *attributes.GetInt(kRadius), weight_count = weight_bits.GetSize();
  const bool is_weighted = weight_count > 1;
  if (shape.GetDimNum() != 3 || shape.GetShapeSize() < 1 || radius < 1 ||
      radius > (is_weighted ? kAdaptiveMaxWeightedRadius : kAdaptiveMaxRadius) ||
      (is_weighted && weight_count != radius + 1)) {
    return ge::GRAPH_FAILED;
  }
  const auto number = [&](Attribute name) {
    return static_cast<int32_t>(*attributes.GetInt(name));
  };
  AdaptiveRuleData rule{number(kRadius),    number(kOffset), number(kAbove),
                        number(kOtherwise), is_weighted,     {}};
  for (int64_t i = 0; is_weighted && i < weight_count; ++i) {
    const auto bits = static_cast<uint32_t>(weight_bits.GetData()[i]);
    std::memcpy(&rule.weights[i], &bits, sizeof(float));
  }
  const auto plan = tao::PlanAdaptiveThreshold(
      {shape.GetDim(0), shape.GetDim(1), shape.GetDim(2), rule}, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores, /*tiling_key=*/0,
                      plan.workspace_bytes);
}

}  // namespace

namespace ops {

class TaoAdaptiveThreshold : public OpDef {
 public:
  explicit TaoAdaptiveThreshold(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> bytes{ge::DT_UINT8};
    tao::DeclareKernel(*this, Tile, kAdaptiveThresholdNeeds, {{"x", bytes}}, {{"y", bytes}});
    Attr("radius").Int();
    Attr("weight_bits").ListInt();
    Attr("offset").Int();
    Attr("above").Int();
    Attr("otherwise").Int();
    SetInferShape(tao::ShapeOfInput<0>).SetInferDataType(tao::DtypeOfInput<0>);
  }
};

OP_ADD(TaoAdaptiveThreshold);

}  // namespace ops
