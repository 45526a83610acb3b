// Chooses the kernels of the linear and cubic filters. Each choice costs build time, so the rarer
// dtypes and layouts have only the kernel that takes any strides.
#include "csrc/cpu/sampling/across_channels.h"
#include "csrc/cpu/sampling/across_points.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

template <typename T, typename... Others>
constexpr bool kIsOneOf = (std::is_same_v<T, Others> || ...);

template <typename T, int kAxes, int kTaps>
PixelKernel<RealFor<T>, kTaps>* tile_kernel(const Layout& layout, int64_t channels) {
  if constexpr (kAxes == 2 ? kIsOneOf<T, uint8_t, uint16_t, float>
                           : kIsOneOf<T, float> && kTaps == 2) {
    if (layout.channel_stride == 1 && channels == 3 && can_load_runs<T, kTaps, 3>(layout)) {
      return AcrossPoints<T, kAxes, kTaps, 3>::blend;
    }
    if (layout.channel_stride == 1 && channels == 4 && can_load_runs<T, kTaps, 4>(layout)) {
      return AcrossPoints<T, kAxes, kTaps, 4>::blend;
    }
  }
  if constexpr (!kIsOneOf<T, int8_t, int16_t, uint16_t>) {
    if (layout.channel_stride == 1 && channels >= kWidth<T>)
      return sample_across_channels<T, kAxes, kTaps>;
  }
  if constexpr (!kIsOneOf<T, int8_t>) {
    if (can_load_runs<T, kTaps, 1>(layout)) return AcrossPoints<T, kAxes, kTaps, 1>::blend;
  }
  return AcrossPoints<T, kAxes, kTaps, kSingly>::blend;
}

template <typename T>
void blend_point(const Layout& layout, std::span<const WeightedPixel> pixels,
                 const TileSamples& tile, int point) {
  T* output = static_cast<T*>(tile.output) + point * tile.point_stride;
  for (int64_t channel = 0; channel < tile.channels; ++channel) {
    const T* plane = static_cast<const T*>(tile.input) + channel * layout.channel_stride;
    double total = 0;
    for (const auto [offset, weight] : pixels) total += weight * to_real(plane[offset]);
    store_reals(output + channel * tile.channel_stride,
                splat<Reals<T>>(static_cast<RealFor<T>>(total)), 1);
  }
}

template <typename T, int kTaps>
PixelKernels<RealFor<T>, kTaps> kernels_for(const Layout& layout, int64_t channels) {
  const auto choose = layout.axes == 2 ? tile_kernel<T, 2, kTaps> : tile_kernel<T, 3, kTaps>;
  return {choose(layout, channels), blend_point<T>, kUnusedWeight<T>};
}

}  // namespace

template <typename Real, int kTaps>
PixelKernels<Real, kTaps> blend_kernels(c10::ScalarType dtype, const Layout& layout,
                                        int64_t channels) {
  if constexpr (std::is_same_v<Real, double>) {
    return kernels_for<double, kTaps>(layout, channels);
  } else {
    using Type = c10::ScalarType;
    if (dtype == Type::Half) return kernels_for<c10::Half, kTaps>(layout, channels);
    if (dtype == Type::BFloat16) return kernels_for<c10::BFloat16, kTaps>(layout, channels);
    if (dtype == Type::Byte) return kernels_for<uint8_t, kTaps>(layout, channels);
    if (dtype == Type::Char) return kernels_for<int8_t, kTaps>(layout, channels);
    if (dtype == Type::Short) return kernels_for<int16_t, kTaps>(layout, channels);
    if (dtype == Type::UInt16) return kernels_for<uint16_t, kTaps>(layout, channels);
    return kernels_for<float, kTaps>(layout, channels);
  }
}

template PixelKernels<float, 2> blend_kernels(c10::ScalarType, const Layout&, int64_t);
template PixelKernels<float, 4> blend_kernels(c10::ScalarType, const Layout&, int64_t);
template PixelKernels<double, 2> blend_kernels(c10::ScalarType, const Layout&, int64_t);
template PixelKernels<double, 4> blend_kernels(c10::ScalarType, const Layout&, int64_t);

}  // namespace torch_ascend_ops::cpu::sampling
