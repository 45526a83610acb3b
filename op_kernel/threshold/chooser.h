// Compares a tile with the threshold, and chooses between two sources by the outcomes.
//
// The vector unit orders only half and float, so each type is compared in a form that keeps all of
// its values apart, while Select moves the original bits:
//
//   element                compared as                             selected as
//   int8, uint8            half                                    half
//   half, float            itself                                  itself
//   bfloat16               float                                   its bits
//   int16, uint16, int32   clamp(x, a range of values) - x == 0    its bits
//
// A float threshold takes the same route as the data, so the scalar unit never converts it.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/convert.h"
#include "threshold_tiling.h"

namespace tao {

// A repeat of `bits`, as elements of T.
template <typename T>
__aicore__ inline void FillRepeat(const AscendC::LocalTensor<T>& repeat, uint32_t bits) {
  for (uint32_t width = sizeof(T); width < sizeof(bits); width *= 2) {
    bits |= bits << (width * kByteBits);
  }
  AscendC::Duplicate(As<uint32_t>(repeat), bits, kPerRepeat<uint32_t>);
}

// It works on whole repeats. What lies past a tile's length is never copied out.
template <typename T>
class Chooser {
 public:
  using Selected = Either<sizeof(T) == sizeof(float), float, half>;

  struct Source {
    const AscendC::LocalTensor<Selected>& lanes;
    bool is_tile;  // or else a constant: one repeat, read again and again
  };

  __aicore__ inline Chooser(AscendC::TPipe& pipe, const ThresholdBuffers& buffers,
                            uint32_t threshold_bits, bool greater)
      : compared_(Reserve<Compared>(pipe, buffers.compared)),
        outcomes_(Reserve<uint8_t>(pipe, buffers.outcomes)),
        threshold_(Reserve<Compared>(pipe, buffers.threshold)),
        zero_(Reserve<Selected>(pipe, buffers.zero)),
        mode_(greater ? AscendC::CMPMODE::GT : AscendC::CMPMODE::LE) {
    FillRepeat(zero_, 0);
    if constexpr (kIsWideInteger) {
      SetRange(static_cast<Signed>(threshold_bits), greater);
    } else if constexpr (kIsSame<T, Compared>) {
      FillRepeat(threshold_, threshold_bits);
    } else {
      FillWidened(threshold_, threshold_bits);
    }
  }

  // A repeat of the T with these bits, cast to a wider type.
  template <typename Wide>
  __aicore__ inline void FillWidened(const AscendC::LocalTensor<Wide>& repeat,
                                     uint32_t bits) const {
    FillRepeat(As<T>(compared_), bits);
    AscendC::Cast(repeat, As<T>(compared_), AscendC::RoundMode::CAST_NONE, kPerRepeat<Wide>);
  }

  __aicore__ inline void Compare(const AscendC::LocalTensor<T>& input, int32_t length) const {
    using namespace AscendC;
    const uint8_t repeats = CeilDiv(length, kPerRepeat<Compared>);
    constexpr uint64_t kLanes = kPerRepeat<Compared>;
    const BinaryRepeatParams strides = Strides(true, false);
    if constexpr (kIsWideInteger) {
      const LocalTensor<Signed> excess = As<Signed>(compared_);
      Maxs(excess, As<Signed>(input), lowest_, length);
      Mins(excess, excess, highest_, length);
      // It may overflow, and the cast may round, but neither turns another value into 0.
      Sub(excess, excess, As<Signed>(input), length);
      Cast(compared_, excess, RoundMode::CAST_NONE, length);
      AscendC::Compare(outcomes_, compared_, zero_, CMPMODE::EQ, kLanes, repeats, strides);
    } else if constexpr (kIsSame<T, Compared>) {
      AscendC::Compare(outcomes_, input, threshold_, mode_, kLanes, repeats, strides);
    } else {
      Cast(compared_, input, RoundMode::CAST_NONE, length);
      AscendC::Compare(outcomes_, compared_, threshold_, mode_, kLanes, repeats, strides);
    }
  }

  // Takes `first` where the last comparison held, and `second` elsewhere.
  __aicore__ inline void Choose(const AscendC::LocalTensor<Selected>& output, const Source& first,
                                const Source& second, int32_t length) const {
    const Source& if_set = inverted_ ? second : first;
    const Source& if_clear = inverted_ ? first : second;
    const uint8_t repeats = CeilDiv(length, kPerRepeat<Selected>);
    constexpr uint64_t kLanes = kPerRepeat<Selected>;
    AscendC::Select(output, outcomes_, if_set.lanes, if_clear.lanes,
                    AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, kLanes, repeats,
                    Strides(if_set.is_tile, if_clear.is_tile));
  }

  __aicore__ inline Source zero() const { return {zero_, false}; }

  // After a comparison of bytes, their values.
  __aicore__ inline AscendC::LocalTensor<half> halves() const { return As<half>(compared_); }

 private:
  static constexpr bool kIsWideInteger =
      kIsSame<T, int16_t> || kIsSame<T, uint16_t> || kIsSame<T, int32_t>;
  using Signed = Either<sizeof(T) == sizeof(int32_t), int32_t, int16_t>;
  using Compared = Either<kIsWideInteger || sizeof(T) == 1 || kIsSame<T, half>, Selected, float>;

  // Only signed lanes are ordered. In those, the upper half of uint16 is negative, so that the one
  // range is that of the values above the threshold if it lies there, and else that of the others.
  __aicore__ inline void SetRange(Signed threshold, bool greater) {
    constexpr Signed kHighest = (uint32_t{1} << (sizeof(Signed) * kByteBits - 1)) - 1;
    lowest_ = -kHighest - 1;
    highest_ = threshold;
    inverted_ = greater;
    if constexpr (kIsSame<T, uint16_t>) {
      if (threshold >= 0) {
        lowest_ = 0;
      } else if (threshold == -1) {
        highest_ = kHighest;
      } else {
        lowest_ = threshold + 1;
        highest_ = -1;
        inverted_ = !greater;
      }
    }
  }

  __aicore__ inline static AscendC::BinaryRepeatParams Strides(bool first_advances,
                                                               bool second_advances) {
    return AscendC::BinaryRepeatParams(1, 1, 1, kBlocksPerRepeat,
                                       first_advances ? kBlocksPerRepeat : 0,
                                       second_advances ? kBlocksPerRepeat : 0);
  }

  const AscendC::LocalTensor<Compared> compared_;
  const AscendC::LocalTensor<uint8_t> outcomes_;
  const AscendC::LocalTensor<Compared> threshold_;
  const AscendC::LocalTensor<Selected> zero_;
  const AscendC::CMPMODE mode_;
  Signed lowest_ = 0;
  Signed highest_ = 0;
  bool inverted_ = false;  // An outcome of 1 means that the comparison did not hold.
};

}  // namespace tao
