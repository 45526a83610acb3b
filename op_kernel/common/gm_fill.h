// Sets bytes of GM to one value, by copies that run behind the other pipes' work.
#pragma once

#include "kernel_operator.h"

#include "buffers.h"
#include "copy.h"
#include "cores.h"

namespace tao {

class GmFill {
 public:
  // Each copy is as long as the buffer, which has two blocks or more. The value starts as 0.
  __aicore__ inline GmFill(AscendC::TPipe& pipe, const UbBuffer& buffer)
      : pattern_(Reserve<uint8_t>(pipe, buffer)), bytes_(buffer.bytes) {
    SetPattern(0);
  }

  // From now on every bit is set. Waits for the copies so far.
  __aicore__ inline void TurnToOnes() const {
    Await<AscendC::HardEvent::MTE3_V>();
    SetPattern(-1);
  }

  __aicore__ inline void Fill(const AscendC::GlobalTensor<uint8_t>& tensor,
                              const Range& bytes) const {
    for (int64_t first = bytes.begin, end = 0; first < bytes.end; first = end) {
      end = CutBefore(first + bytes_, bytes.end, kLeastCopied<uint8_t>);
      if constexpr (!kChip.has_padded_copy) {
        // The copy of a tail rewrites a block of the pattern, though with the same bytes.
        if ((end - first) % kBlockBytes != 0) Await<AscendC::HardEvent::MTE3_S>();
      }
      CopyOut(tensor[first], pattern_, end - first);
    }
  }

  // The calling core's part of a whole tensor.
  __aicore__ inline void FillShare(GM_ADDR tensor, int64_t bytes) const {
    if (bytes > 0) Fill(GlobalOf<uint8_t>(tensor), CoreShareToStore(bytes, kGmLineBytes, 1));
  }

 private:
  __aicore__ inline void SetPattern(int32_t word) const {
    AscendC::Duplicate(As<int32_t>(pattern_), word, bytes_ / sizeof(int32_t));
    Await<AscendC::HardEvent::V_MTE3>();
  }

  const Bytes pattern_;
  const int32_t bytes_;
};

}  // namespace tao
