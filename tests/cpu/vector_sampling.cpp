// The sampler's forward pass and the 16-bit conversions against scalar loops. It needs torch's
// headers but not its libraries, so that `make check-aarch64` can run the NEON forms.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "csrc/cpu/sampling/forward.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

constexpr int kSize = 9, kPoints = 523, kFill = 7;

bool same(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Every value, and the tie between it and the next.
template <typename T>
bool converts() {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const T value(bits, T::from_bits()), next(bits + 1, T::from_bits());
    const float tie = float(value) / 2 + float(next) / 2;
    T rounded;
    store_reals(&rounded, splat<Vector<float>>(tie), 1);
    if (!same(load_reals(&value, 1)[0], value) || !same(rounded, T(tie))) {
      std::printf("a conversion is wrong for the bits %#x\n", bits);
      return false;
    }
  }
  return true;
}

double tap_weight(Filter filter, double position, int tap) {
  const double gap = std::abs(position - tap);
  if (filter == Filter::kNearest) return tap == std::nearbyint(position);
  if (filter == Filter::kLinear) return std::fdim(1, gap);
  if (gap < 1) return (1.25 * gap - 2.25) * gap * gap + 1;
  return gap < 2 ? -0.75 * (gap - 1) * (gap - 2) * (gap - 2) : 0;
}

// Sums over the taps of the axes up to `axis`.
template <typename T>
double plain_sample(const ForwardProblem& problem, const T* pixel, const float* position,
                    int axis) {
  if (axis < 0) return static_cast<double>(*pixel);
  double sum = 0;
  for (int tap = -kSize; tap < 2 * kSize; ++tap) {
    const double weight = tap_weight(problem.rule.filter, position[axis], tap);
    if (weight == 0) continue;
    const int wrapped = (tap + kSize) % kSize;
    const T* next = pixel + wrapped * problem.layout.strides[axis];
    const bool reads_fill = wrapped != tap && problem.rule.padding == Padding::kConstant;
    sum += weight * (reads_fill ? (problem.fill ? kFill : 0)
                                : plain_sample(problem, next, position, axis - 1));
  }
  return sum;
}

void in_turn(int64_t tasks, int64_t, c10::function_ref<void(int64_t, int64_t)> run) {
  run(0, tasks);
}

// Pixels are small whole numbers and positions multiples of 1/2, so every sum is exact.
template <typename T>
bool samples(Rule rule, int axes, int channels, bool reads_interleaved, bool interleaves,
             bool has_fill = true) {
  std::mt19937 engine;
  const int plane = axes == 2 ? kSize * kSize : kSize * kSize * kSize;
  std::vector<T> input(channels * plane), output(channels * kPoints), fill(channels, kFill);
  for (T& pixel : input) pixel = engine() % 100;
  const std::vector<RealFor<T>> real_fill(channels, kFill);
  std::vector<float> positions(kPoints * axes);
  for (size_t index = 0; index < positions.size(); ++index) {
    // The first vectors are clear of the edges.
    positions[index] = index < 100 ? 1 + engine() % 12 / 2.0f : engine() % 28 / 2.0f - 3;
  }
  const int64_t step = reads_interleaved ? channels : 1;
  ForwardProblem problem{.dtype = c10::CppTypeToScalarType<T>::value,
                         .element_bytes = sizeof(T),
                         .layout = {axes,
                                    {kSize, kSize, axes == 3 ? kSize : 1},
                                    {step, step * kSize, axes == 3 ? step * kSize * kSize : 0},
                                    reads_interleaved ? 1 : plane},
                         .rule = rule,
                         .locations = {.source = Source::kPositions,
                                       .axes = axes,
                                       .batch = 1,
                                       .output_sizes = {kPoints, 1, 1},
                                       .points_dtype = c10::ScalarType::Float,
                                       .points_element_bytes = sizeof(float)},

                         .channels = channels,
                         .input = input.data(),
                         .output = output.data(),
                         .interleaves = interleaves,
                         .fill = real_fill.data()};
  if (rule.filter == Filter::kNearest) problem.fill = fill.data();
  if (!has_fill) problem.fill = nullptr;
  for (int axis = 0; axis < axes; ++axis) {
    problem.locations.components[axis] = {&positions[axis], 0, {axes}};
  }
  sample_forward(problem, {1, in_turn});

  for (int index = 0; index < channels * kPoints; ++index) {
    const int channel = interleaves ? index % channels : index / kPoints;
    const int point = interleaves ? index / channels : index % kPoints;
    double expected = plain_sample(problem, &input[channel * problem.layout.channel_stride],
                                   &positions[point * axes], axes - 1);
    if constexpr (std::is_integral_v<T>) {
      expected = std::max<double>(std::nearbyint(expected), std::numeric_limits<T>::min());
    }
    if (!same(output[index], static_cast<T>(expected))) {
      std::printf("sampling is wrong: %d axes, %d taps, channel %d of %d, point %d\n", axes,
                  static_cast<int>(rule.filter), channel, channels, point);
      return false;
    }
  }
  return true;
}

template <typename T>
bool samples_on_every_path() {
  bool passed = true;
  for (const Filter filter : {Filter::kNearest, Filter::kLinear, Filter::kCubic}) {
    for (const int channels : {1, 2, 3, 4, 9}) {
      // Without a fill, planes take the shortcuts.
      passed &= samples<T>({filter, Padding::kConstant}, 2, channels, false, false, false) &&
                samples<T>({filter, Padding::kConstant}, 2, channels, true, true) &&
                samples<T>({filter, Padding::kWrap}, 2, channels, true, false) &&
                samples<T>({filter, Padding::kConstant}, 3, channels, channels % 2, false);
    }
  }
  return passed;
}

template <typename... Ts>
bool samples_each() {
  return (samples_on_every_path<Ts>() && ...);
}

}  // namespace
}  // namespace torch_ascend_ops::cpu::sampling

int main() {
  using namespace torch_ascend_ops::cpu::sampling;
  const bool passed = converts<c10::Half>() && converts<c10::BFloat16>() &&
                      samples_each<float, c10::Half, c10::BFloat16, uint8_t, int16_t, uint16_t>();
  if (passed) std::puts("The sampler agrees with scalar loops.");
  return passed ? 0 : 1;
}
