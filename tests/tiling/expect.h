// Support for the programs in this folder, which test plans without a device or CANN.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "op_host/common/platform.h"

// Ends the program with a failure unless the condition holds.
#define EXPECT(...)                                                                   \
  do {                                                                                \
    if (!(__VA_ARGS__)) {                                                             \
      std::fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::exit(EXIT_FAILURE);                                                        \
    }                                                                                 \
  } while (false)

namespace tao {

// Every chip that meets an op's needs: with its usual cores, a smaller model's, and one.
inline std::vector<Platform> PlatformsThatMeet(Needs needs) {
  std::vector<Platform> platforms;
  for (const Chip& chip : {kAtlasA2, kAscend310P, kAscend950}) {
    if (!Meets(chip, needs)) continue;
    for (const int32_t cores : {chip.core_count, chip.core_count * 5 / 6, 1}) {
      platforms.push_back({cores, chip.ub_bytes, chip});
    }
  }
  return platforms;
}

}  // namespace tao
