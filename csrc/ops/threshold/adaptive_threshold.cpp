#include "csrc/ops/threshold/adaptive_threshold.h"

#include <algorithm>
#include <cmath>

#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<AdaptiveThresholdKernel, AdaptiveThresholdProblem> adaptive_threshold_slot(
    "adaptive_threshold");

namespace {

constexpr const char* kOp = "cv.adaptiveThreshold";
// Wider than any image, and small enough for a table of weights and for sums in 64 bits.
constexpr int64_t kMaxBlockSize = (1 << 20) - 1;

// Numbered as in cv2.
enum Method { kMean, kGaussian };
enum Type { kBinary, kBinaryInv };

// OpenCV's: its own tables up to a radius of 4, and then a Gaussian with sigma = 0.3 radius + 0.5.
std::vector<float> gaussian_weights(int64_t radius) {
  constexpr int kSmall[][5] = {{2, 1}, {6, 4, 1}, {18, 14, 7, 2}, {60, 51, 30, 13, 4}};
  const double sigma = 0.3 * radius + 0.5;
  const auto height = [&](int64_t distance) -> double {
    if (radius <= std::ssize(kSmall)) return kSmall[radius - 1][distance];
    return std::exp(-0.5 * distance * distance / (sigma * sigma));
  };
  double total = height(0);
  for (int64_t distance = 1; distance <= radius; ++distance) total += 2 * height(distance);
  std::vector<float> weights(radius + 1);
  for (int64_t distance = 0; distance <= radius; ++distance) {
    weights[distance] = height(distance) / total;
  }
  return weights;
}

struct Options {
  double max_value;
  int64_t method;
  int64_t type;
  int64_t block_size;
  double c;
};

void check(const at::Tensor& src, const Options& options) {
  TORCH_CHECK(src.scalar_type() == at::kByte, kOp, ": src must be uint8, but got ",
              dtype_name(src.scalar_type()));
  TORCH_CHECK(src.dim() >= 2, kOp, ": src must be (H,W) or a batch (...,H,W), but has shape ",
              src.sym_sizes());
  TORCH_CHECK_VALUE(!std::isnan(options.max_value), kOp,
                    ": maxValue must be a number, but got nan");
  TORCH_CHECK_VALUE(options.method == kMean || options.method == kGaussian, kOp,
                    ": adaptiveMethod must be ADAPTIVE_THRESH_MEAN_C (0) or ",
                    "ADAPTIVE_THRESH_GAUSSIAN_C (1), but got ", options.method);
  TORCH_CHECK_VALUE(options.type == kBinary || options.type == kBinaryInv, kOp,
                    ": thresholdType must be THRESH_BINARY (0) or THRESH_BINARY_INV (1), but got ",
                    options.type);
  TORCH_CHECK_VALUE(
      options.block_size % 2 == 1 && options.block_size >= 3 && options.block_size <= kMaxBlockSize,
      kOp, ": blockSize must be odd, from 3 to ", kMaxBlockSize, ", but got ", options.block_size);
  TORCH_CHECK_VALUE(!std::isnan(options.c), kOp, ": C must be a number, but got nan");
}

AdaptiveRule rule_of(const Options& options) {
  const int64_t radius = options.block_size / 2;
  const bool inverted = options.type == kBinaryInv;
  const uint8_t value = std::nearbyint(std::clamp(options.max_value, 0.0, 255.0));
  // OpenCV rounds C differently for the two types, which are then not each other's opposite.
  const double offset = inverted ? std::floor(options.c) : std::ceil(options.c);
  return {.radius = radius,
          .weights = options.method == kGaussian ? gaussian_weights(radius) : std::vector<float>(),
          .offset = static_cast<int>(std::clamp(offset, -256.0, 256.0)),
          .above = inverted ? uint8_t{0} : value,
          .otherwise = inverted ? value : uint8_t{0}};
}

// `output` may be anything that the caller passed as the destination.
void write_threshold(const at::Tensor& src, const Options& options, const at::Tensor& output) {
  if (output.is_meta() || output.numel() == 0) return;
  const auto& [max_value, method, type, block_size, c] = options;
  const auto kernel =
      adaptive_threshold_slot.find({problem_of(src), block_size / 2, method == kGaussian});
  if (!kernel) {
    output.copy_(
        call_fallback("adaptive_threshold", {src, max_value, method, type, block_size, c})[0]);
    return;
  }
  const at::Tensor input = as_contiguous(src);
  const bool direct = output.is_contiguous() && !may_overlap(input, output);
  const at::Tensor target = direct ? output : src.new_empty(src.sizes());
  kernel(input, rule_of(options), target);
  if (!direct) output.copy_(target);
}

at::Tensor adaptive_threshold(const at::Tensor& src, double max_value, int64_t method, int64_t type,
                              int64_t block_size, double c) {
  const Options options{max_value, method, type, block_size, c};
  check(src, options);
  at::Tensor result = new_result(src, src.sym_sizes());
  write_threshold(src, options, result);
  return result;
}

void adaptive_threshold_into(const at::Tensor& src, double max_value, int64_t method, int64_t type,
                             int64_t block_size, double c, const at::Tensor& dst) {
  const Options options{max_value, method, type, block_size, c};
  check(src, options);
  check_destination(kOp, "dst", dst, src, src.sym_sizes());
  write_threshold(src, options, dst);
  mark_modified(dst);
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "adaptive_threshold(Tensor src, float max_value, int method, int type, int block_size, "
            "float c) -> Tensor",
            &adaptive_threshold);
  define_op(library,
            "adaptive_threshold_into(Tensor src, float max_value, int method, int type, "
            "int block_size, float c, Tensor(a!) dst) -> ()",
            &adaptive_threshold_into);
}

}  // namespace
}  // namespace torch_ascend_ops
