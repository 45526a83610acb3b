// Lane-by-lane instructions: arithmetic, logic, casts, fills, sine and cosine.
#pragma once

#include "tensor.h"

namespace AscendC {

inline void SetMaskCount() { Sim::SetMaskMode(MaskMode::COUNTER); }
inline void SetMaskNorm() { Sim::SetMaskMode(MaskMode::NORMAL); }
inline void ResetMask() { Sim::SetMaskBits(UINT64_MAX, UINT64_MAX); }

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
  Sim::SetMaskBits(high, low);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
  constexpr int32_t kWordBits = 64;
  const auto ones = [](int32_t count) -> uint64_t {
    return count <= 0 ? 0 : count >= kWordBits ? UINT64_MAX : (uint64_t{1} << count) - 1;
  };
  if (mode == MaskMode::COUNTER) {
    Sim::SetMaskBits(0, length);
  } else {
    Sim::SetMaskBits(ones(length - kWordBits), ones(length));
  }
}

// Each macro defines the count form and the repeat form of one instruction. `accepts` is a
// condition on the destination's element type T and the sources' U.
#define ASCENDC_SIM_UNARY(Name, op, accepts)                                                       \
  template <typename T>                                                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count,                   \
            ASCENDC_SIM_SITE(Name)) {                                                              \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                        \
    Sim::Unary(site, Sim::Op::op, dst.SimOperand(), src.SimOperand(), Sim::Count(count));          \
  }                                                                                                \
  template <typename T, bool isSetMask = true>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Sim::Mask mask, int64_t repeats, \
            const UnaryRepeatParams& strides, ASCENDC_SIM_SITE(Name)) {                            \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                        \
    Sim::Unary(site, Sim::Op::op, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),      \
               src.SimOperand(strides.srcBlkStride, strides.srcRepStride),                         \
               mask.Repeated<isSetMask>(repeats));                                                 \
  }

// `Types` declares the template parameters, and `Source` names the sources' element type.
#define ASCENDC_SIM_BINARY(Name, op, accepts, Types, Source)                                   \
  template <Types>                                                                             \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                        \
            const LocalTensor<Source>& src1, int64_t count, ASCENDC_SIM_SITE(Name)) {          \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                    \
    Sim::Binary(site, Sim::Op::op, dst.SimOperand(), src0.SimOperand(), src1.SimOperand(),     \
                Sim::Count(count));                                                            \
  }                                                                                            \
  template <Types, bool isSetMask = true>                                                      \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0,                        \
            const LocalTensor<Source>& src1, Sim::Mask mask, int64_t repeats,                  \
            const BinaryRepeatParams& strides, ASCENDC_SIM_SITE(Name)) {                       \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                    \
    Sim::Binary(site, Sim::Op::op, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride), \
                src0.SimOperand(strides.src0BlkStride, strides.src0RepStride),                 \
                src1.SimOperand(strides.src1BlkStride, strides.src1RepStride),                 \
                mask.Repeated<isSetMask>(repeats));                                            \
  }

#define ASCENDC_SIM_WITH_SCALAR(Name, op, accepts, Types, Source)                                  \
  template <Types>                                                                                 \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const Source& scalar,       \
            int64_t count, ASCENDC_SIM_SITE(Name)) {                                               \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                        \
    Sim::WithScalar(site, Sim::Op::op, dst.SimOperand(), src.SimOperand(), Sim::BitsOf(scalar),    \
                    Sim::Count(count));                                                            \
  }                                                                                                \
  template <Types, bool isSetMask = true>                                                          \
  void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, const Source& scalar,       \
            Sim::Mask mask, int64_t repeats, const UnaryRepeatParams& strides,                     \
            ASCENDC_SIM_SITE(Name)) {                                                              \
    ASCENDC_SIM_CHECK_TYPES(Name, accepts);                                                        \
    Sim::WithScalar(site, Sim::Op::op, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride), \
                    src.SimOperand(strides.srcBlkStride, strides.srcRepStride),                    \
                    Sim::BitsOf(scalar), mask.Repeated<isSetMask>(repeats));                       \
  }

#define ASCENDC_SIM_ONE_TYPE typename T
#define ASCENDC_SIM_TWO_TYPES typename T, typename U

