// The features of one voxel's points, reduced in registers with vectors across channels.
#pragma once

#include <limits>
#include <span>

#include "csrc/cpu/boxes/roiaware_pool3d/pairs.h"
#include "csrc/cpu/simd/reals.h"

namespace torch_ascend_ops::cpu::voxels {

// In voxel order the points are scattered, so their rows are asked for this far ahead.
inline constexpr size_t kPairsAhead = 24;

template <typename T>
struct Members {
  using Real = RealFor<T>;
  static constexpr Real kLowest = -std::numeric_limits<Real>::infinity();
  // All that the default cap keeps. The NPU's kernel sums in the same way.
  static constexpr size_t kPlainTerms = 127;

  const T* features;
  int64_t channels;
  std::span<const Pair> pairs;

  Reals<T> values(const Pair& pair, int64_t channel) const {
    return load_reals(features + pair.point * channels + channel, channels - channel);
  }

  // A plain sum of millions of terms is off by percents. So after the first few, each term makes up
  // for the rounding error of the one before (Kahan's summation).
  Reals<T> average(int64_t channel) const {
    const size_t plain = std::min(pairs.size(), kPlainTerms);
    Reals<T> sum{}, excess{};
    for (const Pair& pair : pairs.first(plain)) sum += values(pair, channel);
    for (const Pair& pair : pairs.subspan(plain)) {
      const Reals<T> term = values(pair, channel) - excess, total = sum + term;
      excess = (total - sum) - term;
      excess = excess - excess == 0 ? excess : 0;  // an infinite sum has no error to make up for
      sum = total;
    }
    return sum / static_cast<Real>(pairs.size());
  }

  Reals<T> maximum(int64_t channel) const {
    auto best = splat<Reals<T>>(kLowest);
    for (const Pair& pair : pairs) {
      const Reals<T> next = values(pair, channel);
      best = next > best ? next : best;
    }
    return best > kLowest ? best : 0;
  }

  // The place in `pairs` of each lane's first highest value, or -1.
  auto winners(int64_t channel) const {
    auto best = splat<Reals<T>>(kLowest);
    auto winner = best == best;  // -1 in every lane
    for (size_t place = 0; place < pairs.size(); ++place) {
      const Reals<T> next = values(pairs[place], channel);
      winner = next > best ? static_cast<int32_t>(place) : winner;
      best = next > best ? next : best;
    }
    return winner;
  }
};

// Calls `visit(voxel, members)` for each voxel of a box that holds a point.
template <typename T, typename Visit>
void for_members_of_each_voxel(const std::vector<Pair>& sorted, const at::Tensor& pts_feature,
                               Visit visit) {
  const T* features = pts_feature.const_data_ptr<T>();
  const int64_t channels = pts_feature.size(1);
  size_t prefetched = 0;
  for_each_voxel(sorted, [&](int64_t voxel, std::span<const Pair> pairs) {
    const size_t wanted = pairs.data() - sorted.data() + pairs.size() + kPairsAhead;
    for (; prefetched < std::min(wanted, sorted.size()); ++prefetched) {
      __builtin_prefetch(features + sorted[prefetched].point * channels);
    }
    visit(voxel, Members<T>{features, channels, pairs});
  });
}

}  // namespace torch_ascend_ops::cpu::voxels
