#include "csrc/npu/sampling/sampling.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/bit_cast.h>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"

namespace torch_ascend_ops::npu {
namespace {

using tao::Element;

bool supports(const SamplingProblem& problem) {
  return computes<tao::sampling::kSamplingNeeds>(problem);
}

// The float32 that stands for a pixel of this value inside the kernel.
uint32_t fill_bits(double value, at::ScalarType dtype, Filter filter) {
  const auto bits_of = [](float number) { return c10::bit_cast<uint32_t>(number); };
  if (filter != Filter::kNearest || dtype == at::kFloat) return bits_of(value);
  if (dtype == at::kHalf) return bits_of(static_cast<int16_t>(at::Half(value).x));
  if (dtype == at::kBFloat16) return bits_of(static_cast<int16_t>(at::BFloat16(value).x));
  const auto integer = static_cast<int64_t>(value);
  const size_t bytes = c10::elementSize(dtype);
  return bytes == 1   ? bits_of(static_cast<uint8_t>(integer))
         : bytes == 2 ? bits_of(static_cast<int16_t>(integer))
                      : static_cast<uint32_t>(integer);
}

bool is_shared(const at::Tensor& tensor) { return tensor.size(0) == 1 || tensor.stride(0) == 0; }

at::Tensor without_repeats(const at::Tensor& tensor) {
  return is_shared(tensor) ? tensor.narrow(0, 0, 1) : tensor;
}

void set_input(SamplingArguments& arguments, const at::Tensor& input) {
  // The kernel pads the channels of such an input to 16, so a few are better made planar. So are
  // bytes, of which 16 do not fill a block.
  constexpr int64_t kLeastChannelsLast = 8;
  const at::Tensor interleaved = input.movedim(1, -1);
  const bool channels_last = input.size(1) >= kLeastChannelsLast && input.element_size() > 1 &&
                             !input.is_contiguous() && interleaved.is_contiguous();
  arguments.problem.channels_last = channels_last;
  arguments.input = flat_bytes(channels_last ? interleaved : input);
}

void set_points(SamplingArguments& arguments, const Locations& locations) {
  tao::sampling::Problem& problem = arguments.problem;
  problem.has_points = locations.points.defined();
  if (!problem.has_points) return;
  problem.coordinate = element_of(locations.points.scalar_type());
  const at::Tensor points = without_repeats(locations.points);
  at::Tensor planes = points.movedim(-1, 1);
  if (locations.y_points.defined()) {
    const at::Tensor& y = locations.y_points;
    planes = y.new_empty({y.size(0), 2, y.size(1), y.size(2)});
    planes.select(1, 0).copy_(points.squeeze(-1));
    planes.select(1, 1).copy_(y.squeeze(-1));
  }
  problem.shares_points = planes.size(0) == 1;
  problem.planar_points = planes.is_contiguous();
  arguments.points = flat_bytes(problem.planar_points ? planes : points);
}

void set_fill(SamplingArguments& arguments, const at::Tensor& input, const Sampling& sampling) {
  std::vector<uint32_t> bits;
  for (const double value : sampling.fill) {
    bits.push_back(fill_bits(value, input.scalar_type(), sampling.filter));
  }
  if (bits.empty()) return;
  const bool is_uniform = std::equal(bits.begin() + 1, bits.end(), bits.begin());
  arguments.problem.fill_count = is_uniform ? 1 : bits.size();
  arguments.problem.fill_bits = bits[0];
  if (is_uniform) return;
  arguments.fills = at::from_blob(bits.data(), {input.size(1)}, at::kFloat).to(input.device());
}

void sample(const at::Tensor& input, const Sampling& sampling, const at::Tensor& output) {
  const SamplingArguments arguments = sampling_arguments(input, sampling, output.sizes().slice(2));
  const at::Tensor planar = output.is_contiguous() ? output : output.new_empty(output.sizes());
  launch("aclnnTaoSampling", arguments.input, arguments.points, arguments.matrix, arguments.fills,
         ToList(arguments.problem), flat_bytes(planar));
  if (!planar.is_same(output)) output.copy_(planar);
}

const SlotFiller filler(sampling_slot, at::kPrivateUse1, sample, supports);

}  // namespace

Element element_of(at::ScalarType dtype, Filter filter) {
  if (filter == Filter::kNearest) {
    const size_t bytes = c10::elementSize(dtype);
    return bytes == 1 ? Element::kUint8 : bytes == 2 ? Element::kInt16 : Element::kFloat;
  }
  return element_of(dtype);
}

at::Tensor flat_bytes(const at::Tensor& tensor) { return bytes_of(as_contiguous(tensor)).view(-1); }

SamplingArguments sampling_arguments(const at::Tensor& input, const Sampling& sampling,
                                     at::IntArrayRef size) {
  const Locations& locations = sampling.locations;
  SamplingArguments arguments;
  tao::sampling::Problem& problem = arguments.problem;
  problem.rank = size.size();
  problem.batch = input.size(0);
  problem.channels = input.size(1);
  for (int32_t axis = 0; axis < problem.rank; ++axis) {
    problem.input_size[axis] = input.size(-1 - axis);
    problem.output_size[axis] = size[problem.rank - 1 - axis];
  }
  problem.source = locations.source;
  problem.filter = sampling.filter;
  problem.padding = sampling.padding;
  problem.pixel = element_of(input.scalar_type(), sampling.filter);
  problem.align_corners = locations.align_corners;
  problem.first_dim_first = locations.first_dim_first;
  if (locations.matrix.defined()) {
    problem.matrix_rows = locations.matrix.size(1);
    problem.shares_matrix = is_shared(locations.matrix);
    arguments.matrix = as_contiguous(without_repeats(locations.matrix));
  }
  set_input(arguments, input);
  set_points(arguments, locations);
  set_fill(arguments, input, sampling);
  return arguments;
}

}  // namespace torch_ascend_ops::npu
