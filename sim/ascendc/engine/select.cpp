// Compare, Select and GatherMask: the instructions that write or read one bit for each lane.
#include <algorithm>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

constexpr uint32_t kByteBits = 8;
constexpr uint32_t kWordBits = 32;

// `count` is a multiple of a repeat.
template <typename T, typename Predicate>
SIM_VECTORISED void PackBits(uint8_t* bits, const T* a, const T* b, size_t count, Predicate holds) {
  for (size_t word = 0; word < count / kWordBits; ++word, a += kWordBits, b += kWordBits) {
    uint32_t packed = 0;
#pragma GCC unroll 1  // Unrolled first, this loop would not be vectorised.
    for (uint32_t lane = 0; lane < kWordBits; ++lane)
      packed |= uint32_t{holds(a[lane], b[lane])} << lane;
    std::memcpy(bits + word * sizeof(packed), &packed, sizeof(packed));
  }
}

void CompareChunk(Type type, CMPMODE mode, uint8_t* bits, const void* a, const void* b,
                  size_t count) {
  if (type == Type::kInt32) {
    return PackBits(bits, static_cast<const int32_t*>(a), static_cast<const int32_t*>(b), count,
                    [](int32_t x, int32_t y) { return x == y; });
  }
  float first[kChunkLanes];
  float second[kChunkLanes];
  ToFloats(type, a, first, count);
  ToFloats(type, b, second, count);
  const bool swapped = mode == CMPMODE::GT || mode == CMPMODE::GE;
  const auto pack = [&](auto holds) {
    PackBits<float>(bits, swapped ? second : first, swapped ? first : second, count, holds);
  };
  if (mode == CMPMODE::EQ) return pack([](float x, float y) { return x == y; });
  if (mode == CMPMODE::NE && On950()) return pack([](float x, float y) { return x != y; });
  if (mode == CMPMODE::NE)
    return pack([](float x, float y) -> bool { return (x < y) | (y < x); });  // False on NaN.
  if (mode == CMPMODE::LT || mode == CMPMODE::GT)
    return pack([](float x, float y) { return x < y; });
  pack([](float x, float y) { return x <= y; });
}

template <typename T>
SIM_VECTORISED void Blend(void* dst, const uint8_t* bits, const void* if_set, const void* if_clear,
                          size_t count) {
  for (size_t first = 0; first < count; first += kWordBits) {
    uint32_t word;
    std::memcpy(&word, bits + first / kByteBits, sizeof(word));
    const uint32_t lanes = std::min<size_t>(kWordBits, count - first);
#pragma GCC ivdep
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      const T set = static_cast<const T*>(if_set)[first + lane];
      const T clear = static_cast<const T*>(if_clear)[first + lane];
      static_cast<T*>(dst)[first + lane] = word >> lane & 1 ? set : clear;
    }
  }
}

uint32_t BuiltInPattern(int64_t number) {
  constexpr uint32_t kPatterns[] = {0x55555555, 0xaaaaaaaa, 0x11111111, 0x22222222,
                                    0x44444444, 0x88888888, 0xffffffff};
  RequireRange("the built-in pattern", number, std::size(kPatterns) - On310P(), 1);
  return kPatterns[number - 1];
}

// Appends to `packed` the lanes of one repeat that the pattern picks.
template <typename T>
size_t Pick(uint8_t* packed, size_t kept, const uint8_t* row, uint64_t block_pitch, uint64_t lanes,
            const uint8_t* pattern, uint32_t built_in) {
  constexpr uint32_t kLanesPerBlock = kBlockBytes / sizeof(T);
  for (uint64_t first = 0; first < lanes; first += kWordBits) {
    uint32_t word = built_in;
    if (pattern) std::memcpy(&word, pattern + first / kByteBits, sizeof(word));
    if (lanes - first < kWordBits) word &= (1u << (lanes - first)) - 1;
    for (; word; word &= word - 1) {
      const uint64_t lane = first + __builtin_ctz(word);
      std::memcpy(packed + kept++ * sizeof(T),
                  row + lane / kLanesPerBlock * block_pitch + lane % kLanesPerBlock * sizeof(T),
                  sizeof(T));
    }
  }
  return kept;
}

}  // namespace

