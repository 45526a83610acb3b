// What a compiled kernel exports, under the name ascendc_sim_kernel.
#pragma once

#include "engine_calls.h"

namespace AscendC::Sim {

struct KernelImage {
  void (*run)(uint8_t* const* arguments);
  uint32_t argument_count;
  int architecture;
  uint64_t* scalar_operations;  // Counts the arithmetic and branches that the kernel has executed.
  Site site;                    // Stands in for faults that belong to no one line.
};

}  // namespace AscendC::Sim
