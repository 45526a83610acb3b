// The inputs that the sampler's forward and backward ops share. op_host/sampling.cpp describes
// them.
#pragma once

#include "op_host/common/op_def.h"
#include "op_host/sampling/sampling_geometry.h"
#include "op_kernel/sampling/buffers.h"

namespace tao::sampling {

enum InputIndex { kX, kPoints, kMatrix, kFills };

inline std::optional<Problem> ProblemOf(const gert::RuntimeAttrs& attributes) {
  const auto* list = attributes.GetListInt(0);
  return FromList(list->GetData(), list->GetSize());
}

inline int64_t BytesOfImages(const Problem& problem, const Extents& size) {
  return problem.batch * problem.channels * Product(size) * BytesOf(problem.pixel);
}

inline bool InputsFit(const gert::TilingContext& context, const Problem& problem) {
  const auto size_of = [&](InputIndex input) -> int64_t {
    const gert::StorageShape* shape = context.GetOptionalInputShape(input);
    return shape == nullptr ? 0 : shape->GetStorageShape().GetShapeSize();
  };
  const int64_t point_sets = !problem.has_points ? 0 : problem.shares_points ? 1 : problem.batch;
  const int64_t matrices = !problem.matrix_is_in_tensor ? 0
                           : problem.shares_matrix      ? 1
                                                        : problem.batch;
  return context.GetInputShape(kX)->GetStorageShape().GetShapeSize() ==
             BytesOfImages(problem, problem.input_size) &&
         size_of(kPoints) == point_sets * Product(problem.output_size) * problem.rank *
                                 BytesOf(problem.coordinate) &&
         size_of(kMatrix) == matrices * problem.matrix_rows * (problem.rank + 1) &&
         size_of(kFills) == (problem.has_fill && problem.fill_period == 0 ? problem.channels : 0);
}

inline void DeclareSamplingInputs(ops::OpDef& op) {
  DeclareTensor(op.Input("x"), {ge::DT_UINT8});
  DeclareTensor(op.Input("points"), {ge::DT_UINT8}, ops::OPTIONAL);
  DeclareTensor(op.Input("matrix"), {ge::DT_FLOAT}, ops::OPTIONAL);
  DeclareTensor(op.Input("fills"), {ge::DT_FLOAT}, ops::OPTIONAL);
}

}  // namespace tao::sampling