namespace Sim {

template <typename T>
constexpr bool kIsLogical = kIsOneOf<T, int16_t, uint16_t>;
template <typename T>
constexpr bool kIsShiftable = !kOn310P<T> && kIsOneOf<T, int16_t, uint16_t, int32_t, uint32_t>;
template <typename T, typename U>
constexpr bool kAccumulates = kIsFloating<T> && kIsOneOf<U, T, half>;

template <typename To, typename From>
constexpr bool kCastExistsOnA2 =
    (kIsOneOf<From, int8_t, uint8_t> && kIsOneOf<To, half>) ||
    (kIsOneOf<From, int16_t> && kIsOneOf<To, half, float>) ||
    (kIsOneOf<From, half> && kIsOneOf<To, int8_t, uint8_t, int16_t, int32_t, float>) ||
    (kIsOneOf<From, bfloat16_t> && kIsOneOf<To, int32_t, float>) ||
    (kIsOneOf<From, int32_t> && kIsOneOf<To, int16_t, int64_t, half, float>) ||
    (kIsOneOf<From, float> && kIsOneOf<To, half, bfloat16_t, int16_t, int32_t, int64_t, float>) ||
    (kIsOneOf<From, int64_t> && kIsOneOf<To, int32_t, float>);
// The manual's table for the 310P has float to int64 where CANN's headers have float to int32.
template <typename To, typename From>
constexpr bool kCastExistsOn310P =
    (kIsOneOf<From, int8_t, uint8_t, int16_t> && kIsOneOf<To, half>) ||
    (kIsOneOf<From, half> && kIsOneOf<To, int8_t, uint8_t, int16_t, int32_t, float>) ||
    (kIsOneOf<From, int32_t> && kIsOneOf<To, int16_t, half, float>) ||
    (kIsOneOf<From, float> && kIsOneOf<To, half, int32_t>);
template <typename To, typename From>
constexpr bool kCastExists = kOn310P<To> ? kCastExistsOn310P<To, From> : kCastExistsOnA2<To, From>;

}  // namespace Sim

ASCENDC_SIM_UNARY(Abs, kAbs, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Sqrt, kSqrt, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Rsqrt, kRsqrt, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Reciprocal, kReciprocal, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Exp, kExp, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Ln, kLn, Sim::kIsFloating<T>)
ASCENDC_SIM_UNARY(Relu, kRelu, (Sim::kIsOneOf<T, half, float, int32_t>))
ASCENDC_SIM_UNARY(Not, kNot, Sim::kIsLogical<T>)

