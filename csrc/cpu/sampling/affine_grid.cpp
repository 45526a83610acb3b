// affine_grid on the CPU, forward and backward. Both go through the grid in the sampler's tiles.
// Along a row only x changes, so a point costs one product for each component.
#include "csrc/ops/sampling/affine_grid.h"

#include <ATen/Dispatch.h>
#include <ATen/Parallel.h>

#include <vector>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/tensors.h"

namespace torch_ascend_ops::cpu {
namespace {

using sampling::for_each_row;
using sampling::kMaxAxes;
using sampling::kTilePoints;
using sampling::PerAxis;

// Fewer points than this are not worth waking a thread for.
constexpr int64_t kTaskPoints = 64 * kTilePoints;

// The grid's shape, and the normalised coordinate of each pixel along each axis.
template <typename Real>
struct Lattice {
  Lattice(const at::Tensor& grid, bool align_corners) : axes(grid.size(-1)) {
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t size = sizes[axis] = grid.size(-2 - axis);
      const Real span = align_corners ? std::max<int64_t>(size - 1, 1) : size;
      coordinates[axis].resize(size);
      for (int64_t pixel = 0; pixel < size; ++pixel) {
        coordinates[axis][pixel] = (2 * pixel + 1 - size) / span;
      }
      points *= size;
    }
    image_tasks = at::divup(points, kTaskPoints);
  }

  // Calls `visit(image, first, count)` for each tile of a task.
  template <typename Visit>
  void for_each_tile(int64_t task, Visit visit) const {
    const int64_t image = task / image_tasks, begin = task % image_tasks * kTaskPoints;
    const int64_t end = std::min(begin + kTaskPoints, points);
    for (int64_t first = begin; first < end; first += kTilePoints) {
      visit(image, first, static_cast<int>(std::min<int64_t>(kTilePoints, end - first)));
    }
  }

  template <typename Run>
  void for_each_task(int64_t batch, Run run) const {
    at::parallel_for(0, batch * image_tasks, at::divup(kTaskPoints, points),
                     [&](int64_t begin, int64_t end) {
                       for (int64_t task = begin; task < end; ++task) run(task);
                     });
  }

  int axes;
  PerAxis sizes{1, 1, 1};
  int64_t points = 1;
  int64_t image_tasks;
  std::vector<Real> coordinates[kMaxAxes];
};

template <typename Real>
using Theta = std::array<std::array<Real, kMaxAxes + 1>, kMaxAxes>;

// The compiler turns the loop over the row into vectors.
template <int kAxes, typename Real>
[[gnu::noinline]] void fill_tile(const Lattice<Real>& lattice, const Theta<Real> theta,
                                 int64_t first, int count, Real* __restrict tile) {
  for_each_row(lattice.sizes, first, count, [&](const PerAxis& start, int done, int length) {
    Real rests[kAxes];
    for (int part = 0; part < kAxes; ++part) {
      rests[part] = theta[part][kAxes];
      for (int axis = kAxes - 1; axis > 0; --axis) {
        rests[part] += theta[part][axis] * lattice.coordinates[axis][start[axis]];
      }
    }
    const Real* xs = lattice.coordinates[0].data() + start[0];
    for (int step = 0; step < length; ++step) {
      for (int part = 0; part < kAxes; ++part) {
        tile[(done + step) * kAxes + part] = rests[part] + theta[part][0] * xs[step];
      }
    }
  });
}

template <typename T>
void make_grid(const at::Tensor& theta, bool align_corners, const at::Tensor& grid) {
  using Real = RealFor<T>;
  const Lattice<Real> lattice(grid, align_corners);
  const int axes = lattice.axes;
  const auto fill = axes == 2 ? fill_tile<2, Real> : fill_tile<3, Real>;
  const T* const matrices = theta.const_data_ptr<T>();
  const at::IntArrayRef strides = theta.strides();
  T* const data = grid.mutable_data_ptr<T>();
  lattice.for_each_task(grid.size(0), [&](int64_t task) {
    Theta<Real> matrix{};
    for (int part = 0; part < axes; ++part) {
      for (int column = 0; column <= axes; ++column) {
        matrix[part][column] = to_real(matrices[task / lattice.image_tasks * strides[0] +
                                                part * strides[1] + column * strides[2]]);
      }
    }
    lattice.for_each_tile(task, [&](int64_t image, int64_t first, int count) {
      T* output = data + (image * lattice.points + first) * axes;
      if constexpr (std::is_same_v<T, Real>) {
        fill(lattice, matrix, first, count, output);
      } else {
        Real tile[kTilePoints * kMaxAxes];
        fill(lattice, matrix, first, count, tile);
        for (int done = 0, all = count * axes; done < all; done += kWidth<T>) {
          store_reals(output + done, load_reals(tile + done, all - done), all - done);
        }
      }
    });
  });
}

void affine_grid(const at::Tensor& theta, bool align_corners, const at::Tensor& grid) {
  prefer_huge_pages(grid);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, grid.scalar_type(), "affine_grid",
                                  [&] { make_grid<scalar_t>(theta, align_corners, grid); });
}

