// Built-in ops that work element by element: copies, fills, arithmetic and comparisons.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/mse_loss_backward.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/rsub.h>
#include <ATen/ops/threshold.h>
#include <ATen/ops/threshold_backward.h>

#include "sim/runtime/builtin/builtin.h"

using namespace sim::dtypes;
using at::Scalar;
using at::ScalarType;
using at::Tensor;
using Bound = std::optional<Scalar>;

namespace {

// Not the numbers that a card would draw, but like them a function of torch_npu's generator.
at::Generator GeneratorAt(uint64_t seed, uint64_t offset) {
  return at::detail::createCPUGenerator(seed * 1000003 + offset);
}

// Dropout's mask has a bit for each element that is kept, lowest first.
Tensor BitsOfAByte() { return at::arange(8).exp2().to(at::kByte); }

const char* RoundingOf(int mode) { return mode == 1 ? "trunc" : "floor"; }

}  // namespace

BUILTIN(InplaceCopy, kAll, Tensor self, Tensor source) { self.copy_(source.clone()); }
BUILTIN(Cast, kAll, Tensor self, ScalarType, Tensor out) { out.copy_(self); }
BUILTIN(InplaceZero, kUsual | kUint16 | kComplex, Tensor self) { self.zero_(); }
BUILTIN(InplaceOne, kUsual, Tensor self) { self.fill_(1); }
BUILTIN(InplaceFillScalar, kAll, Tensor self, Scalar value) { self.fill_(value); }
BUILTIN(InplaceFillTensor, kUsual | kComplex, Tensor self, Tensor value) { self.fill_(value); }

BUILTIN(InplaceNormal, kUsual, Tensor self, float mean, float deviation, int64_t seed,
        int64_t offset) {
  self.normal_(mean, deviation, GeneratorAt(seed, offset));
}

BUILTIN(InplaceUniform, kNumbers, Tensor self, double from, double to, uint64_t seed,
        uint64_t offset) {
  self.uniform_(from, to, GeneratorAt(seed, offset));
}

BUILTIN(DropoutGenMaskV2, Of(at::kByte), const aclIntArray*, double dropped, int64_t seed,
        int64_t offset, ScalarType, Tensor out) {
  const Tensor draws = at::rand({out.numel(), 8}, GeneratorAt(seed, offset));
  out.copy_(draws.ge(dropped).mul(BitsOfAByte()).sum(1));
}

BUILTIN(DropoutDoMask, kFloats | Of(at::kByte), Tensor self, Tensor mask, double dropped,
        Tensor out) {
  const Tensor kept = mask.unsqueeze(1).bitwise_and(BitsOfAByte()).ne(0).flatten();
  out.copy_(self.div(1 - dropped).where(kept.narrow(0, 0, self.numel()).view_as(self), 0));
}

#define UNARY(Name, taken, method) \
  BUILTIN(Name, taken, Tensor self, Tensor out) { out.copy_(self.method()); }

UNARY(Abs, kUsual, abs)
UNARY(Neg, kFloats | kDouble | kInt8 | kIndices | kComplex, neg)
UNARY(Sign, kFloats | kDouble | kIndices | kBool, sign)
UNARY(Floor, kNumbers | kWideUnsigned, floor)
UNARY(Ceil, kFloats | kDouble, ceil)
UNARY(Trunc, kFloats, trunc)
UNARY(Round, kFloats | kDouble | kIndices, round)
UNARY(Sqrt, kUsual | kComplex, sqrt)
UNARY(Reciprocal, kUsual | kComplex, reciprocal)
UNARY(Sin, kUsual | kComplex, sin)
UNARY(Cos, kUsual | kComplex, cos)
UNARY(Sigmoid, kUsual | kComplex, sigmoid)
UNARY(Relu, kFloats | kBytes | kIndices, relu)
UNARY(BitwiseNot, kIntegers | kBool, bitwise_not)
UNARY(LogicalNot, kUsual, logical_not)
UNARY(IsFinite, kUsual, isfinite)

#define WITH(Name, taken, Other, method) \
  BUILTIN(Name, taken, Tensor self, Other other, Tensor out) { out.copy_(self.method(other)); }
#define BINARY(WithTensor, WithScalar, taken, method) \
  WITH(WithTensor, taken, Tensor, method) WITH(WithScalar, taken, Scalar, method)
