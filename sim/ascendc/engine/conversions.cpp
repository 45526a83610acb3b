// Conversions between the chip's number formats, and the Cast instruction.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "numbers.h"
#include "vector_instruction.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace AscendC::Sim {
namespace {

uint32_t BitsOfFloat(float value) { return __builtin_bit_cast(uint32_t, value); }
float FloatOfBits(uint32_t bits) { return __builtin_bit_cast(float, bits); }

// Each format rounds to nearest even in Encode. Other modes are derived from that.
struct Half {
  using Bits = uint16_t;
  static constexpr uint32_t kDroppedBits = 13;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static float Decode(Bits bits) {
    const uint32_t magnitude = bits & 0x7fff;
    const uint32_t widened = magnitude >= 0x7c00  ? magnitude << kDroppedBits | 0x7f800000
                             : magnitude >= 0x400 ? (magnitude << kDroppedBits) + kRebias
                                                  : BitsOfFloat(magnitude * 0x1p-24f);
    return FloatOfBits(widened | uint32_t{bits & 0x8000u} << 16);
  }
  static Bits Encode(float value) {
    const Bits sign = BitsOfFloat(value) >> 16 & 0x8000;
    const float magnitude = std::fabs(value);
    if (value != value) return sign | 0x7e00;
    if (magnitude >= 65520) return sign | 0x7c00;
    if (magnitude < 0x1p-14f) return sign | static_cast<Bits>(std::rint(magnitude * 0x1p24f));
    const uint32_t bits = BitsOfFloat(magnitude) - kRebias;
    return sign | (bits + 0xfff + (bits >> kDroppedBits & 1)) >> kDroppedBits;
  }
};

struct Bfloat16 {
  using Bits = uint16_t;
  static float Decode(Bits bits) { return FloatOfBits(uint32_t{bits} << 16); }
  static Bits Encode(float value) {
    const uint32_t bits = BitsOfFloat(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
};

struct Single {
  using Bits = uint32_t;
  static float Decode(Bits bits) { return FloatOfBits(bits); }
  static Bits Encode(long double value) { return BitsOfFloat(static_cast<float>(value)); }
};

// `Exact` holds the value, and its distance from either neighbour, without rounding.
template <typename Format, typename Exact>
typename Format::Bits Narrow(Exact value, RoundMode mode) {
  using Bits = typename Format::Bits;
  const Bits nearest = Format::Encode(value);
  const Exact rounded = Format::Decode(nearest);
  if (rounded == value || value != value) return nearest;
  const Bits inner = std::fabs(rounded) > std::fabs(value) ? nearest - 1 : nearest;
  const Bits outer = inner + 1;
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return value < 0 ? outer : inner;
    case RoundMode::CAST_CEIL:
      return value < 0 ? inner : outer;
    case RoundMode::CAST_ROUND:
      return value - Format::Decode(inner) == Format::Decode(outer) - value ? outer : nearest;
    case RoundMode::CAST_TRUNC:
      return inner;
    case RoundMode::CAST_ODD:
      return inner | 1;
    default:
      return nearest;
  }
}

template <typename To, typename From, typename Function>
SIM_VECTORISED void Transform(const void* src, void* dst, size_t count, Function function) {
  for (size_t i = 0; i < count; ++i)
    static_cast<To*>(dst)[i] = function(static_cast<const From*>(src)[i]);
}

// These two convert as many leading lanes as the host can in hardware, and return their number.
#ifdef __x86_64__
constexpr size_t kF16cLanes = 8;

__attribute__((target("f16c"))) size_t DecodeWithF16c(const uint16_t* src, float* dst,
                                                      size_t count) {
  size_t i = 0;
  for (; i + kF16cLanes <= count; i += kF16cLanes) {
    _mm256_storeu_ps(dst + i,
                     _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(src + i))));
  }
  return i;
}

__attribute__((target("f16c"))) size_t EncodeWithF16c(const float* src, uint16_t* dst,
                                                      size_t count) {
  size_t i = 0;
  for (; i + kF16cLanes <= count; i += kF16cLanes) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(dst + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(src + i), _MM_FROUND_TO_NEAREST_INT));
  }
  return i;
}

// Every processor with AVX2 has F16C.
size_t DecodeHalvesInHardware(const uint16_t* src, float* dst, size_t count) {
  return __builtin_cpu_supports("avx2") ? DecodeWithF16c(src, dst, count) : 0;
}
size_t EncodeHalvesInHardware(const float* src, uint16_t* dst, size_t count) {
  return __builtin_cpu_supports("avx2") ? EncodeWithF16c(src, dst, count) : 0;
}
#else
size_t DecodeHalvesInHardware(const uint16_t* src, float* dst, size_t count) {
  std::copy_n(reinterpret_cast<const __fp16*>(src), count, dst);
  return count;
}
size_t EncodeHalvesInHardware(const float* src, uint16_t* dst, size_t count) {
  std::copy_n(src, count, reinterpret_cast<__fp16*>(dst));
  return count;
}
#endif

