// Sums, maxima and minima over pairs, blocks, repeats and whole tensors.
#pragma once

#include "tensor.h"

namespace AscendC {

template <typename T, bool isSetMask = true>
void PairReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats,
                   Sim::Mask mask, int64_t dstRepStride, int64_t srcBlkStride, int64_t srcRepStride,
                   ASCENDC_SIM_SITE(PairReduceSum)) {
  ASCENDC_SIM_CHECK_TYPES(PairReduceSum, Sim::kIsFloating<T>);
  Sim::ReducePairs(site, dst.SimOperand(DEFAULT_BLK_STRIDE, dstRepStride),
                   src.SimOperand(srcBlkStride, srcRepStride), mask.Repeated<isSetMask>(repeats));
}

#define ASCENDC_SIM_BLOCK_REDUCE(Name, reduction)                                                  \
  template <typename T, bool isSetMask = true>                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats, Sim::Mask mask, \
            int64_t dstRepStride, int64_t srcBlkStride, int64_t srcRepStride,                      \
            ASCENDC_SIM_SITE(Name)) {                                                              \
    ASCENDC_SIM_CHECK_TYPES(Name, Sim::kIsFloating<T>);                                            \
    Sim::ReduceBlocks(                                                                             \
        site, Sim::Reduction::reduction, dst.SimOperand(DEFAULT_BLK_STRIDE, dstRepStride),         \
        src.SimOperand(srcBlkStride, srcRepStride), mask.Repeated<isSetMask>(repeats));            \
  }

ASCENDC_SIM_BLOCK_REDUCE(BlockReduceSum, kSum)
ASCENDC_SIM_BLOCK_REDUCE(BlockReduceMax, kMax)
ASCENDC_SIM_BLOCK_REDUCE(BlockReduceMin, kMin)

// A sum has no index: the engine ignores `order` and `calIndex` for it.
#define ASCENDC_SIM_REDUCE(Name, reduction)                                                        \
  template <typename T, bool isSetMask = true>                                                     \
  void Whole##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Sim::Mask mask,           \
                   int64_t repeats, int64_t dstRepStride, int64_t srcBlkStride,                    \
                   int64_t srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,       \
                   ASCENDC_SIM_SITE(Whole##Name)) {                                                \
    ASCENDC_SIM_CHECK_TYPES(Whole##Name, Sim::kIsFloating<T>);                                     \
    Sim::ReduceRepeats(                                                                            \
        site, Sim::Reduction::reduction, dst.SimOperand(DEFAULT_BLK_STRIDE, dstRepStride),         \
        src.SimOperand(srcBlkStride, srcRepStride), order, mask.Repeated<isSetMask>(repeats));     \
  }                                                                                                \
  template <typename T>                                                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,   \
            int64_t count, bool calIndex = false, ASCENDC_SIM_SITE(Name)) {                        \
    ASCENDC_SIM_CHECK_TYPES(Name, Sim::kIsFloating<T>);                                            \
    Sim::ReduceAll(site, Sim::Reduction::reduction, dst.SimLocal(), src.SimOperand(),              \
                   scratch.SimLocal(), calIndex, Sim::Count(count));                               \
  }                                                                                                \
  template <typename T>                                                                            \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scratch,   \
            Sim::Mask mask, int64_t repeats, int64_t srcRepStride, bool calIndex = false,          \
            ASCENDC_SIM_SITE(Name)) {                                                              \
    ASCENDC_SIM_CHECK_TYPES(Name, Sim::kIsFloating<T>);                                            \
    Sim::ReduceAll(site, Sim::Reduction::reduction, dst.SimLocal(),                                \
                   src.SimOperand(DEFAULT_BLK_STRIDE, srcRepStride), scratch.SimLocal(), calIndex, \
                   mask.Repeated(repeats));                                                        \
  }

ASCENDC_SIM_REDUCE(ReduceSum, kSum)
ASCENDC_SIM_REDUCE(ReduceMax, kMax)
ASCENDC_SIM_REDUCE(ReduceMin, kMin)

}  // namespace AscendC
