// Built-in ops that work element by element: copies, fills, arithmetic and comparisons.
#include <ATen/ops/rsub.h>
#include <ATen/ops/threshold_backward.h>

#include "sim/runtime/builtin/builtin.h"

using at::Scalar;
using at::ScalarType;
using at::Tensor;
using Bound = std::optional<Scalar>;

BUILTIN(InplaceCopy, Tensor self, Tensor source) { self.copy_(source.clone()); }
BUILTIN(Cast, Tensor self, ScalarType, Tensor out) { out.copy_(self); }
BUILTIN(InplaceZero, Tensor self) { self.zero_(); }
BUILTIN(InplaceOne, Tensor self) { self.fill_(1); }
BUILTIN(InplaceFillScalar, Tensor self, Scalar value) { self.fill_(value); }
BUILTIN(InplaceFillTensor, Tensor self, Tensor value) { self.fill_(value); }

#define UNARY(Name, method) \
  BUILTIN(Name, Tensor self, Tensor out) { out.copy_(self.method()); }

UNARY(Abs, abs)
UNARY(Neg, neg)
UNARY(Floor, floor)
UNARY(Round, round)
UNARY(BitwiseNot, bitwise_not)
UNARY(LogicalNot, logical_not)
UNARY(IsFinite, isfinite)

#define BINARY(WithTensor, WithScalar, method)                                                  \
  BUILTIN(WithTensor, Tensor self, Tensor other, Tensor out) { out.copy_(self.method(other)); } \
  BUILTIN(WithScalar, Tensor self, Scalar other, Tensor out) { out.copy_(self.method(other)); }

BINARY(Mul, Muls, mul)
BINARY(Div, Divs, div)
BINARY(FmodTensor, FmodScalar, fmod)
BINARY(PowTensorTensor, PowTensorScalar, pow)
BINARY(EqTensor, EqScalar, eq)
BINARY(NeTensor, NeScalar, ne)
BINARY(GtTensor, GtScalar, gt)
BINARY(GeTensor, GeScalar, ge)
BINARY(LtTensor, LtScalar, lt)
BINARY(LeTensor, LeScalar, le)
BINARY(BitwiseAndTensor, BitwiseAndScalar, bitwise_and)
BINARY(BitwiseOrTensor, BitwiseOrScalar, bitwise_or)

#define SCALED(Name, Other, method)                                   \
  BUILTIN(Name, Tensor self, Other other, Scalar alpha, Tensor out) { \
    out.copy_(self.method(other, alpha));                             \
  }                                                                   \
  BUILTIN(Inplace##Name, Tensor self, Other other, Scalar alpha) { self.method##_(other, alpha); }

SCALED(Add, Tensor, add)
SCALED(Adds, Scalar, add)
SCALED(Sub, Tensor, sub)
SCALED(Subs, Scalar, sub)

BUILTIN(Minimum, Tensor self, Tensor other, Tensor out) { out.copy_(self.minimum(other)); }
BUILTIN(InplaceMul, Tensor self, Tensor other) { self.mul_(other); }
BUILTIN(InplaceMuls, Tensor self, Scalar other) { self.mul_(other); }

BUILTIN(Rsubs, Tensor self, Scalar other, Scalar alpha, Tensor out) {
  out.copy_(at::rsub(self, other, alpha));
}

BUILTIN(Clamp, Tensor self, Bound low, Bound high, Tensor out) { out.copy_(self.clamp(low, high)); }

BUILTIN(NanToNum, Tensor self, float nan, float high, float low, Tensor out) {
  out.copy_(self.nan_to_num(nan, high, low));
}

BUILTIN(SWhere, Tensor condition, Tensor self, Tensor other, Tensor out) {
  out.copy_(self.where(condition, other));
}

BUILTIN(InplaceMaskedFillScalar, Tensor self, Tensor mask, Scalar value) {
  self.masked_fill_(mask, value);
}

BUILTIN(ThresholdBackward, Tensor grad, Tensor self, Scalar threshold, Tensor out) {
  out.copy_(at::threshold_backward(grad, self, threshold));
}
