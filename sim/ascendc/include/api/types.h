// Qualifiers, element types, enumerations and constants.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <type_traits>

#ifndef __NPU_ARCH__  // build.py sets it for a kernel. The engine serves every chip.
#define __NPU_ARCH__ 2201
#endif
#if __NPU_ARCH__ == 2002
#define ASCENDC_SIM_CHIP "Ascend 310P"
#define __CCE_AICORE__ 200
#define __DAV_M200__
#elif __NPU_ARCH__ == 3510
#define ASCENDC_SIM_CHIP "Ascend 950"
#define __CCE_AICORE__ 310
#define __DAV_C310__
#else
#define ASCENDC_SIM_CHIP "Atlas A2"
#define __CCE_AICORE__ 220
#define __DAV_C220_VEC__
#endif
#ifndef __aicore__  // scalar_limits.py gives these two a meaning.
#define __aicore__
#define __global__
#endif
#define __vector__
#define __gm__
#define __ubuf__
#define GM_ADDR uint8_t*
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

// The values of ORIG_DTYPE_<NAME>, which kernels compare in #if.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_BOOL 12
#define DT_BF16 27

namespace AscendC::Sim {

constexpr int kArchitecture310P = 2002;
constexpr int kArchitecture950 = 3510;

// These depend on a type only so that a static_assert waits until its template is used.
template <typename>
constexpr bool kOn310P = __NPU_ARCH__ == kArchitecture310P;
template <typename>
constexpr bool kOn950 = __NPU_ARCH__ == kArchitecture950;

uint16_t ScalarToHalf(float value);
float ScalarFromHalf(uint16_t bits);

template <typename T, typename... Listed>
constexpr bool kIsOneOf = (std::is_same_v<T, Listed> || ...);

struct ScalarHalf {
  ScalarHalf() = default;
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  ScalarHalf(T value) : bits(ScalarToHalf(static_cast<float>(value))) {}
  operator float() const { return ScalarFromHalf(bits); }

  uint16_t bits;
};

}  // namespace AscendC::Sim

// The device compiler has this type built in, so nothing else may take its name.
#define half AscendC::Sim::ScalarHalf

// The scalar unit converts bfloat16 only through ToFloat and ToBfloat16.
struct bfloat16_t {
  uint16_t bits;
};

// The scalar unit has no half arithmetic. Without these, the conversion to float would supply it.
#define ASCENDC_SIM_NO_HALF_OPERATOR(op)                                     \
  template <typename A, typename B,                                          \
            typename = std::enable_if_t<AscendC::Sim::kIsOneOf<half, A, B>>> \
  void operator op(const A& half_arithmetic_is_not_on_the_scalar_unit, const B&) = delete;
ASCENDC_SIM_NO_HALF_OPERATOR(+)
ASCENDC_SIM_NO_HALF_OPERATOR(-)
ASCENDC_SIM_NO_HALF_OPERATOR(*)
ASCENDC_SIM_NO_HALF_OPERATOR(/)
#undef ASCENDC_SIM_NO_HALF_OPERATOR
void operator-(half half_arithmetic_is_not_on_the_scalar_unit) = delete;

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};

namespace AscendC {

namespace Sim {

constexpr int kPipeCount = PIPE_ALL;
constexpr uint8_t EventCode(pipe_t from, pipe_t to) { return from * kPipeCount + to; }

}  // namespace Sim

enum class HardEvent : uint8_t {
  S_V = Sim::EventCode(PIPE_S, PIPE_V),
  S_MTE2 = Sim::EventCode(PIPE_S, PIPE_MTE2),
  S_MTE3 = Sim::EventCode(PIPE_S, PIPE_MTE3),
  V_S = Sim::EventCode(PIPE_V, PIPE_S),
  V_V = Sim::EventCode(PIPE_V, PIPE_V),
  V_MTE2 = Sim::EventCode(PIPE_V, PIPE_MTE2),
  V_MTE3 = Sim::EventCode(PIPE_V, PIPE_MTE3),
  MTE2_S = Sim::EventCode(PIPE_MTE2, PIPE_S),
  MTE2_V = Sim::EventCode(PIPE_MTE2, PIPE_V),
  MTE2_MTE3 = Sim::EventCode(PIPE_MTE2, PIPE_MTE3),
  MTE3_S = Sim::EventCode(PIPE_MTE3, PIPE_S),
  MTE3_V = Sim::EventCode(PIPE_MTE3, PIPE_V),
  MTE3_MTE2 = Sim::EventCode(PIPE_MTE3, PIPE_MTE2),
};
using TEventID = int8_t;

enum class TPosition { GM, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class TransposeType : uint8_t {
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW
};
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT };

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t MAX_REPEAT_TIMES = 255;
constexpr uint8_t NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint32_t TOTAL_UB_SIZE = (Sim::kOn310P<void>  ? 256
                                    : Sim::kOn950<void> ? 248
                                                        : 192) *
                                   1024;
constexpr uint32_t TMP_UB_OFFSET = TOTAL_UB_SIZE - (Sim::kOn950<void> ? 0 : 8 * 1024);

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;
template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;

struct UnaryRepeatParams {
  UnaryRepeatParams() = default;
  UnaryRepeatParams(int64_t dstBlk, int64_t srcBlk, int64_t dstRep, int64_t srcRep)
      : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}

  int64_t dstBlkStride = DEFAULT_BLK_STRIDE;
  int64_t srcBlkStride = DEFAULT_BLK_STRIDE;
  int64_t dstRepStride = DEFAULT_REPEAT_STRIDE;
  int64_t srcRepStride = DEFAULT_REPEAT_STRIDE;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() = default;
  BinaryRepeatParams(int64_t dstBlk, int64_t src0Blk, int64_t src1Blk, int64_t dstRep,
                     int64_t src0Rep, int64_t src1Rep)
      : dstBlkStride(dstBlk),
        src0BlkStride(src0Blk),
        src1BlkStride(src1Blk),
        dstRepStride(dstRep),
        src0RepStride(src0Rep),
        src1RepStride(src1Rep) {}

  int64_t dstBlkStride = DEFAULT_BLK_STRIDE;
  int64_t src0BlkStride = DEFAULT_BLK_STRIDE;
  int64_t src1BlkStride = DEFAULT_BLK_STRIDE;
  int64_t dstRepStride = DEFAULT_REPEAT_STRIDE;
  int64_t src0RepStride = DEFAULT_REPEAT_STRIDE;
  int64_t src1RepStride = DEFAULT_REPEAT_STRIDE;
};

}  // namespace AscendC
