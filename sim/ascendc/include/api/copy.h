// DataCopy, DataCopyPad and the atomic modes of copies to GM.
#pragma once

#include "tensor.h"

namespace AscendC {

struct DataCopyParams {
  DataCopyParams() = default;
  DataCopyParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}

  int64_t blockCount = 1;
  int64_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
};

struct DataCopyExtParams {
  DataCopyExtParams() = default;
  DataCopyExtParams(int64_t count, int64_t length, int64_t srcGap, int64_t dstGap,
                    uint32_t reserved)
      : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

  int64_t blockCount = 1;
  int64_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() = default;
  DataCopyPadExtParams(bool pad, int64_t left, int64_t right, T value)
      : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  int64_t leftPadding = 0;
  int64_t rightPadding = 0;
  T paddingValue{};
};

// The same fields, with the pad value given as raw bits.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

namespace Sim {

template <typename T, typename Params>
Bursts BurstsOf(Bursts::Form form, const Params& params) {
  return {form, sizeof(T), params.blockCount, params.blockLen, params.srcStride, params.dstStride};
}

template <typename T>
Padding PaddingOf(const DataCopyPadExtParams<T>& params) {
  return {params.isPad, params.leftPadding, params.rightPadding, BitsOf(params.paddingValue)};
}

template <typename T>
void SetAtomicOf(const Site& site, Atomic mode) {
  static_assert(kIsOneOf<T, int8_t, int16_t, int32_t, half, bfloat16_t, float>,
                "atomic copies take int8, int16, int32, half, bfloat16 or float");
  static_assert(!kOn310P<T> || kIsOneOf<T, int16_t, half, float>,
                "atomic copies take int16, half or float on " ASCENDC_SIM_CHIP);
  SetAtomic(site, mode, kTypeOf<T>);
}

}  // namespace Sim

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
              ASCENDC_SIM_SITE(DataCopy)) {
  Sim::CopyIn(site, dst.SimLocal(), src.SimGlobal(), Sim::BurstsOf<T>(Sim::Bursts::kBlocks, params),
              {});
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              ASCENDC_SIM_SITE(DataCopy)) {
  Sim::CopyOut(site, dst.SimGlobal(), src.SimLocal(),
               Sim::BurstsOf<T>(Sim::Bursts::kBlocks, params));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              ASCENDC_SIM_SITE(DataCopy)) {
  Sim::CopyWithin(site, dst.SimLocal(), src.SimLocal(),
                  Sim::BurstsOf<T>(Sim::Bursts::kBlocks, params));
}

// The count form drops whatever does not fill a block.
template <template <typename> class Dst, template <typename> class Src, typename T>
void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count, ASCENDC_SIM_SITE(DataCopy)) {
  DataCopy(dst, src, DataCopyParams(1, count * sizeof(T) / ONE_BLK_SIZE, 0, 0), site);
}

// One dim of a tensor that is copied in slices. The first dim is the innermost, and its slices are
// `burstLen` blocks long. The other fields count elements.
struct SliceInfo {
  uint32_t startIndex = 0;
  uint32_t endIndex = 0;  // Inclusive.
  uint32_t stride = 0;    // The gap between slices.
  uint32_t burstLen = 1;
  uint32_t shapeValue = 0;
};

// CANN makes one copy of each row, as this does. Only one slice in a row, and two dims, are
// simulated.
template <template <typename> class Dst, template <typename> class Src, typename T>
void DataCopy(const Dst<T>& dst, const Src<T>& src, const SliceInfo* to, const SliceInfo* from,
              uint32_t dims = 1, ASCENDC_SIM_SITE(DataCopy)) {
  const uint32_t length = from[0].burstLen * ONE_BLK_SIZE / sizeof(T);
  if (dims != 2 || from[0].endIndex - from[0].startIndex + 1 != length)
    Sim::FailAssertion(site, "the slices form one rectangle");
  const auto first = [](const SliceInfo* side) {
    return side[1].startIndex * side[0].shapeValue + side[0].startIndex;
  };
  const auto pitch = [](const SliceInfo* side) {
    return (1 + side[1].stride) * side[0].shapeValue;
  };
  const uint32_t rows = (from[1].endIndex - from[1].startIndex) / (1 + from[1].stride) + 1;
  const uint32_t dst_pitch = pitch(to), src_pitch = pitch(from);
  const DataCopyParams burst(1, from[0].burstLen, 0, 0);
  Dst<T> dst_row = dst[first(to)];
  Src<T> src_row = src[first(from)];
  for (uint32_t row = 0; row < rows;
       ++row, dst_row = dst_row[dst_pitch], src_row = src_row[src_pitch])
    DataCopy(dst_row, src_row, burst, site);
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& padding,
                 ASCENDC_SIM_SITE(DataCopyPad)) {
  ASCENDC_SIM_NOT_ON_310P("DataCopyPad");
  Sim::CopyIn(site, dst.SimLocal(), src.SimGlobal(),
              Sim::BurstsOf<T>(Sim::Bursts::kBytesExt, params), Sim::PaddingOf(padding));
}

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& padding,
                 ASCENDC_SIM_SITE(DataCopyPad)) {
  ASCENDC_SIM_NOT_ON_310P("DataCopyPad");
  Sim::CopyIn(site, dst.SimLocal(), src.SimGlobal(), Sim::BurstsOf<T>(Sim::Bursts::kBytes, params),
              Sim::PaddingOf(padding));
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, ASCENDC_SIM_SITE(DataCopyPad)) {
  ASCENDC_SIM_NOT_ON_310P("DataCopyPad");
  Sim::CopyOut(site, dst.SimGlobal(), src.SimLocal(),
               Sim::BurstsOf<T>(Sim::Bursts::kBytesExt, params));
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, ASCENDC_SIM_SITE(DataCopyPad)) {
  ASCENDC_SIM_NOT_ON_310P("DataCopyPad");
  Sim::CopyOut(site, dst.SimGlobal(), src.SimLocal(),
               Sim::BurstsOf<T>(Sim::Bursts::kBytes, params));
}

template <typename T>
void SetAtomicAdd(ASCENDC_SIM_SITE(SetAtomicAdd)) {
  Sim::SetAtomicOf<T>(site, Sim::Atomic::kAdd);
}

template <typename T>
void SetAtomicMax(ASCENDC_SIM_SITE(SetAtomicMax)) {
  ASCENDC_SIM_NOT_ON_310P("SetAtomicMax");
  Sim::SetAtomicOf<T>(site, Sim::Atomic::kMax);
}

template <typename T>
void SetAtomicMin(ASCENDC_SIM_SITE(SetAtomicMin)) {
  ASCENDC_SIM_NOT_ON_310P("SetAtomicMin");
  Sim::SetAtomicOf<T>(site, Sim::Atomic::kMin);
}

inline void SetAtomicNone(ASCENDC_SIM_SITE(SetAtomicNone)) {
  Sim::SetAtomicOf<float>(site, Sim::Atomic::kNone);
}

}  // namespace AscendC
