// threshold: each core streams its share of the tensor through one Compare and one Select.
#include "common/ascendc.h"

#include "common/cores.h"
#include "common/stream.h"
#include "threshold/chooser.h"
#include "threshold/threshold_tiling.h"

namespace tao {
using namespace AscendC;

template <typename T>
class Threshold {
 public:
  __aicore__ inline Threshold(TPipe& pipe, const ThresholdTiling& tiling)
      : tiling_(tiling),
        buffers_(tiling.tile_bytes),
        stream_(pipe, buffers_.inputs, buffers_.outputs),
        chooser_(pipe, buffers_, tiling.rule.threshold_bits, tiling.rule.greater),
        value_(Reserve<Selected>(pipe, buffers_.value)) {
    if constexpr (kIsByte) {
      chooser_.FillWidened(value_, tiling.rule.value_bits);
    } else {
      FillRepeat(value_, tiling.rule.value_bits);
    }
  }

  __aicore__ inline void Run(const GlobalTensor<T>& x, const GlobalTensor<T>& y) {
    stream_.Run(*this, x, y, CoreShare(tiling_.count, kGmLineBytes / sizeof(T)));
  }

 private:
  friend class TileStream<T>;

  static constexpr bool kIsByte = sizeof(T) == 1;
  using Selected = typename Chooser<T>::Selected;
  using Source = typename Chooser<T>::Source;

  __aicore__ inline void Apply(const LocalTensor<T>& output, const LocalTensor<T>& input, int64_t,
                               int32_t length) {
    chooser_.Compare(input, length);
    if constexpr (kIsByte) {
      const LocalTensor<half> halves = chooser_.halves();
      Choose(halves, halves, length);
      Cast(output, halves, RoundMode::CAST_NONE, length);
    } else {
      Choose(As<Selected>(output), As<Selected>(input), length);
    }
  }

  __aicore__ inline void Choose(const LocalTensor<Selected>& output,
                                const LocalTensor<Selected>& input, int32_t length) const {
    const ThresholdRuleData& rule = tiling_.rule;
    const Source tile{input, true};
    chooser_.Choose(output, rule.first_is_input ? tile : Source{value_, false},
                    rule.second_is_input ? tile : chooser_.zero(), length);
  }

  const ThresholdTiling& tiling_;
  const ThresholdBuffers buffers_;
  TileStream<T> stream_;
  const Chooser<T> chooser_;
  const LocalTensor<Selected> value_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_threshold(GM_ADDR x, GM_ADDR y, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(ThresholdTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  tao::Threshold<DTYPE_X>(pipe, plan).Run(tao::GlobalOf<DTYPE_X>(x), tao::GlobalOf<DTYPE_X>(y));
}
