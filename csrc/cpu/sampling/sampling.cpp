// grid_sample, remap and warp on the CPU, for 2-D and 3-D images.
//
// Threads share out tiles of consecutive output points, and a tile may span many small images. It
// goes through parts that hand their results on in small buffers, so that their variants add up and
// do not multiply:
//
//   positions.h          where to read: a grid, positions or a transform become positions in pixels
//   filter.h, padding.h  along each axis, a position becomes taps with weights and slopes
//   locate.h             the taps of all axes become cells, which lie inside the image
//   pixels.h, gather.h   kernels load the cells, blend them and store the samples
//
// forward.cpp walks the tiles as cache_plan.h says, unless one of shortcuts.h applies. The backward
// pass shares the first three parts. A sample depends on nothing but its own position, and all
// kernels use the same arithmetic in the same order. So neither the layout nor the thread count
// changes a finite result.
#include <ATen/Parallel.h>
#include <c10/core/ScalarType.h>

#include <limits>
#include <vector>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/forward.h"
#include "csrc/cpu/sampling/tensors.h"

namespace torch_ascend_ops::cpu {
namespace {

// The op has rounded and saturated an integer image's fill, but a double cannot hold the largest
// 64-bit integers.
template <typename T>
T to_element(double value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T kLargest = std::numeric_limits<T>::max();
    return value < static_cast<double>(kLargest) ? static_cast<T>(value) : kLargest;
  } else {
    T element;
    store_reals(&element, splat<Reals<T>>(static_cast<RealFor<T>>(value)), 1);
    return element;
  }
}

template <typename... Ts>
std::vector<char> fill_among(at::ScalarType dtype, const std::vector<double>& fill,
                             int64_t channels) {
  std::vector<char> bytes(channels * c10::elementSize(dtype));
  const auto convert = [&]<typename T>(T) {
    if (dtype != c10::CppTypeToScalarType<T>::value) return;
    for (int64_t channel = 0; channel < channels; ++channel) {
      store(&bytes[channel * sizeof(T)], to_element<T>(fill[fill.size() == 1 ? 0 : channel]));
    }
  };
  (convert(Ts{}), ...);
  return bytes;
}

}  // namespace

std::vector<char> sampling::fill_elements(const Sampling& how, at::ScalarType dtype,
                                          int64_t channels) {
  if (how.fill.empty()) return {};
  if (const std::vector<int64_t>& exact = how.exact_fill; !exact.empty()) {
    std::vector<char> bytes(channels * sizeof(int64_t));
    for (int64_t channel = 0; channel < channels; ++channel) {
      store(&bytes[channel * sizeof(int64_t)], exact[exact.size() == 1 ? 0 : channel]);
    }
    return bytes;
  }
  return fill_among<bool, uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t, int64_t,
                    c10::Half, c10::BFloat16, float, double>(dtype, how.fill, channels);
}

namespace {

// As the pixel kernels take it.
std::vector<char> fill_of(const Sampling& how, at::ScalarType dtype, int64_t channels) {
  if (how.filter != Filter::kNearest && dtype != at::kDouble) dtype = at::kFloat;
  return sampling::fill_elements(how, dtype, channels);
}

void parallel_for(int64_t tasks, int64_t grain, c10::function_ref<void(int64_t, int64_t)> run) {
  at::parallel_for(0, tasks, grain, run);
}

void sample(const at::Tensor& input, const Sampling& how, const at::Tensor& output) {
  const sampling::Layout layout = sampling::layout_of(input);
  const std::vector<char> fill = fill_of(how, input.scalar_type(), input.size(1));
  prefer_huge_pages(output);
  sampling::sample_forward({.dtype = input.scalar_type(),
                            .element_bytes = input.element_size(),
                            .layout = layout,
                            .rule = sampling::rule_of(how),
                            .locations = sampling::locations_of(how.locations, layout, output),
                            .channels = input.size(1),
                            .image_stride = input.stride(0),
                            .input = input.const_data_ptr(),
                            .output = output.mutable_data_ptr(),
                            .interleaves = !output.is_contiguous(),
                            .fill = fill.empty() ? nullptr : fill.data()},
                           {at::get_num_threads(), parallel_for});
}

const SlotFiller filler(sampling_slot, at::kCPU, sample);

}  // namespace
}  // namespace torch_ascend_ops::cpu
