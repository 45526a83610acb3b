// Any filter, one point at a time. A row of a point's window is one stretch of memory, so the rows
// are summed as vectors first, and the columns of that sum then make the channels.
#include <numbers>

#include "csrc/cpu/sampling/filter.h"
#include "csrc/cpu/sampling/warp_cv/kernels.h"
#include "csrc/cpu/sampling/warp_cv/padding.h"

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

constexpr int fraction_bits(int taps) { return taps == kLanczosTaps ? kLanczosBits : 15; }

// For each fraction: sinc(d) sinc(d / 4) at each tap's distance d, scaled so that they add up to 1.
template <typename Real>
const auto kLanczosWeights = [] {
  constexpr int kFractions = 1 << kLanczosBits;
  std::array<std::array<Real, kLanczosTaps>, kFractions> table{};
  table[0][sampling::kTapsBeforeAnchor<kLanczosTaps>] = 1;
  for (int fraction = 1; fraction < kFractions; ++fraction) {
    double weights[kLanczosTaps], sum = 0;
    for (int tap = 0; tap < kLanczosTaps; ++tap) {
      const double distance =
          tap - sampling::kTapsBeforeAnchor<kLanczosTaps> - double(fraction) / kFractions;
      const double angle = std::numbers::pi * distance;
      sum += weights[tap] = std::sin(angle) * std::sin(angle / 4) / (angle * angle);
    }
    for (int tap = 0; tap < kLanczosTaps; ++tap) table[fraction][tap] = weights[tap] / sum;
  }
  return table;
}();

template <typename T, int kTaps>
class WindowBlend {
  using Real = RealFor<T>;
  using Weights = std::array<Real, kTaps>;
  static constexpr int kBits = fraction_bits(kTaps);
  static constexpr int kBefore = sampling::kTapsBeforeAnchor<kTaps>;
  // The elements of a window's row, in whole vectors.
  static constexpr int kRoom = (kTaps * kMaxChannels + kWidth<T> - 1) / kWidth<T> * kWidth<T>;

 public:
  explicit WindowBlend(const Image& image)
      : image_(image),
        folds_{{image, 0}, {image, 1}},
        read_elements_((kTaps * image.channels + kWidth<T> - 1) / kWidth<T> * kWidth<T>),
        last_offset_((image.sizes[1] - kTaps) * int64_t{image.row_bytes} +
                     image.sizes[0] * image.pixel_bytes - read_elements_ * int64_t{sizeof(T)}) {}

  [[gnu::always_inline]] void blend(int32_t x, int32_t y, const T* under, bool is_background,
                                    Real* samples) const {
    const int32_t first[] = {(x >> kBits) - kBefore, (y >> kBits) - kBefore};
    const Weights weights[] = {weights_of(x), weights_of(y)};
    const int64_t offset =
        first[1] * int64_t{image_.row_bytes} + first[0] * int64_t{image_.pixel_bytes};
    const auto lies_within = [&](int least, int most_before_end) {
      return first[0] >= least && first[0] <= image_.sizes[0] - most_before_end &&
             first[1] >= least && first[1] <= image_.sizes[1] - most_before_end;
    };
    if (lies_within(0, kTaps) && offset <= last_offset_) [[likely]] {
      return sum(image_.data + offset, image_.row_bytes, weights, samples);
    }
    const bool shows_image = image_.padding == Padding::kConstant
                                 ? lies_within(1 - kTaps, 1)
                                 : !is_background || lies_within(-kBefore, kBefore + 1);
    if (shows_image) return blend_at_edge(first, weights, under, samples);
    std::copy_n(under, image_.channels, samples);
  }

 private:
  static Weights weights_of(int32_t position) {
    const int32_t fraction = position & ((1 << kBits) - 1);
    if constexpr (kTaps == kLanczosTaps) {
      return kLanczosWeights<Real>[fraction];
    } else {
      return sampling::weights_at<kTaps>(fraction * (Real{1} / (1 << kBits)));
    }
  }

  [[gnu::always_inline]] void sum(const uint8_t* window, int64_t row_bytes, const Weights* weights,
                                  Real* samples) const {
    Real columns[kRoom] = {};
    for (int element = 0; element < read_elements_; element += kWidth<T>) {
      Reals<T> total{};
#pragma GCC unroll 8
      for (int row = 0; row < kTaps; ++row) {
        const auto pixels =
            load_reals(reinterpret_cast<const T*>(window + row * row_bytes) + element);
        total = multiply_add(pixels, splat<Reals<T>>(weights[1][row]), total);
      }
      store(columns + element, total);
    }
    const int channels = image_.channels;
    for (int channel = 0; channel < channels; ++channel) {
      Real halves[2] = {};
#pragma GCC unroll 8
      for (int tap = 0; tap < kTaps; ++tap) {
        halves[tap % 2] += columns[tap * channels + channel] * weights[0][tap];
      }
      samples[channel] = halves[0] + halves[1];
    }
  }

