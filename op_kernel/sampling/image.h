// Copies boxes of an image to UB. Nothing else reads the image, and every copy stays within it.
#pragma once

#include "kernel_operator.h"

#include "points.h"

namespace tao::sampling {

// Pixels that may reach outside the image.
template <int32_t kRank>
struct Box {
  int64_t low[kRank];
  int32_t extent[kRank];
  float least_cell[kRank];  // That of `low`, before Image::Finish has moved it.
  int32_t lead;             // The columns by which that has moved it to the left.
  int32_t at;               // Where it starts in a slot, in bytes.
  bool sticks_out;
  // Columns beyond this side of the image are left out, since DMA cannot place them one by one.
  // Their taps must be led to the columns that they stand for.
  bool lacks_left;
  bool lacks_right;
};

// The bytes between neighbours in UB along each axis. Rows have whole blocks.
template <int32_t kRank>
struct Strides {
  int32_t along[kRank];
};

// One channel of the input, or one channel group of its packed copy, whose pixels are whole blocks.
// Where taps outside the image read 0, a copy leaves them alone: clear its destination first.
template <int32_t kRank>
class Image {
 public:
  __aicore__ inline Image(const Geometry& geometry, GM_ADDR planes, int32_t pixel_bytes)
      : geometry_(geometry),
        planes_(GlobalOf<uint8_t>(planes)),
        pixel_bytes_(pixel_bytes),
        is_packed_(pixel_bytes >= kBlockBytes),
        row_bytes_(geometry.axes[0].size * pixel_bytes),
        slice_bytes_(geometry.axes[1].size * row_bytes_),
        plane_bytes_(geometry.pixels * pixel_bytes) {
    patch_strides_.along[0] = pixel_bytes;
    patch_bytes_ = is_packed_ ? geometry.taps * pixel_bytes : PlanarPatchRowBytes(geometry);
    for (int32_t axis = 1; axis < kRank; ++axis) {
      patch_strides_.along[axis] = patch_bytes_;
      patch_bytes_ *= geometry.taps;
    }
  }

  __aicore__ inline int32_t pixel_bytes() const { return pixel_bytes_; }
  // The layout of a patch, the box of one point's taps, where patches follow each other.
  __aicore__ inline const Strides<kRank>& patch_strides() const { return patch_strides_; }
  __aicore__ inline int32_t patch_bytes() const { return patch_bytes_; }

  // Completes a box whose `low` and `extent` cover some taps.
  __aicore__ inline void Finish(Box<kRank>& box) const {
    box.lead = 0;
    box.sticks_out = box.lacks_left = box.lacks_right = false;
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

  __aicore__ inline Box<kRank> PatchOf(const Points<kRank>& points, int32_t lane,
                                       int32_t at) const {
    Box<kRank> patch;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      patch.low[axis] = points.CellOf(lane, axis);
      patch.extent[axis] = geometry_.taps;
    }
    patch.at = at;
    Finish(patch);
    return patch;
  }

  __aicore__ inline void LoadBox(const Bytes& slot, int64_t plane, const Box<kRank>& box,
                                 const Strides<kRank>& strides) const {
    const AscendC::GlobalTensor<uint8_t> image = planes_[plane * plane_bytes_];
    for (Run x = FirstRun(box, 0); x.length > 0; x = NextRun(box, 0, x)) {
      // A row starts on a block, and its last block is filled up: with zeros only if it has a pad.
      const int32_t length = x.length * pixel_bytes_;
      const int32_t start = box.at + x.index * pixel_bytes_;
      const int32_t left_pad = static_cast<uint32_t>(start) % kBlockBytes;
      const uint32_t occupied = left_pad + length;
      const int32_t right_pad = box.sticks_out && occupied % kBlockBytes != 0 ? 1 : 0;
      const AscendC::DataCopyPadExtParams<uint8_t> pads(true, left_pad, right_pad, 0);
      const int64_t gm_gap = row_bytes_ - length;
      const uint32_t ub_gap = (strides.along[1] - occupied) / kBlockBytes;
      for (Run y = FirstRun(box, 1); y.length > 0; y = NextRun(box, 1, y)) {
        if (gm_gap > detail::kMaxGmGap) y.length = 1;
        const AscendC::DataCopyExtParams bursts(y.length, length, y.length > 1 ? gm_gap : 0, ub_gap,
                                                0);
        const int32_t to = start - left_pad + y.index * strides.along[1];
        const int64_t from = y.pixel * row_bytes_ + x.pixel * pixel_bytes_;
        if constexpr (kRank == 2) {
          AscendC::DataCopyPad(slot[to], image[from], bursts, pads);
        } else {
          for (Run z = FirstRun(box, 2); z.length > 0; z = NextRun(box, 2, z)) {
            for (int32_t i = 0; i < z.length; ++i) {
              AscendC::DataCopyPad(slot[to + (z.index + i) * strides.along[2]],
                                   image[from + (z.pixel + i) * slice_bytes_], bursts, pads);
            }
          }
        }
      }
    }
  }

