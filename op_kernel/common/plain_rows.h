// Rows that one plain DataCopy moves. Without DataCopyPad a RowLoader makes several checks at each
// copy, which a loop of many small ones can do once instead.
#pragma once

#include "kernel_operator.h"

#include "gm.h"
#include "integers.h"

namespace tao {

template <typename T>
class PlainRowLoader {
 public:
  __aicore__ inline static bool Takes(const Rows& rows) {
    return rows.length % kPerBlock<T> == 0 && rows.gm_pitch % kPerBlock<T> == 0 &&
           rows.gm_pitch / kPerBlock<T> <= UINT16_MAX;
  }

  __aicore__ inline explicit PlainRowLoader(const Rows& rows)
      : bursts_(rows.count, rows.length / kPerBlock<T>,
                (rows.gm_pitch - rows.length) / kPerBlock<T>,
                (rows.ub_pitch - rows.length) / kPerBlock<T>) {}

  __aicore__ inline void Issue(const AscendC::LocalTensor<T>& dst, const Input<T>& src) const {
    AscendC::DataCopy(dst, src.tensor(), bursts_);
  }

 private:
  const AscendC::DataCopyParams bursts_;
};

}  // namespace tao
