// Copies boxes of an image to UB. Nothing else reads the image, and every copy stays within it.
#pragma once

#include "kernel_operator.h"

#include "../../common/copy.h"
#include "../locate/corners.h"

namespace tao::sampling {

// Pixels that may reach outside the image.
template <int32_t kRank>
struct Box {
  int64_t low[kRank];
  int32_t extent[kRank];
  float least_corner[kRank];  // That of `low`, before Image::Finish has moved it.
  int32_t lead;               // The columns by which that has moved it to the left.
  int32_t at;                 // Where it starts in a bay, in bytes.
  bool sticks_out;
  // Columns beyond this side of the image are left out, since DMA cannot place them one by one.
  // Their taps must be led to the columns that they stand for.
  bool lacks_left;
  bool lacks_right;
};

// A point with a cell of its own.
struct Stray {
  int32_t lane;
  int32_t at;  // Of the cell in a bay, in bytes.
};

// The bytes between neighbours in UB along each axis. Rows have whole blocks.
template <int32_t kRank>
struct Strides {
  int32_t along[kRank];
};

// The DMA instructions for a box within the image: one for each slice, with a burst for each row.
template <int32_t kRank>
struct Copies {
  RowLoader<uint8_t> rows;
  int64_t from;  // All in bytes.
  int32_t to;
  int32_t slices;  // 0 if there is nothing to copy.
  int64_t gm_slice_pitch;
  int32_t ub_slice_pitch;

  __aicore__ inline void Issue(const Bytes& bay, const Input<uint8_t>& plane) const {
    if (slices == 0) return;
    Bytes dst = bay[to];
    Input<uint8_t> src = plane[from];
    rows.Issue(dst, src);
    for (int32_t left = kRank == 3 ? slices - 1 : 0; left > 0; --left) {
      dst = dst[ub_slice_pitch];
      src = src[gm_slice_pitch];
      rows.Issue(dst, src);
    }
  }

  // The same between other addresses, without a loop.
  template <int32_t kSlices, bool kIsPlain = false>
  __aicore__ inline void IssueAt(const Bytes& dst, const Input<uint8_t>& src) const {
    kIsPlain ? rows.IssuePlain(dst, src) : rows.Issue(dst, src);
    if constexpr (kRank == 3 && kSlices > 1) {
      IssueAt<kSlices - 1, kIsPlain>(dst[ub_slice_pitch], src[gm_slice_pitch]);
    }
  }
};

// How a batch of images lies in GM: as (image, plane, [z,] y, x, channel of the plane).
struct Planes {
  GM_ADDR address;
  int64_t batch;
  int64_t per_image;
  int32_t channels;  // Per plane: one, a few interleaved, or a packed group of whole blocks.
  Element element;
};

// Where taps outside the image read 0, a copy leaves them alone: clear its destination first.
template <int32_t kRank>
class Image {
 public:
  __aicore__ inline Image(const Geometry& geometry, const Planes& planes)
      : geometry_(geometry),
        planes_(planes),
        pixel_bytes_(planes.channels * BytesOf(planes.element)),
        bytes_(planes.address, planes.batch * planes.per_image * geometry.pixels * pixel_bytes_),
        is_packed_(pixel_bytes_ >= kBlockBytes),
        row_bytes_(geometry.axes[0].size * pixel_bytes_),
        slice_bytes_(geometry.axes[1].size * row_bytes_),
        plane_bytes_(geometry.pixels * pixel_bytes_),
        has_short_rows_(row_bytes_ <= detail::kMaxGmGap) {
    cell_strides_.along[0] = pixel_bytes_;
    cell_bytes_ = is_packed_ ? geometry.taps * pixel_bytes_ : PlanarCellRowBytes(geometry);
    for (int32_t axis = 1; axis < kRank; ++axis) {
      cell_strides_.along[axis] = cell_bytes_;
      cell_bytes_ *= geometry.taps;
    }
    if (is_packed_) cell_bytes_ = PackedCellBytes(geometry, pixel_bytes_);
  }

  __aicore__ inline const Geometry& geometry() const { return geometry_; }
  __aicore__ inline const Planes& planes() const { return planes_; }
  __aicore__ inline int32_t pixel_bytes() const { return pixel_bytes_; }
  // The layout of cells that follow each other.
  __aicore__ inline const Strides<kRank>& cell_strides() const { return cell_strides_; }
  __aicore__ inline int32_t cell_bytes() const { return cell_bytes_; }