void CompareLanes(const Site& site, const Local& dst, const Operand& src0, const Operand* src1,
                  uint64_t scalar, CMPMODE mode, const Extent& extent) {
  const uint32_t size = SizeOf(src0.type);
  const uint32_t lanes = kRepeatBytes / size;
  const bool counted = extent.kind == Extent::kCount;
  // The repeat form ignores its mask, except on the 950.
  VectorInstruction instruction(
      site, counted ? extent : Extent{Extent::kLeadingLanes, extent.repeats, lanes, 0}, size,
      src1 ? kBinaryStrides : kUnaryStrides);
  REQUIRE(!On950() || extent.kind != Extent::kLeadingLanes || extent.low == lanes, "mask mode",
          "this chip obeys the mask and the others ignore it, so pass all %u lanes", lanes);
  REQUIRE(src0.type != Type::kInt32 || mode == CMPMODE::EQ, "element type",
          "int32 can only be compared with EQ");
  REQUIRE(instruction.span() % lanes == 0, "alignment",
          "the count %zu is not a multiple of 256 bytes, and the chip would drop the remainder",
          instruction.span());
  if (instruction.empty()) return;

  const uint8_t* a = instruction.Source("src0", src0);
  const uint8_t* b = src1 ? instruction.Source("src1", *src1) : nullptr;
  const size_t bytes = instruction.span() / kByteBits;
  RequireAligned("dst", dst);
  uint8_t* bits = instruction.core.Write("dst", dst, 0, bytes);
  for (int i = 0; i < (src1 ? 2 : 1); ++i) {
    REQUIRE(!instruction.source(i).Meets(dst.address, bytes), "operand overlap",
            "dst overlaps src%d", i);
  }
  uint32_t scalars[kChunkLanes];
  if (!b) FillLanes(scalars, scalar, size, std::min(kChunkLanes, instruction.span()));
  for (size_t i = 0; i < instruction.span(); i += kChunkLanes) {
    const void* second = b ? b + i * size : static_cast<const void*>(scalars);
    CompareChunk(src0.type, mode, bits + i / kByteBits, a + i * size, second,
                 std::min(kChunkLanes, instruction.span() - i));
  }
  instruction.Finish();
}

void SelectLanes(const Site& site, const Operand& dst, const Local& bits, const Operand& src0,
                 const Operand* src1, uint64_t scalar, SELMODE mode, const Extent& extent) {
  const uint32_t size = SizeOf(dst.type);
  VectorInstruction instruction(site, extent, size, kBinaryStrides);
  REQUIRE((mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) == !src1, "select mode",
          "VSEL_TENSOR_SCALAR_MODE goes with a scalar, and the other modes with a tensor");
  if (instruction.empty()) return;

  const bool reuses_bits = mode == SELMODE::VSEL_CMPMASK_SPR;
  // Modes 1 and 2 pass their scalar, or the address of the bits, through the top of UB.
  if (!reuses_bits && !On950()) {
    instruction.core.UseScratchArea();
    instruction.core.SpendVector(Model::kRepeatCycles);
  }
  const size_t bytes = CeilDiv(reuses_bits ? instruction.lanes() : instruction.span(), kByteBits);
  RequireAligned("selMask", bits);
  const uint8_t* choices = instruction.core.Read("selMask", bits, 0, bytes);
  const uint8_t* a = instruction.Source("src0", src0);
  const uint8_t* b = src1 ? instruction.Source("src1", *src1) : nullptr;
  uint8_t* result = instruction.Destination(dst);
  REQUIRE(!instruction.destination().Meets(bits.address, bytes), "operand overlap",
          "dst overlaps selMask");

  uint32_t scalars[kChunkLanes];
  if (!b) FillLanes(scalars, scalar, size, std::min(kChunkLanes, instruction.span()));
  const size_t step = reuses_bits ? instruction.lanes() : kChunkLanes;
  for (size_t i = 0; i < instruction.span(); i += step) {
    const void* second = b ? b + i * size : static_cast<const void*>(scalars);
    (size == 2 ? Blend<uint16_t>
               : Blend<uint32_t>)(result + i * size, choices + (reuses_bits ? 0 : i / kByteBits),
                                  a + i * size, second, std::min(step, instruction.span() - i));
  }
  instruction.Finish();
}

