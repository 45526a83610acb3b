// The gradient of threshold: the forward pass's comparison selects the upstream gradient or 0.
#include "common/ascendc.h"

#include "common/cores.h"
#include "common/stream.h"
#include "threshold/chooser.h"
#include "threshold/threshold_backward_tiling.h"

namespace tao {
using namespace AscendC;

template <typename T>
class ThresholdBackward {
 public:
  __aicore__ inline ThresholdBackward(TPipe& pipe, const ThresholdBackwardTiling& tiling,
                                      GM_ADDR grad)
      : tiling_(tiling),
        grad_(GlobalOf<Bits>(grad)),
        buffers_(tiling.tile_bytes),
        stream_(pipe, buffers_.inputs, buffers_.outputs),
        chooser_(pipe, buffers_, tiling.gate.threshold_bits, tiling.gate.greater),
        value_(Reserve<Selected>(pipe, buffers_.value)) {
    Reserve(pipe, grads_, buffers_.grads);
    if (tiling.gate.grad_is_one_value) {
      SyncScalarCache(grad_);
      FillRepeat(value_, grad_.GetValue(0));
    }
  }

  __aicore__ inline void Run(const GlobalTensor<T>& x, const GlobalTensor<T>& result) {
    stream_.Run(*this, x, result, CoreShare(tiling_.count, kGmLineBytes / sizeof(T)));
  }

 private:
  friend class TileStream<T>;

  using Bits = Either<sizeof(T) == sizeof(uint32_t), uint32_t, uint16_t>;
  using Selected = typename Chooser<T>::Selected;
  using Source = typename Chooser<T>::Source;

  __aicore__ inline void Apply(const LocalTensor<T>& output, const LocalTensor<T>& input,
                               int64_t start, int32_t length) {
    chooser_.Compare(input, length);
    if (tiling_.gate.grad_is_one_value) return Gate(output, {value_, false}, length);
    LocalTensor<Bits> grad = grads_.template AllocTensor<Bits>();
    CopyIn(grad, grad_[start], length);
    grads_.EnQue(grad);
    grad = grads_.template DeQue<Bits>();
    Gate(output, {As<Selected>(grad), true}, length);
    grads_.FreeTensor(grad);
  }

  __aicore__ inline void Gate(const LocalTensor<T>& output, const Source& grad,
                              int32_t length) const {
    const Source zero = chooser_.zero();
    const bool passes = tiling_.gate.passes;
    chooser_.Choose(As<Selected>(output), passes ? grad : zero, passes ? zero : grad, length);
  }

  const ThresholdBackwardTiling& tiling_;
  const GlobalTensor<Bits> grad_;
  const ThresholdBackwardBuffers buffers_;
  TileStream<T> stream_;
  const Chooser<T> chooser_;
  const LocalTensor<Selected> value_;
  TQue<TPosition::VECIN, 1> grads_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_threshold_backward(GM_ADDR grad, GM_ADDR x,
                                                             GM_ADDR result, GM_ADDR workspace,
                                                             GM_ADDR tiling) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(ThresholdBackwardTiling);
  GET_TILING_DATA(plan, tiling);
  AscendC::TPipe pipe;
  tao::ThresholdBackward<DTYPE_X>(pipe, plan, grad)
      .Run(tao::GlobalOf<DTYPE_X>(x), tao::GlobalOf<DTYPE_X>(result));
}