  // Makes the box that holds the taps of these corners, unless it would be far too large.
  __aicore__ inline bool Cover(Box<kRank>& box, const Reach<kRank>& reach) const {
    constexpr float kLongestSpan = 16384;  // The sizes of narrower boxes cannot overflow.
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const float span = reach.greatest[axis] - reach.least[axis];
      if (span > kLongestSpan) return false;
      box.least_corner[axis] = reach.least[axis];
      box.low[axis] = IntegerOf(reach.least[axis]);
      box.extent[axis] = static_cast<int32_t>(span) + geometry_.taps;
    }
    Finish(box);
    return true;
  }

  // Finds strides for boxes of up to these extents. Returns that of the last axis in full, since
  // for a box that is too large it may not fit an int32.
  __aicore__ inline int64_t LayOut(Strides<kRank>& strides, const int32_t (&extent)[kRank]) const {
    const int32_t row_bytes =
        Larger(RoundUp(extent[0] * pixel_bytes_, kBlockBytes), cell_strides_.along[1]);
    const int64_t layer_bytes = kRank == 3 ? int64_t{row_bytes} * extent[1] : row_bytes;
    strides.along[0] = pixel_bytes_;
    strides.along[1] = row_bytes;
    strides.along[kRank - 1] = layer_bytes;
    return layer_bytes;
  }

  __aicore__ inline Box<kRank> CellOf(const Corners<kRank>& corners, Stray stray) const {
    Box<kRank> cell = UnfinishedCellOf(corners, stray);
    Finish(cell);
    return cell;
  }

  __aicore__ inline Input<uint8_t> Plane(int64_t image, int64_t plane) const {
    return bytes_[(image * planes_.per_image + plane) * plane_bytes_];
  }

  // Whether Clip serves the box. Otherwise it takes LoadBox, with much more scalar work.
  __aicore__ inline bool IsPlain(const Box<kRank>& box) const {
    return (geometry_.zero_outside || !box.sticks_out) && has_short_rows_;
  }

  // The part of a box that is inside the image.
  __aicore__ inline Copies<kRank> Clip(const Box<kRank>& box, const Strides<kRank>& strides) const {
    int32_t inside[kMaxAxes] = {1, 1, 1};
    int64_t pixel = 0;
    int32_t start = box.at;
    TAO_UNROLLED
    for (int32_t axis = kRank - 1; axis >= 0; --axis) {
      const int64_t size = geometry_.axes[axis].size;
      int64_t low = box.low[axis];
      inside[axis] = Smaller(size - low, box.extent[axis]);
      if (low < 0) {
        inside[axis] += low;
        start -= low * strides.along[axis];
        low = 0;
      }
      if (inside[axis] <= 0) return {};
      pixel = pixel * size + low;
    }
    return CopiesOf(start, pixel * pixel_bytes_, inside, strides, inside[0] < box.extent[0]);
  }

  __aicore__ inline void LoadBox(const Bytes& bay, const Input<uint8_t>& plane,
                                 const Box<kRank>& box, const Strides<kRank>& strides) const {
    for (Run x = FirstRun(box, 0); x.length > 0; x = NextRun(box, 0, x)) {
      for (Run y = FirstRun(box, 1); y.length > 0; y = NextRun(box, 1, y)) {
        if (!has_short_rows_) y.length = 1;
        const int32_t start = box.at + x.index * pixel_bytes_ + y.index * strides.along[1];
        const int64_t from = y.pixel * row_bytes_ + x.pixel * pixel_bytes_;
        Copies<kRank> copies = CopiesOf(start, from, {x.length, y.length, 1}, strides, true);
        if constexpr (kRank == 2) {
          copies.Issue(bay, plane);
        } else {
          for (Run z = FirstRun(box, 2); z.length > 0; z = NextRun(box, 2, z)) {
            copies.slices = z.length;
            copies.Issue(bay[z.index * strides.along[2]], plane[z.pixel * slice_bytes_]);
          }
        }
      }
    }
  }

  // For a point that may have taps outside the image.
  __aicore__ inline void LoadCell(const Bytes& bay, const Input<uint8_t>& plane,
                                  const Corners<kRank>& corners, Stray stray,
                                  const Strides<kRank>& strides) const {
    if (geometry_.zero_outside && has_short_rows_) {
      Clip(UnfinishedCellOf(corners, stray), strides).Issue(bay, plane);
    } else {
      LoadBox(bay, plane, CellOf(corners, stray), strides);
    }
  }

