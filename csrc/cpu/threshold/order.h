// How threshold and its gradient compare vectors of each dtype, given as bits. half and bfloat16
// are compared as integers that sort in the same order.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

// Less than this is done before a second thread has woken.
inline constexpr int64_t kMinThresholdBytesPerThread = 256 << 10;

// Vector comparisons give a signed integer of the element's width: all ones or zero.
template <typename T>
using BitsVector = decltype(Vector<T>{} > Vector<T>{});

template <typename T>
struct NativeOrder {
  using Bits = BitsVector<T>;

  static Bits greater(Bits x, Bits threshold) { return Vector<T>(x) > Vector<T>(threshold); }
  static Bits less_equal(Bits x, Bits threshold) { return Vector<T>(x) <= Vector<T>(threshold); }
};

template <typename Float16>
struct Float16Order {
  using Bits = BitsVector<int16_t>;

  static Bits greater(Bits x, Bits threshold) {
    return (rank(x) > rank(threshold)) & is_number(x) & is_number(threshold);
  }
  static Bits less_equal(Bits x, Bits threshold) {
    return (rank(x) <= rank(threshold)) & is_number(x) & is_number(threshold);
  }

 private:
  static constexpr int16_t kInfinity = std::numeric_limits<Float16>::infinity().x;

  static Bits magnitude(Bits x) { return x & std::numeric_limits<int16_t>::max(); }
  static Bits is_number(Bits x) { return magnitude(x) <= kInfinity; }
  // From sign and magnitude to two's complement, where -0 equals 0.
  static Bits rank(Bits x) {
    const Bits negative = x < 0;
    return (magnitude(x) ^ negative) - negative;
  }
};

template <typename Bits>
Bits broadcast(uint64_t bits) {
  using Element = std::remove_cvref_t<decltype(Bits{}[0])>;
  return Bits{} + static_cast<Element>(bits);
}

}  // namespace torch_ascend_ops::cpu
