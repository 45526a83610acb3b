// Small pieces that the kernels on boxes share.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/convert.h"
#include "../common/cores.h"
#include "sizes.h"

namespace tao {
namespace boxes {

constexpr int32_t kIntBits = 32;

constexpr float kInfinity = __builtin_huge_valf();

// UB that lasts until the end of the step.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> ReserveForStep(const UbBuffer& buffer) {
  return Reserve<T>(*GetTPipePtr(), buffer);
}

// Waits for all cores. Each step lays out UB in its own way.
__aicore__ inline void EndStep() {
  AwaitAllCores();
  GetTPipePtr()->Reset();
}

// Leaves in the first of `rows` adjacent rows of bits those that are set in all of them.
__aicore__ inline void AndRows(const AscendC::LocalTensor<uint8_t>& bits, int32_t rows,
                               int32_t row_bytes) {
  while (rows > 1) {
    const int32_t folded = rows / 2;
    rows -= folded;
    AscendC::And(As<uint16_t>(bits), As<uint16_t>(bits), As<uint16_t>(bits[rows * row_bytes]),
                 folded * row_bytes / sizeof(uint16_t));
  }
}

// The number of set bits from `begin` up to `end`.
__aicore__ inline int32_t CountBits(const AscendC::LocalTensor<uint8_t>& bits, int32_t begin,
                                    int32_t end) {
  constexpr int32_t kWordBits = 64;
  const auto words = As<uint64_t>(bits);
  int32_t count = 0;
  while (begin < end) {
    const int32_t skipped = begin % kWordBits;
    const int32_t taken = Smaller(end - begin, kWordBits - skipped);
    const uint64_t word = words.GetValue(begin / kWordBits);
    count += AscendC::ScalarGetCountOfValue<1>(word >> skipped << (kWordBits - taken));
    begin += taken;
  }
  return count;
}

// Packs those of the `count` values whose bit is set, in order, and returns their number.
__aicore__ inline int32_t Compact(const AscendC::LocalTensor<int32_t>& packed,
                                  const AscendC::LocalTensor<int32_t>& values,
                                  const AscendC::LocalTensor<uint8_t>& bits, int32_t count) {
  uint64_t kept = 0;
  AscendC::GatherMask(packed, values, As<uint32_t>(bits), true, count,
                      AscendC::GatherMaskParams(1, 1, 0, 0), kept);
  return static_cast<int32_t>(kept);
}

}  // namespace boxes
}  // namespace tao