#define IN_PLACE(WithTensor, WithScalar, taken, method)                                  \
  BUILTIN(Inplace##WithTensor, taken, Tensor self, Tensor other) { self.method(other); } \
  BUILTIN(Inplace##WithScalar, taken, Tensor self, Scalar other) { self.method(other); }

BINARY(Mul, Muls, kUsual | kComplex, mul)
BINARY(Div, Divs, kUsual | kComplex, div)
BINARY(FloorDivide, FloorDivides, kUsual, floor_divide)
BINARY(FmodTensor, FmodScalar, kNumbers & ~kInt16, fmod)
BINARY(RemainderTensorTensor, RemainderTensorScalar, kFloats | kDouble | kIndices, remainder)
BINARY(PowTensorTensor, PowTensorScalar, kUsual | kComplex, pow)
BINARY(EqTensor, EqScalar, kUsual | kComplex, eq)
BINARY(NeTensor, NeScalar, kUsual | kComplex, ne)
BINARY(GtTensor, GtScalar, kUsual | kWideUnsigned, gt)
BINARY(GeTensor, GeScalar, kNumbers | kWideUnsigned, ge)
BINARY(LtTensor, LtScalar, kUsual | kWideUnsigned, lt)
BINARY(LeTensor, LeScalar, kUsual | kUint16, le)
BINARY(BitwiseAndTensor, BitwiseAndScalar, kIntegers | kUint16 | kBool, bitwise_and)
BINARY(BitwiseOrTensor, BitwiseOrScalar, kIntegers | kUint16 | kBool, bitwise_or)
WITH(LogicalAnd, kUsual | kComplex, Tensor, logical_and)
WITH(LogicalOr, kUsual | kComplex, Tensor, logical_or)
WITH(Minimum, kUsual, Tensor, minimum)
WITH(Maximum, kUsual, Tensor, maximum)
WITH(ClampMin, kNumbers, Scalar, clamp_min)
WITH(ClampMax, kNumbers, Scalar, clamp_max)
IN_PLACE(Mul, Muls, kUsual | kComplex, mul_)
IN_PLACE(Div, Divs, kUsual | kComplex, div_)
IN_PLACE(BitwiseAndTensor, BitwiseAndScalar, kIntegers | kUint16 | kBool, bitwise_and_)
IN_PLACE(BitwiseOrTensor, BitwiseOrScalar, kIntegers | kUint16 | kBool, bitwise_or_)

#define SCALED(Name, Other, method)                                                      \
  BUILTIN(Name, kUsual | kComplex, Tensor self, Other other, Scalar alpha, Tensor out) { \
    out.copy_(self.method(other, alpha));                                                \
  }                                                                                      \
  BUILTIN(Inplace##Name, kUsual | kComplex, Tensor self, Other other, Scalar alpha) {    \
    self.method##_(other, alpha);                                                        \
  }

SCALED(Add, Tensor, add)
SCALED(Adds, Scalar, add)
SCALED(Sub, Tensor, sub)
SCALED(Subs, Scalar, sub)

#define SCALED_PAIR(Name, taken, method)                                                     \
  BUILTIN(Name, taken, Tensor self, Tensor first, Tensor second, Scalar value, Tensor out) { \
    out.copy_(self.method(first, second, value));                                            \
  }                                                                                          \
  BUILTIN(Inplace##Name, taken, Tensor self, Tensor first, Tensor second, Scalar value) {    \
    self.method##_(first, second, value);                                                    \
  }

SCALED_PAIR(Addcmul, kNumbers & ~kInt16, addcmul)
SCALED_PAIR(Addcdiv, kFloats | kDouble | kInt64, addcdiv)

BUILTIN(DivMods, kUsual, Tensor self, Scalar other, int mode, Tensor out) {
  out.copy_(self.div(other, RoundingOf(mode)));
}

BUILTIN(Rsubs, kNumbers | kComplex, Tensor self, Scalar other, Scalar alpha, Tensor out) {
  out.copy_(at::rsub(self, other, alpha));
}

BUILTIN(InplaceLerps, kFloats, Tensor self, Tensor end, Scalar weight) { self.lerp_(end, weight); }

BUILTIN(Clamp, kNumbers, Tensor self, Bound low, Bound high, Tensor out) {
  out.copy_(self.clamp(low, high));
}

BUILTIN(NanToNum, kUsual & ~kDouble, Tensor self, float nan, float high, float low, Tensor out) {
  out.copy_(self.nan_to_num(nan, high, low));
}

BUILTIN(IsClose, kUsual, Tensor self, Tensor other, double rtol, double atol, bool equal_nan,
        Tensor out) {
  out.copy_(self.isclose(other, rtol, atol, equal_nan));
}

BUILTIN(SWhere, kAll, Tensor condition, Tensor self, Tensor other, Tensor out) {
  out.copy_(self.where(condition, other));
}

BUILTIN(InplaceMaskedFillScalar, kFloats | kInt8 | kIndices | kBool, Tensor self, Tensor mask,
        Scalar value) {
  self.masked_fill_(mask, value);
}

BUILTIN(Threshold, kFloats | kIntegers, Tensor self, Scalar threshold, Scalar value, Tensor out) {
  out.copy_(at::threshold(self, threshold, value));
}

BUILTIN(ThresholdBackward, kFloats | kBytes | kInt32, Tensor grad, Tensor self, Scalar threshold,
        Tensor out) {
  out.copy_(at::threshold_backward(grad, self, threshold));
}

BUILTIN(MseLoss, kFloats, Tensor self, Tensor target, int64_t reduction, Tensor out) {
  out.copy_(at::mse_loss(self, target, reduction));
}

BUILTIN(MseLossBackward, kFloats, Tensor grad, Tensor self, Tensor target, int64_t reduction,
        Tensor out) {
  out.copy_(at::mse_loss_backward(grad, self, target, reduction));
}
