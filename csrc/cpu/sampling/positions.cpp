#include "csrc/cpu/sampling/positions.h"

#include <functional>
#include <span>
#include <utility>

#include "csrc/cpu/simd/gather.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

template <typename T, typename Real, typename Convert>
void copy(const T* source, int64_t stride, int count, Real* destination, const Convert convert) {
  int index = 0;
  if constexpr (std::is_same_v<RealFor<T>, Real>) {
    for (; stride == 1 && index + kWidth<T> <= count; index += kWidth<T>) {
      store(destination + index, convert(load_reals(source + index)));
    }
  }
  for (; index < count; ++index)
    destination[index] = convert(Real{to_real(source[index * stride])});
}

// 0, 1, 2 ... as doubles, which saves converting a loop's counter.
constexpr auto kSteps = [] {
  std::array<double, kTilePoints> steps{};
  for (int step = 0; step < kTilePoints; ++step) steps[step] = step;
  return steps;
}();

// Sets `length` positions to `position(step)`, or adds that to the flow that they hold. The
// compiler turns these loops into vectors.
template <typename Real, typename Position>
[[gnu::always_inline]] inline void place(Real* __restrict positions, int length, bool has_flow,
                                         Position position) {
  if (has_flow) {
    for (int step = 0; step < length; ++step) positions[step] += static_cast<Real>(position(step));
  } else {
    for (int step = 0; step < length; ++step) positions[step] = static_cast<Real>(position(step));
  }
}

}  // namespace

template <typename Real>
PositionReader<Real>::PositionReader(const PlainLocations& locations)
    : locations_(locations),
      run_sizes_(locations.output_sizes),
      image_points_(run_sizes_[0] * run_sizes_[1] * run_sizes_[2]) {
  const std::span components(locations_.components, locations.axes);
  if (!components[0].data) return;
  const auto element_bytes = locations.points_element_bytes;

  const auto remove_dim = [&](int dim) {
    const auto remove = [&](PerAxis& values, int64_t last) {
      std::copy(values.begin() + dim + 1, values.end(), values.begin() + dim);
      values.back() = last;
    };
    remove(run_sizes_, 1);
    for (auto& component : components) remove(component.strides, 0);
  };
  for (int dim = kMaxAxes - 2; dim >= 0; --dim) {
    const auto continues = [&](const auto& component) {
      return component.strides[dim + 1] == run_sizes_[dim] * component.strides[dim];
    };
    if (run_sizes_[dim] == 1) {
      remove_dim(dim);
    } else if (std::ranges::all_of(components, continues)) {
      run_sizes_[dim] *= run_sizes_[dim + 1];
      remove_dim(dim + 1);
    }
  }
  joins_images_ = run_sizes_[0] == image_points_;
  for (auto& component : components) {
    if (image_points_ == 1) component.strides[0] = component.batch_stride;
    joins_images_ &= component.batch_stride == image_points_ * component.strides[0];
  }
  if (joins_images_) run_sizes_[0] *= locations.batch;

  for (int axis = 0; axis < locations.axes; ++axis) {
    const auto& own = components[component(axis)];
    const auto& first = components[component(0)];
    is_interleaved_ &= own.strides[0] == locations.axes && own.strides == first.strides &&
                       own.batch_stride == first.batch_stride &&
                       own.data == static_cast<const char*>(first.data) + axis * element_bytes;
    if (locations.source != Source::kGrid) continue;
    const int64_t extent = locations.input_sizes[axis] - locations.align_corners;
    units_[axis] = {1, static_cast<Real>(0.5 * extent), locations.align_corners ? 0.0f : 0.5f,
                    torch_fuses_units(locations.axes)};
  }
  is_one_run_ = run_sizes_[0] >= image_points_ && element_bytes == sizeof(Real) &&
                locations.source != Source::kTransform;
}

template <typename Real>
void PositionReader<Real>::read(int64_t image, int64_t first, int count, Positions<Real>& positions,
                                int64_t gap) const {
  const int axes = locations_.axes;
  if (const Real* source = evenly_spaced(image, first, count, component(0)).first;
      source && is_interleaved_) {
    for (int axis = 0; axis < axes; ++axis) {
      positions.upcoming.expect(axis, source, (count + gap) * axes + axis * count);
    }
    read_interleaved(source, count, positions.along[0]);
  } else {
    read_any(image, first, count, gap, positions);
  }
  for (int point = count; point % kWidth<float> != 0; ++point) {
    for (int axis = 0; axis < axes; ++axis) {
      positions.along[axis][point] = positions.along[axis][count - 1];
    }
  }
}

template <typename Real>
[[gnu::noinline]] void PositionReader<Real>::read_any(int64_t image, int64_t first, int count,
                                                      int64_t gap,
                                                      Positions<Real>& positions) const {
  const auto for_each_image = [&](int64_t image_points, auto visit) {
    for (int64_t next = image, start = first, done = 0; done < count; ++next, start = 0) {
      const int64_t end = std::min<int64_t>(count, done + image_points - start);
      visit(next, start, Range{std::exchange(done, end), end});
    }
  };
  if (locations_.components[0].data) {
    auto read_as = &PositionReader::read_points<Real>;
    using Type = c10::ScalarType;
    if (locations_.points_dtype == Type::Half) read_as = &PositionReader::read_points<c10::Half>;
    if (locations_.points_dtype == Type::BFloat16)
      read_as = &PositionReader::read_points<c10::BFloat16>;
    if (locations_.points_dtype == Type::Float) read_as = &PositionReader::read_points<float>;
    for_each_image(joins_images_ ? run_sizes_[0] : image_points_,
                   [&](int64_t next, int64_t start, Range points) {
                     (this->*read_as)(next, start, points, gap, positions);
                   });
  } else {
    for (int axis = 0; axis < kMaxAxes; ++axis)
      positions.upcoming.expect(axis, positions.along[0], 0);
  }
  if (locations_.source == Source::kTransform) {
    for_each_image(image_points_, [&](int64_t next, int64_t start, Range points) {
      add_transform(next, start, points, positions);
    });
  }
}

