// Rows of channels: how they are cut into vectors, and copied from one dtype to another.
#pragma once

#include <utility>
#include <vector>

#include "csrc/cpu/sampling/scatter/scatter.h"

namespace torch_ascend_ops::cpu::attention {

using sampling::divide_up;
using sampling::Range;
using sampling::Rows;

// As many as leave registers for the rest of a kernel.
inline constexpr int kGroupVectors = 4;

// Channels that a kernel holds in registers.
template <typename Real>
struct ChannelGroup {
  int64_t first;
  int count;  // a vector's worth or more, unless the head has fewer

  int vectors() const { return divide_up(count, kWidth<Real>); }

  // From `first`. The last vector ends with the group, and so may overlap the one before.
  template <int kVectors>
  int start_of(int vector) const {
    return kVectors > 1 && vector == kVectors - 1 ? count - kWidth<Real> : vector * kWidth<Real>;
  }
};

// Of nearly equal sizes, so that the last is not left with part of one vector.
template <typename Real>
std::vector<ChannelGroup<Real>> channel_groups(int64_t channels, int most_vectors) {
  const int64_t vectors = divide_up(channels, kWidth<Real>);
  std::vector<ChannelGroup<Real>> groups(divide_up(vectors, most_vectors));
  const auto start = [&](int64_t group) {
    return std::min(vectors * group / std::ssize(groups) * kWidth<Real>, channels);
  };
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    groups[group] = {start(group), static_cast<int>(start(group + 1) - start(group))};
  }
  return groups;
}

// Calls `visit.template operator()<vectors>()`.
template <typename Visit>
auto with_vectors(int vectors, Visit visit) {
  static_assert(kGroupVectors == 4);
  if (vectors == 1) return visit.template operator()<1>();
  if (vectors == 2) return visit.template operator()<2>();
  if (vectors == 3) return visit.template operator()<3>();
  return visit.template operator()<4>();
}

// One of From and To is the other's Real.
template <typename From, typename To>
[[gnu::noinline]] void copy_rows(Rows<const From> from, Rows<To> to, int64_t rows, int64_t count) {
  constexpr int kRowsAhead = 16;
  if (from.stride == count && to.stride == count) count *= std::exchange(rows, 1);
  for (int64_t row = 0; row < rows; ++row) {
    if (count < kWidth<To>) {
      store_reals(to[row], load_reals(from[row], count), count);
      continue;
    }
    for (int64_t next = 0; next < count; next += kWidth<To>) {
      const int64_t index = std::min(next, count - kWidth<To>);
      // The processor does not foresee short rows that lie far apart.
      prefetch<Cache::kFirstLevel>(from[row], kRowsAhead * from.stride + index);
      prefetch<Cache::kFirstLevel>(to[row], kRowsAhead * to.stride + index);
      store_reals(to[row] + index, load_reals(from[row] + index));
    }
  }
}

}  // namespace torch_ascend_ops::cpu::attention
