// Threads share out the tiles of a batch of images.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include <atomic>
#include <vector>

#include "csrc/cpu/sampling/backward/pass.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// For this much work, counted in corners over all channels.
inline int64_t threads_for(int64_t corners) {
  constexpr int64_t kWorthAThread = 16384;
  return std::min<int64_t>(divide_up(corners, kWorthAThread), at::get_num_threads());
}

// The tile that starts at `first`, in an image of `points` points or pixels.
inline Range tile_at(int64_t first, int64_t points) {
  return {first, std::min<int64_t>(kTilePoints, points - first)};
}

// One thread's consecutive tiles, numbered through the batch. Its cursor has a cache line to
// itself.
struct alignas(kCacheLineBytes) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

// Gives a thread the tiles of its own share, and then what is left of the others': cores differ in
// speed, and tiles in cost.
class TileQueue {
 public:
  TileQueue(std::span<Share> shares, int64_t own, int64_t tiles_at_once, Range images,
            int64_t points)
      : shares_(shares),
        own_(own),
        tiles_at_once_(tiles_at_once),
        images_(images),
        points_(points) {}

  // Moves `image` and `tile` on, unless none is left.
  [[gnu::noinline]] bool next() {
    while (taken_.count <= 0) {
      if (emptied_ == std::ssize(shares_)) return false;
      Share& share = shares_[(own_ + emptied_) % shares_.size()];
      const int64_t first = share.next.fetch_add(tiles_at_once_, std::memory_order_relaxed);
      taken_ = {first, std::min(tiles_at_once_, share.end - first)};
      emptied_ += taken_.end() >= share.end;
    }
    const int64_t tiles = divide_up(points_, kTilePoints);
    image = images_.first + taken_.first / tiles;
    tile = tile_at(taken_.first % tiles * kTilePoints, points_);
    taken_ = {taken_.first + 1, taken_.count - 1};
    return true;
  }

  int64_t image = 0;
  Range tile{};

 private:
  std::span<Share> shares_;
  int64_t own_;
  int64_t tiles_at_once_;
  Range images_;
  int64_t points_;       // of one image
  int64_t emptied_ = 0;  // shares
  Range taken_{};
};

// Each thread calls `work` once. A point costs about as much as `corners_per_point` corners.
[[gnu::noinline]] inline void share_tiles(Range images, int64_t points, int64_t corners_per_point,
                                          c10::function_ref<void(TileQueue&)> work) {
  constexpr int64_t kTakesPerShare = 32;
  const int64_t tiles = images.count * divide_up(points, kTilePoints);
  const int64_t threads = std::min(threads_for(images.count * points * corners_per_point), tiles);
  std::vector<Share> shares(threads);
  for (int64_t thread = 0; thread < threads; ++thread) {
    shares[thread].next = tiles * thread / threads;
    shares[thread].end = tiles * (thread + 1) / threads;
  }
  at::parallel_for(0, threads, 1, [&](int64_t thread, int64_t) {
    TileQueue queue(shares, thread, divide_up(tiles, threads * kTakesPerShare), images, points);
    work(queue);
  });
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
