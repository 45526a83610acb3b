// From the gradient of the positions to that of a grid, of positions or of a flow.
#pragma once

#include "csrc/cpu/sampling/backward/images.h"
#include "csrc/cpu/sampling/positions.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu::sampling::backward {

template <int kAxes, typename Real>
[[gnu::noinline]] void write_points(const Row<Real>* gradient, const PositionReader<Real>& reader,
                                    Range points, const Planes& planes, bool is_planar) {
  if (is_planar) {  // a flow is in pixels
    for (int axis = 0; axis < kAxes; ++axis) {
      const int component = reader.component(axis);
      write_rows<Real>({gradient[axis], 0}, {component, component + 1}, points, planes);
    }
    return;
  }
  const Real* rows[kAxes];
  Real scales[kAxes];
  for (int axis = 0; axis < kAxes; ++axis) {
    rows[reader.component(axis)] = gradient[axis];
    scales[reader.component(axis)] = reader.pixels_per_unit(axis);
  }
  const Result& result = planes.result;
  const int64_t first = points.begin * kAxes, count = points.size();
  const bool is_direct = result.dtype == kDtypeOf<Real> && count % kWidth<Real> == 0;
  alignas(kVectorBytes) Real buffer[kAxes * kTilePoints];
  Real* destination = is_direct ? static_cast<Real*>(result.data) + first : buffer;
  for (int point = 0; point < count; point += kWidth<Real>) {
    prefetch<Cache::kSecondLevel>(destination, (point + kTilePoints) * kAxes);
    store_interleaved<sizeof(Real), kAxes>(destination + point * kAxes, [&](int part) {
      return Bytes(load_reals(rows[part] + point) * scales[part]);
    });
  }
  if (!is_direct) write_reals(buffer, count * kAxes, result, first);
}

}  // namespace torch_ascend_ops::cpu::sampling::backward