  // Copies the padded window first.
  [[gnu::noinline]] void blend_at_edge(const int32_t* first, const Weights* weights, const T* under,
                                       Real* samples) const {
    int32_t pixels[2][std::max(kTaps, kLanes)];
    unsigned outside[2] = {};  // a bit for each tap
    for (int axis = 0; axis < 2; ++axis) {
      for (int tap = 0; tap < kTaps; tap += kLanes) {
        const Ints own = first[axis] + tap + lane_numbers();
        const Ints inside = folds_[axis].into_image(own);
        store(pixels[axis] + tap, inside);
        if (image_.padding == Padding::kConstant) outside[axis] |= sign_bits(inside != own) << tap;
      }
    }
    const int channels = image_.channels;
    const T* rows[kTaps];
    for (int row = 0; row < kTaps; ++row) {
      rows[row] = reinterpret_cast<const T*>(image_.data + pixels[1][row] * image_.row_bytes);
    }
    T window[kTaps][kRoom] = {};
#pragma GCC unroll 1
    for (int tap = 0, element = 0; tap < kTaps; ++tap) {
      const unsigned rows_outside = outside[0] >> tap & 1 ? ~0u : outside[1];
#pragma GCC unroll 1
      for (int channel = 0; channel < channels; ++channel, ++element) {
        const int source = pixels[0][tap] * channels + channel;
        for (int row = 0; row < kTaps; ++row) window[row][element] = rows[row][source];
        for (unsigned left = rows_outside % (1 << kTaps); left != 0; left &= left - 1) {
          const int row = std::countr_zero(left);
          // A fill of NaN must not mark the points that lie exactly on a pixel.
          const bool counts = std::integral<T> || (weights[0][tap] != 0 && weights[1][row] != 0);
          window[row][element] = counts ? under[channel] : 0;
        }
      }
    }
    sum(reinterpret_cast<const uint8_t*>(window), sizeof(window[0]), weights, samples);
  }

  const Image image_;
  const Fold<0> folds_[2];
  const int read_elements_;
  const int64_t last_offset_;  // of a window whose vectors end inside the image
};

template <typename T, int kTaps>
void blend_windows(const Image& image, const PositionReader& reader, const Tile& tile,
                   const Canvas& canvas) {
  Positions positions[kTileVectors];
  reader.read(tile, positions);
  // The filters are symmetric, so a mirrored position reads the same, and mostly without padding.
  const Fold<fraction_bits(kTaps)> along_x(image, 0), along_y(image, 1);
  for (int vector = 0; canvas.fill && vector < tile.vectors(); ++vector) {
    positions[vector].x = along_x.into_period(positions[vector].x);
    positions[vector].y = along_y.into_period(positions[vector].y);
  }
  const WindowBlend<T, kTaps> windows(image);
  const int channels = image.channels;
  canvas.for_each_vector(
      tile, image.pixel_bytes, [&](int vector, int, uint8_t* pixels, const uint8_t* under) {
        RealFor<T> samples[kLanes * kMaxChannels];
#pragma GCC unroll 1
        for (int lane = 0; lane < kLanes; ++lane) {
          windows.blend(positions[vector].x[lane], positions[vector].y[lane],
                        reinterpret_cast<const T*>(under) + lane * channels, under == pixels,
                        samples + lane * channels);
        }
        for (int element = 0; element < kLanes * channels; element += kWidth<T>) {
          store_reals(reinterpret_cast<T*>(pixels) + element, load_reals(samples + element));
        }
      });
}

template <typename T>
Kernel with_taps(int taps) {
  constexpr std::array kBlends{blend_windows<T, 2>, blend_windows<T, 4>, blend_windows<T, 8>};
  return {kBlends[taps / 4], taps, fraction_bits(taps)};
}

}  // namespace

Kernel window_kernel(c10::ScalarType dtype, int taps) {
  switch (dtype) {
    case c10::ScalarType::Byte:
      return with_taps<uint8_t>(taps);
    case c10::ScalarType::UInt16:
      return with_taps<uint16_t>(taps);
    case c10::ScalarType::Short:
      return with_taps<int16_t>(taps);
    case c10::ScalarType::Float:
      return with_taps<float>(taps);
    case c10::ScalarType::Double:
      return with_taps<double>(taps);
    default:
      return {};
  }
}

void blend_bytes_at(const Image& image, double x, double y, uint8_t* pixel) {
  constexpr int kPixel = 1 << fraction_bits(2);
  float samples[kWidth<float>] = {};
  WindowBlend<uint8_t, 2>(image).blend(x * kPixel, y * kPixel, pixel, /*is_background=*/false,
                                       samples);
  store_reals(pixel, load_reals(samples), image.channels);
}

}  // namespace torch_ascend_ops::cpu::warp_cv