  // One patch after another, for lanes that have been through Points::AddressPixels.
  __aicore__ inline void LoadPatches(const Bytes& slot, int64_t plane, const Points<kRank>& points,
                                     const Ints& addresses, Lanes lanes) const {
    if (geometry_.taps == 1) {
      LoadPatchesOf<1>(slot, plane, points, addresses, lanes);
    } else if (geometry_.taps == 2) {
      LoadPatchesOf<2>(slot, plane, points, addresses, lanes);
    } else {
      LoadPatchesOf<4>(slot, plane, points, addresses, lanes);
    }
  }

  // Copies patches that are known to be inside the image, with little scalar work for each.
  struct InnerPatches {
    AscendC::GlobalTensor<uint8_t> image;
    AscendC::DataCopyExtParams bursts;
    int64_t slice_bytes;
    int32_t slice_stride;

    // `from` is the first tap's byte in the image.
    __aicore__ inline void Load(const Bytes& patch, int64_t from, int32_t taps) const {
      const AscendC::DataCopyPadExtParams<uint8_t> no_pads;
      AscendC::DataCopyPad(patch, image[from], bursts, no_pads);
      if constexpr (kRank == 3) {
        for (int32_t z = 1; z < taps; ++z) {
          AscendC::DataCopyPad(patch[z * slice_stride], image[from + z * slice_bytes], bursts,
                               no_pads);
        }
      }
    }
  };

  // These need `has_32_bit_addresses`.
  __aicore__ inline InnerPatches InnerPatchesOf(int64_t plane,
                                                const Strides<kRank>& strides) const {
    const int32_t taps = geometry_.taps;
    const int32_t length = taps * pixel_bytes_;
    return {planes_[plane * plane_bytes_],
            AscendC::DataCopyExtParams(taps, length, taps > 1 ? row_bytes_ - length : 0,
                                       (strides.along[1] - length) / kBlockBytes, 0),
            slice_bytes_, strides.along[kRank - 1]};
  }

 private:
  // Neighbours in a box along one axis that are also neighbours in the image.
  struct Run {
    int32_t index;  // In the box.
    int32_t length;
    int64_t pixel;
  };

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

  // The scalar unit bounds this loop, so all that can be is taken out of it.
  template <int32_t kTaps>
  __aicore__ inline void LoadPatchesOf(const Bytes& slot, int64_t plane,
                                       const Points<kRank>& points, const Ints& addresses,
                                       Lanes lanes) const {
    const InnerPatches inner = InnerPatchesOf(plane, patch_strides_);
    const int64_t pixel_bytes = pixel_bytes_;
    const int32_t patch_bytes = patch_bytes_;
    const int32_t lost = geometry_.has_32_bit_addresses ? -kTaps : -2;
    const int32_t end = lanes.first + lanes.count;
    for (int32_t lane = lanes.first, at = 0; lane < end; ++lane, at += patch_bytes) {
      const int32_t address = addresses.GetValue(lane);
      if (address >= 0) {
        inner.Load(slot[at], address * pixel_bytes, kTaps);
      } else if (address > lost) {
        LoadBox(slot, plane, PatchOf(points, lane, at), patch_strides_);
      }
    }
  }

  const Geometry& geometry_;
  const AscendC::GlobalTensor<uint8_t> planes_;
  const int32_t pixel_bytes_;
  const bool is_packed_;
  const int64_t row_bytes_;
  const int64_t slice_bytes_;
  const int64_t plane_bytes_;
  Strides<kRank> patch_strides_;
  int32_t patch_bytes_;
};

}  // namespace tao::sampling
