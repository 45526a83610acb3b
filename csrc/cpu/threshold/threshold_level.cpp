// threshold_level: a histogram of each image, and a level from it.
//
// Threads share out the images or, where those are few, the pixels of each. A thread counts into
// tables of its own, and adds them to the histogram under a lock. Neighbouring pixels are often
// equal, and an increment must wait for the last one of the same counter, so consecutive pixels go
// to different tables.
#include "csrc/ops/threshold/threshold_level.h"

#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>

#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>

#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/threshold/level/methods.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int64_t kMinPixelsPerThread = 64 << 10;
// Counters have 32 bits to save cache, so they are emptied after this many pixels.
constexpr int64_t kPixelsPerRound = int64_t{1} << 30;
// With fewer for a thread, clearing and summing the tables of pairs costs more than they save.
constexpr int64_t kMinPixelsForPairs = 384 << 10;
constexpr int64_t kFloatBins = 256;

template <typename Pixel>
struct Image {
  const Pixel* pixels;
  const bool* mask;  // May be null.
  int64_t size;

  bool counts(int64_t index) const { return !mask || mask[index]; }
};

struct ByteBins {
  const uint8_t* pixels;

  int operator()(int64_t index) const { return pixels[index]; }
};

std::pair<int64_t, int64_t> two_bins(const auto& bin_of, int64_t index) {
  return {bin_of(index), bin_of(index + 1)};
}

// One load for both leaves more of those for the counters.
std::pair<int64_t, int64_t> two_bins(const ByteBins& bins, int64_t index) {
  const uint32_t both = load<uint16_t>(bins.pixels + index);
  return {both & UINT8_MAX, both >> 8};
}

// Adds `weight(index)`, which is 0 or 1, to the bin `bin_of(index)` for every index below `size`.
// A second large table would not fit in the cache.
template <int64_t kBins, int kTables = (kBins > 256 ? 1 : 8), typename BinOf, typename Weight>
Histogram count(int64_t size, BinOf bin_of, Weight weight) {
  constexpr int kStep = 8;
  constexpr int64_t kPitch = kBins + 16;  // Counters 4 KiB apart would be taken for the same.
  Histogram counts(kBins);
  if (size < kTables * kBins) {  // The tables would cost more than the pixels.
    for (int64_t index = 0; index < size; ++index) counts[bin_of(index)] += weight(index);
    return counts;
  }
  std::mutex counts_mutex;
  at::parallel_for(0, size, kMinPixelsPerThread, [&, bin_of, weight](int64_t index, int64_t end) {
    while (index < end) {
      const int64_t round_end = std::min(index + kPixelsPerRound, end);
      std::vector<uint32_t> tables(kTables * kPitch);
      for (; index + kStep <= round_end; index += kStep) {
#pragma GCC unroll 8
        for (int i = 0; i < kStep; i += 2) {
          const auto [first, second] = two_bins(bin_of, index + i);
          tables[i % kTables * kPitch + first] += weight(index + i);
          tables[(i + 1) % kTables * kPitch + second] += weight(index + i + 1);
        }
      }
      for (; index < round_end; ++index) tables[bin_of(index)] += weight(index);

      const std::lock_guard lock(counts_mutex);
      for (int table = 0; table < kTables; ++table) {
        for (int64_t bin = 0; bin < kBins; ++bin) counts[bin] += tables[table * kPitch + bin];
      }
    }
  });
  return counts;
}

// The share of a few pixels from all over the image that are close to the next one.
float smoothness(const uint8_t* pixels, int64_t size) {
  constexpr int kProbes = 64;
  constexpr int kClose = 16;
  int close = 0;
  for (int probe = 0; probe < kProbes; ++probe) {
    const uint8_t* pair = pixels + probe * (size / kProbes);
    close += std::abs(pair[0] - pair[1]) < kClose;
  }
  return static_cast<float>(close) / kProbes;
}

