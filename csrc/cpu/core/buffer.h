// Working memory that needs none of torch's libraries.
#pragma once

#include <memory>

#include "csrc/cpu/core/memory.h"

namespace torch_ascend_ops::cpu {

// Uninitialised, and aligned to a cache line.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : memory_(bytes ? new char[bytes + kCacheLineBytes] : nullptr) {
    prefer_huge_pages(memory_.get(), bytes);
  }

  void* data() const {
    return memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kCacheLineBytes;
  }

 private:
  std::unique_ptr<char[]> memory_;
};

}  // namespace torch_ascend_ops::cpu
