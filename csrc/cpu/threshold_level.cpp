// The histogram behind Otsu's and the triangle method.
//
// Each thread counts into tables of its own, and adds them to the result under a lock. Neighbouring
// pixels are often equal, and an increment must wait for the last one of the same counter, so
// consecutive bytes go to different tables.
#include <ATen/Parallel.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <vector>

#include "csrc/threshold_level.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinPixelsPerThread = 64 << 10;
// Counters have 32 bits to save cache, so they are emptied after this many pixels.
constexpr int64_t kPixelsPerRound = int64_t{1} << 30;

template <typename Pixel>
constexpr int64_t kLevels = int64_t{std::numeric_limits<Pixel>::max()} + 1;

template <typename Pixel, int kTables>
void count_round(const Pixel* pixels, int64_t size, int64_t* counts, std::mutex& counts_mutex) {
  std::vector<uint32_t> tables(kTables * kLevels<Pixel>);
  int64_t done = 0;
  for (; done + kTables <= size; done += kTables) {
#pragma GCC unroll 8
    for (int table = 0; table < kTables; ++table) {
      ++tables[table * kLevels<Pixel> + pixels[done + table]];
    }
  }
  for (; done < size; ++done) ++tables[pixels[done]];

  const std::lock_guard lock(counts_mutex);
  for (int table = 0; table < kTables; ++table) {
    for (int64_t level = 0; level < kLevels<Pixel>; ++level) {
      counts[level] += tables[table * kLevels<Pixel> + level];
    }
  }
}

template <typename Pixel, int kTables>
void count(const at::Tensor& input, int64_t* counts) {
  const auto* pixels = static_cast<const Pixel*>(input.const_data_ptr());
  const int64_t size = input.numel();
  if (size < kTables * kLevels<Pixel>) {  // The tables would cost more than the pixels.
    for (int64_t index = 0; index < size; ++index) ++counts[pixels[index]];
    return;
  }
  std::mutex counts_mutex;
  at::parallel_for(0, size, kMinPixelsPerThread, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kPixelsPerRound) {
      count_round<Pixel, kTables>(pixels + begin, std::min(kPixelsPerRound, end - begin), counts,
                                  counts_mutex);
    }
  });
}

void histogram(const at::Tensor& input, int64_t* counts) {
  if (input.scalar_type() == at::kByte) {
    count<uint8_t, /*kTables=*/8>(input, counts);
  } else {
    count<uint16_t, /*kTables=*/1>(input, counts);  // A second would not fit in the cache.
  }
}

const SlotFiller filler(histogram_slot, at::kCPU, histogram);

}  // namespace
}  // namespace torch_ascend_ops::cpu
