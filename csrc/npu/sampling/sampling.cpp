#include "csrc/npu/sampling/sampling.h"

#include <ATen/ops/from_blob.h>
#include <c10/util/bit_cast.h>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/rearrange.h"
#include "csrc/npu/core/supports.h"

namespace torch_ascend_ops::npu {
namespace {

using tao::Element;
using tao::sampling::Layout;
using tao::sampling::Step;

uint32_t bits_of(float number) { return c10::bit_cast<uint32_t>(number); }

bool supports(const SamplingProblem& problem) {
  const bool is_short = problem.dtype == at::kShort || problem.dtype == at::kUInt16;
  return computes<tao::sampling::kSamplingNeeds>(problem) &&
         (!is_short || tao::Converts(*served_chip(), Element::kInt16));
}

// The float32 that stands for a pixel of this value inside the kernel.
uint32_t fill_bits(double value, at::ScalarType dtype, Filter filter) {
  if (filter != Filter::kNearest || dtype == at::kFloat ||
      element_of(dtype, filter) == Element::kHalf)
    return bits_of(value);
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

Layout layout_of(const at::Tensor& input, const tao::sampling::Problem& problem) {
  // The kernel pads the channels of such an input to 16, so fewer are better made planar.
  constexpr int64_t kLeastChannelsLast = 8;
  if (input.is_contiguous() || !input.movedim(1, -1).is_contiguous()) return Layout::kPlanar;
  if (input.element_size() > 1) {
    return problem.channels >= kLeastChannelsLast ? Layout::kChannelsLast : Layout::kPlanar;
  }
  // A box that wraps around needs its seam on a block.
  const bool interleaves = problem.pixel == Element::kUint8 && problem.padding != Padding::kWrap &&
                           problem.channels <= tao::sampling::kMostInterleaved;
  return interleaves ? Layout::kInterleaved : Layout::kPlanar;
}

void set_input(SamplingArguments& arguments, const at::Tensor& input) {
  tao::sampling::Problem& problem = arguments.problem;
  problem.layout = layout_of(input, problem);
  arguments.input = flat_bytes(problem.layout == Layout::kPlanar ? input : input.movedim(1, -1));
  // A column lies in memory as a row does, and DMA moves a row much faster.
  auto& size = problem.input_size;
  if (problem.source != Source::kTransform &&
      size[problem.rank - 1] == tao::sampling::Product(size)) {
    std::swap(size[0], size[problem.rank - 1]);
    problem.first_dim_first = !problem.first_dim_first;
  }
}

void set_matrix(SamplingArguments& arguments, const Locations& locations) {
  tao::sampling::Problem& problem = arguments.problem;
  problem.matrix_is_in_tensor = locations.matrix.defined();
  if (problem.matrix_is_in_tensor) {
    problem.matrix_rows = locations.matrix.size(1);
    problem.shares_matrix = is_shared(locations.matrix);
    arguments.matrix = as_contiguous(without_repeats(locations.matrix));
  } else {
    const auto& numbers = locations.matrix_numbers;
    problem.matrix_rows = numbers.size() / (problem.rank + 1);
    std::transform(numbers.begin(), numbers.end(), problem.matrix_bits.begin(), bits_of);
  }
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
    rearrange(points, {}, planes.select(1, 0));
    rearrange(y, {}, planes.select(1, 1));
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
  tao::sampling::Problem& problem = arguments.problem;
  problem.has_fill = true;
  for (int32_t period = 1; period <= tao::sampling::kMostFills; ++period) {
    if (!std::equal(bits.begin() + period, bits.end(), bits.begin())) continue;
    problem.fill_period = period;
    std::copy_n(bits.begin(), period, problem.fill_bits.begin());
    return;
  }
  arguments.fills = at::from_blob(bits.data(), {input.size(1)}, at::kFloat).to(input.device());
}

void launch_steps(SamplingArguments& arguments, const at::Tensor& result) {
  at::Tensor workspace;
  for (const Step step : {Step::kVoting, Step::kPacking, Step::kSampling}) {
    arguments.problem.step = step;
    launch_step(workspace, "aclnnTaoSampling", arguments.input, arguments.points, arguments.matrix,
                arguments.fills, ToList(arguments.problem), flat_bytes(result));
    if (served_chip()->has_sync_all || workspace.numel() == 0) return;
  }
}

void sample(const at::Tensor& input, const Sampling& sampling, const at::Tensor& output) {
  SamplingArguments arguments = sampling_arguments(input, sampling, output.sizes().slice(2));
  tao::sampling::Problem& problem = arguments.problem;
  problem.pads_rows = MustPadRows(problem, *served_chip());
  const bool is_planar = output.is_contiguous();
  const at::Tensor in_memory = is_planar ? output : output.movedim(1, -1);
  problem.interleaves_output =
      !is_planar && !problem.pads_rows && problem.layout == Layout::kInterleaved;
  if (problem.interleaves_output || (is_planar && !problem.pads_rows)) {
    return launch_steps(arguments, in_memory);
  }
  const int64_t row = LongestRow(problem);
  const int64_t rows = tao::sampling::Product(problem.output_size) / row;
  at::Tensor planar =
      output.new_empty({problem.batch, problem.channels, rows, StoredPoints(problem) / rows});
  launch_steps(arguments, planar);
  planar = planar.narrow(-1, 0, row);
  rearrange(is_planar ? planar : planar.movedim(1, -1), {}, in_memory);
}

const SlotFiller filler(sampling_slot, at::kPrivateUse1, sample, supports);

}  // namespace

Element element_of(at::ScalarType dtype, Filter filter) {
  if (filter == Filter::kNearest) {
    const size_t bytes = c10::elementSize(dtype);
    const Element pair =
        tao::Converts(*served_chip(), Element::kInt16) ? Element::kInt16 : Element::kHalf;
    return bytes == 1 ? Element::kUint8 : bytes == 2 ? pair : Element::kFloat;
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
  set_matrix(arguments, locations);
  set_input(arguments, input);
  set_points(arguments, locations);
  set_fill(arguments, input, sampling);
  return arguments;
}

}  // namespace torch_ascend_ops::npu