bool RoundsToNearestEven(RoundMode mode) {
  return mode == RoundMode::CAST_NONE || mode == RoundMode::CAST_RINT;
}

template <typename Format>
void Encode(RoundMode mode, const float* src, uint16_t* dst, size_t count) {
  if (RoundsToNearestEven(mode)) {
    return Transform<uint16_t, float>(src, dst, count, [](float x) { return Format::Encode(x); });
  }
  for (size_t i = 0; i < count; ++i) dst[i] = Narrow<Format, double>(src[i], mode);
}

void RoundToIntegral(RoundMode mode, const float* src, float* dst, size_t count) {
  const auto apply = [&](auto function) { Transform<float, float>(src, dst, count, function); };
  switch (mode) {
    case RoundMode::CAST_FLOOR:
      return apply([](float x) { return std::floor(x); });
    case RoundMode::CAST_CEIL:
      return apply([](float x) { return std::ceil(x); });
    case RoundMode::CAST_ROUND:  // Just under a half, so that the sum never rounds up to the next.
      return apply([](float x) { return std::trunc(x + std::copysign(0x1.fffffep-2f, x)); });
    case RoundMode::CAST_TRUNC:
      return apply([](float x) { return std::trunc(x); });
    default:
      return apply([](float x) { return std::rint(x); });
  }
}

template <typename Integer>
void Saturate(const float* integral, void* dst, size_t count) {
  using Limits = std::numeric_limits<Integer>;
  constexpr float kPastMax = 2.0f * (Limits::max() / 2 + 1);
  Transform<Integer, float>(integral, dst, count, [](float x) {
    const float bounded =
        x < kPastMax ? std::max(x, static_cast<float>(Limits::min())) : 0;  // NaN too
    return x >= kPastMax ? Limits::max() : static_cast<Integer>(bounded);
  });
}

template <typename To, typename From>
void ConvertInteger(const void* src, void* dst, size_t count) {
  using Limits = std::numeric_limits<std::conditional_t<(sizeof(To) < sizeof(From)), To, From>>;
  Transform<To, From>(src, dst, count,
                      [](From x) { return std::clamp<From>(x, Limits::min(), Limits::max()); });
}

template <typename From>
void IntegersToFloats(RoundMode mode, const void* src, void* dst, size_t count) {
  if (RoundsToNearestEven(mode))
    return Transform<float, From>(src, dst, count, [](From x) { return x; });
  for (size_t i = 0; i < count; ++i) {
    static_cast<uint32_t*>(dst)[i] =
        Narrow<Single, long double>(static_cast<const From*>(src)[i], mode);
  }
}

void ConvertChunk(Type to, Type from, RoundMode mode, const void* src, void* dst, size_t count) {
  float values[kChunkLanes];
  if (from == Type::kInt64) {
    return to == Type::kFloat ? IntegersToFloats<int64_t>(mode, src, dst, count)
                              : ConvertInteger<int32_t, int64_t>(src, dst, count);
  }
  if (from != Type::kInt32) {
    ToFloats(from, src, values, count);
    if (to != from) return FromFloats(to, mode, values, dst, count);
    RoundToIntegral(mode, values, values, count);
    return Transform<float, float>(values, dst, count,
                                   [](float x) { return x + 0.0f; });  // -0 to +0
  }
  if (to == Type::kInt16) return ConvertInteger<int16_t, int32_t>(src, dst, count);
  if (to == Type::kInt64) return ConvertInteger<int64_t, int32_t>(src, dst, count);
  if (to == Type::kFloat) return IntegersToFloats<int32_t>(mode, src, dst, count);
  const std::optional<float>& scale = running_core->registers.dequant_scale;
  if (!scale) Fail("rounding mode", "int32 to half needs SetDeqScale first");
  Transform<float, int32_t>(src, values, count,
                            [factor = *scale](int32_t x) { return x * factor; });
  FromFloats(to, RoundMode::CAST_RINT, values, dst, count);
}

