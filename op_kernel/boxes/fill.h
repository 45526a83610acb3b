// Sets outputs to one value, by copies that run behind the other pipes' work.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "lanes.h"

namespace tao {
namespace boxes {

class Filler {
 public:
  // The buffer has kFillBytes. The value starts as 0.
  __aicore__ inline explicit Filler(const UbBuffer& buffer)
      : pattern_(ReserveForStep<int32_t>(buffer)) {
    SetPattern(0);
  }

  // Waits for the copies of the value before.
  __aicore__ inline void SetValue(int32_t value) const {
    Await<AscendC::HardEvent::MTE3_V>();
    SetPattern(value);
  }

  __aicore__ inline void Fill(const AscendC::GlobalTensor<uint8_t>& tensor,
                              const Range& bytes) const {
    for (int64_t first = bytes.begin; first < bytes.end; first += kFillBytes) {
      CopyOut(tensor[first], As<uint8_t>(pattern_), Smaller(bytes.end - first, kFillBytes));
    }
  }

  // The calling core's part of a whole tensor.
  __aicore__ inline void FillShare(GM_ADDR tensor, int64_t bytes) const {
    if (bytes > 0) Fill(GlobalOf<uint8_t>(tensor), CoreShare(bytes, kGmLineBytes));
  }

 private:
  __aicore__ inline void SetPattern(int32_t value) const {
    AscendC::Duplicate(pattern_, value, kFillBytes / kLaneBytes);
    Await<AscendC::HardEvent::V_MTE3>();
  }

  const AscendC::LocalTensor<int32_t> pattern_;
};

}  // namespace boxes
}  // namespace tao
