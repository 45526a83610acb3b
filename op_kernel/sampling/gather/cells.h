// Loads the cells of scattered points one after another, by a copy for each slice of each.
#pragma once

#include "kernel_operator.h"

#include "image.h"

namespace tao::sampling {

// The scalar unit bounds this, so the vector pipe works out what it can. Each lane gets
//
//   address   the number of its cell's first pixel in the image, with the sign bit set if the cell
//             crosses an edge
//   clip      for such a cell: missing[0] + 8 missing[1] + 64 missing[2] + 512 skipped, where
//             `missing` counts its taps outside, and `skipped` its bytes before the first inside
template <int32_t kRank>
class CellLoader {
 public:
  // `memory` has two arrays, which it keeps from Address to the last Load.
  __aicore__ inline CellLoader(const Image<kRank>& image, const Corners<kRank>& corners,
                               const Arrays& memory, const Scratch& scratch)
      : geometry_(image.geometry()),
        image_(image),
        corners_(corners),
        addresses_(As<int32_t>(memory[0])),
        clips_(As<int32_t>(memory[1])),
        scratch_(scratch) {}

  // Afterwards the scalar unit may also read the corners.
  __aicore__ inline void Address(Lanes lanes) const {
    if (geometry_.has_32_bit_addresses) {
      FindAddresses(lanes);
    } else {
      AscendC::Duplicate(addresses_[lanes.first], kCrossesEdge, lanes.count);
    }
    Await<AscendC::HardEvent::V_S>();
  }

  __aicore__ inline bool IsInner(int32_t lane) const { return addresses_.GetValue(lane) >= 0; }

  // As where a list of points is padded to a fixed length.
  __aicore__ inline bool AreAllOne(Lanes lanes) const {
    const int32_t address = addresses_.GetValue(lanes.first);
    for (int32_t lane = lanes.first + lanes.count - 1; lane > lanes.first; --lane) {
      if (addresses_.GetValue(lane) != address || !geometry_.has_32_bit_addresses ||
          clips_.GetValue(lane) != clips_.GetValue(lanes.first)) {
        return false;
      }
    }
    return true;
  }

  __aicore__ inline void LoadOne(const Bytes& cell, const Input<uint8_t>& plane,
                                 int32_t lane) const {
    image_.LoadCell(cell, plane, corners_, {lane, 0}, image_.cell_strides());
  }

  // The lanes up to the next multiple of 4 get their cells too.
  __aicore__ inline void Load(const Bytes& bay, const Input<uint8_t>& plane, Lanes lanes) const {
    if (geometry_.taps == 1) {
      LoadCells<1>(bay, plane, lanes);
    } else if (geometry_.taps == 2) {
      LoadCells<2>(bay, plane, lanes);
    } else {
      LoadCells<4>(bay, plane, lanes);
    }
  }

 private:
  static constexpr int32_t kCrossesEdge = INT32_MIN;
  static constexpr int32_t kMissingBits = 3;
  static constexpr int32_t kSkippedShift = kMaxAxes * kMissingBits;