ASCENDC_SIM_BINARY(Add, kAdd, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Sub, kSub, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Mul, kMul, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Max, kMax, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Min, kMin, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Div, kDiv, Sim::kIsFloating<T>, ASCENDC_SIM_ONE_TYPE, T)
// CANN lets 32-bit tensors into the count form of these two, then processes half of the elements.
ASCENDC_SIM_BINARY(And, kAnd, Sim::kIsLogical<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(Or, kOr, Sim::kIsLogical<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(FusedMulAdd, kFusedMulAdd, Sim::kIsFloating<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_BINARY(MulAddDst, kMulAddDst, (Sim::kAccumulates<T, U>), ASCENDC_SIM_TWO_TYPES, U)

ASCENDC_SIM_WITH_SCALAR(Adds, kAdd, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(Muls, kMul, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(Maxs, kMax, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(Mins, kMin, Sim::kIsArithmetic<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(ShiftLeft, kShiftLeft, Sim::kIsShiftable<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(ShiftRight, kShiftRight, Sim::kIsShiftable<T>, ASCENDC_SIM_ONE_TYPE, T)
ASCENDC_SIM_WITH_SCALAR(Axpy, kMulAddDst, (Sim::kAccumulates<T, U>), ASCENDC_SIM_TWO_TYPES, U)

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, int64_t count,
          ASCENDC_SIM_SITE(Cast)) {
  ASCENDC_SIM_CHECK_TYPES(Cast, (Sim::kCastExists<T, U>));
  Sim::Convert(site, dst.SimOperand(), src.SimOperand(), mode, Sim::Count(count));
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, Sim::Mask mask,
          int64_t repeats, const UnaryRepeatParams& strides, ASCENDC_SIM_SITE(Cast)) {
  ASCENDC_SIM_CHECK_TYPES(Cast, (Sim::kCastExists<T, U>));
  Sim::Convert(site, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),
               src.SimOperand(strides.srcBlkStride, strides.srcRepStride), mode,
               mask.Repeated<isSetMask>(repeats));
}

inline void SetDeqScale(half scale) { Sim::SetDequantScale(scale); }

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, int64_t count,
               ASCENDC_SIM_SITE(Duplicate)) {
  ASCENDC_SIM_CHECK_TYPES(Duplicate, Sim::kIs16Or32Bit<T>);
  Sim::Fill(site, dst.SimOperand(), Sim::BitsOf(scalar), Sim::Count(count));
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalar, Sim::Mask mask, int64_t repeats,
               int64_t blockStride, int64_t repeatStride, ASCENDC_SIM_SITE(Duplicate)) {
  ASCENDC_SIM_CHECK_TYPES(Duplicate, Sim::kIs16Or32Bit<T>);
  Sim::Fill(site, dst.SimOperand(blockStride, repeatStride), Sim::BitsOf(scalar),
            mask.Repeated<isSetMask>(repeats));
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, const T& first, int64_t count,
                    ASCENDC_SIM_SITE(CreateVecIndex)) {
  ASCENDC_SIM_CHECK_TYPES(CreateVecIndex, Sim::kIsArithmetic<T>);
  Sim::FillIndices(site, dst.SimOperand(), Sim::BitsOf(first), Sim::Count(count));
}

template <typename T>
void CreateVecIndex(LocalTensor<T>& dst, const T& first, Sim::Mask mask, int64_t repeats,
                    int64_t blockStride, int64_t repeatStride, ASCENDC_SIM_SITE(CreateVecIndex)) {
  ASCENDC_SIM_CHECK_TYPES(CreateVecIndex, Sim::kIsArithmetic<T>);
  Sim::FillIndices(site, dst.SimOperand(blockStride, repeatStride), Sim::BitsOf(first),
                   mask.Repeated(repeats));
}

struct CopyRepeatParams {
  CopyRepeatParams() = default;
  CopyRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep)
      : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}

  int64_t dstStride = DEFAULT_BLK_STRIDE;
  int64_t srcStride = DEFAULT_BLK_STRIDE;
  int64_t dstRepeatSize = DEFAULT_REPEAT_STRIDE;
  int64_t srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, Sim::Mask mask, int64_t repeats,
          const CopyRepeatParams& strides, ASCENDC_SIM_SITE(Copy)) {
  ASCENDC_SIM_NOT_ON_310P("Copy");
  ASCENDC_SIM_CHECK_TYPES(Copy, Sim::kIs16Or32Bit<T>);
  static_assert(isSetMask, "Copy under the mask register is not simulated");
  Sim::Unary(site, Sim::Op::kCopy, dst.SimOperand(strides.dstStride, strides.dstRepeatSize),
             src.SimOperand(strides.srcStride, strides.srcRepeatSize), mask.Repeated(repeats));
}

#define ASCENDC_SIM_SINUSOID(Name, cosine)                                                        \
  template <typename T, bool isReuseSource = false>                                               \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                                 \
            const LocalTensor<uint8_t>& scratch, int64_t count, ASCENDC_SIM_SITE(Name)) {         \
    ASCENDC_SIM_CHECK_TYPES(Name, Sim::kIsFloating<T>);                                           \
    Sim::Sinusoid(site, cosine, dst.SimOperand(), src.SimLocal(), &scratch.SimLocal(),            \
                  isReuseSource, count);                                                          \
  }                                                                                               \
  template <typename T, bool isReuseSource = false>                                               \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count,                  \
            ASCENDC_SIM_SITE(Name)) {                                                             \
    ASCENDC_SIM_CHECK_TYPES(Name, Sim::kIsFloating<T>);                                           \
    Sim::Sinusoid(site, cosine, dst.SimOperand(), src.SimLocal(), nullptr, isReuseSource, count); \
  }

ASCENDC_SIM_SINUSOID(Sin, false)
ASCENDC_SIM_SINUSOID(Cos, true)

}  // namespace AscendC
