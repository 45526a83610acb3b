// TaoBackgroundReplace: result = source * m + background * (1 - m), where m = mask * mask_scale.
//
// All inputs have one rank, and each size of the background and the mask is the source's or 1. The
// mask comes as bytes, with one more dim for those of an element and its type in `mask_element`
// (an Element). That keeps the kernel to one build for each type of source.
#include <algorithm>

#include "op_host/background_replace/background_replace_plan.h"
#include "op_host/common/inference.h"
#include "op_host/common/op_def.h"

namespace {

enum InputIndex { kBackground, kSource, kMask };
enum Attribute { kMaskElement, kMaskScale };

std::vector<int64_t> SizesOf(const gert::TilingContext* context, InputIndex input) {
  const gert::Shape& shape = context->GetInputShape(input)->GetStorageShape();
  std::vector<int64_t> sizes(shape.GetDimNum());
  for (size_t dim = 0; dim < sizes.size(); ++dim) sizes[dim] = shape.GetDim(dim);
  return sizes;
}

tao::Element ElementOf(ge::DataType dtype) {
  return dtype == ge::DT_UINT8     ? tao::Element::kUint8
         : dtype == ge::DT_FLOAT16 ? tao::Element::kHalf
         : dtype == ge::DT_BF16    ? tao::Element::kBfloat16
                                   : tao::Element::kFloat;
}

bool Broadcasts(const std::vector<int64_t>& from, const std::vector<int64_t>& to) {
  return std::equal(from.begin(), from.end(), to.begin(), to.end(), [](int64_t size, int64_t full) {
    return full > 0 && (size == full || size == 1);
  });
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const tao::Element element = ElementOf(context->GetInputDesc(kSource)->GetDataType());
  tao::BackgroundReplaceProblem problem{
      {SizesOf(context, kBackground), element},
      {SizesOf(context, kSource), element},
      {SizesOf(context, kMask),
       static_cast<tao::Element>(*attributes.GetAttrPointer<int64_t>(kMaskElement)),
       *attributes.GetAttrPointer<float>(kMaskScale)}};
  const std::vector<int64_t>& shape = problem.source.shape;
  std::vector<int64_t>& mask_shape = problem.mask.shape;
  if (mask_shape.empty() || mask_shape.back() != tao::BytesOf(problem.mask.element)) {
    return ge::GRAPH_FAILED;
  }
  mask_shape.pop_back();
  if (shape.empty() || shape.size() > kBlendMaxRank || !Broadcasts(mask_shape, shape) ||
      !Broadcasts(problem.background.shape, shape)) {
    return ge::GRAPH_FAILED;
  }
  const tao::BackgroundReplacePlan plan =
      tao::PlanBackgroundReplace(problem, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores);
}

}  // namespace

namespace ops {

class TaoBackgroundReplace : public OpDef {
 public:
  explicit TaoBackgroundReplace(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> dtypes{ge::DT_UINT8, ge::DT_FLOAT16, ge::DT_BF16, ge::DT_FLOAT};
    const std::vector<ge::DataType> bytes(dtypes.size(), ge::DT_UINT8);
    tao::DeclareKernel(*this, Tile, kBlendNeeds,
                       {{"background", dtypes}, {"source", dtypes}, {"mask", bytes}},
                       {{"result", dtypes}});
    Attr("mask_element").Int();
    Attr("mask_scale").Float();
    SetInferShape(tao::ShapeOfInput<kSource>).SetInferDataType(tao::DtypeOfInput<kSource>);
  }
};

OP_ADD(TaoBackgroundReplace);

}  // namespace ops
