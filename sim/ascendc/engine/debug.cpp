// What a kernel prints.
#include <cstdio>
#include <cstring>
#include <string>

#include "core.h"
#include "numbers.h"

namespace AscendC::Sim {
namespace {

bool IsReal(Type type) {
  return type == Type::kHalf || type == Type::kBfloat16 || type == Type::kFloat;
}

double RealOf(const Printable& value) {
  float real = 0;
  if (IsReal(value.type)) ToFloats(value.type, &value.bits, &real, 1);
  return real;
}

long long IntegerOf(const Printable& value) {
  if (value.type == Type::kInt8) return static_cast<int8_t>(value.bits);
  if (value.type == Type::kInt16) return static_cast<int16_t>(value.bits);
  return value.type == Type::kInt32 ? static_cast<int32_t>(value.bits) : value.bits;
}

void Dump(const uint8_t* elements, Type type, const char* place, uint32_t label, uint32_t count) {
  std::printf("DumpTensor: desc=%u, core=%u, position=%s\n[", label, running_core->block, place);
  for (uint32_t i = 0; i < count; ++i) {
    Printable value{type, 0};
    std::memcpy(&value.bits, elements + i * SizeOf(type), SizeOf(type));
    if (i > 0) std::printf(", ");
    if (IsReal(type)) {
      std::printf("%.9g", RealOf(value));
    } else {
      std::printf(type == Type::kUint64 ? "%llu" : "%lld", IntegerOf(value));
    }
  }
  std::printf("]\n");
  std::fflush(stdout);
}

}  // namespace

// The chip knows %d, %i, %u, %x, %f, %s and %p, and takes each value's width from its type.
void Print(const char* format, const Printable* arguments, size_t count) {
  for (const char* at = format; *at; ++at) {
    if (*at != '%' || at[1] == '%' || count == 0) {
      at += *at == '%' && at[1] == '%';
      std::putchar(*at);
      continue;
    }
    at += std::strspn(at + 1, "l");
    if (!*++at) break;
    const Printable& value = *arguments++;
    --count;
    if (*at == 'f' || *at == 'F') {
      std::printf("%f", RealOf(value));
    } else if (*at == 's' && value.type == Type::kUint64) {
      std::printf("%s", reinterpret_cast<const char*>(value.bits));
    } else if (*at == 'd' || *at == 'i') {
      std::printf("%lld", IntegerOf(value));
    } else {
      std::printf(*at == 'u' ? "%lu" : *at == 'p' ? "0x%lx" : "%lx", value.bits);
    }
  }
  std::fflush(stdout);
}

void DumpLocal(const Site& site, const Operand& tensor, uint32_t label, uint32_t count) {
  Core& core = Enter(site);
  core.RequireInside("the tensor", tensor.tensor, 0, uint64_t{count} * SizeOf(tensor.type));
  Dump(core.ub + tensor.tensor.address, tensor.type, "UB", label, count);
}

void DumpGlobal(const Site& site, const Global& tensor, Type type, uint32_t label, uint32_t count) {
  Core& core = Enter(site);
  const uint64_t bytes = uint64_t{count} * SizeOf(type);
  core.launch.memory.Locate(tensor, bytes);
  core.launch.atomics.LandBefore(core.block, tensor.address, bytes);
  Dump(tensor.address, type, "GM", label, count);
}

}  // namespace AscendC::Sim
