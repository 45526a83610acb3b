// threshold: each core streams its share of the tensor through one Compare and one Select.
//
// The vector unit orders only half and float, so each type is compared in a form that keeps all of
// its values apart, while Select moves the original bits:
//
//   element            compared as                                    selected as
//   int8, uint8        half                                           half, and cast back
//   half, float        itself                                         itself
//   int16, bfloat16    float                                          its bits
//   uint16             float, after moving it into the range of int16 its bits
//   int32              max(x, threshold) == threshold                 its bits
//
// The constants take the same route as the data, so the scalar unit never converts them.
#include "common/ascendc.h"

#include "common/buffers.h"
#include "common/convert.h"
#include "common/copy.h"
#include "common/cores.h"
#include "common/stream.h"
#include "threshold_tiling.h"

namespace tao {
using namespace AscendC;

template <typename T>
class Threshold {
 public:
  __aicore__ inline Threshold(TPipe& pipe, const ThresholdTiling& tiling)
      : tiling_(tiling), stream_(pipe, tiling.tile_length) {
    const int32_t length = tiling.tile_length;
    scratch_ = Reserve<Compared>(pipe, length);
    outcomes_ = Reserve<uint8_t>(pipe, length / kByteBits);
    threshold_ = Reserve<Compared>(pipe, kPerRepeat<Compared>);
    value_ = Reserve<Selected>(pipe, kPerRepeat<Selected>);
    zero_ = Reserve<Selected>(pipe, kPerRepeat<Selected>);
  }

  __aicore__ inline void Run(const GlobalTensor<T>& x, const GlobalTensor<T>& y) {
    FillConstants();
    stream_.Run(*this, x, y, CoreShare(tiling_.count, kGmLineBytes / sizeof(T)));
  }

 private:
  friend class TileStream<T>;

  static constexpr bool kIsByte = sizeof(T) == 1;
  static constexpr bool kIsInt32 = kIsSame<T, int32_t>;
  using Compared = Either<kIsByte || kIsSame<T, half>, half, Either<kIsInt32, int32_t, float>>;
  using Selected = Either<sizeof(T) == sizeof(float), float, half>;

  // A repeat of `bits`, as elements of T.
  __aicore__ inline static void Fill(const LocalTensor<T>& repeat, uint32_t bits) {
    for (uint32_t width = sizeof(T); width < sizeof(bits); width *= 2) {
      bits |= bits << (width * kByteBits);
    }
    Duplicate(As<uint32_t>(repeat), bits, kPerRepeat<uint32_t>);
  }

  __aicore__ inline void FillConstants() {
    const ThresholdRuleData& rule = tiling_.rule;
    const LocalTensor<T> raw = As<T>(scratch_);
    if constexpr (kIsSame<T, Compared>) {
      Fill(threshold_, rule.threshold_bits);
    } else {
      Fill(raw, rule.threshold_bits);
      Convert(threshold_, raw, As<T>(zero_), kPerRepeat<Compared>);
    }
    if constexpr (kIsByte) {
      Fill(raw, rule.value_bits);
      Cast(value_, raw, RoundMode::CAST_NONE, kPerRepeat<Selected>);
    } else {
      Fill(As<T>(value_), rule.value_bits);
    }
    Fill(As<T>(zero_), 0);
  }

  // Keeps the order of the values. It may overwrite `spare`.
  __aicore__ inline static void Convert(const LocalTensor<Compared>& dst, const LocalTensor<T>& src,
                                        const LocalTensor<T>& spare, int32_t length) {
    if constexpr (kIsSame<T, uint16_t>) {
      constexpr int16_t kLowestInt16 = -0x8000;  // The sum wraps, which flips the top bit.
      Adds(As<int16_t>(spare), As<int16_t>(src), kLowestInt16, length);
      Cast(dst, As<int16_t>(spare), RoundMode::CAST_NONE, length);
    } else {
      Cast(dst, src, RoundMode::CAST_NONE, length);
    }
  }

  // Works on whole repeats. What lies past `length` is never copied out.
  __aicore__ inline void Apply(const LocalTensor<T>& output, const LocalTensor<T>& input,
                               int32_t length) {
    const ThresholdRuleData& rule = tiling_.rule;
    const uint8_t repeats = CeilDiv(length, kPerRepeat<Compared>);
    constexpr uint64_t kLanes = kPerRepeat<Compared>;
    const BinaryRepeatParams against_constant = Strides(true, false);
    const CMPMODE mode = rule.greater ? CMPMODE::GT : CMPMODE::LE;
    if constexpr (kIsInt32) {
      Max(scratch_, input, threshold_, kLanes, repeats, against_constant);
      Compare(outcomes_, scratch_, threshold_, CMPMODE::EQ, kLanes, repeats, against_constant);
    } else if constexpr (kIsSame<T, Compared>) {
      Compare(outcomes_, input, threshold_, mode, kLanes, repeats, against_constant);
    } else {
      Convert(scratch_, input, output, length);
      Compare(outcomes_, scratch_, threshold_, mode, kLanes, repeats, against_constant);
    }

    if constexpr (kIsByte) {
      Choose(scratch_, scratch_, length);
      Cast(output, scratch_, RoundMode::CAST_NONE, length);
    } else {
      Choose(As<Selected>(output), As<Selected>(input), length);
    }
  }

  __aicore__ inline void Choose(const LocalTensor<Selected>& output,
                                const LocalTensor<Selected>& input, int32_t length) {
    const ThresholdRuleData& rule = tiling_.rule;
    const LocalTensor<Selected>& first = rule.first_is_input ? input : value_;
    const LocalTensor<Selected>& second = rule.second_is_input ? input : zero_;
    const uint8_t repeats = CeilDiv(length, kPerRepeat<Selected>);
    constexpr uint64_t kLanes = kPerRepeat<Selected>;
    constexpr SELMODE kMode = SELMODE::VSEL_TENSOR_TENSOR_MODE;
    if (kIsInt32 && rule.greater) {  // The outcomes of int32 always say x <= threshold.
      Select(output, outcomes_, second, first, kMode, kLanes, repeats,
             Strides(rule.second_is_input, rule.first_is_input));
    } else {
      Select(output, outcomes_, first, second, kMode, kLanes, repeats,
             Strides(rule.first_is_input, rule.second_is_input));
    }
  }

  // A source that does not advance is a constant: one repeat, read again and again.
  __aicore__ inline static BinaryRepeatParams Strides(bool first_advances, bool second_advances) {
    return BinaryRepeatParams(1, 1, 1, kBlocksPerRepeat, first_advances ? kBlocksPerRepeat : 0,
                              second_advances ? kBlocksPerRepeat : 0);
  }

  const ThresholdTiling& tiling_;
  TileStream<T> stream_;
  LocalTensor<Compared> scratch_;
  LocalTensor<uint8_t> outcomes_;  // A bit for each element.
  LocalTensor<Compared> threshold_;
  LocalTensor<Selected> value_;
  LocalTensor<Selected> zero_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_threshold(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  REGISTER_TILING_DEFAULT(ThresholdTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  tao::Threshold<DTYPE_X>(pipe, plan).Run(tao::GlobalOf<DTYPE_X>(x), tao::GlobalOf<DTYPE_X>(y));
}
