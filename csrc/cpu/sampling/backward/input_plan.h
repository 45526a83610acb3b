// How the gradient of the input is divided into tasks.
#pragma once

#include "csrc/cpu/sampling/backward/bands.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// A task adds one layer's points to one band of one channel group of one stack of images.
//
// The stacks and layers decide the order of a pixel's terms, so they follow from the shapes alone.
// The groups and bands do not, and suit the number of threads.
template <typename Real>
struct InputPlan {
  InputPlan(const Pass& pass, c10::ScalarType dtype)
      : is_interleaved(interleaves(pass)),
        is_stacked(stack_images(pass) > 1),
        tiling({0, pass.batch}, pass.points(), stack_images(pass)),
        layers(layers_for(pass, tiling)),
        is_in_place(!is_interleaved && (dtype == kDtypeOf<Real> || layers > 1)),
        threads(threads_for(pass.batch * pass.channels *
                            (pass.points() * pass.corners() + pass.pixels() / kClearsPerCorner))),
        shares_by_bands(gains_by_bands(pass)),
        group_channels(group_channels_for(pass)),
        groups(divide_up(pass.channels, group_channels)),
        bands(bands_per_plane(pass)) {}

  int64_t tasks() const { return layers * tiling.stacks * groups * bands; }

  bool is_interleaved;  // the sums have a pixel's channels side by side
  bool is_stacked;      // a tile may hold several images
  Tiling tiling;
  // Where many points share few pixels, each of a few ranges of the points has sums of its own.
  int64_t layers;
  bool is_in_place;  // the sums are taken in the result or the layer, and not in scratch memory
  int64_t threads;
  bool shares_by_bands;  // if threads would be idle; otherwise by smaller groups
  int64_t group_channels;
  int64_t groups;
  int64_t bands;

 private:
  static constexpr int64_t kClearsPerCorner = 4;

  // It takes enough points to pay for the transposition.
  static bool interleaves(const Pass& pass) {
    return pass.has_many_channels<Real>() && 2 * pass.points() * pass.corners() >= pass.pixels();
  }

  // A stack is cleared all at once, and must then still be in cache.
  static int64_t stack_images(const Pass& pass) {
    constexpr int64_t kStackBytes = 128 << 10;
    const int64_t channels = interleaves(pass)
                                 ? std::min<int64_t>(pass.channels, kInterleavedChannels<Real>)
                                 : pass.channels;
    const int64_t cached = kStackBytes / sizeof(Real) / (channels * pass.pixels());
    return std::clamp<int64_t>(cached, 1,
                               std::min<int64_t>(images_per_tile(pass.points()), pass.batch));
  }

  static int64_t layers_for(const Pass& pass, const Tiling& tiling) {
    constexpr int64_t kEnoughTasks = 16, kLeastTiles = 16, kLeastTermsPerPixel = 16;
    if (tiling.stack_tiles < 2 * kLeastTiles) return 1;
    const int64_t tasks = pass.batch * divide_up(pass.channels, kInterleavedChannels<Real>);
    const int64_t terms = pass.points() * std::min<int64_t>(pass.corners(), 8);
    return std::bit_floor<uint64_t>(
        std::max<int64_t>(std::min({kEnoughTasks / tasks, tiling.stack_tiles / kLeastTiles,
                                    terms / (kLeastTermsPerPixel * pass.pixels())}),
                          1));
  }

  bool gains_by_bands(const Pass& pass) const {
    constexpr int64_t kClearsPerPoint = 32, kPlentyOfTasks = 8;  // for each thread
    if (threads == 1 || rows(pass) == 1 || is_stacked) return false;
    return tiling.stacks >= kPlentyOfTasks * threads ||
           pass.pixels() > kClearsPerPoint * pass.points() || !are_scattered<Real>(pass);
  }

  // Into how many parts to cut each of these tasks, so that few threads are idle. Locating is half
  // the work of the nearest filter, and a cut repeats it.
  int64_t parts_for(const Pass& pass, int64_t tasks) const {
    const int64_t busy_eighths = pass.corners() == 1 && !is_interleaved ? 6 : 7;
    for (int64_t parts = 1;; ++parts) {
      const int64_t turns = divide_up(tasks * parts, threads) * threads;
      if (8 * tasks * parts >= busy_eighths * turns) return parts;
    }
  }

  // Each group locates the points anew, so groups are as large as the cache and the threads allow.
  // An interleaved pixel fills at least a cache line, if it can.
  int64_t group_channels_for(const Pass& pass) const {
    constexpr int64_t kCachedBytes = 256 << 10;
    if (is_stacked && !is_interleaved) return pass.channels;
    const int64_t unit = is_interleaved ? kWidth<Real> : 1, units = divide_up(pass.channels, unit);
    const int64_t cached = kCachedBytes / (pass.pixels() * unit * sizeof(Real));
    const int64_t most = is_interleaved
                             ? std::clamp<int64_t>(cached, kCacheLineBytes / kVectorBytes,
                                                   kInterleavedChannels<Real> / unit)
                             : kPlanesAtOnce + 1;
    int64_t count = divide_up(units, most);
    if (is_interleaved || !shares_by_bands) {
      count = std::min(count * parts_for(pass, layers * tiling.stacks * count), units);
    }
    return divide_up(units, count) * unit;
  }

  // A thread uses its scratch memory again for each band, so more bands take less of it. But each
  // has to locate all the points if they are scattered.
  int64_t bands_per_plane(const Pass& pass) const {
    constexpr int64_t kScratchBytes = 16 << 20, kMostRounds = 8;
    if (is_stacked) return 1;
    int64_t count = shares_by_bands ? parts_for(pass, layers * tiling.stacks * groups) : 1;
    if (!is_in_place) {
      const int64_t bytes = pass.pixels() * group_channels * sizeof(Real);
      count *= std::min(divide_up(bytes / count + 1, kScratchBytes), kMostRounds);
    }
    return std::min(count, rows(pass));
  }

  static int64_t rows(const Pass& pass) { return pass.pixels() / row_pixels(pass.input.layout); }
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
