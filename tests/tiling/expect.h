// Support for the programs in this folder, which test plans without a device or CANN.
#pragma once

#include <cstdio>
#include <cstdlib>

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

constexpr int32_t kUbBytes = 184 * 1024;
constexpr Platform kPlatforms[] = {{1, kUbBytes}, {40, kUbBytes}, {48, kUbBytes}};
constexpr Platform kPlatformsOfEveryChip[] = {
    {1, kUbBytes}, PlatformOf(kAtlasA2), PlatformOf(kAscend310P), PlatformOf(kAscend950)};

}  // namespace tao