// Two neighbours share an increment. That pays where they are alike, as in photos and pages: then
// only the counters near the large tables' diagonal are used, and those stay in the L1 cache.
Histogram count_in_pairs(const uint8_t* pixels, int64_t size) {
  constexpr int64_t kLevels = 256;
  constexpr int kTables = 2;
  constexpr int64_t kTableStride = kLevels * kLevels + 80;  // The 80 keeps their cache sets apart.
  constexpr int64_t kStep = 8;
  Histogram counts(kLevels);
  std::mutex counts_mutex;
  const auto count_steps = [&, pixels](int64_t begin, int64_t end) {
    std::vector<uint32_t> tables(kTables * kTableStride);
    for (const uint8_t* at = pixels + begin * kStep; at < pixels + end * kStep; at += kStep) {
#pragma GCC unroll 4
      for (int pair = 0; pair < kStep / 2; ++pair) {
        ++tables[pair % kTables * kTableStride + load<uint16_t>(at + 2 * pair)];
      }
    }
    uint32_t own[kLevels] = {};
    for (int row = 0; row < kTables * kLevels; ++row) {
      const uint32_t* pairs = &tables[row / kLevels * kTableStride + row % kLevels * kLevels];
      for (int column = 0; column < kLevels; ++column) own[column] += pairs[column];
      own[row % kLevels] += std::reduce(pairs, pairs + kLevels);
    }
    const std::lock_guard lock(counts_mutex);
    for (int level = 0; level < kLevels; ++level) counts[level] += own[level];
  };
  at::parallel_for(0, size / kStep, kMinPixelsForPairs / kStep, count_steps);
  for (int64_t index = size - size % kStep; index < size; ++index) ++counts[pixels[index]];
  return counts;
}

template <typename Pixel>
Histogram count_pixels(const Image<Pixel> image) {
  constexpr int64_t kBins = int64_t{std::numeric_limits<Pixel>::max()} + 1;
  const auto bin_of = [pixels = image.pixels](int64_t index) { return pixels[index]; };
  if (image.mask) {
    return count<kBins>(image.size, bin_of,
                        [mask = image.mask](int64_t index) { return mask[index]; });
  }
  const auto one = [](int64_t) { return 1; };
  if constexpr (sizeof(Pixel) == 1) {
    const float smooth = image.size > kBins ? smoothness(image.pixels, image.size) : 1;
    // In noise, neighbours seldom share a counter, and few tables are quicker than many.
    if (smooth < 0.3f) return count<kBins, 2>(image.size, ByteBins{image.pixels}, one);
    const bool fits = image.size >= 2 * kMinPixelsForPairs && image.size <= kPixelsPerRound;
    if (fits && smooth > 0.75f) return count_in_pairs(image.pixels, image.size);
    return count<kBins>(image.size, ByteBins{image.pixels}, one);
  } else {
    return count<kBins>(image.size, bin_of, one);
  }
}

int64_t total(const Histogram& counts) { return std::reduce(counts.begin(), counts.end()); }

template <typename Pixel>
double integer_level(const Image<Pixel> image, LevelMethod method) {
  const Histogram counts = count_pixels(image);
  const int64_t pixels = total(counts);
  if (pixels == 0) return 0;
  return method == LevelMethod::kOtsu ? otsu_level(counts, pixels) : triangle_level(counts, pixels);
}

// Equal bins between two extremes, with their edges rounded as NumPy's are. Everything is halved,
// since the range of a float image may itself overflow.
template <typename Real>
class FloatBins {
 public:
  FloatBins(Real low, Real high) {
    const Real half_step = (high / 2 - low / 2) / kFloatBins;
    for (int bin = -1; bin <= kFloatBins + 1; ++bin)
      half_edges_[bin + 1] = bin * half_step + low / 2;
    half_edges_[kFloatBins + 1] = high / 2;
    bins_per_half_ = 1 / half_step;
  }

