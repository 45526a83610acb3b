// What a plan needs to know of the chip. Free of CANN, so that plans are tested without it.
#pragma once

#include <cstdint>

#include "op_kernel/common/chips.h"

namespace tao {

struct Platform {
  int32_t core_count;  // The vector cores that the kernel may use.
  int32_t ub_bytes;    // Per core, without the part that Ascend C keeps as scratch.
  Chip chip = kAtlasA2;
};

constexpr Platform PlatformOf(const Chip& chip) { return {chip.core_count, chip.ub_bytes, chip}; }

}  // namespace tao