bool IsLegal(Type to, Type from, RoundMode mode) {
  if (to == Type::kHalf && from == Type::kInt32) return true;  // The mode is ignored.
  if (mode == RoundMode::CAST_ODD) return to == Type::kHalf && from == Type::kFloat;
  const auto is_integer = [](Type type) {
    return type != Type::kHalf && type != Type::kBfloat16 && type != Type::kFloat;
  };
  const bool nothing_to_round = is_integer(to) ? is_integer(from) : SizeOf(to) > SizeOf(from);
  if (nothing_to_round) return mode == RoundMode::CAST_NONE;
  if (On310P()) {
    if (to == Type::kInt16) return mode == RoundMode::CAST_RINT;
    if (to == Type::kInt32) return mode != RoundMode::CAST_NONE;
    return SizeOf(to) == 1 ? mode != RoundMode::CAST_RINT : mode == RoundMode::CAST_NONE;
  }
  const bool takes_none = to == Type::kHalf || SizeOf(to) == 1 || from == Type::kInt32;
  return takes_none || mode != RoundMode::CAST_NONE;
}

// No core runs while a library is loaded and builds its constants.
void SpendOneScalarOperation() {
  if (running_core) ++*running_core->launch.kernel.scalar_operations;
}

}  // namespace

void ToFloats(Type type, const void* src, float* dst, size_t count) {
  const auto same = [](auto x) { return x; };
  switch (type) {
    case Type::kInt8:
      return Transform<float, int8_t>(src, dst, count, same);
    case Type::kUint8:
      return Transform<float, uint8_t>(src, dst, count, same);
    case Type::kInt16:
      return Transform<float, int16_t>(src, dst, count, same);
    case Type::kBfloat16:
      return Transform<float, uint16_t>(src, dst, count,
                                        [](uint16_t x) { return Bfloat16::Decode(x); });
    case Type::kHalf: {
      const uint16_t* bits = static_cast<const uint16_t*>(src);
      for (size_t i = DecodeHalvesInHardware(bits, dst, count); i < count; ++i)
        dst[i] = Half::Decode(bits[i]);
      return;
    }
    default:
      std::memmove(dst, src, count * sizeof(float));
  }
}

void FromFloats(Type type, RoundMode mode, const float* src, void* dst, size_t count) {
  uint16_t* bits = static_cast<uint16_t*>(dst);
  if (type == Type::kFloat) return ToFloats(type, src, static_cast<float*>(dst), count);
  if (type == Type::kBfloat16) return Encode<Bfloat16>(mode, src, bits, count);
  if (type == Type::kHalf) {
    const size_t done = RoundsToNearestEven(mode) ? EncodeHalvesInHardware(src, bits, count) : 0;
    return Encode<Half>(mode, src + done, bits + done, count - done);
  }
  const auto saturate = type == Type::kInt8    ? Saturate<int8_t>
                        : type == Type::kUint8 ? Saturate<uint8_t>
                        : type == Type::kInt16 ? Saturate<int16_t>
                        : type == Type::kInt32 ? Saturate<int32_t>
                                               : Saturate<int64_t>;
  float integral[kChunkLanes];
  for (size_t i = 0; i < count; i += kChunkLanes) {
    const size_t lanes = std::min(kChunkLanes, count - i);
    RoundToIntegral(mode, src + i, integral, lanes);
    saturate(integral, static_cast<uint8_t*>(dst) + i * SizeOf(type), lanes);
  }
}

void Convert(const Site& site, const Operand& dst, const Operand& src, RoundMode mode,
             const Extent& extent) {
  VectorInstruction instruction(site, extent, std::max(SizeOf(dst.type), SizeOf(src.type)),
                                kUnaryStrides);
  constexpr const char* kModeNames[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
  REQUIRE(IsLegal(dst.type, src.type, mode), "rounding mode",
          "CAST_%s is not available for this pair of types", kModeNames[static_cast<int>(mode)]);
  if (instruction.empty()) return;
  const uint8_t* from = instruction.Source("src", src);
  uint8_t* to = instruction.Destination(dst);
  for (size_t i = 0; i < instruction.span(); i += kChunkLanes) {
    ConvertChunk(dst.type, src.type, mode, from + i * SizeOf(src.type), to + i * SizeOf(dst.type),
                 std::min(kChunkLanes, instruction.span() - i));
  }
  instruction.Finish();
}

void SetDequantScale(float scale) { running_core->registers.dequant_scale = scale; }

uint16_t ScalarToHalf(float value) {
  SpendOneScalarOperation();
  return Half::Encode(value);
}

float ScalarFromHalf(uint16_t bits) {
  SpendOneScalarOperation();
  return Half::Decode(bits);
}

uint16_t ScalarToOddHalf(float value) {
  SpendOneScalarOperation();
  return Narrow<Half, double>(value, RoundMode::CAST_ODD);
}

uint16_t ScalarToBfloat16(float value) {
  SpendOneScalarOperation();
  return Bfloat16::Encode(value);
}

int32_t ScalarToInt(float value, RoundMode mode) {
  SpendOneScalarOperation();
  int32_t result;
  FromFloats(Type::kInt32, mode, &value, &result, 1);
  return result;
}

}  // namespace AscendC::Sim
