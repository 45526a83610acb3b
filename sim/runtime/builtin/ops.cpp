// The built-in ops that torch_npu calls for copies, casts and fills.
#include "sim/runtime/builtin/builtin.h"

using at::Scalar;
using at::ScalarType;
using at::Tensor;

BUILTIN(InplaceCopy, Tensor self, Tensor source) { self.copy_(source.clone()); }
BUILTIN(Cast, Tensor self, ScalarType, Tensor out) { out.copy_(self); }
BUILTIN(InplaceZero, Tensor self) { self.zero_(); }
BUILTIN(InplaceOne, Tensor self) { self.fill_(1); }
BUILTIN(InplaceFillScalar, Tensor self, Scalar value) { self.fill_(value); }
BUILTIN(InplaceFillTensor, Tensor self, Tensor value) { self.fill_(value); }
