// Instructions that move elements between lanes: gathers, transposes and broadcasts.
#pragma once

#include "tensor.h"

namespace AscendC {

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byteOffsets, uint32_t byteBase, int64_t count,
            ASCENDC_SIM_SITE(Gather)) {
  ASCENDC_SIM_CHECK_TYPES(Gather, Sim::kIs16Or32Bit<T>);
  Sim::GatherElements(site, dst.SimOperand(), src.SimLocal(), byteOffsets.SimLocal(), byteBase,
                      Sim::Count(count));
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& byteOffsets, uint32_t byteBase, Sim::Mask mask,
            int64_t repeats, int64_t dstRepStride, ASCENDC_SIM_SITE(Gather)) {
  ASCENDC_SIM_CHECK_TYPES(Gather, Sim::kIs16Or32Bit<T>);
  Sim::GatherElements(site, dst.SimOperand(DEFAULT_BLK_STRIDE, dstRepStride), src.SimLocal(),
                      byteOffsets.SimLocal(), byteBase, mask.Repeated(repeats));
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& byteOffsets, uint32_t byteBase, int64_t count,
             ASCENDC_SIM_SITE(Scatter)) {
  static_assert(Sim::kOn310P<T> || Sim::kOn950<T>,
                "Scatter does not exist on Atlas A2/A3, where a call to it does nothing");
  ASCENDC_SIM_CHECK_TYPES(Scatter, (Sim::kIsOneOf<T, uint16_t, half, uint32_t, float>));
  Sim::ScatterElements(site, dst.SimLocal(), src.SimOperand(), byteOffsets.SimLocal(), byteBase,
                       count);
}

struct BrcbRepeatParams {
  BrcbRepeatParams() = default;
  BrcbRepeatParams(int64_t dstBlk, int64_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}

  int64_t dstBlkStride = DEFAULT_BLK_STRIDE;
  int64_t dstRepStride = DEFAULT_REPEAT_STRIDE;
};
using GatherRepeatParams = BrcbRepeatParams;

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
             const LocalTensor<uint32_t>& byteOffsets, int64_t repeats,
             const GatherRepeatParams& strides, ASCENDC_SIM_SITE(Gatherb)) {
  ASCENDC_SIM_NOT_ON_310P("Gatherb");
  ASCENDC_SIM_CHECK_TYPES(Gatherb, (Sim::kIsOneOf<T, uint16_t, uint32_t>));
  Sim::GatherBlocks(site, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),
                    src.SimLocal(), byteOffsets.SimLocal(), repeats);
}

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats,
          const BrcbRepeatParams& strides, ASCENDC_SIM_SITE(Brcb)) {
  ASCENDC_SIM_CHECK_TYPES(Brcb, Sim::kIs16Or32Bit<T>);
  Sim::SpreadToBlocks(site, dst.SimOperand(strides.dstBlkStride, strides.dstRepStride),
                      src.SimLocal(), repeats);
}

struct TransDataTo5HDParams {
  TransDataTo5HDParams() = default;
  TransDataTo5HDParams(bool dstHigh, bool srcHigh, int64_t repeats, int64_t dstRep, int64_t srcRep)
      : dstHighHalf(dstHigh),
        srcHighHalf(srcHigh),
        repeatTimes(repeats),
        dstRepStride(dstRep),
        srcRepStride(srcRep) {}

  bool dstHighHalf = false;
  bool srcHighHalf = false;
  int64_t repeatTimes = 1;
  int64_t dstRepStride = 0;
  int64_t srcRepStride = 0;
};

namespace Sim {

template <typename T>
constexpr bool kTransposes = sizeof(T) <= 4 && !std::is_same_v<T, bfloat16_t>;

}  // namespace Sim

template <typename T>
void TransDataTo5HD(const uint64_t* dstList, const uint64_t* srcList,
                    const TransDataTo5HDParams& params, ASCENDC_SIM_SITE(TransDataTo5HD)) {
  ASCENDC_SIM_CHECK_TYPES(TransDataTo5HD, Sim::kTransposes<T>);
  Sim::TransposeBlocks(site, dstList, srcList,
                       {sizeof(T), params.dstHighHalf, params.srcHighHalf, params.repeatTimes,
                        params.dstRepStride, params.srcRepStride});
}

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams& params, ASCENDC_SIM_SITE(TransDataTo5HD)) {
  uint64_t dstList[NCHW_CONV_ADDR_LIST_SIZE];
  uint64_t srcList[NCHW_CONV_ADDR_LIST_SIZE];
  for (int i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; ++i) {
    dstList[i] = dst[i].GetPhyAddr();
    srcList[i] = src[i].GetPhyAddr();
  }
  TransDataTo5HD<T>(dstList, srcList, params, site);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, ASCENDC_SIM_SITE(Transpose)) {
  ASCENDC_SIM_CHECK_TYPES(Transpose, (Sim::kIsOneOf<T, int16_t, uint16_t, half>));
  Sim::TransposeTile(site, dst.SimLocal(), src.SimLocal());
}

struct TransposeParamsExt {
  TransposeParamsExt() = default;
  TransposeParamsExt(int64_t n, int64_t c, int64_t h, int64_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  int64_t nSize = 0;
  int64_t cSize = 0;
  int64_t hSize = 0;
  int64_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& scratch, const TransposeParamsExt& params,
               ASCENDC_SIM_SITE(Transpose)) {
  ASCENDC_SIM_CHECK_TYPES(Transpose, Sim::kTransposes<T>);
  Sim::TransposeImage(site, dst.SimOperand(), src.SimLocal(), scratch.SimLocal(),
                      {params.nSize, params.cSize, params.hSize * params.wSize},
                      params.transposeType);
}

namespace Sim {

template <typename T, int32_t rank, int32_t axis>
void BroadcastOf(const Site& site, const LocalTensor<T>& dst, const LocalTensor<T>& src,
                 const uint32_t* dstShape, const uint32_t* srcShape, const Local* scratch) {
  ASCENDC_SIM_CHECK_TYPES(Broadcast, (kIsOneOf<T, int8_t, uint8_t, half, float>));
  static_assert((rank == 1 || rank == 2) && axis >= 0 && axis < rank,
                "Broadcast takes rank 1 or 2");
  const auto matrix = [](const uint32_t* shape) {
    return Matrix{rank == 1 ? 1 : shape[0], shape[rank - 1]};
  };
  BroadcastMatrix(site, dst.SimOperand(), src.SimLocal(), scratch, matrix(dstShape),
                  matrix(srcShape), axis == rank - 1);
}

}  // namespace Sim

// CANN spells this routine in two ways.
#define ASCENDC_SIM_BROADCAST(Name)                                                            \
  template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,    \
            const uint32_t* srcShape, LocalTensor<uint8_t>& scratch, ASCENDC_SIM_SITE(Name)) { \
    Sim::BroadcastOf<T, rank, axis>(site, dst, src, dstShape, srcShape, &scratch.SimLocal());  \
  }                                                                                            \
  template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,    \
            const uint32_t* srcShape, ASCENDC_SIM_SITE(Name)) {                                \
    Sim::BroadcastOf<T, rank, axis>(site, dst, src, dstShape, srcShape, nullptr);              \
  }

ASCENDC_SIM_BROADCAST(Broadcast)
ASCENDC_SIM_BROADCAST(BroadCast)

}  // namespace AscendC
