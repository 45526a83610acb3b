// Comparisons, and the instructions that pick lanes by a bit pattern.
#pragma once

#include "tensor.h"

namespace AscendC {

namespace Sim {

template <typename T, typename Bits>
constexpr bool kCompares =
    (kIsFloating<T> || (kIsOneOf<T, int32_t> && !kOn310P<T>)) && kIsOneOf<Bits, uint8_t, int8_t>;
template <typename T, typename Bits>
constexpr bool kSelects = kIsFloating<T> && kIsOneOf<Bits, uint8_t, uint16_t, uint32_t, uint64_t>;

}  // namespace Sim

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, int64_t count, ASCENDC_SIM_SITE(Compare)) {
  ASCENDC_SIM_CHECK_TYPES(Compare, (Sim::kCompares<T, U>));
  const Sim::Operand second = src1.SimOperand();
  Sim::CompareLanes(site, dst.SimLocal(), src0.SimOperand(), &second, 0, mode, Sim::Count(count));
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, Sim::Mask mask, int64_t repeats, const BinaryRepeatParams& strides,
             ASCENDC_SIM_SITE(Compare)) {
  ASCENDC_SIM_CHECK_TYPES(Compare, (Sim::kCompares<T, U>));
  const Sim::Operand second = src1.SimOperand(strides.src1BlkStride, strides.src1RepStride);
  Sim::CompareLanes(site, dst.SimLocal(),
                    src0.SimOperand(strides.src0BlkStride, strides.src0RepStride), &second, 0, mode,
                    mask.Repeated<isSetMask>(repeats));
}

template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode,
                   int64_t count, ASCENDC_SIM_SITE(CompareScalar)) {
  ASCENDC_SIM_CHECK_TYPES(CompareScalar, (Sim::kCompares<T, U>));
  Sim::CompareLanes(site, dst.SimLocal(), src.SimOperand(), nullptr, Sim::BitsOf(scalar), mode,
                    Sim::Count(count));
}

template <typename T, typename U, bool isSetMask = true>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& src, T scalar, CMPMODE mode,
                   Sim::Mask mask, int64_t repeats, const UnaryRepeatParams& strides,
                   ASCENDC_SIM_SITE(CompareScalar)) {
  ASCENDC_SIM_CHECK_TYPES(CompareScalar, (Sim::kCompares<T, U>));
  Sim::CompareLanes(site, dst.SimLocal(),
                    src.SimOperand(strides.srcBlkStride, strides.srcRepStride), nullptr,
                    Sim::BitsOf(scalar), mode, mask.Repeated<isSetMask>(repeats));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, int64_t count, ASCENDC_SIM_SITE(Select)) {
  ASCENDC_SIM_CHECK_TYPES(Select, (Sim::kSelects<T, U>));
  const Sim::Operand second = src1.SimOperand();
  Sim::SelectLanes(site, dst.SimOperand(), bits.SimLocal(), src0.SimOperand(), &second, 0, mode,
                   Sim::Count(count));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
            T scalar, SELMODE mode, int64_t count, ASCENDC_SIM_SITE(Select)) {
  ASCENDC_SIM_CHECK_TYPES(Select, (Sim::kSelects<T, U>));
  Sim::SelectLanes(site, dst.SimOperand(), bits.SimLocal(), src.SimOperand(), nullptr,
                   Sim::BitsOf(scalar), mode, Sim::Count(count));
}

// The repeat forms of Select set the mask whatever `isSetMask` says.
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, Sim::Mask mask, int64_t repeats,
            const BinaryRepeatParams& strides, ASCENDC_SIM_SITE(Select)) {
  ASCENDC_SIM_CHECK_TYPES(Select, (Sim::kSelects<T, U>));
  const Sim::Operand second = src1.SimOperand(strides.src1BlkStride, strides.src1RepStride);
  Sim::SelectLanes(site, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),
                   bits.SimLocal(), src0.SimOperand(strides.src0BlkStride, strides.src0RepStride),
                   &second, 0, mode, mask.Repeated(repeats));
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
            T scalar, SELMODE mode, Sim::Mask mask, int64_t repeats,
            const BinaryRepeatParams& strides, ASCENDC_SIM_SITE(Select)) {
  ASCENDC_SIM_CHECK_TYPES(Select, (Sim::kSelects<T, U>));
  Sim::SelectLanes(site, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),
                   bits.SimLocal(), src.SimOperand(strides.src0BlkStride, strides.src0RepStride),
                   nullptr, Sim::BitsOf(scalar), mode, mask.Repeated(repeats));
}

struct GatherMaskParams {
  GatherMaskParams() = default;
  GatherMaskParams(int64_t src0Blk, int64_t repeats, int64_t src0Rep, int64_t src1Rep)
      : src0BlockStride(src0Blk),
        repeatTimes(repeats),
        src0RepeatStride(src0Rep),
        src1RepeatStride(src1Rep) {}

  int64_t src0BlockStride = DEFAULT_BLK_STRIDE;
  int64_t repeatTimes = 0;
  int64_t src0RepeatStride = DEFAULT_REPEAT_STRIDE;
  int64_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                ASCENDC_SIM_SITE(GatherMask)) {
  ASCENDC_SIM_CHECK_TYPES(GatherMask,
                          (Sim::kIsOneOf<U, uint16_t, uint32_t> && sizeof(T) == sizeof(U)));
  kept = Sim::Compact(
      site, dst.SimLocal(), src.SimOperand(params.src0BlockStride, params.src0RepeatStride),
      {&pattern.SimLocal(), 0, params.src1RepeatStride, reduceMode, mask, params.repeatTimes});
}

template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern,
                bool reduceMode, uint32_t mask, const GatherMaskParams& params, uint64_t& kept,
                ASCENDC_SIM_SITE(GatherMask)) {
  ASCENDC_SIM_CHECK_TYPES(GatherMask, Sim::kIs16Or32Bit<T>);
  kept = Sim::Compact(site, dst.SimLocal(),
                      src.SimOperand(params.src0BlockStride, params.src0RepeatStride),
                      {nullptr, pattern, 0, reduceMode, mask, params.repeatTimes});
}

}  // namespace AscendC
