// Appended to a kernel's source by the build: the one symbol through which the engine calls it.
#pragma once

#include <utility>

#include "api/kernel_image.h"

// build.py adds to this in every basic block of the kernel.
extern "C" {
uint64_t ascendc_sim_scalar_operations;
}

namespace AscendC::Sim {

template <auto entry, size_t... positions>
void CallEntry(uint8_t* const* arguments, std::index_sequence<positions...>) {
  entry(arguments[positions]...);
}

template <auto entry, typename... Arguments>
constexpr KernelImage ImageOf(void (*)(Arguments...), const Site& site) {
  static_assert((std::is_same_v<Arguments, GM_ADDR> && ...),
                "every argument of a kernel must be a GM_ADDR");
  return {[](uint8_t* const* arguments) {
            CallEntry<entry>(arguments, std::index_sequence_for<Arguments...>());
          },
          sizeof...(Arguments), __NPU_ARCH__, &ascendc_sim_scalar_operations, site};
}

}  // namespace AscendC::Sim

#define ASCENDC_SIM_EXPORT(file, ...)                  \
  extern "C" __attribute__((visibility("default")))    \
  const AscendC::Sim::KernelImage ascendc_sim_kernel = \
      AscendC::Sim::ImageOf<__VA_ARGS__>(__VA_ARGS__, {file, 1, #__VA_ARGS__})
