// Lane-by-lane arithmetic, logic and fills.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

template <typename T, typename Function>
SIM_VECTORISED void Map(void* dst, const void* a, const void* b, size_t count, Function function) {
  T* result = static_cast<T*>(dst);
  // An operand is either disjoint from the result, the same lanes, or at least a repeat ahead.
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i)
    result[i] = function(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
}

// Reciprocal and Rsqrt are table look-ups, documented to be no more exact than half is.
float Coarse(float value) {
  constexpr uint32_t kHalfPrecision = 0xffffe000;
  return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, value) & kHalfPrecision);
}

bool IsSlow(Op op) { return op == Op::kDiv || op == Op::kSqrt || op == Op::kExp || op == Op::kLn; }

// The 950 takes subnormal operands and results of these for zero.
bool FlushesSubnormals(Op op) {
  return On950() && (IsSlow(op) || op == Op::kRsqrt || op == Op::kReciprocal);
}

float Flushed(float value) {
  return std::fabs(value) < FLT_MIN ? std::copysign(0.0f, value) : value;
}

// The chip's Div is not correctly rounded: on an Atlas A3, 244 of 4,096 quotients were reported to
// be 1 ulp off. Which ones is not known, so a hash of the operands picks one in 16, exact quotients
// included. Only a division by a power of two, and a result that is not a normal number, is spared.
float Quotient(float x, float y) {
  constexpr uint32_t kFraction = 0x007fffff, kExponent = 0x7f800000, kMultiplier = 0x9e3779b1;
  const uint32_t divisor = __builtin_bit_cast(uint32_t, y);
  const uint32_t exact = __builtin_bit_cast(uint32_t, x / y);
  const uint32_t mixed = __builtin_bit_cast(uint32_t, x) * kMultiplier + divisor;
  const uint32_t hash = (mixed ^ mixed >> 15) * kMultiplier >> 27;
  const uint32_t moved = exact + (hash == 0) - (hash == 1);
  const auto normal = [](uint32_t bits) { return (bits & kExponent) && (~bits & kExponent); };
  return __builtin_bit_cast(
      float, (divisor & kFraction) && normal(exact) && normal(moved) ? moved : exact);
}

void ComputeFloats(Op op, void* dst, const void* a, const void* b, size_t count) {
  const auto map = [&](auto function) {
    if (!FlushesSubnormals(op)) return Map<float>(dst, a, b, count, function);
    for (size_t i = 0; i < count; ++i) {
      const float x = static_cast<const float*>(a)[i], y = static_cast<const float*>(b)[i];
      static_cast<float*>(dst)[i] = Flushed(function(Flushed(x), Flushed(y)));
    }
  };
  switch (op) {
    case Op::kAdd:
      return map([](float x, float y) { return x + y; });
    case Op::kSub:
      return map([](float x, float y) { return x - y; });
    case Op::kMul:
      return map([](float x, float y) { return x * y; });
    case Op::kDiv:
      return map([](float x, float y) { return Quotient(x, y); });
    case Op::kMax:
      return map([](float x, float y) { return Maximum(x, y); });
    case Op::kMin:
      return map([](float x, float y) { return Minimum(x, y); });
    case Op::kRelu:
      return map([](float x, float) { return Maximum(x, 0); });
    case Op::kSqrt:
      return map([](float x, float) { return std::sqrt(x); });
    case Op::kRsqrt:
      return map([](float x, float) { return Coarse(1 / std::sqrt(x)); });
    case Op::kReciprocal:
      return map([](float x, float) { return Coarse(1 / x); });
    case Op::kExp:
      return map([](float x, float) { return std::exp(x); });
    default:
      return map([](float x, float) { return std::log(x); });
  }
}