  // The copies of any cell that is inside the image, from its first tap to its place in UB. This
  // needs `has_32_bit_addresses`.
  __aicore__ inline Copies<kRank> InnerCell(const Strides<kRank>& strides) const {
    const int32_t taps = geometry_.taps;
    return CopiesOf(0, 0, {taps, taps, taps}, strides, false);
  }

  // So many pixels along each axis, from byte `from` of a plane to byte `start` of a bay.
  __aicore__ inline Copies<kRank> CopiesOf(int32_t start, int64_t from,
                                           const int32_t (&size)[kMaxAxes],
                                           const Strides<kRank>& strides, bool zeros_follow) const {
    const int32_t length = size[0] * pixel_bytes_;
    const uint32_t left_pad = static_cast<uint32_t>(start) % kBlockBytes;
    return {
        RowLoader<uint8_t>({size[1], length, row_bytes_, strides.along[1]}, left_pad, zeros_follow),
        from,
        static_cast<int32_t>(start - left_pad),
        size[2],
        slice_bytes_,
        strides.along[kRank - 1]};
  }

 private:
  // Neighbours in a box along one axis that are also neighbours in the image.
  struct Run {
    int32_t index;  // In the box.
    int32_t length;
    int64_t pixel;
  };

  // Completes a box whose `low` and `extent` cover some taps.
  __aicore__ inline void Finish(Box<kRank>& box) const {
    box.lead = 0;
    box.sticks_out = box.lacks_left = box.lacks_right = false;
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      box.sticks_out |=
          box.low[axis] < 0 || box.low[axis] + box.extent[axis] > geometry_.axes[axis].size;
    }
    if (!box.sticks_out || geometry_.zero_outside || is_packed_) return;

    const int64_t width = geometry_.axes[0].size;
    const int64_t end = box.low[0] + box.extent[0];
    if (geometry_.maps_columns) {
      box.lacks_left = box.low[0] < 0;
      box.lacks_right = end > width;
      box.lead = Smaller(box.low[0], 0);
      box.low[0] -= box.lead;
      box.extent[0] = Smaller(end, width) - box.low[0];
    } else if (end > width) {
      // It wraps around. Starting earlier puts the seam where a block, and so a copy, can begin.
      const int32_t before_seam = width - box.low[0];
      box.lead = RoundUp(before_seam, kBlockBytes / pixel_bytes_) - before_seam;
      box.low[0] -= box.lead;
      box.extent[0] += box.lead;
    }
  }

  __aicore__ inline Box<kRank> UnfinishedCellOf(const Corners<kRank>& corners, Stray stray) const {
    Box<kRank> cell;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      cell.low[axis] = corners.At(stray.lane, axis);
      cell.extent[axis] = geometry_.taps;
    }
    cell.at = stray.at;
    return cell;
  }

  __aicore__ inline Run FirstRun(const Box<kRank>& box, int32_t axis) const {
    if (!box.sticks_out) return {0, box.extent[axis], box.low[axis]};
    const bool skips = geometry_.zero_outside || geometry_.axes[axis].padding == Padding::kWrap;
    return RunAt(box, axis, skips ? Larger(-box.low[axis], 0) : 0);
  }

  __aicore__ inline Run NextRun(const Box<kRank>& box, int32_t axis, const Run& run) const {
    const int32_t index = run.index + run.length;
    return index == box.extent[axis] ? Run{} : RunAt(box, axis, index);
  }

  // Its length is 0 or less if nothing is left to copy.
  __aicore__ inline Run RunAt(const Box<kRank>& box, int32_t axis, int32_t index) const {
    const Axis& along = geometry_.axes[axis];
    const int64_t tap = box.low[axis] + index;
    const int32_t left = box.extent[axis] - index;
    if (geometry_.zero_outside || (tap >= 0 && tap < along.size)) {
      return {index, static_cast<int32_t>(Smaller(along.size - tap, left)), tap};
    }
    return {index, along.padding == Padding::kWrap ? left : 1, PadIndex(tap, along)};
  }

  const Geometry& geometry_;
  const Planes planes_;
  const int32_t pixel_bytes_;
  const Input<uint8_t> bytes_;
  const bool is_packed_;
  const int64_t row_bytes_;
  const int64_t slice_bytes_;
  const int64_t plane_bytes_;
  const bool has_short_rows_;  // One copy can step from a row to the next.
  Strides<kRank> cell_strides_;
  int32_t cell_bytes_;
};

}  // namespace tao::sampling
