// The matrix of a transform, which maps a pixel of the output to its position in the input.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm.h"
#include "corners.h"

namespace tao::sampling {

// A row of the matrix, or a part of one: a factor for each axis, and then the constant.
template <int32_t kRank>
struct MatrixRow {
  float terms[kRank + 1];
};

template <int32_t kRank>
class Matrix {
 public:
  // `extents` are the output's, and `tile` the most pixels that a tile has along each of its axes.
  __aicore__ inline Matrix(const Geometry& geometry, const Locations& locations, GM_ADDR tensor,
                           const int64_t (&extents)[kMaxAxes], const int64_t (&tile)[kMaxAxes])
      : geometry_(geometry), locations_(locations) {
    if (locations.matrix_is_in_tensor) tensor_ = GlobalOf<float>(tensor);
    for (int32_t axis = 0; axis < kRank && locations.matrix_rows > 0; ++axis) {
      extents_[axis] = FloatOf(extents[axis]);
      half_tile_[axis] = 0.5f * static_cast<float>(static_cast<int32_t>(tile[axis]) - 1);
    }
    extents_[kRank] = 1;
  }

  // Makes it that of an image of the batch.
  __aicore__ inline void Load(int64_t image) {
    if (locations_.shares_matrix) image = 0;
    if (image == image_) return;
    image_ = image;
    is_tame_ = locations_.matrix_rows == kRank;
    for (int32_t row = 0; row < locations_.matrix_rows; ++row) {
      const int64_t first = (image * locations_.matrix_rows + IndexOf(row)) * (kRank + 1);
      float largest = 0;  // No value of the row on the output is larger in size.
      float radius = 0;
      for (int32_t term = 0; term <= kRank; ++term) {
        const int64_t index = first + IndexOf(term);
        const float value =
            locations_.matrix_is_in_tensor ? tensor_.GetValue(index) : locations_.matrix[index];
        whole_[row].terms[term] = value;
        largest += Larger(value, -value) * extents_[term];
        if (term < kRank) radius += Larger(value, -value) * half_tile_[term];
      }
      Split(row, largest);
      radii_[row] = radius + largest * kRoundingErrors + kLeastSlack;
      is_tame_ = is_tame_ && largest < kFarthestForeseen;
    }
  }

  // positions = matrix * (pixels, 1)
  __aicore__ inline void Apply(const Arrays& positions, const Arrays& pixels,
                               const Scratch& scratch, int32_t count) const {
    const Floats divisor = scratch.second;
    for (int32_t row = 0; row < locations_.matrix_rows; ++row) {
      const Floats x = row < kRank ? positions[row] : divisor;
      Evaluate(x, coarse_[row], pixels, count);
      Evaluate(scratch.first, fine_[row], pixels, count);
      AscendC::Add(x, x, scratch.first, count);
    }
    if (locations_.matrix_rows == kRank) return;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Div(positions[axis], positions[axis], divisor, count);
    }
  }

  // Bounds the unpadded corners of the tile that starts at this pixel, without the vector pipe.
  // That takes an affine matrix of moderate numbers.
  __aicore__ inline bool Foresee(Reach<kRank>& reach, const float (&start)[kRank]) const {
    if (!is_tame_) return false;
    const float to_corner = 1 - 0.5f * static_cast<float>(geometry_.taps);
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      float middle = whole_[axis].terms[kRank];
      TAO_UNROLLED
      for (int32_t term = 0; term < kRank; ++term) {
        middle += whole_[axis].terms[term] * (start[term] + half_tile_[term]);
      }
      reach.least[axis] = FloorOf(middle - radii_[axis] + to_corner);
      reach.greatest[axis] = FloorOf(middle + radii_[axis] + to_corner);
    }
    return true;
  }

 private:
  // A foreseen box must hold every tap. These are well above what Apply and Foresee can lose to
  // rounding: relative to a row's largest value, and at the least.
  static constexpr float kRoundingErrors = 0x1p-19f;
  static constexpr float kLeastSlack = 0x1p-10f;
  static constexpr float kFarthestForeseen = 0x1p20f;

  __aicore__ inline static float FloorOf(float value) {
    const float truncated = static_cast<float>(static_cast<int32_t>(value));
    return value < truncated ? truncated - 1 : truncated;
  }

  __aicore__ inline static void Evaluate(const Floats& result, const MatrixRow<kRank>& row,
                                         const Arrays& pixels, int32_t count) {
    AscendC::Muls(result, pixels[0], row.terms[0], count);
    AscendC::Axpy(result, pixels[1], row.terms[1], count);
    if constexpr (kRank == 3) AscendC::Axpy(result, pixels[2], row.terms[2], count);
    AscendC::Adds(result, result, row.terms[kRank], count);
  }

  __aicore__ inline int32_t IndexOf(int32_t axis) const {
    return axis < kRank ? geometry_.axes[axis].component : kRank;
  }

  // Each rounding costs up to 0.0005 pixels at 8,192. So the coarse terms are multiples of a power
  // of two in which float32 can count up to any value that the row takes on the output, and are
  // evaluated exactly. The fine ones, the rest, are too small for their roundings to matter.
  __aicore__ inline void Split(int32_t row, float largest) {
    const float large = 3 * largest;  // Adding it drops the lower digits of a term.
    const bool is_finite = 2 * large < kInfinity;
    for (int32_t term = 0; term <= kRank; ++term) {
      const float whole = whole_[row].terms[term];
      coarse_[row].terms[term] = is_finite ? (whole + large) - large : whole;
      fine_[row].terms[term] = is_finite ? whole - coarse_[row].terms[term] : 0.0f;
    }
  }

  const Geometry& geometry_;
  const Locations& locations_;
  AscendC::GlobalTensor<float> tensor_;
  int64_t image_ = -1;
  bool is_tame_ = false;
  float extents_[kRank + 1];  // The most that each term of a row is multiplied by.
  float half_tile_[kRank];
  float radii_[kRank + 1];  // How far a row's values on a tile are from that at its middle.
  MatrixRow<kRank> whole_[kRank + 1];
  MatrixRow<kRank> coarse_[kRank + 1];
  MatrixRow<kRank> fine_[kRank + 1];
};

}  // namespace tao::sampling
