// Builds a table for Gather with vector instructions.
#pragma once

#include "kernel_operator.h"

#include "convert.h"
#include "integers.h"

namespace tao {

// Entry i is the origin plus a sum of terms weight * floor(i / divisor). That covers any walk over
// nested axes, since a remainder is the difference of two such terms.
class OffsetTable {
 public:
  // Gather takes at most 16383 entries. Each spare tensor is as long as the table.
  __aicore__ inline OffsetTable(const AscendC::LocalTensor<uint32_t>& table, int32_t length,
                                int32_t origin, const AscendC::LocalTensor<float>& spare,
                                const AscendC::LocalTensor<float>& other_spare)
      : table_(As<int32_t>(table)), length_(length), indices_(spare), quotients_(other_spare) {
    AscendC::Duplicate(table_, origin, length);
    // The half keeps the errors of a product with a reciprocal clear of the integers.
    AscendC::CreateVecIndex(indices_, 0.5f, Smaller(length, kPerRepeat<float>));
    // CreateVecIndex would take an instruction for each further repeat.
    for (int32_t done = kPerRepeat<float>; done < length; done *= 2) {
      AscendC::Adds(indices_[done], indices_, static_cast<float>(done),
                    Smaller(done, length - done));
    }
  }

  __aicore__ inline void AddTerm(int32_t weight, int32_t divisor) const {
    const AscendC::LocalTensor<int32_t> term = As<int32_t>(quotients_);
    AscendC::Muls(quotients_, indices_, 1.0f / static_cast<float>(divisor), length_);
    AscendC::Cast(term, quotients_, AscendC::RoundMode::CAST_FLOOR, length_);
    AscendC::Muls(term, term, weight, length_);
    AscendC::Add(table_, table_, term, length_);
  }

 private:
  const AscendC::LocalTensor<int32_t> table_;
  const int32_t length_;
  const AscendC::LocalTensor<float> indices_;
  const AscendC::LocalTensor<float> quotients_;
};

}  // namespace tao
