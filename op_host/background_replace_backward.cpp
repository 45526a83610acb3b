// TaoBackgroundReplaceBackward: a BlendPass of
// csrc/ops/background_replace/background_replace_backward.h.
//
// Every tensor is flat bytes, so that one build serves all dtypes. `shape` is the pass's.
// `elements` and `absent_dims` describe grad, background, source, mask and sums in turn. The
// gradients that need no sum have grad's element. A tensor that the pass does not use has one byte.
#include <optional>

#include "op_host/background_replace/background_replace_backward_plan.h"
#include "op_host/common/op_def.h"

namespace {

enum Array { kGrad, kBackground, kSource, kMask, kSums, kArrays };
enum OutputIndex { kBackgroundGrad, kSourceGrad, kSumsOutput, kOutputs };
enum Attribute {
  kShape,
  kElements,
  kAbsentDims,
  kMaskScale,
  kTerm,
  kParts,
  kMakesBackgroundGrad,
  kMakesSourceGrad
};

std::optional<tao::BackgroundReplaceBackwardProblem> ProblemOf(
    const gert::RuntimeAttrs& attributes) {
  const auto& shape = *attributes.GetListInt(kShape);
  const auto& elements = *attributes.GetListInt(kElements);
  const auto& absent_dims = *attributes.GetListInt(kAbsentDims);
  const std::vector<int64_t> sizes(shape.GetData(), shape.GetData() + shape.GetSize());
  if (sizes.empty() || sizes.size() > kBlendMaxRank || elements.GetSize() != kArrays ||
      absent_dims.GetSize() != kArrays || *std::min_element(sizes.begin(), sizes.end()) < 1) {
    return std::nullopt;
  }
  const auto input = [&](Array array, bool used) {
    if (!used) return tao::BlendInput{};
    tao::BlendInput described{sizes, static_cast<tao::Element>(elements.GetData()[array])};
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      if (absent_dims.GetData()[array] >> dim & 1) described.shape[dim] = 1;
    }
    return described;
  };
  tao::BackgroundReplaceBackwardProblem problem;
  problem.parts = *attributes.GetInt(kParts);
  problem.term = static_cast<SummedTerm>(*attributes.GetInt(kTerm));
  problem.makes_background_grad = *attributes.GetBool(kMakesBackgroundGrad);
  problem.makes_source_grad = *attributes.GetBool(kMakesSourceGrad);
  problem.grad = input(kGrad, true);
  problem.background = input(kBackground, problem.term == SummedTerm::kMask);
  problem.source = input(kSource, problem.term == SummedTerm::kMask);
  problem.mask = input(kMask, problem.makes_background_grad || problem.makes_source_grad ||
                                  problem.term == SummedTerm::kBackground);
  problem.mask.scale = *attributes.GetFloat(kMaskScale);
  problem.frames = {sizes, problem.grad.element};
  problem.sums = input(kSums, problem.term != SummedTerm::kNone);
  return problem;
}

ge::graphStatus InferShape(gert::InferShapeContext* context) {
  const auto problem = ProblemOf(*context->GetAttrs());
  if (!problem) return ge::GRAPH_FAILED;
  const auto set = [&](OutputIndex output, bool used, const tao::BlendInput& array, int64_t count) {
    for (const int64_t size : array.shape) count *= size;
    *context->GetOutputShape(output) =
        gert::Shape({used ? count * tao::BytesOf(array.element) : 1});
  };
  set(kBackgroundGrad, problem->makes_background_grad, problem->frames, 1);
  set(kSourceGrad, problem->makes_source_grad, problem->frames, 1);
  set(kSumsOutput, problem->term != SummedTerm::kNone, problem->sums, problem->parts);
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferDataType(gert::InferDataTypeContext* context) {
  for (size_t output = 0; output < kOutputs; ++output) {
    if (context->SetOutputDataType(output, ge::DT_UINT8) != ge::GRAPH_SUCCESS)
      return ge::GRAPH_FAILED;
  }
  return ge::GRAPH_SUCCESS;
}

ge::graphStatus Tile(gert::TilingContext* context) {
  const auto problem = ProblemOf(*context->GetAttrs());
  if (!problem || problem->parts < 1) return ge::GRAPH_FAILED;
  const auto plan = tao::PlanBackgroundReplaceBackward(*problem, tao::PlatformOf(context));
  return tao::SetPlan(context, plan.tiling, plan.used_cores);
}

}  // namespace

namespace ops {

class TaoBackgroundReplaceBackward : public OpDef {
 public:
  explicit TaoBackgroundReplaceBackward(const char* name) : OpDef(name) {
    const std::vector<ge::DataType> bytes{ge::DT_UINT8};
    tao::DeclareKernel(*this, Tile, kBlendNeeds,
                       {{"grad", bytes}, {"background", bytes}, {"source", bytes}, {"mask", bytes}},
                       {{"background_grad", bytes}, {"source_grad", bytes}, {"sums", bytes}});
    Attr("shape").ListInt();
    Attr("elements").ListInt();
    Attr("absent_dims").ListInt();
    Attr("mask_scale").Float();
    Attr("term").Int();
    Attr("parts").Int();
    Attr("makes_background_grad").Bool();
    Attr("makes_source_grad").Bool();
    SetInferShape(InferShape).SetInferDataType(InferDataType);
  }
};

OP_ADD(TaoBackgroundReplaceBackward);

}  // namespace ops
