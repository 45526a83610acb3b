// Hands each voxel's upstream gradient to its points.
//
// Which points get it is worked out by box. The sums are then made by point: one thread owns a
// point and takes its boxes in order, so the thread count changes no bit.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "csrc/cpu/roiaware_pool3d/members.h"

namespace torch_ascend_ops::cpu::voxels {

// The points of one box that get a gradient.
struct Receivers {
  std::vector<Pair> pairs;    // sorted by voxel
  std::vector<uint8_t> wins;  // (pair, channel): 1 where it gave the maximum; empty for an average
};

template <typename T>
void mark_winners(Receivers& receivers, const at::Tensor& pts_feature) {
  const int64_t channels = pts_feature.size(1);
  receivers.wins.resize(receivers.pairs.size() * channels);
  for_members_of_each_voxel<T>(
      receivers.pairs, pts_feature, [&](int64_t, const Members<T>& members) {
        uint8_t* wins =
            receivers.wins.data() + (members.pairs.data() - receivers.pairs.data()) * channels;
        members.for_each_winner(
            [=](int64_t channel, int64_t place) { wins[place * channels + channel] = 1; });
      });
}

// One of a power of two of threads. The points are dealt to them in short runs, since those inside
// boxes often lie together in the input.
struct Owner {
  static constexpr int kRunBits = 8;

  int64_t number;
  int64_t count;

  bool owns(const Pair& pair) const { return (pair.point >> kRunBits & (count - 1)) == number; }
};

// `upstream` is (boxes, voxels, channels) with any strides, and `sums` has a row for each point.
template <typename T>
void add_gradients_of_box(int64_t box, const Receivers& receivers, const at::Tensor& upstream,
                          Owner owner, const at::Tensor& sums) {
  using Real = RealFor<T>;
  const std::vector<Pair>& sorted = receivers.pairs;
  const int64_t channels = sums.size(1);
  const int64_t voxel_stride = upstream.stride(1), channel_stride = upstream.stride(2);
  const T* voxels = upstream.const_data_ptr<T>() + box * upstream.stride(0);
  Real* rows = sums.mutable_data_ptr<Real>();
  const bool is_max = !receivers.wins.empty();
  std::vector<Real> terms(sorted.empty() ? 0 : channels);

  for_each_voxel(sorted, [&](int64_t voxel, std::span<const Pair> pairs) {
    bool has_terms = false;
    for (const Pair& pair : pairs) {
      const size_t position = &pair - sorted.data();
      const Pair& ahead = sorted[std::min(position + kPairsAhead, sorted.size() - 1)];
      const Pair& wanted = owner.owns(ahead) ? ahead : sorted[0];  // leaves other threads' rows be
      __builtin_prefetch(voxels + wanted.voxel * voxel_stride);
      __builtin_prefetch(rows + wanted.point * channels);
      if (!owner.owns(pair)) continue;

      if (!std::exchange(has_terms, true)) {
        const Real divisor = is_max ? 1 : pairs.size();
        for (int64_t channel = 0; channel < channels; ++channel) {
          terms[channel] = to_real(voxels[voxel * voxel_stride + channel * channel_stride]);
        }
        if (divisor != 1) {
          for (Real& term : terms) term /= divisor;
        }
      }
      Real* __restrict row = rows + pair.point * channels;
      if (is_max) {
        const uint8_t* wins = receivers.wins.data() + position * channels;
        for (int64_t channel = 0; channel < channels; ++channel) {
          const Real term = terms[channel];
          row[channel] += wins[channel] ? term : 0;
        }
      } else {
        for (int64_t channel = 0; channel < channels; ++channel) row[channel] += terms[channel];
      }
    }
  });
}

// Calls `add(owner)` for as many owners as this much work is worth.
inline void for_each_owner(int64_t pairs, c10::function_ref<void(Owner)> add) {
  // Each reads through all the pairs, so more would gain little.
  constexpr int64_t kMostOwners = 16;
  const int64_t owners = std::bit_floor<uint64_t>(
      std::min<int64_t>({at::get_num_threads(), 1 + pairs / kPointsPerThread, kMostOwners}));
  at::parallel_for(0, owners, 1, [&](int64_t first, int64_t end) {
    for (int64_t number = first; number < end; ++number) add({number, owners});
  });
}

}  // namespace torch_ascend_ops::cpu::voxels