  // Any bin for a value outside the extremes.
  int bin_of(Real value) const {
    const Real half = value / 2, estimate = (half - half_edge(0)) * bins_per_half_;
    int bin = estimate > 0 ? std::min<Real>(estimate, kFloatBins - 1) : 0;
    while (bin > 0 && half < half_edge(bin)) --bin;
    while (bin < kFloatBins - 1 && half >= half_edge(bin + 1)) ++bin;
    return bin;
  }

  // The triangle method may also name the bin beyond either end.
  Real centre(int bin) const { return half_edge(bin) + half_edge(bin + 1); }

 private:
  Real half_edge(int bin) const { return half_edges_[bin + 1]; }

  Real half_edges_[kFloatBins + 3];
  Real bins_per_half_;
};

template <typename Pixel>
double float_level(const Image<Pixel> image, LevelMethod method) {
  using Real = at::opmath_type<Pixel>;
  const auto value = [image](int64_t index) { return to_real(image.pixels[index]); };
  const auto counts_in = [=](int64_t index) {
    return image.counts(index) && std::isfinite(value(index));
  };
  using Range = std::pair<Real, Real>;
  constexpr Range kEmpty{std::numeric_limits<Real>::max(), std::numeric_limits<Real>::lowest()};
  const auto joined = [](Range a, Range b) {
    return Range{std::min(a.first, b.first), std::max(a.second, b.second)};
  };
  const auto range_of = [&](int64_t index, int64_t end, Range range) {
    for (; index < end; ++index) {
      if (counts_in(index)) range = joined(range, {value(index), value(index)});
    }
    return range;
  };
  const auto [low, high] =
      at::parallel_reduce(0, image.size, kMinPixelsPerThread, kEmpty, range_of, joined);
  if (low >= high) return low == high ? low : 0;

  const FloatBins<Real> bins(low, high);
  const Histogram counts = count<kFloatBins>(
      image.size, [&](int64_t index) { return bins.bin_of(value(index)); }, counts_in);
  const auto choose = method == LevelMethod::kOtsu ? first_otsu_level : triangle_level;
  return bins.centre(choose(counts, total(counts)));
}

template <typename Pixel>
void find_levels(const at::Tensor& images, const at::Tensor& mask, LevelMethod method,
                 double* levels) {
  const auto* pixels = static_cast<const Pixel*>(images.const_data_ptr());
  const bool* inside = mask.defined() ? mask.const_data_ptr<bool>() : nullptr;
  const int64_t image_count = images.size(0), size = images.size(1);
  const auto find = [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Image<Pixel> image{pixels + index * images.stride(0),
                               inside ? inside + index * mask.stride(0) : nullptr, size};
      if constexpr (std::is_integral_v<Pixel>) {
        levels[index] = integer_level(image, method);
      } else {
        levels[index] = float_level(image, method);
      }
    }
  };
  // Whole rounds of one image for each thread, and then the threads share each of the rest.
  const int64_t dealt =
      size < kMinPixelsPerThread ? image_count : image_count - image_count % at::get_num_threads();
  at::parallel_for(0, dealt, at::divup(kMinPixelsPerThread, size + kFloatBins), find);
  find(dealt, image_count);
}

void threshold_level(const at::Tensor& images, const at::Tensor& mask, LevelMethod method,
                     const at::Tensor& levels) {
  const auto find = AT_DISPATCH_SWITCH(
      images.scalar_type(), "threshold_level",
      AT_DISPATCH_CASE_FLOATING_TYPES_AND4(at::kHalf, at::kBFloat16, at::kByte, at::kUInt16,
                                           [] { return &find_levels<scalar_t>; }));
  find(images, mask, method, levels.mutable_data_ptr<double>());
}

const SlotFiller filler(threshold_level_slot, at::kCPU, threshold_level);

}  // namespace
}  // namespace torch_ascend_ops::cpu
