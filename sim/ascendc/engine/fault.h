// Reporting a broken rule of the hardware.
#pragma once

#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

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

// The faults of a launch that goes on after them: the first of each rule on each line.
struct FaultLog {
  std::set<std::tuple<const char*, int, std::string_view>> seen;
  std::string text;  // A line for each.
};
extern FaultLog* fault_log;  // Null if the first fault ends the launch.

// Fails, or adds to the log if there is one and the host can carry the call out all the same.
__attribute__((format(printf, 2, 3), cold)) void Complain(const char* rule, const char* format,
                                                          ...);

#define REQUIRE(condition, ...) ((condition) ? void() : ::AscendC::Sim::Complain(__VA_ARGS__))

inline void RequireRange(const char* name, int64_t value, int64_t most, int64_t least = 0) {
  REQUIRE(least <= value && value <= most, "parameter limit", "%s is %ld, outside [%ld, %ld]", name,
          value, least, most);
}

}  // namespace AscendC::Sim
