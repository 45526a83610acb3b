// The built-in ops on lists of tensors that SGD, Adam and AdamW call.
#include "sim/runtime/builtin/builtin.h"

using namespace sim::dtypes;
using at::Scalar;
using at::Tensor;
using Tensors = std::vector<Tensor>;

// `result` is an expression in i, the position in the lists.
#define FOREACH(Name, result, ...)                                \
  BUILTIN(Foreach##Name, kFloats, __VA_ARGS__, Tensors out) {     \
    for (size_t i = 0; i < out.size(); ++i) out[i].copy_(result); \
  }

FOREACH(Sqrt, x[i].sqrt(), Tensors x)
FOREACH(AddScalarV2, x[i].add(value), Tensors x, Scalar value)
FOREACH(MulScalarV2, x[i].mul(value), Tensors x, Scalar value)
FOREACH(DivScalarList, x[i].div(values->values[i]), Tensors x, const aclScalarList* values)
FOREACH(AddListV2, x[i].add(y[i], alpha), Tensors x, Tensors y, Scalar alpha)
FOREACH(LerpScalar, x[i].lerp(y[i], weight), Tensors x, Tensors y, Scalar weight)
FOREACH(AddcmulScalarV2, x[i].addcmul(y[i], z[i], value), Tensors x, Tensors y, Tensors z,
        Scalar value)
FOREACH(AddcdivScalarList, x[i].addcdiv(y[i], z[i], values[i].item()), Tensors x, Tensors y,
        Tensors z, Tensor values)
