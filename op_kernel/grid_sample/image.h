// Copies boxes of an image to UB. Nothing else reads the image, and every copy is clipped to it.
#pragma once

#include "kernel_operator.h"

#include "points.h"

namespace tao::grid_sample {

// Pixels that may reach outside the image, and their layout in UB: rows of whole blocks.
template <int32_t kRank>
struct Box {
  int64_t low[kRank];
  int32_t extent[kRank];
  int32_t stride[kRank];  // In elements.
  int32_t elements;
};

// One channel of the input, or one slab of its packed copy, whose pixels have several elements.
// A copy leaves alone what is outside the image, so its destination must be cleared first.
template <typename E, int32_t kRank>
class Image {
 public:
  __aicore__ inline Image(const GridSampleTiling& tiling, GM_ADDR planes, int32_t pixel_elements)
      : tiling_(tiling),
        planes_(GlobalOf<E>(planes)),
        pixel_elements_(pixel_elements),
        row_elements_(tiling.axes[0].size * pixel_elements) {
    for (int32_t axis = 0; axis < kRank; ++axis) patch_.extent[axis] = tiling.taps;
    LayOut(patch_);
  }

  // The layout of one point's corners.
  __aicore__ inline const Box<kRank>& patch() const { return patch_; }

  __aicore__ inline int32_t corners() const { return tiling_.taps == 1 ? 1 : 1 << kRank; }

  // Sets a box's strides and size from its extents.
  __aicore__ inline void LayOut(Box<kRank>& box) const {
    box.stride[0] = pixel_elements_;
    box.elements = RoundUp(box.extent[0] * pixel_elements_, kPerBlock<E>);
    for (int32_t axis = 1; axis < kRank; ++axis) {
      box.stride[axis] = box.elements;
      box.elements *= box.extent[axis];
    }
  }

  __aicore__ inline void LoadBox(const AscendC::LocalTensor<E>& dst, int64_t plane,
                                 const Box<kRank>& box) const {
    int32_t inside[kMaxRank] = {1, 1, 1};
    int64_t pixel = plane;
    int32_t skipped = 0;
    for (int32_t axis = kRank - 1; axis >= 0; --axis) {
      const int64_t size = tiling_.axes[axis].size;
      const int64_t begin = Larger(box.low[axis], 0);
      const int64_t end = Smaller(box.low[axis] + box.extent[axis], size);
      if (end <= begin) return;
      inside[axis] = end - begin;
      pixel = pixel * size + begin;
      skipped += (begin - box.low[axis]) * box.stride[axis];
    }

    // A row starts on a block, and its last block is filled up: with zeros only if it has a pad.
    const int32_t length = inside[0] * pixel_elements_;
    const int32_t left_pad = static_cast<uint32_t>(skipped) % kPerBlock<E>;
    const uint32_t occupied = left_pad + length;
    const int32_t right_pad = inside[0] < box.extent[0] && occupied % kPerBlock<E> != 0 ? 1 : 0;
    const AscendC::DataCopyPadExtParams<E> pads(true, left_pad, right_pad, 0);

    const int64_t gm_gap = (row_elements_ - length) * static_cast<int64_t>(sizeof(E));
    const int32_t rows = gm_gap <= detail::kMaxGmGap ? inside[1] : 1;
    const AscendC::DataCopyExtParams bursts(rows, length * sizeof(E), rows > 1 ? gm_gap : 0,
                                            (box.stride[1] - occupied) / kPerBlock<E>, 0);
    for (int32_t z = 0; z < inside[2]; ++z) {
      for (int32_t y = 0; y < inside[1]; y += rows) {
        const int64_t row = z * tiling_.axes[1].size + y;
        AscendC::DataCopyPad(
            dst[skipped - left_pad + z * box.stride[kRank - 1] + y * box.stride[1]],
            planes_[pixel * pixel_elements_ + row * row_elements_], bursts, pads);
      }
    }
  }

  // One patch after another, for lanes that have been through Points::AddressPixels.
  template <typename G>
  __aicore__ inline void LoadPatches(const AscendC::LocalTensor<E>& dst, int64_t plane,
                                     const Points<G, kRank>& points, Lanes lanes) const {
    if (!tiling_.has_32_bit_addresses) {
      for (int32_t i = 0; i < lanes.count; ++i) {
        LoadClippedPatch(dst[i * patch_.elements], plane, points, lanes.first + i);
      }
    } else if (tiling_.taps == 1) {
      LoadAddressedPatches<1>(dst, plane, points, lanes);
    } else {
      LoadAddressedPatches<2>(dst, plane, points, lanes);
    }
  }

 private:
  template <typename G>
  __aicore__ inline void LoadClippedPatch(const AscendC::LocalTensor<E>& dst, int64_t plane,
                                          const Points<G, kRank>& points, int32_t lane) const {
    Box<kRank> patch = patch_;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      patch.low[axis] = static_cast<int64_t>(points.cells(axis).GetValue(lane));
    }
    LoadBox(dst, plane, patch);
  }

  // The scalar unit must keep up with DMA here, so all that can be is taken out of the loop.
  template <int32_t kTaps, typename G>
  __aicore__ inline void LoadAddressedPatches(const AscendC::LocalTensor<E>& dst, int64_t plane,
                                              const Points<G, kRank>& points, Lanes lanes) const {
    const int64_t pixel_elements = pixel_elements_;
    const int32_t patch_elements = patch_.elements;
    const int32_t length = kTaps * pixel_elements_;
    const AscendC::DataCopyExtParams bursts(
        kTaps, length * sizeof(E), kTaps > 1 ? (row_elements_ - length) * sizeof(E) : 0, 0, 0);
    const AscendC::DataCopyPadExtParams<E> no_pads;
    const AscendC::GlobalTensor<E> front = planes_[plane * tiling_.pixels * pixel_elements];
    const AscendC::GlobalTensor<E> back = front[tiling_.axes[1].size * row_elements_];
    const AscendC::LocalTensor<E> back_dst = dst[patch_.stride[kRank - 1]];
    const Ints addresses = points.addresses();
    const int32_t end = lanes.first + lanes.count;
    for (int32_t lane = lanes.first, at = 0; lane < end; ++lane, at += patch_elements) {
      const int32_t address = addresses.GetValue(lane);
      if (address >= 0) {
        const int64_t element = address * pixel_elements;
        AscendC::DataCopyPad(dst[at], front[element], bursts, no_pads);
        if constexpr (kRank == 3 && kTaps == 2) {
          AscendC::DataCopyPad(back_dst[at], back[element], bursts, no_pads);
        }
      } else if (address > -kTaps) {
        LoadClippedPatch(dst[at], plane, points, lane);
      }
    }
  }

  const GridSampleTiling& tiling_;
  const AscendC::GlobalTensor<E> planes_;
  const int32_t pixel_elements_;
  const int64_t row_elements_;
  Box<kRank> patch_ = {};
};

// Where a corner lies in a box, in elements from its cell.
template <int32_t kRank>
__aicore__ inline int32_t CornerOffset(const Box<kRank>& box, int32_t corner) {
  int32_t offset = 0;
  for (int32_t axis = 0; axis < kRank; ++axis) offset += (corner >> axis & 1) * box.stride[axis];
  return offset;
}

}  // namespace tao::grid_sample
