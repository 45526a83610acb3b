// The chips that can be simulated, from CANN's platform_config files and the vendor's manuals.
// This is what the product's own table, op_kernel/common/chips.h, is tested against, so neither
// reads the other.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace sim {

struct Chip {
  const char* option;  // As `python -m sim --chip` names it.
  const char* model;   // As the runtime names it.
  const char* soc;     // As an op's definition names it.
  int architecture;    // The value of __NPU_ARCH__ in its kernels.
  uint32_t vector_cores;
  uint32_t ub_bytes;
  uint32_t scratch_offset;  // Some calls overwrite UB from here on.
  uint32_t library_workspace_bytes;
  bool has_bfloat16;
};

inline constexpr Chip kChips[] = {
    {"910b", "Ascend910B1", "ascend910b", 2201, 48, 192 << 10, 184 << 10, 16 << 20, true},
    {"310p", "Ascend310P3", "ascend310p", 2002, 8, 256 << 10, 248 << 10, 2 << 20, false},
    {"950", "Ascend950PR_9599", "ascend950", 3510, 64, 248 << 10, 248 << 10, 16 << 20, true},
    {"910a", "Ascend910A", "ascend910", 1001, 32, 256 << 10, 248 << 10, 2 << 20, false},
};

// The chip of this process's NPU.
inline const Chip& ChosenChip() {
  const char* option = std::getenv("ASCEND_SIM_CHIP");
  for (const Chip& chip : kChips) {
    if (option == nullptr || std::string(option) == chip.option) return chip;
  }
  throw std::runtime_error(std::string("ASCEND_SIM_CHIP names no simulated chip: ") + option);
}

}  // namespace sim