uint64_t Compact(const Site& site, const Local& dst, const Operand& src,
                 const Compaction& compaction) {
  Core& core = Issue(site, PIPE_V);
  RequireRange("src0BlockStride", src.block_stride, UINT8_MAX);
  RequireRange("repeatTimes", compaction.repeats, UINT16_MAX);
  RequireRange("src0RepeatStride", src.repeat_stride, UINT16_MAX);
  RequireRange("src1RepeatStride", compaction.pattern_repeat_stride, UINT8_MAX);
  if (compaction.counted) RequireRange("the mask", compaction.count, UINT32_MAX, 1);
  // On the 310P the mask counts the elements of all repeats, and on the others those of each.
  REQUIRE(!On310P() || !compaction.counted || (compaction.repeats == 1 && src.block_stride == 1),
          "mask mode", "on this chip, counter mode is simulated only for one dense run");
  if (On950()) RequireRange("repeatTimes", compaction.repeats, UINT16_MAX, 1);
  RequireAligned("dst", dst);
  RequireAligned("src0", src.tensor);
  if (compaction.pattern) RequireAligned("src1Pattern", *compaction.pattern);
  const uint32_t built_in = compaction.pattern ? 0 : BuiltInPattern(compaction.built_in_pattern);
  core.registers.mask_mode = MaskMode::NORMAL;
  if (compaction.repeats == 0) return 0;

  const uint32_t size = SizeOf(src.type);
  const uint64_t lanes = compaction.counted ? compaction.count : kRepeatBytes / size;
  const uint64_t blocks = CeilDiv(lanes * size, kBlockBytes);
  const uint64_t block_pitch = src.block_stride * kBlockBytes;
  const uint64_t row_bytes = (blocks - 1) * block_pitch + kBlockBytes;
  const uint64_t pattern_bytes = CeilDiv(lanes, kByteBits);
  static std::vector<uint8_t> packed;
  size_t kept = 0;
  for (int64_t repeat = 0; repeat < compaction.repeats; ++repeat) {
    const uint8_t* row =
        core.Read("src0", src.tensor, repeat * src.repeat_stride * kBlockBytes, row_bytes);
    const uint8_t* pattern =
        compaction.pattern
            ? core.Read("src1Pattern", *compaction.pattern,
                        repeat * compaction.pattern_repeat_stride * kBlockBytes, pattern_bytes)
            : nullptr;
    packed.resize(std::max<size_t>(packed.size(), (kept + lanes) * size));
    kept = (size == 2 ? Pick<uint16_t> : Pick<uint32_t>)(packed.data(), kept, row, block_pitch,
                                                         lanes, pattern, built_in);
    core.RequireInside("dst", dst, 0, kept * size);
  }

  const uint64_t last = compaction.repeats - 1;
  // Packing in place is safe as long as the output cannot overtake the input.
  const bool in_place = dst.address == src.tensor.address && src.block_stride > 0 &&
                        (last == 0 || uint64_t(src.repeat_stride) >= blocks);
  if (!in_place)
    RequireDisjoint("dst", dst, kept * size, "src0", src.tensor,
                    last * src.repeat_stride * kBlockBytes + row_bytes);
  if (compaction.pattern) {
    RequireDisjoint("dst", dst, kept * size, "src1Pattern", *compaction.pattern,
                    last * compaction.pattern_repeat_stride * kBlockBytes + pattern_bytes);
  }
  std::memcpy(core.Write("dst", dst, 0, kept * size), packed.data(), kept * size);
  core.SpendVector(compaction.repeats * CeilDiv(blocks, kBlocksPerRepeat) *
                   Model::kGatherMaskCycles);
  core.ordering.Drain(PIPE_V);  // The count comes back in a register.
  return kept;
}

}  // namespace AscendC::Sim
