// Reporting a broken rule of the hardware.
#pragma once

#include <cstdint>
#include <stdexcept>

#include "api/engine_calls.h"

namespace AscendC::Sim {

struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The call that is being simulated, which a fault names.
struct Culprit {
  Site site;
  uint32_t core;
};
extern Culprit culprit;

[[noreturn]] __attribute__((format(printf, 2, 3), cold)) void Fail(const char* rule,
                                                                   const char* format, ...);

#define REQUIRE(condition, ...) ((condition) ? void() : ::AscendC::Sim::Fail(__VA_ARGS__))

inline void RequireRange(const char* name, int64_t value, int64_t most, int64_t least = 0) {
  REQUIRE(least <= value && value <= most, "parameter limit", "%s is %ld, outside [%ld, %ld]", name,
          value, least, most);
}

}  // namespace AscendC::Sim
