// Shape and dtype inference for an op whose one output is like one of its inputs.
#pragma once

#include "register/op_def_registry.h"

namespace tao {

template <size_t input>
ge::graphStatus ShapeOfInput(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = *context->GetInputShape(input);
  return ge::GRAPH_SUCCESS;
}

template <size_t input>
ge::graphStatus DtypeOfInput(gert::InferDataTypeContext* context) {
  return context->SetOutputDataType(0, context->GetInputDataType(input));
}

}  // namespace tao
