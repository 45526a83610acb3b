// affine_grid on the CPU, forward and backward. Both go through the grid in the sampler's tiles.
// Along a row only x changes, so a point costs one product for each component.
#include "csrc/ops/sampling/affine_grid.h"

#include <vector>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/backward/moments.h"
#include "csrc/cpu/sampling/tensors.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

// A grid's shape. Along an axis, pixel i has the coordinate (2i + 1 - size) / span.
struct Lattice {
  Lattice(const at::Tensor& grid, bool align_corners) : axes(grid.size(-1)) {
    for (int axis = 0; axis < axes; ++axis) {
      sizes[axis] = grid.size(-2 - axis);
      spans[axis] = align_corners ? std::max<int64_t>(sizes[axis] - 1, 1) : sizes[axis];
      points *= sizes[axis];
    }
  }

  int axes;
  PerAxis sizes{1, 1, 1};
  PerAxis spans{};
  int64_t points = 1;
};

// A point costs less than one of the sampler's corners, but a tiny image as much as several.
int64_t corners_per_point(const Lattice& lattice) { return lattice.points < 8 ? 4 : 1; }

template <typename Real>
using Coordinates = std::array<std::vector<Real>, kMaxAxes>;

// `thetas` holds a dense matrix for each of the tile's images. The compiler turns the loop over the
// row into vectors.
template <int kAxes, typename Real>
[[gnu::noinline]] void fill_tile(const Lattice& lattice, const Coordinates<Real>& coordinates,
                                 const Real* __restrict thetas, const Tile& tile,
                                 Real* __restrict grid) {
  const int count = std::min<int64_t>(tile.count, lattice.points);
  for (const Real* end = grid + tile.count * kAxes; grid < end; thetas += kAxes * (kAxes + 1)) {
    const auto theta = [&](int part, int column) { return thetas[part * (kAxes + 1) + column]; };
    for_each_row(lattice.sizes, tile.first, count, [&](const PerAxis& start, int, int length) {
      Real rests[kAxes], slopes[kAxes];
      for (int part = 0; part < kAxes; ++part) {
        slopes[part] = theta(part, 0);
        rests[part] = theta(part, kAxes);
        for (int axis = kAxes - 1; axis > 0; --axis) {
          rests[part] += theta(part, axis) * coordinates[axis][start[axis]];
        }
      }
      const Real* xs = coordinates[0].data() + start[0];
      for (int step = 0; step < length; ++step) {
        for (int part = 0; part < kAxes; ++part) {
          grid[step * kAxes + part] = rests[part] + slopes[part] * xs[step];
        }
      }
      grid += length * kAxes;
    });
  }
}

template <typename Real>
void make_grid(const at::Tensor& theta, const Lattice& lattice, const at::Tensor& grid) {
  const int axes = lattice.axes, elements = axes * (axes + 1);
  Coordinates<Real> coordinates;
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = lattice.sizes[axis];
    coordinates[axis].resize(size);
    for (int64_t pixel = 0; pixel < size; ++pixel) {
      coordinates[axis][pixel] = (2 * pixel + 1 - size) / static_cast<Real>(lattice.spans[axis]);
    }
  }
  // Each matrix is read as an image.
  const ImageReader<Real> matrices(
      {theta.const_data_ptr(), theta.scalar_type(), theta.stride(0),
       Layout{2, {axes + 1, axes, 1}, {theta.stride(2), theta.stride(1)}}});
  const Result result{grid.mutable_data_ptr(), grid.scalar_type()};
  const auto fill = axes == 2 ? fill_tile<2, Real> : fill_tile<3, Real>;
  const Tiling tiling({0, grid.size(0)}, lattice.points, kTilePoints / elements);
  share_tiles(tiling, corners_per_point(lattice), [&](TaskQueue& queue) {
    alignas(kVectorBytes) Row<Real> buffer;
    alignas(kVectorBytes) Real points[kMaxAxes * kTilePoints];
    const Real* thetas = nullptr;
    for (int64_t task, last_image = -1; queue.next(task);) {
      const Tile tile = tiling[task];
      if (std::exchange(last_image, tile.image) != tile.image) {
        const int64_t end = tile.image + divide_up(tile.count, lattice.points);
        thetas = matrices.read_rows({0, 1}, {tile.image * elements, end * elements}, &buffer)[0];
      }
      const int64_t first = tile.in_batch(lattice.points).begin * axes;
      const bool is_direct = result.dtype == kDtypeOf<Real>;
      fill(lattice, coordinates, thetas, tile,
           is_direct ? static_cast<Real*>(result.data) + first : points);
      if (!is_direct) write_reals(points, tile.count * axes, result, first);
    }
  });
}

void affine_grid(const at::Tensor& theta, bool align_corners, const at::Tensor& grid) {
  prefer_huge_pages(grid);
  const auto make = grid.scalar_type() == at::kDouble ? make_grid<double> : make_grid<float>;
  make(theta, Lattice(grid, align_corners), grid);
}

template <typename Real>
void sum_gradient(const at::Tensor& upstream, const Lattice& lattice, const at::Tensor& gradient) {
  const int64_t batch = upstream.size(0);
  MomentSums sums(batch, lattice.sizes, lattice.axes,
                  {gradient.mutable_data_ptr(), gradient.scalar_type()}, false);
  for (int part = 0; part < lattice.axes; ++part) {
    for (int axis = 0; axis < lattice.axes; ++axis) {
      const double span = lattice.spans[axis];
      sums.add_element({part, axis, 2 / span, (1 - lattice.sizes[axis]) / span});
    }
    sums.add_element({part, kMaxAxes});
  }
  // The sampler's reader splits points of any dtype and strides into their components.
  const at::Tensor as_image = upstream.movedim(-1, 1);
  const PositionReader<Real> reader(locations_of({.source = Source::kPositions, .points = upstream},
                                                 layout_of(as_image), as_image));
  const Tiling tiling({0, batch}, lattice.points);
  share_tiles(tiling, corners_per_point(lattice), [&](TaskQueue& queue) {
    Positions<Real> components;
    for (int64_t task; queue.next(task);) {
      const Tile tile = tiling[task];
      reader.read(tile.image, tile.first, tile.count, components);
      sums.add(tile, components.along);
    }
  });
  sums.finish();
}

void affine_grid_backward(const at::Tensor& upstream, bool align_corners,
                          const at::Tensor& gradient) {
  prefer_huge_pages(gradient);
  const auto sum =
      gradient.scalar_type() == at::kDouble ? sum_gradient<double> : sum_gradient<float>;
  sum(upstream, Lattice(upstream, align_corners), gradient);
}

const SlotFiller filler(affine_grid_slot, at::kCPU, affine_grid);
const SlotFiller backward_filler(affine_grid_backward_slot, at::kCPU, affine_grid_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu::sampling::backward
