// The inputs that the forward and backward ops of deformable_attention share.
// op_host/deformable_attention.cpp describes them.
#pragma once

#include "op_host/attention/deformable_attention_problem.h"
#include "op_host/common/op_def.h"

namespace tao::attention {

// The last is the forward op's `earlier`, and the backward op's `upstream`.
enum InputIndex { kValue, kLocations, kWeights, kLikeResult };

inline std::optional<Problem> ProblemOf(const gert::RuntimeAttrs& attributes) {
  const auto* list = attributes.GetListInt(0);
  return FromList(list->GetData(), list->GetSize());
}

// Of a tensor that has this many elements for each query and head.
inline int64_t BytesOfRows(const Problem& problem, int64_t length, Element element) {
  return problem.batch * problem.queries * problem.heads * length * BytesOf(element);
}

inline int64_t WeightsBytes(const Problem& problem) {
  return BytesOfRows(problem, problem.points, problem.coordinate);
}

inline int64_t SizeOf(const gert::StorageShape* shape) {
  return shape == nullptr ? 0 : shape->GetStorageShape().GetShapeSize();
}

inline bool InputsFit(const gert::TilingContext& context, const Problem& problem) {
  return SizeOf(context.GetInputShape(kValue)) == ValueBytes(problem) &&
         SizeOf(context.GetInputShape(kLocations)) == kAxes * WeightsBytes(problem) &&
         SizeOf(context.GetInputShape(kWeights)) == WeightsBytes(problem);
}

inline void DeclareAttentionInputs(ops::OpDef& op) {
  DeclareTensor(op.Input("value"), {ge::DT_UINT8});
  DeclareTensor(op.Input("locations"), {ge::DT_UINT8});
  DeclareTensor(op.Input("weights"), {ge::DT_UINT8});
}

}  // namespace tao::attention