// Adds a tile's share of the gradient. Only the sums along one row of the tile are in Real.
template <typename Real>
void add_tile(const Lattice<Real>& lattice, const sampling::Positions<Real>& upstream,
              int64_t first, int count, Theta<double>& sums) {
  for_each_row(lattice.sizes, first, count, [&](const PerAxis& start, int done, int length) {
    const Real* xs = lattice.coordinates[0].data() + start[0];
    for (int part = 0; part < lattice.axes; ++part) {
      Vector<Real> plain{}, by_x{};
      for (int step = 0; step < length; step += kWidth<Real>) {
        prefetch<Cache::kFirstLevel>(upstream.upcoming.stretches[part], done + step);
        const auto values = load_reals(upstream.along[part] + done + step, length - step);
        plain += values;
        by_x += values * load_reals(xs + step, length - step);
      }
      double total = 0, total_by_x = 0;
      for (int lane = 0; lane < kWidth<Real>; ++lane)
        total += plain[lane], total_by_x += by_x[lane];
      sums[part][0] += total_by_x;
      for (int axis = 1; axis < lattice.axes; ++axis) {
        sums[part][axis] += total * lattice.coordinates[axis][start[axis]];
      }
      sums[part][lattice.axes] += total;
    }
  });
}

// One sum for each task, added up in order, so that the thread count changes no bit.
template <typename Real>
std::vector<Theta<double>> image_sums(const at::Tensor& upstream, bool align_corners) {
  const Lattice<Real> lattice(upstream, align_corners);
  const at::Tensor as_image = upstream.movedim(-1, 1);
  // The sampler's reader splits points of any dtype and strides into their components.
  const sampling::PositionReader<Real> reader(sampling::locations_of(
      {.source = Source::kPositions, .points = upstream}, sampling::layout_of(as_image), as_image));
  const int64_t batch = upstream.size(0);
  std::vector<Theta<double>> task_sums(batch * lattice.image_tasks), sums(batch);
  lattice.for_each_task(batch, [&](int64_t task) {
    sampling::Positions<Real> tile;
    Theta<double> sum{};
    lattice.for_each_tile(task, [&](int64_t image, int64_t first, int count) {
      reader.read(image, first, count, tile);
      add_tile(lattice, tile, first, count, sum);
    });
    task_sums[task] = sum;
  });
  for (int64_t task = 0; task < std::ssize(task_sums); ++task) {
    for (int part = 0; part < lattice.axes; ++part) {
      for (int column = 0; column <= lattice.axes; ++column) {
        sums[task / lattice.image_tasks][part][column] += task_sums[task][part][column];
      }
    }
  }
  return sums;
}

template <typename T>
void sum_gradient(const at::Tensor& upstream, bool align_corners, const at::Tensor& gradient) {
  const int axes = upstream.size(-1);
  T* output = gradient.mutable_data_ptr<T>();
  for (const Theta<double>& sum : image_sums<RealFor<T>>(upstream, align_corners)) {
    for (int index = 0; index < axes * (axes + 1); ++index) {
      const RealFor<T> value = sum[index / (axes + 1)][index % (axes + 1)];
      store_reals(output++, splat<Reals<T>>(value), 1);
    }
  }
}

void affine_grid_backward(const at::Tensor& upstream, bool align_corners,
                          const at::Tensor& gradient) {
  AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, gradient.scalar_type(), "affine_grid_backward",
      [&] { sum_gradient<scalar_t>(upstream, align_corners, gradient); });
}

const SlotFiller filler(affine_grid_slot, at::kCPU, affine_grid);
const SlotFiller backward_filler(affine_grid_backward_slot, at::kCPU, affine_grid_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu
