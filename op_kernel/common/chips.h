// The chips that we have kernels for. Kernels, plans, op definitions and the adapter all read this
// table, and on any other chip the reference runs.
#pragma once

#include <cstdint>

#include "integers.h"

namespace tao {

struct Chip {
  // As CANN's build names it. Arrays, because a kernel cannot point at a literal.
  char soc[16];
  // The runtime's name for a card is this, followed by at least one more character.
  char model_prefix[16];
  int32_t soc_version;  // The value of platform_ascendc::SocVersion, whose names vary by release.
  int32_t core_count;   // Vector cores of the usual model. CANN tells a plan how many it may use.
  int32_t ub_bytes;     // Per core, without the top 8 KiB, which Ascend C keeps for itself.
  bool has_bfloat16;
  bool has_padded_copy;  // DataCopyPad, without which DMA moves only whole blocks.
  bool has_sync_all;
  bool has_every_cast;  // The 310P has none between float and int16, and fewer rounding modes.
};

// clang-format off
//                          soc             model prefix    SoC cores UB          bf16   pad    sync   casts
constexpr Chip kAtlasA2    {"ascend910b",   "Ascend910B",   1,  48,   184 * 1024, true,  true,  true,  true};
constexpr Chip kAtlasA3    {"ascend910_93", "Ascend910_93", 1,  48,   184 * 1024, true,  true,  true,  true};
constexpr Chip kAscend310P {"ascend310p",   "Ascend310P",   2,  8,    248 * 1024, false, false, false, false};
constexpr Chip kAscend950  {"ascend950",    "Ascend950",    4,  64,   248 * 1024, true,  true,  true,  true};
// clang-format on

// What a kernel uses that some chip lacks. An op states it once, in its tiling header: its OpDef
// then declares it for the chips that meet the needs, and its adapter runs it on those.
using Needs = uint32_t;
constexpr Needs kNoNeeds = 0;
constexpr Needs kPaddedCopy = 1 << 0;  // Calls DataCopyPad, or cores store short rows side by side.
constexpr Needs kCoreBarrier = 1 << 1;  // Calls AwaitAllCores.
constexpr Needs kEveryCast = 1 << 2;

#ifndef __CCE_AICORE__
#ifdef TAO_WITHOUT_950  // See op_host/CMakeLists.txt.
constexpr Chip kChips[] = {kAtlasA2, kAtlasA3, kAscend310P};
#else
constexpr Chip kChips[] = {kAtlasA2, kAtlasA3, kAscend310P, kAscend950};
#endif

constexpr bool Meets(const Chip& chip, Needs needs) {
  const Needs met = (chip.has_padded_copy ? kPaddedCopy : kNoNeeds) |
                    (chip.has_sync_all ? kCoreBarrier : kNoNeeds) |
                    (chip.has_every_cast ? kEveryCast : kNoNeeds);
  return (needs & ~met) == 0;
}

// The fewest items of this size that a core can write to GM beside another core's.
constexpr int32_t LeastCopied(const Chip& chip, int64_t item_bytes) {
  return chip.has_padded_copy ? 1 : CeilDiv(int64_t{kBlockBytes}, item_bytes);
}
#else
// The one that this kernel is being built for. Only read its members: the 310P's compiler does not
// let a kernel refer to a global.
#if __CCE_AICORE__ == 200
constexpr Chip kChip = kAscend310P;
#elif __CCE_AICORE__ == 220
constexpr Chip kChip = kAtlasA2;
#elif __CCE_AICORE__ == 310
constexpr Chip kChip = kAscend950;
#else
#error "op_kernel/common/chips.h does not know this chip"
#endif

// LeastCopied, for a kernel.
template <typename T>
constexpr int32_t kLeastCopied = kChip.has_padded_copy ? 1 : kPerBlock<T>;
#endif

}  // namespace tao
