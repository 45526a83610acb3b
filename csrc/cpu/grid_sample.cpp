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

#include "csrc/cpu/grid_sample/interpolate.h"
#include "csrc/cpu/grid_sample/locate.h"
#include "csrc/cpu/grid_sample/read_grid.h"
#include "csrc/cpu/grid_sample/scattered.h"
#include "csrc/cpu/kernels.h"
#include "csrc/cpu/memory.h"

namespace torch_ascend_ops::cpu {
namespace sampling {
namespace {

// More channels than this are shared out too, so that a few points still occupy every thread.
constexpr int64_t kChannelsPerTask = 256;

Layout layout_of(const at::Tensor& input) {
  Layout layout{static_cast<int>(input.dim() - 2), {}, {}, input.stride(1)};
  for (int axis = 0; axis < layout.axes; ++axis) {
    layout.sizes[axis] = input.size(-1 - axis);
    layout.strides[axis] = layout.sizes[axis] > 1 ? input.stride(-1 - axis) : 0;
  }
  return layout;
}

template <typename T>
using Interpolator = void(Layout, const CellsFor<T>*, Planes<T>);

template <typename T, int kAxes>
Interpolator<T>* interpolator(const Layout& layout, Interpolation interpolation, int64_t channels) {
  if (interpolation == Interpolation::kNearest) return copy_nearest<T, kAxes>;
  if (layout.channel_stride == 1 && channels >= kWidth<T>) return blend_across_channels<T, kAxes>;
  // A pair of doubles is no faster to load than two.
  if constexpr (!std::is_same_v<T, double>) {
    if (layout.strides[0] == 1) return blend_across_points<T, kAxes, true>;
  }
  return blend_across_points<T, kAxes, false>;
}

template <typename T>
void sample(const at::Tensor& given_input, const at::Tensor& grid, const GridSampleOptions& options,
            const at::Tensor& output) {
  using Real = at::opmath_type<T>;
  const int64_t batch = output.size(0), channels = output.size(1);
  const int64_t points = output.numel() / (batch * channels);
  const GridReader<Real> reader(grid);
  const bool interleave = repays_interleaving(given_input, points) &&
                          is_scattered(reader, layout_of(given_input), batch, points);
  const at::Tensor input = interleave ? interleaved<T>(given_input) : given_input;
  const Layout layout = layout_of(input);
  const Locator<Real> locator(layout, options);

  const int64_t image_stride = input.stride(0);
  const int64_t blocks = at::divup(points, kBlockPoints);
  const int64_t slices = at::divup(channels, kChannelsPerTask);
  const int64_t tasks = batch * slices * blocks;
  const T* pixels = input.const_data_ptr<T>();
  T* samples = output.mutable_data_ptr<T>();

  const int64_t grain = at::divup(kSamplesPerThread, output.numel() / tasks);
  at::parallel_for(0, tasks, grain, [&](int64_t begin, int64_t end) {
    Coordinates<Real> coordinates;
    Cells<Real> cells[kBlockPoints / kWidth<T>];
    for (int64_t task = begin; task < end; ++task) {
      const int64_t image = task / blocks / slices;
      const int64_t first_channel = task / blocks % slices * kChannelsPerTask;
      const int64_t first_point = task % blocks * kBlockPoints;
      const Planes<T> planes{
          pixels + image * image_stride + first_channel * layout.channel_stride,
          samples + (image * channels + first_channel) * points + first_point, points,
          std::min(kChannelsPerTask, channels - first_channel),
          static_cast<int>(std::min<int64_t>(kBlockPoints, points - first_point))};
      reader.read(image, first_point, planes.points, coordinates);
      locator.locate(coordinates, planes.points, cells);
      const auto choose = layout.axes == 2 ? interpolator<T, 2> : interpolator<T, 3>;
      choose(layout, options.interpolation, planes.channels)(layout, cells, planes);
    }
  });
}

}  // namespace
}  // namespace sampling

void grid_sample(const at::Tensor& input, const at::Tensor& grid, const GridSampleOptions& options,
                 const at::Tensor& output) {
  prefer_huge_pages(output);
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, input.scalar_type(), "grid_sample",
      [&] { sampling::sample<scalar_t>(input, grid, options, output); });
}

}  // namespace torch_ascend_ops::cpu
