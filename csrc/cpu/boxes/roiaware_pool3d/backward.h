// Hands each voxel's upstream gradient to its points.
//
// Which points get it is worked out by box. The sums are then made by point: one thread owns a
// point and takes its boxes in order, so the thread count changes no bit.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "csrc/cpu/boxes/roiaware_pool3d/members.h"
#include "csrc/cpu/simd/math.h"

namespace torch_ascend_ops::cpu::voxels {

// The points are dealt to a power of two of owners, in short runs, since those inside boxes often
// lie together in the input.
class Owners {
 public:
  explicit Owners(int64_t points)
      : count_(std::bit_floor<uint64_t>(
            std::min<int64_t>(at::get_num_threads(), at::divup(points, kPointsPerThread)))) {}

  int64_t count() const { return count_; }
  int64_t of(const Pair& pair) const { return pair.point >> kRunBits & (count_ - 1); }

 private:
  static constexpr int kRunBits = 8;

  int64_t count_;
};

struct Receiver {
  Pair pair;
  int64_t voxel_points;
  int64_t first_win;  // in `wins`
};

// The points of one box that get a gradient.
struct Receivers {
  std::vector<Receiver> by_owner;
  std::vector<int64_t> owner_ends;
  // For each pair and vector of channels, a bit in the lanes where it gave the maximum. Empty for
  // an average.
  std::vector<uint8_t> wins;

  std::span<const Receiver> of(int64_t owner) const {
    const int64_t first = owner == 0 ? 0 : owner_ends[owner - 1];
    return std::span(by_owner).subspan(first, owner_ends[owner] - first);
  }
};

template <typename T>
Receivers find_receivers(const std::vector<Pair>& sorted, const at::Tensor& pts_feature,
                         Pooling pooling, const Owners& owners) {
  const int64_t vectors = pooling == Pooling::kMax ? at::divup(pts_feature.size(1), kWidth<T>) : 0;
  std::vector<Receiver> by_owner(sorted.size());
  std::vector<uint8_t> wins(sorted.size() * vectors);
  std::vector<int64_t> next(owners.count());
  for (const Pair& pair : sorted) ++next[owners.of(pair)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});

  const auto list = [&](int64_t, std::span<const Pair> pairs) {
    for (const Pair& pair : pairs) {
      by_owner[next[owners.of(pair)]++] = {pair, std::ssize(pairs),
                                           (&pair - sorted.data()) * vectors};
    }
  };
  if (pooling == Pooling::kAverage) {
    for_each_voxel(sorted, list);
  } else {
    for_members_of_each_voxel<T>(
        sorted, pts_feature, [&](int64_t voxel, const Members<T>& members) {
          list(voxel, members.pairs);
          uint8_t* first = wins.data() + (members.pairs.data() - sorted.data()) * vectors;
          for (int64_t vector = 0; vector < vectors; ++vector) {
            const auto winners = members.winners(vector * kWidth<T>);
            for (int32_t place = 0; place < std::ssize(members.pairs); ++place) {
              first[place * vectors + vector] = lane_bits(winners == place);
            }
          }
        });
  }
  return {std::move(by_owner), std::move(next), std::move(wins)};
}

// A row for each point, in the dtype that the features are computed in. Most points are in no box,
// so a row holds garbage until it gets its first term.
struct Sums {
  at::Tensor rows;
  std::vector<uint8_t> started;
};

// `upstream` is (boxes, voxels, channels) with any strides.
template <typename T>
void add_gradients_of_box(int64_t box, const Receivers& receivers, int64_t owner,
                          const at::Tensor& upstream, Sums& sums) {
  using Real = RealFor<T>;
  using Bits = std::conditional_t<sizeof(Real) == sizeof(int32_t), int32_t, int64_t>;
  const int64_t channels = upstream.size(2);
  const int64_t voxel_stride = upstream.stride(1), channel_stride = upstream.stride(2);
  const int64_t in_vectors = channel_stride == 1 ? channels - channels % kWidth<T> : 0;
  const T* voxels = upstream.const_data_ptr<T>() + box * upstream.stride(0);
  Real* rows = sums.rows.mutable_data_ptr<Real>();
  const bool is_max = !receivers.wins.empty();
  const auto lane_bit = from_lanes<Vector<Bits>>([](int lane) { return Bits{1} << lane; });

  const std::span<const Receiver> own = receivers.of(owner);
  for (size_t i = 0; i < own.size(); ++i) {
    const Pair& ahead = own[std::min(i + kPairsAhead, own.size() - 1)].pair;
    __builtin_prefetch(voxels + ahead.voxel * voxel_stride);
    __builtin_prefetch(rows + ahead.point * channels);

    const T* terms = voxels + own[i].pair.voxel * voxel_stride;
    Real* row = rows + own[i].pair.point * channels;
    const uint8_t* wins = receivers.wins.data() + own[i].first_win;
    const Real divisor = own[i].voxel_points;
    const bool started = std::exchange(sums.started[own[i].pair.point], true);
    for (int64_t channel = 0; channel < in_vectors; channel += kWidth<T>) {
      const Reals<T> term = load_reals(terms + channel);
      const Reals<T> share =
          is_max ? ((lane_bit & wins[channel / kWidth<T>]) != 0 ? term : 0) : term / divisor;
      store(row + channel, (started ? load<Reals<T>>(row + channel) : Reals<T>{}) + share);
    }
    for (int64_t channel = in_vectors; channel < channels; ++channel) {
      const Real term = to_real(terms[channel * channel_stride]);
      // A branch on the bit would be mispredicted.
      const Real choices[] = {0, is_max ? term : term / divisor};
      const int gets = is_max ? wins[channel / kWidth<T>] >> channel % kWidth<T> & 1 : 1;
      row[channel] = (started ? row[channel] : 0) + choices[gets];
    }
  }
}

// `gradient` is `sums.rows` itself if their dtypes are the same.
template <typename T>
void finish_gradient(const Sums& sums, const at::Tensor& gradient) {
  const int64_t channels = gradient.size(1);
  const RealFor<T>* rows = sums.rows.const_data_ptr<RealFor<T>>();
  T* result = gradient.mutable_data_ptr<T>();
  const uint8_t* started = sums.started.data();
  const int64_t grain = at::divup(kElementsPerThread, channels);
  at::parallel_for(0, gradient.size(0), grain, [&](int64_t point, int64_t end_point) {
    while (point < end_point) {
      const int64_t next =
          std::find(started + point, started + end_point, !started[point]) - started;
      const int64_t first = point * channels, end = next * channels;
      if (!started[point]) {
        std::memset(static_cast<void*>(result + first), 0, (end - first) * sizeof(T));
      } else if constexpr (!std::is_floating_point_v<T>) {
        for (int64_t i = first; i < end; i += kWidth<T>) {
          store_reals(result + i, load_reals(rows + i, end - i), end - i);
        }
      }
      point = next;
    }
  });
}

}  // namespace torch_ascend_ops::cpu::voxels
