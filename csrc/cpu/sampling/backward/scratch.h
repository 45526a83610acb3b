// Working memory of the backward pass.
#pragma once

#include <c10/core/CPUAllocator.h>

#include "csrc/cpu/core/memory.h"

namespace torch_ascend_ops::cpu::sampling::backward {

template <typename Real>
class Scratch {
 public:
  // Uninitialised, and aligned to a cache line. A later call may free it.
  [[gnu::noinline]] Real* at_least(int64_t count) {
    if (count > count_) {
      memory_.clear();
      memory_ = c10::GetCPUAllocator()->allocate(count * sizeof(Real));
      prefer_huge_pages(memory_.get(), count * sizeof(Real));
      count_ = count;
    }
    return static_cast<Real*>(memory_.get());
  }

 private:
  c10::DataPtr memory_;
  int64_t count_ = 0;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
