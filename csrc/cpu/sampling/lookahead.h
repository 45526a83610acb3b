// Which pixels the kernels prefetch. The hardware finds no pattern in a sampler's loads.
//
// Within a tile, prefetching the cells of scattered points gains nothing: their loads do not wait
// for each other.
#pragma once

#include "csrc/cpu/sampling/locate.h"

namespace torch_ascend_ops::cpu::sampling {

struct Lookahead {
  // Where the points move smoothly: from the pixel of one lane to a pixel that will soon be read.
  int64_t offset = 0;
  int lane = 0;
  // Where they read most of a few planes, in any order: a share of the next planes for each vector.
  int bytes_per_vector = 0;
  uintptr_t next_planes = 0;  // the tile's share; it may lie past the tensor's end

  template <typename Real, int kTaps>
  int64_t ahead_of(const Cell<Real, kTaps>& cell) const {
    return cell.offsets[lane] + offset;
  }

  [[gnu::always_inline]] void fetch_next_planes(unsigned vector, int vectors = 1) const {
#pragma GCC unroll 1
    for (int done = 0; done < vectors * bytes_per_vector; done += kCacheLineBytes) {
      prefetch<Cache::kSecondLevel>(reinterpret_cast<const char*>(next_planes),
                                    vector * bytes_per_vector + done);
    }
  }
};

// Asks for a few of each vector's pixels. Where every image of a tile lies in a page of its own,
// their address translations then overlap.
template <typename Real, int kTaps>
[[gnu::always_inline]] inline void touch_cells(const Layout& layout, const Cell<Real, kTaps>* cell,
                                               int points, const void* input,
                                               int64_t element_bytes) {
  const auto* bytes = static_cast<const char*>(input);
  const int64_t last_row = (kTaps - 1) * layout.strides[1];
  for (int point = 0; point < points; point += kWidth<Real>, ++cell) {
    prefetch<Cache::kFirstLevel>(bytes, cell->offsets[0] * element_bytes);
    prefetch<Cache::kFirstLevel>(bytes,
                                 (cell->offsets[kWidth<Real> - 1] + last_row) * element_bytes);
  }
}

// In 3-D also in the cell's last slice, and in the one that comes next.
template <int kAxes, int kTaps, typename T>
[[gnu::always_inline]] inline void prefetch_rows(const Layout& layout, const T* plane,
                                                 int64_t ahead) {
  prefetch<Cache::kSecondLevel>(plane, ahead);
  for (int slice = std::max(kTaps - 1, 1); kAxes == 3 && slice <= std::max(kTaps, 2); ++slice) {
    prefetch<Cache::kSecondLevel>(plane, ahead + slice * layout.strides[2]);
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