// `Bits` is the lane as an unsigned integer, in which sums and products wrap.
template <typename Bits>
void ComputeBits(Op op, bool is_signed, void* dst, const void* a, const void* b, size_t count) {
  using Signed = std::make_signed_t<Bits>;
  constexpr uint32_t kWidth = 8 * sizeof(Bits);
  constexpr Bits kSign = Bits{1} << (kWidth - 1);
  const auto map = [&](auto function) { Map<Bits>(dst, a, b, count, function); };
  switch (op) {
    case Op::kAdd:
      return map([](Bits x, Bits y) { return x + y; });
    case Op::kSub:
      return map([](Bits x, Bits y) { return x - y; });
    case Op::kMul:
      return map([](uint32_t x, uint32_t y) { return x * y; });
    case Op::kMax:
      return map([](Signed x, Signed y) { return std::max(x, y); });
    case Op::kMin:
      return map([](Signed x, Signed y) { return std::min(x, y); });
    case Op::kRelu:
      return map([](Signed x, Signed) { return std::max<Signed>(x, 0); });
    case Op::kAnd:
      return map([](Bits x, Bits y) { return x & y; });
    case Op::kOr:
      return map([](Bits x, Bits y) { return x | y; });
    case Op::kNot:
      return map([](Bits x, Bits) { return ~x; });
    case Op::kAbs:
      return map([](Bits x, Bits) { return x & ~kSign; });
    case Op::kShiftLeft:
      return map([kept = is_signed ? kSign : 0](uint32_t x, uint32_t y) {
        return ((y < kWidth ? x << y : 0) & ~kept) | (x & kept);
      });
    case Op::kShiftRight:
      if (is_signed) return map([](Signed x, uint32_t y) { return x >> std::min(y, kWidth - 1); });
      return map([](uint32_t x, uint32_t y) { return y < kWidth ? x >> y : 0; });
    default:
      std::memmove(dst, a, count * sizeof(Bits));
  }
}

bool Accumulates(Op op) { return op == Op::kMulAddDst || op == Op::kFusedMulAdd; }

// Whether the chip rounds a product before adding to it is not documented. This rounds it.
void ComputeChunk(Op op, Type to, Type from, void* dst, const void* a, const void* b,
                  size_t count) {
  if (!Accumulates(op)) return ComputeLanes(op, to, dst, a, b, count);
  float product[kChunkLanes];
  if (op == Op::kFusedMulAdd) {
    ComputeLanes(Op::kMul, to, product, a, dst, count);
    return ComputeLanes(Op::kAdd, to, dst, product, b, count);
  }
  if (to == from) {
    ComputeLanes(Op::kMul, to, product, a, b, count);
  } else {
    float factor[kChunkLanes];
    ToFloats(from, a, product, count);
    ToFloats(from, b, factor, count);
    ComputeLanes(Op::kMul, to, product, product, factor, count);
  }
  ComputeLanes(Op::kAdd, to, dst, dst, product, count);
}

// A null `b` stands for `scalar` in every lane.
void Execute(VectorInstruction& instruction, Op op, const Operand& dst, Type from, const uint8_t* a,
             const uint8_t* b, uint64_t scalar = 0) {
  uint8_t* result = instruction.Destination(dst, Accumulates(op));
  const uint32_t size = SizeOf(from);
  uint32_t scalars[kChunkLanes];
  if (!b) FillLanes(scalars, scalar, size, std::min(kChunkLanes, instruction.span()));
  for (size_t i = 0; i < instruction.span(); i += kChunkLanes) {
    const void* second = b ? b + i * size : static_cast<const void*>(scalars);
    ComputeChunk(op, dst.type, from, result + i * SizeOf(dst.type), a + i * size, second,
                 std::min(kChunkLanes, instruction.span() - i));
  }
  const bool three_reads = op == Op::kMulAddDst && b && a != result && b != result;
  instruction.Finish(IsSlow(op)    ? instruction.lanes() / Model::kSlowLanesPerCycle
                     : three_reads ? Model::kMulAddDstCycles
                                   : Model::kRepeatCycles);
}

// The one case in which a repeat may read what the previous one wrote.
bool IsRunningTotal(Op op, const Operand& dst, const Operand& src1, const Extent& extent) {
  const bool allowed =
      op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kMax || op == Op::kMin;
  return allowed && dst.type != Type::kInt16 && extent.kind != Extent::kCount &&
         extent.repeats > 1 && running_core->registers.mask_mode == MaskMode::NORMAL &&
         dst.tensor.address == src1.tensor.address &&
         (dst.repeat_stride == 0 || src1.repeat_stride == 0);
}

Operand AtRepeat(Operand operand, int64_t repeat) {
  operand.tensor.address += repeat * operand.repeat_stride * kBlockBytes;
  return operand;
}

