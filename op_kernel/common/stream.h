// The double-buffered loop of a kernel that maps each tile of a tensor to the same place in
// another.
#pragma once

#include "kernel_operator.h"

#include "buffers.h"
#include "copy.h"

namespace tao {

template <typename T>
class TileStream {
 public:
  __aicore__ inline TileStream(AscendC::TPipe& pipe, const UbBuffer& inputs,
                               const UbBuffer& outputs)
      : tile_length_(inputs.bytes / sizeof(T)) {
    Reserve(pipe, inputs_, inputs);
    Reserve(pipe, outputs_, outputs);
  }

  // Calls kernel.Apply(output, input, start, length) on the tiles of a range. y may be x.
  template <typename Kernel>
  __aicore__ inline void Run(Kernel& kernel, const AscendC::GlobalTensor<T>& x,
                             const AscendC::GlobalTensor<T>& y, const Range& range) {
    for (int64_t start = range.begin, end = 0; start < range.end; start = end) {
      end = CutBefore(start + tile_length_, range.end, kLeastCopied<T>);
      const int32_t length = end - start;
      AscendC::LocalTensor<T> input = inputs_.template AllocTensor<T>();
      CopyIn(input, x[start], length);
      inputs_.EnQue(input);

      input = inputs_.template DeQue<T>();
      AscendC::LocalTensor<T> output = outputs_.template AllocTensor<T>();
      kernel.Apply(output, input, start, length);
      inputs_.FreeTensor(input);
      outputs_.EnQue(output);

      output = outputs_.template DeQue<T>();
      CopyOut(y[start], output, length);
      outputs_.FreeTensor(output);
    }
  }

 private:
  const int32_t tile_length_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> inputs_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> outputs_;
};

}  // namespace tao
