// What a plan needs to know of the chip. Free of CANN, so that plans are tested without it.
#pragma once

#include <cstdint>

namespace tao {

struct Platform {
  int32_t core_count;  // Vector cores.
  int32_t ub_bytes;    // Per core, without the part that Ascend C keeps as scratch.
};

}  // namespace tao