template <typename Real>
template <typename T>
void PositionReader<Real>::read_points(int64_t image, int64_t first, Range points, int64_t gap,
                                       Positions<Real>& positions) const {
  const int axes = locations_.axes, count = points.size();
  for_each_row(run_sizes_, first, count, [&](const PerAxis& start, int done, int length) {
    const auto source_of = [&](int axis) {
      const auto& [data, batch_stride, strides] = locations_.components[axis];
      return static_cast<const T*>(data) + image * batch_stride + start[0] * strides[0] +
             start[1] * strides[1] + start[2] * strides[2];
    };
    if (is_interleaved_) {
      const T* source = source_of(component(0));
      for (int axis = 0; axis < axes; ++axis)
        positions.upcoming.expect(axis, source, (length + gap) * axes + axis * count);
      Real widened[kMaxAxes * kTilePoints];
      const Real* reals = widened;
      if constexpr (std::is_same_v<T, Real>) {
        reals = source;
      } else {
        copy(source, 1, length * axes, widened, std::identity{});
      }
      return read_interleaved(reals, length, positions.along[0] + points.begin + done);
    }
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t stride = locations_.components[axis].strides[0];
      positions.upcoming.expect(axis, source_of(axis), (length + gap) * stride);
      copy(source_of(axis), stride, length, positions.along[axis] + points.begin + done,
           [unit = units_[axis]](auto value) { return unit.to_pixels(value); });
    }
  });
}

template <typename Real>
template <int kAxes>
[[gnu::noinline]] void PositionReader<Real>::split(const Real* source, int count,
                                                   Real* destination) const {
  Unit<Real> units[kAxes];
  Real* rows[kAxes];
  for (int part = 0; part < kAxes; ++part) {
    units[part] = units_[component(part)];
    units[part].fuses = torch_fuses_units(kAxes);  // a constant, and no matter to other sources
    rows[part] = destination + component(part) * kTilePoints;
  }
  const auto split_vector = [&](int point) {
    const auto parts = load_deinterleaved<kAxes>(source + point * kAxes);
#pragma GCC unroll 3
    for (int part = 0; part < kAxes; ++part) {
      store(rows[part] + point, units[part].to_pixels(parts[part]));
    }
  };
  if (count >= kWidth<Real>) {
    for (int point = 0; point < count - kWidth<Real>; point += kWidth<Real>) split_vector(point);
    return split_vector(count - kWidth<Real>);
  }
  for (int point = 0; point < count; ++point) {
    for (int part = 0; part < kAxes; ++part) {
      rows[part][point] = units[part].to_pixels(source[point * kAxes + part]);
    }
  }
}

template <typename Real>
Matrix PositionReader<Real>::matrix(int64_t image) const {
  Matrix result{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  const auto& given = locations_.matrix;
  if (!given.data) return result;
  const int axes = locations_.axes;
  const auto ours = [&](int index) { return index == axes ? kMaxAxes : component(index); };
  for (int row = 0; row < axes + given.is_projective; ++row) {
    for (int column = 0; column <= axes; ++column) {
      const int64_t at =
          image * given.batch_stride + row * given.row_stride + column * given.column_stride;
      result[ours(row)][ours(column)] = given.dtype == c10::ScalarType::Float
                                            ? static_cast<const float*>(given.data)[at]
                                            : static_cast<const double*>(given.data)[at];
    }
  }
  return result;
}

// The product with the matrix is taken in float64, and rounded once.
template <typename Real>
void PositionReader<Real>::add_transform(int64_t image, int64_t first, Range points,
                                         Positions<Real>& positions) const {
  const bool has_flow = locations_.components[0].data != nullptr;
  const Matrix rows = matrix(image);
  const auto add_row = [&](const PerAxis& start, int done, int length) {
    const double x = start[0];
    const auto product = [&](int row) {
      const double rest = rows[row][1] * start[1] + rows[row][2] * start[2] + rows[row][3];
      return
          [x, rest, slope = rows[row][0]](int step) { return (x + kSteps[step]) * slope + rest; };
    };
    double reciprocals[kTilePoints];
    if (locations_.matrix.is_projective) {
      place(reciprocals, length, false, [w = product(kMaxAxes)](int step) { return 1 / w(step); });
    }
    for (int axis = 0; axis < locations_.axes; ++axis) {
      Real* along = positions.along[axis] + points.begin + done;
      const auto position = product(axis);
      if (locations_.matrix.is_projective) {
        place(along, length, has_flow,
              [&](int step) { return position(step) * reciprocals[step]; });
      } else if (rows[axis][0] == 0) {
        place(along, length, has_flow, [same = position(0)](int) { return same; });
      } else {
        place(along, length, has_flow, position);
      }
    }
  };
  for_each_row(locations_.output_sizes, first, points.size(), add_row);
}

template class PositionReader<float>;
template class PositionReader<double>;

}  // namespace torch_ascend_ops::cpu::sampling