void RunTotal(const Site& site, Op op, const Operand& dst, const Operand& src0, const Operand& src1,
              Extent extent) {
  const int64_t repeats = std::exchange(extent.repeats, 1);
  double cycles = 0;
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    VectorInstruction part(site, extent, SizeOf(dst.type), kBinaryStrides);
    RequireRange("the repeat count", repeats, MAX_REPEAT_TIMES);
    if (part.empty()) return;
    const uint8_t* a = part.Source("src0", AtRepeat(src0, repeat));
    const uint8_t* b = part.Source("src1", AtRepeat(src1, repeat));
    ComputeLanes(op, dst.type, part.Destination(AtRepeat(dst, repeat)), a, b, part.span());
    // Each repeat reads the very blocks that the previous one is writing.
    cycles += part.Complete(Model::kReadWriteConflictCycles);
  }
  running_core->SpendVector(cycles);
}

}  // namespace

void ComputeLanes(Op op, Type type, void* dst, const void* a, const void* b, size_t count) {
  const bool on_bits = op == Op::kAbs || op == Op::kCopy;
  if (type == Type::kFloat && !on_bits) return ComputeFloats(op, dst, a, b, count);
  if (on_bits || (type != Type::kHalf && type != Type::kBfloat16 && type != Type::kInt8)) {
    const bool is_signed = type == Type::kInt16 || type == Type::kInt32;
    return (SizeOf(type) == 2 ? ComputeBits<uint16_t> : ComputeBits<uint32_t>)(op, is_signed, dst,
                                                                               a, b, count);
  }
  // Float has over twice the precision of these types, so rounding twice changes nothing.
  float x[kChunkLanes];
  float y[kChunkLanes];
  for (size_t i = 0; i < count; i += kChunkLanes) {
    const size_t lanes = std::min(kChunkLanes, count - i);
    const size_t offset = i * SizeOf(type);
    ToFloats(type, static_cast<const uint8_t*>(a) + offset, x, lanes);
    ToFloats(type, static_cast<const uint8_t*>(b) + offset, y, lanes);
    ComputeFloats(op, x, x, y, lanes);
    FromFloats(type, RoundMode::CAST_RINT, x, static_cast<uint8_t*>(dst) + offset, lanes);
  }
}

SIM_VECTORISED void FillLanes(void* dst, uint64_t bits, uint32_t size, size_t count) {
  if (size == 1) std::fill_n(static_cast<uint8_t*>(dst), count, bits);
  if (size == 2) std::fill_n(static_cast<uint16_t*>(dst), count, bits);
  if (size == 4) std::fill_n(static_cast<uint32_t*>(dst), count, bits);
  if (size == 8) std::fill_n(static_cast<uint64_t*>(dst), count, bits);
}

void Unary(const Site& site, Op op, const Operand& dst, const Operand& src, const Extent& extent) {
  constexpr StrideLimits kCopyStrides{UINT16_MAX, 4095};
  VectorInstruction instruction(site, extent, SizeOf(dst.type),
                                op == Op::kCopy ? kCopyStrides : kUnaryStrides);
  if (instruction.empty()) return;
  const uint8_t* lanes = instruction.Source("src", src);
  Execute(instruction, op, dst, src.type, lanes, lanes);
}

void Binary(const Site& site, Op op, const Operand& dst, const Operand& src0, const Operand& src1,
            const Extent& extent) {
  if (IsRunningTotal(op, dst, src1, extent)) return RunTotal(site, op, dst, src0, src1, extent);
  VectorInstruction instruction(site, extent, SizeOf(dst.type), kBinaryStrides);
  if (instruction.empty()) return;
  const uint8_t* a = instruction.Source("src0", src0);
  const uint8_t* b = instruction.Source("src1", src1);
  Execute(instruction, op, dst, src0.type, a, b);
}

void WithScalar(const Site& site, Op op, const Operand& dst, const Operand& src, uint64_t scalar,
                const Extent& extent) {
  VectorInstruction instruction(site, extent, SizeOf(dst.type), kUnaryStrides);
  if (op == Op::kShiftLeft || op == Op::kShiftRight)
    RequireRange("the shift", scalar, 8 * SizeOf(dst.type));
  if (instruction.empty()) return;
  Execute(instruction, op, dst, src.type, instruction.Source("src", src), nullptr, scalar);
}

void Fill(const Site& site, const Operand& dst, uint64_t scalar, const Extent& extent) {
  VectorInstruction instruction(site, extent, SizeOf(dst.type), kUnaryStrides);
  if (instruction.empty()) return;
  FillLanes(instruction.Destination(dst), scalar, SizeOf(dst.type), instruction.span());
  instruction.Finish();
}

}  // namespace AscendC::Sim
