// Arrays in UB with an entry for each lane of a tile, which is all that the parts hand each other.
#pragma once

#include "kernel_operator.h"

#include "../common/arrays.h"
#include "../common/buffers.h"
#include "../common/convert.h"
#include "../common/cores.h"
#include "../common/element_casts.h"
#include "../common/rounding.h"
#include "buffers.h"

// Before a short loop in the work for each tile, whose counting and indexing would cost the scalar
// pipe more than its body.
#ifdef __CCE__
#define TAO_UNROLLED _Pragma("unroll")
#else
#define TAO_UNROLLED _Pragma("GCC unroll 8")
#endif

namespace tao::sampling {

constexpr float kInfinity = __builtin_huge_valf();

// The scalar unit is only known to convert between float and int32.
__aicore__ inline float FloatOf(int64_t value) {
  constexpr int32_t kLowBits = 16;
  return static_cast<float>(static_cast<int32_t>(value >> kLowBits)) * (1 << kLowBits) +
         static_cast<float>(static_cast<int32_t>(value & ((1 << kLowBits) - 1)));
}

// For a whole number from -2^30 to 2^38.
__aicore__ inline int64_t IntegerOf(float value) {
  constexpr int32_t kUnit = 128;  // Floats from 2^30 are multiples of it.
  if (value < 0x1p30f) return static_cast<int32_t>(value);
  return int64_t{static_cast<int32_t>(value / kUnit)} * kUnit;
}

__aicore__ inline Arrays ReserveArrays(AscendC::TPipe& pipe, const UbBuffer& buffer,
                                       const Tiles& tiles) {
  return {Reserve<float>(pipe, buffer), tiles.array_lanes};
}

// Two adjacent arrays, and a bit for each lane. The op owns them and lends them to its parts, of
// which none may expect them to hold anything when it is called, or after it has called another.
struct Scratch {
  __aicore__ inline Scratch(AscendC::TPipe& pipe, const Tiles& tiles)
      : arrays(ReserveArrays(pipe, ScratchBuffers(tiles).arrays, tiles)),
        first(arrays[0]),
        second(arrays[1]),
        bits(Reserve<uint8_t>(pipe, ScratchBuffers(tiles).bits)) {}

  const Arrays arrays;
  const Floats first;
  const Floats second;
  const Bits bits;
};

// A run of a tile's lanes.
struct Lanes {
  int32_t first;
  int32_t count;
};

// Lanes whose bit is clear get `otherwise`.
__aicore__ inline void KeepOr(const Floats& result, const Bits& keep, const Floats& values,
                              float otherwise, int32_t count) {
  AscendC::Select(result, keep, values, otherwise, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE,
                  count);
}

__aicore__ inline void KeepOr(const Floats& result, const Bits& keep, const Floats& values,
                              const Floats& otherwise, int32_t count) {
  AscendC::Select(result, keep, values, otherwise, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE,
                  count);
}

// Repeats the first `period` entries up to `count`. Both are whole blocks.
template <typename T>
__aicore__ inline void Repeat(const AscendC::LocalTensor<T>& values, int32_t period,
                              int32_t count) {
  for (int32_t done = period; done < count; done *= 2) {
    AscendC::DataCopy(values[done], values, Smaller(done, count - done));
  }
}

// result = minuend - values
__aicore__ inline void SubtractFrom(const Floats& result, float minuend, const Floats& values,
                                    int32_t count) {
  AscendC::Muls(result, values, -1.0f, count);
  AscendC::Adds(result, result, minuend, count);
}

}  // namespace tao::sampling
