// How the points of a batch are cut into tiles, and how threads share out work.
#pragma once

#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include <atomic>
#include <span>
#include <vector>

#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// A part of one image, or several whole images.
struct Tile {
  int64_t image;
  int64_t first;  // point of that image
  int count;

  // Counted through the batch.
  Range in_batch(int64_t image_points) const {
    return {image * image_points + first, image * image_points + first + count};
  }
};

// A stack is the images that share their tiles: one image in several tiles of about the same size,
// or several images in one.
struct Tiling {
  Tiling(Range images, int64_t points, int64_t most_images = kTilePoints)
      : images(images),
        points(points),
        stack_images(std::min({int64_t{images_per_tile(points)}, most_images, images.size()})),
        stacks(divide_up(images.size(), stack_images)),
        stack_tiles(divide_up(points, kTilePoints)),
        tile_points(divide_up(points, stack_tiles * kLinePoints) * kLinePoints) {}

  Range stack(int64_t index) const {
    const int64_t first = images.begin + index * stack_images;
    return {first, std::min(first + stack_images, images.end)};
  }

  Tile tile(Range stack, int64_t index) const {
    const int64_t first = index * tile_points;
    return {stack.begin, first,
            static_cast<int>(stack.size() * std::min(tile_points, points - first))};
  }

  int64_t count() const { return stacks * stack_tiles; }
  Tile operator[](int64_t index) const {
    return tile(stack(index / stack_tiles), index % stack_tiles);
  }

  static constexpr int64_t kLinePoints = kCacheLineBytes / sizeof(float);

  Range images;
  int64_t points;  // of one image
  int64_t stack_images;
  int64_t stacks;
  int64_t stack_tiles;
  int64_t tile_points;
};

// For this much work, counted in corners over all channels.
inline int64_t threads_for(int64_t corners) {
  constexpr int64_t kWorthAThread = 16384;
  if (corners <= kWorthAThread || at::in_parallel_region()) return 1;
  return std::min<int64_t>(divide_up(corners, kWorthAThread), at::get_num_threads());
}

// One thread's consecutive tasks. Its cursor has a cache line to itself.
struct alignas(kCacheLineBytes) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

// Gives a thread the tasks of its own share, and then what is left of the others': cores differ in
// speed, and tasks in cost.
class TaskQueue {
 public:
  explicit TaskQueue(int64_t tasks) : taken_{0, tasks} {}
  TaskQueue(std::span<Share> shares, int64_t own, int64_t tasks_at_once)
      : shares_(shares), own_(own), tasks_at_once_(tasks_at_once) {}

  // Sets `task`, unless none is left.
  [[gnu::noinline]] bool next(int64_t& task) {
    while (taken_.size() <= 0) {
      if (emptied_ == std::ssize(shares_)) return false;
      Share& share = shares_[(own_ + emptied_) % shares_.size()];
      const int64_t first = share.next.fetch_add(tasks_at_once_, std::memory_order_relaxed);
      taken_ = {first, std::min(first + tasks_at_once_, share.end)};
      emptied_ += taken_.end == share.end;
    }
    task = taken_.begin++;
    return true;
  }

 private:
  std::span<Share> shares_;
  int64_t own_ = 0;
  int64_t tasks_at_once_ = 0;
  int64_t emptied_ = 0;  // shares
  Range taken_{};
};

// Each thread calls `work` once.
[[gnu::noinline]] inline void share_tasks(int64_t tasks, int64_t threads,
                                          c10::function_ref<void(TaskQueue&)> work) {
  constexpr int64_t kTakesPerShare = 32, kFewThreads = 8;
  threads = std::min(threads, tasks);
  if (threads == 1) {
    TaskQueue all(tasks);
    return work(all);
  }
  // Aligned memory from the heap costs as much as a few hundred points.
  Share few[kFewThreads];
  std::vector<Share> many(threads > kFewThreads ? threads : 0);
  const std::span shares(many.empty() ? few : many.data(), threads);
  for (int64_t thread = 0; thread < threads; ++thread) {
    shares[thread].next.store(tasks * thread / threads, std::memory_order_relaxed);
    shares[thread].end = tasks * (thread + 1) / threads;
  }
  at::parallel_for(0, threads, 1, [&](int64_t thread, int64_t) {
    TaskQueue queue(shares, thread, divide_up(tasks, threads * kTakesPerShare));
    work(queue);
  });
}

// A task is a tile. A point costs about as much as `corners_per_point` corners.
inline void share_tiles(const Tiling& tiling, int64_t corners_per_point,
                        c10::function_ref<void(TaskQueue&)> work) {
  share_tasks(tiling.count(), threads_for(tiling.images.size() * tiling.points * corners_per_point),
              work);
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
