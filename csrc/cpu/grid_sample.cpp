// grid_sample on the CPU, for 2-D and 3-D images.
//
// Threads share out blocks of consecutive output points. A block goes through three steps that
// stay in cache: read the grid, locate each point's cell, interpolate every channel. Only the last
// step knows the input's dtype, and only the middle one the padding.
//
// Interpolation runs across channels where they are adjacent in memory, and otherwise across
// points, with the two neighbours along x in one load. Both use the same arithmetic in the same
// order, so neither the layout, the thread count nor the instruction set changes a finite result.
#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>

#include "csrc/cpu/grid_sample/across_channels.h"
#include "csrc/cpu/grid_sample/across_points.h"
#include "csrc/cpu/grid_sample/cache_plan.h"
#include "csrc/cpu/grid_sample/locate.h"
#include "csrc/cpu/grid_sample/read_grid.h"
#include "csrc/cpu/memory.h"
#include "csrc/sampling.h"

namespace torch_ascend_ops::cpu {
namespace sampling {
namespace {

// Fewer samples than this are not worth waking a thread for.
constexpr int64_t kSamplesPerThread = 8192;

Layout layout_of(const at::Tensor& input) {
  Layout layout{static_cast<int>(input.dim() - 2), {}, {}, input.stride(1), 0};
  for (int axis = 0; axis < layout.axes; ++axis) {
    layout.sizes[axis] = input.size(-1 - axis);
    layout.strides[axis] = layout.sizes[axis] > 1 ? input.stride(-1 - axis) : 0;
  }
  return layout;
}

template <typename T>
using Interpolator = void(Layout, const CellsFor<T>*, Planes<T>);

template <typename T, int kAxes>
Interpolator<T>* interpolator(const Layout& layout, Filter interpolation, int64_t channels) {
  const bool adjacent_channels = layout.channel_stride == 1 && channels >= kWidth<T>;
  if (interpolation == Filter::kNearest) {
    // The tile holds reals, and a 16-bit NaN would lose its bits on the way.
    if constexpr (std::is_floating_point_v<T>) {
      if (adjacent_channels) return copy_across_channels<T>;
    }
    return copy_across_points<T, kAxes>;
  }
  if (adjacent_channels) return blend_across_channels<T, kAxes>;
  // A pair of doubles is no faster to load than two.
  if constexpr (!std::is_same_v<T, double>) {
    if (layout.strides[0] == 1) return blend_across_points<T, kAxes, true>;
  }
  return blend_across_points<T, kAxes, false>;
}

template <typename T>
void sample(const at::Tensor& input, const at::Tensor& grid, const GridSampleOptions& options,
            const at::Tensor& output) {
  using Real = at::opmath_type<T>;
  const int64_t batch = input.size(0), channels = input.size(1), image_stride = input.stride(0);
  const int64_t points = output.numel() / (batch * channels);
  const T* pixels = input.const_data_ptr<T>();
  T* samples = output.mutable_data_ptr<T>();

  Layout layout = layout_of(input);
  const GridReader<Real> reader(grid);
  const Locator<Real> locator(layout, options);
  const auto choose_interpolator = layout.axes == 2 ? interpolator<T, 2> : interpolator<T, 3>;
  const CachePlan plan = plan_for_cache(input, layout, reader, points);
  layout.look_ahead = plan.look_ahead;

  // A task is one block of one pass over one image.
  const int64_t blocks = at::divup(points, kBlockPoints);
  const int64_t passes = at::divup(channels, plan.channels_per_pass);
  const int64_t tasks = batch * passes * blocks;
  const int64_t grain = at::divup(kSamplesPerThread, output.numel() / tasks);
  at::parallel_for(0, tasks, grain, [&](int64_t begin, int64_t end) {
    Coordinates<Real> coordinates;
    Cells<Real> cells[kBlockPoints / kWidth<T>];
    int64_t image = begin / blocks / passes, pass = begin / blocks % passes, block = begin % blocks;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t channel = pass * plan.channels_per_pass, point = block * kBlockPoints;
      const Planes<T> planes{pixels + image * image_stride + channel * layout.channel_stride,
                             samples + (image * channels + channel) * points + point, points,
                             std::min(plan.channels_per_pass, channels - channel),
                             static_cast<int>(std::min<int64_t>(kBlockPoints, points - point))};
      reader.read(image, point, planes.points, coordinates);
      locator.locate(coordinates, planes.points, cells);
      choose_interpolator(layout, options.interpolation, planes.channels)(layout, cells, planes);
      if (++block == blocks) block = 0, ++pass;
      if (pass == passes) pass = 0, ++image;
    }
  });
}

}  // namespace
}  // namespace sampling

static bool supports(const SamplingProblem& problem) {
  return problem.source == Source::kGrid && problem.filter != Filter::kCubic &&
         at::isFloatingType(problem.dtype);
}

static void grid_sample(const at::Tensor& input, const Sampling& how, const at::Tensor& output) {
  const at::Tensor& grid = how.locations.points;
  const sampling::GridSampleOptions options{how.filter, how.padding, how.locations.align_corners};
  prefer_huge_pages(output);
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, input.scalar_type(), "grid_sample",
      [&] { sampling::sample<scalar_t>(input, grid, options, output); });
}

const SlotFiller filler(sampling_slot, at::kCPU, grid_sample, supports);

}  // namespace torch_ascend_ops::cpu
