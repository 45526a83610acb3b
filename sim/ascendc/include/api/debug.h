// printf and DumpTensor. Both write to the standard output at once, and take no modelled time.
#pragma once

#include "tensor.h"

namespace AscendC {

template <typename... Arguments>
void printf(const char* format, Arguments... arguments) {
  static_assert(!Sim::kIsOneOf<double, Arguments...>, "printf takes no double");
  const Sim::Printable values[] = {{Sim::kTypeOf<Arguments>, Sim::BitsOf(arguments)}..., {}};
  Sim::Print(format, values, sizeof...(Arguments));
}

template <typename... Arguments>
void PRINTF(const char* format, Arguments... arguments) {
  AscendC::printf(format, arguments...);
}

template <typename T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count,
                ASCENDC_SIM_SITE(DumpTensor)) {
  Sim::DumpLocal(site, tensor.SimOperand(), label, count);
}

template <typename T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count,
                ASCENDC_SIM_SITE(DumpTensor)) {
  Sim::DumpGlobal(site, tensor.SimGlobal(), Sim::kTypeOf<T>, label, count);
}

}  // namespace AscendC