  __aicore__ inline void FindAddresses(Lanes lanes) const {
    constexpr AscendC::RoundMode kWhole = AscendC::RoundMode::CAST_RINT;
    const int32_t count = lanes.count;
    const Ints address = addresses_[lanes.first];
    const Floats clip = scratch_.first;
    const Floats term = scratch_.second;
    AscendC::Duplicate(clip, 0.0f, count);
    for (int32_t axis = kRank - 1; axis >= 0; --axis) {
      const Floats corner = corners_[axis][lanes.first];
      const int32_t size = geometry_.axes[axis].size;
      const int32_t one_missing = 1 << axis * kMissingBits;
      const int32_t one_skipped = image_.cell_strides().along[axis] << kSkippedShift;
      AscendC::Mins(term, corner, 0.0f, count);
      AscendC::Axpy(clip, term, static_cast<float>(-one_missing - one_skipped), count);
      AscendC::Adds(term, corner, static_cast<float>(geometry_.taps - size), count);
      AscendC::Maxs(term, term, 0.0f, count);
      AscendC::Axpy(clip, term, static_cast<float>(one_missing), count);
      AscendC::Maxs(term, corner, 0.0f, count);
      AscendC::Mins(term, term, static_cast<float>(size - 1), count);
      AscendC::Cast(axis == kRank - 1 ? address : As<int32_t>(term), term, kWhole, count);
      if (axis == kRank - 1) continue;
      AscendC::Muls(address, address, size, count);
      AscendC::Add(address, address, As<int32_t>(term), count);
    }
    AscendC::Cast(clips_[lanes.first], clip, kWhole, count);
    const Ints sign = As<int32_t>(term);
    AscendC::Mins(sign, clips_[lanes.first], 1, count);
    AscendC::Muls(sign, sign, kCrossesEdge, count);
    AscendC::Add(address, address, sign, count);
  }

  // Four points share the loop's test and its counting.
  template <int32_t kTaps>
  __aicore__ inline void LoadCells(Bytes cell, const Input<uint8_t>& plane, Lanes lanes) const {
    constexpr int32_t kAtOnce = 4;
    const Copies<kRank> inner = image_.InnerCell(image_.cell_strides());
    const int64_t pixel_bytes = image_.pixel_bytes();
    const int32_t cell_bytes = image_.cell_bytes();
    const bool is_plain = inner.rows.IsPlainWithin(plane, geometry_.pixels * pixel_bytes);
    const int32_t end = lanes.first + lanes.count;
    for (int32_t lane = lanes.first; lane < end; lane += kAtOnce) {
      const int32_t four[kAtOnce] = {addresses_.GetValue(lane), addresses_.GetValue(lane + 1),
                                     addresses_.GetValue(lane + 2), addresses_.GetValue(lane + 3)};
      if (is_plain && (four[0] | four[1] | four[2] | four[3]) >= 0) {
        TAO_UNROLLED
        for (int32_t i = 0; i < kAtOnce; ++i, cell = cell[cell_bytes]) {
          inner.template IssueAt<kTaps, true>(cell, plane[four[i] * pixel_bytes]);
        }
        continue;
      }
      for (int32_t i = 0; i < kAtOnce; ++i, cell = cell[cell_bytes]) {
        if (four[i] >= 0) {
          inner.template IssueAt<kTaps>(cell, plane[four[i] * pixel_bytes]);
        } else if (!geometry_.zero_outside || !geometry_.has_32_bit_addresses) {
          LoadOne(cell, plane, lane + i);
        } else if constexpr (kTaps > 1) {
          LoadClipped<kTaps>(cell, plane, lane + i, four[i] & INT32_MAX);
        }
      }
    }
  }

  template <int32_t kTaps>
  __aicore__ inline void LoadClipped(const Bytes& cell, const Input<uint8_t>& plane, int32_t lane,
                                     int64_t pixel) const {
    constexpr int32_t kMask = (1 << kMissingBits) - 1;
    const int32_t clip = clips_.GetValue(lane);
    const int32_t inside[kMaxAxes] = {kTaps - (clip & kMask),
                                      kTaps - (clip >> kMissingBits & kMask),
                                      kRank == 2 ? 1 : kTaps - (clip >> 2 * kMissingBits & kMask)};
    if (inside[0] <= 0 || inside[1] <= 0 || inside[2] <= 0) return;
    image_
        .CopiesOf(clip >> kSkippedShift, pixel * image_.pixel_bytes(), inside,
                  image_.cell_strides(), true)
        .Issue(cell, plane);
  }

  const Geometry& geometry_;
  const Image<kRank>& image_;
  const Corners<kRank>& corners_;
  const Ints addresses_;
  const Ints clips_;
  const Scratch& scratch_;
};

}  // namespace tao::sampling
