// batch_sum: adds rows of floats in float32, and rounds once. One core adds all the terms of an
// element, in order, so the bits do not depend on the core count.
#include "common/ascendc.h"

#include "common/buffers.h"
#include "common/copy.h"
#include "common/element_casts.h"
#include "core/batch_sum_tiling.h"

namespace tao {

class BatchSum {
 public:
  __aicore__ inline BatchSum(AscendC::TPipe& pipe, const BatchSumTiling& tiling, GM_ADDR terms,
                             GM_ADDR sum)
      : tiling_(tiling),
        terms_(terms, tiling.batch * tiling.length * BytesOf(tiling.term)),
        sum_(GlobalOf<uint8_t>(sum)),
        widened_(Reserve<float>(pipe, kTileLanes)),
        total_(Reserve<float>(pipe, kTileLanes)) {
    pipe.InitBuffer(loaded_, kDoubleBuffered, kTileLanes * sizeof(float));
    pipe.InitBuffer(results_, kDoubleBuffered, kTileLanes * sizeof(float));
  }

  __aicore__ inline void Run() {
    const int32_t bytes = BytesOf(tiling_.sum);
    const Range share = CoreShareToStore(tiling_.length, kGmLineBytes / bytes, bytes);
    for (int64_t start = share.begin, end = 0; start < share.end; start = end) {
      end = CutBefore(start + kTileLanes, share.end, kLeastCopied<half>);
      const int32_t count = end - start;
      Bytes result = results_.AllocTensor<uint8_t>();
      const Floats total = tiling_.sum == Element::kFloat ? As<float>(result) : total_;
      // Adding to -0 changes no term, not even a zero's sign.
      AscendC::Duplicate(total, tiling_.batch == 0 ? 0.0f : -0.0f, count);
      AddTerms(total, start, count);
      FromFloats(result, total, tiling_.sum, count);
      results_.EnQue(result);
      result = results_.DeQue<uint8_t>();
      CopyOut(sum_[start * bytes], result, count * bytes);
      results_.FreeTensor(result);
    }
  }

 private:
  static constexpr int32_t kTileLanes = 4096;

  // Short terms, such as matrices, come many at a time.
  __aicore__ inline void AddTerms(const Floats& total, int64_t start, int32_t count) {
    const int32_t bytes = BytesOf(tiling_.term);
    const int32_t pitch = RoundUp(count, kPerBlock<half>);
    for (int64_t first = 0; first < tiling_.batch; first += kTileLanes / pitch) {
      const int32_t rows = Smaller(tiling_.batch - first, kTileLanes / pitch);
      Bytes loaded = loaded_.AllocTensor<uint8_t>();
      CopyIn(loaded, terms_[(first * tiling_.length + start) * bytes],
             Rows{rows, count * bytes, tiling_.length * bytes, pitch * bytes});
      loaded_.EnQue(loaded);
      loaded = loaded_.DeQue<uint8_t>();
      const bool widens = tiling_.term != Element::kFloat;
      if (widens) PairsToFloats(widened_, loaded, tiling_.term, rows * pitch);
      const Floats terms = widens ? widened_ : As<float>(loaded);
      for (int32_t row = 0; row < rows; ++row)
        AscendC::Add(total, total, terms[row * pitch], count);
      loaded_.FreeTensor(loaded);
    }
  }

  const BatchSumTiling& tiling_;
  const Input<uint8_t> terms_;
  const AscendC::GlobalTensor<uint8_t> sum_;
  const Floats widened_;
  const Floats total_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

}  // namespace tao

extern "C" __global__ __aicore__ void tao_batch_sum(GM_ADDR terms, GM_ADDR sum, GM_ADDR workspace,
                                                    GM_ADDR tiling_data) {
  TAO_VECTOR_KERNEL();
  REGISTER_TILING_DEFAULT(BatchSumTiling);
  GET_TILING_DATA(tiling, tiling_data);
  AscendC::TPipe pipe;
  tao::BatchSum(pipe, tiling, terms, sum).Run();
}
