// Working memory that needs none of torch's libraries.
#pragma once

#include <memory>

#include "csrc/cpu/core/memory.h"

namespace torch_ascend_ops::cpu {

// Uninitialised, and aligned to a cache line.
template <typename T = char>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(int64_t count) { at_least(count); }

  // What it held is lost if it has to grow.
  T* at_least(int64_t count) {
    if (count > count_) grow(count);
    return data();
  }

  T* data() const {
    char* const start = memory_.get();
    return reinterpret_cast<T*>(start + -reinterpret_cast<uintptr_t>(start) % kCacheLineBytes);
  }

 private:
  [[gnu::noinline]] void grow(int64_t count) {
    memory_.reset(), count_ = 0;
    memory_.reset(new char[count * sizeof(T) + kCacheLineBytes]), count_ = count;
    prefer_huge_pages(data(), count * sizeof(T));
  }

  std::unique_ptr<char[]> memory_;
  int64_t count_ = 0;
};

}  // namespace torch_ascend_ops::cpu
