// A half-open range of indices, for both devices.
#pragma once

#include <cstdint>

namespace tao {

struct Range {
  int64_t begin;
  int64_t end;

  constexpr int64_t size() const { return end - begin; }  // Not marked for the NPU's kernels.
};

}  // namespace tao
