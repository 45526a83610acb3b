// The gradient of the matrix. Each tile writes its share to the workspace, and the shares are then
// added in order. The plan cuts the same tiles for any core count, so the bits never vary.
#pragma once

#include "kernel_operator.h"

#include "lanes.h"

namespace tao::sampling {

template <int32_t kRank>
class MatrixShares {
 public:
  __aicore__ inline MatrixShares(AscendC::TPipe& pipe, const PointsGradientBuffers& buffers,
                                 const BackwardArguments& arguments, const Tiles& tiles,
                                 const Scratch& scratch)
      : call_(arguments.tiling.call),
        geometry_(call_.geometry),
        lanes_(tiles.lanes),
        scratch_(scratch),
        places_(ReserveArrays(pipe, buffers.places, tiles)),
        sums_(Reserve<float>(pipe, buffers.matrix_sums)) {
    if (!arguments.tiling.wanted.matrix) return;
    Reserve(pipe, results_, buffers.matrix_shares);
    matrices_ = GlobalOf<float>(arguments.locations.matrix);
    shares_ = GlobalOf<float>(arguments.workspace + arguments.tiling.matrix_shares_offset);
    FillPlaces<kRank>(places_, tiles);
  }

  // It uses up the positions' `gradients` and kRank + 2 arrays of `spare`.
  __aicore__ inline void Write(const Task& task, const Arrays& gradients, const Arrays& spare,
                               const LaneSet<kRank>& lane_set) {
    const Arrays& own_positions = spare;
    const Floats of_divisor = spare[kRank];
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Adds(own_positions[axis], places_[axis], FloatOf(task.start[axis]), lanes_);
    }
    if (call_.locations.matrix_rows > kRank) {
      UndoDivision(task, own_positions, gradients, of_divisor, spare[kRank + 1]);
    }

    lane_set.ChooseAll();
    lane_set.RequireOwned(places_, task);
    AscendC::Duplicate(sums_, 0.0f, kMatrixFloats * kRepeatLanes);
    for (int32_t row = 0; row < call_.locations.matrix_rows; ++row) {
      const Floats of_row = row < kRank ? gradients[row] : of_divisor;
      lane_set.Keep(of_row, 0.0f);
      AddUp(IndexOf(row, kRank), of_row);
      for (int32_t axis = 0; axis < kRank; ++axis) {
        AscendC::Mul(scratch_.first, of_row, own_positions[axis], lanes_);
        AddUp(IndexOf(row, axis), scratch_.first);
      }
    }

    Floats result = results_.template AllocTensor<float>();
    AscendC::WholeReduceSum(result, sums_, kRepeatLanes, kMatrixFloats, 1, 1, kBlocksPerRepeat);
    results_.EnQue(result);
    result = results_.template DeQue<float>();
    CopyOut(shares_[task.index * kMatrixFloats], result, kMatrixFloats);
    results_.FreeTensor(result);
  }

 private:
  // In a matrix, from a row and a column that are numbered as the axes are.
  __aicore__ inline int32_t IndexOf(int32_t row, int32_t column) const {
    return (row < kRank ? geometry_.axes[row].component : kRank) * (kRank + 1) +
           (column < kRank ? geometry_.axes[column].component : kRank);
  }

  // Into one repeat, so that a single reduction finishes all the sums.
  __aicore__ inline void AddUp(int32_t index, const Floats& terms) const {
    const Floats sum = sums_[index * kRepeatLanes];
    AscendC::Add(sum, terms, sum, uint64_t{kRepeatLanes}, lanes_ / kRepeatLanes,
                 AscendC::BinaryRepeatParams(1, 1, 1, 0, kBlocksPerRepeat, 0));
  }

  __aicore__ inline void EvaluateRow(const Floats& values, int32_t row, const Task& task,
                                     const Arrays& own_positions) const {
    const int64_t first =
        call_.locations.shares_matrix ? 0 : task.image * call_.locations.matrix_rows * (kRank + 1);
    AscendC::Duplicate(values, matrices_.GetValue(first + IndexOf(row, kRank)), lanes_);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Axpy(values, own_positions[axis], matrices_.GetValue(first + IndexOf(row, axis)),
                    lanes_);
    }
  }

  // From the gradients of the quotients to those of their dividends and their divisor. A quotient
  // that is not finite adds nothing.
  __aicore__ inline void UndoDivision(const Task& task, const Arrays& own_positions,
                                      const Arrays& gradients, const Floats& of_divisor,
                                      const Floats& magnitude) const {
    const Floats quotient = scratch_.first;
    const Floats divisor = scratch_.second;
    const Bits is_finite = scratch_.bits;
    EvaluateRow(divisor, kRank, task, own_positions);
    AscendC::Duplicate(of_divisor, 0.0f, lanes_);
    for (int32_t axis = 0; axis < kRank; ++axis) {
      EvaluateRow(quotient, axis, task, own_positions);
      AscendC::Div(quotient, quotient, divisor, lanes_);
      AscendC::Div(gradients[axis], gradients[axis], divisor, lanes_);
      AscendC::Abs(magnitude, quotient, lanes_);
      AscendC::CompareScalar(is_finite, magnitude, kInfinity, AscendC::CMPMODE::LT, lanes_);
      KeepOr(quotient, is_finite, quotient, 0.0f, lanes_);
      KeepOr(gradients[axis], is_finite, gradients[axis], 0.0f, lanes_);
      AscendC::MulAddDst(of_divisor, gradients[axis], quotient, lanes_);
    }
    AscendC::Muls(of_divisor, of_divisor, -1.0f, lanes_);
  }

  const Call& call_;
  const Geometry& geometry_;
  const int32_t lanes_;
  const Scratch& scratch_;
  const Arrays places_;
  const Floats sums_;  // A repeat for each entry of the matrix.
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  AscendC::GlobalTensor<float> matrices_;
  AscendC::GlobalTensor<float> shares_;
};

// Once all cores have written theirs.
__aicore__ inline void AddMatrixShares(AscendC::TPipe& pipe, const BackwardArguments& arguments) {
  constexpr int32_t kMostShares = Smaller(kPieceBytes / (kMatrixFloats * kFloatBytes), kMaxRepeats);
  const SamplingBackwardTiling& tiling = arguments.tiling;
  const Call& call = tiling.call;
  const int64_t share_count = MatrixTiles(tiling.fetching).task_count / call.batch;
  const int32_t entries = call.locations.matrix_rows * (call.geometry.rank + 1);
  const AscendC::GlobalTensor<float> shares =
      GlobalOf<float>(arguments.workspace + tiling.matrix_shares_offset);
  const Floats loaded = Reserve<float>(pipe, kPieceBytes / kFloatBytes);
  const Floats total = Reserve<float>(pipe, 2 * kMatrixFloats);
  const Floats subtotal = total[kMatrixFloats];  // Keeps the rounding errors of a long sum small.

  const Range images = CoreShare(call.batch);
  for (int64_t image = images.begin; image < images.end; ++image) {
    AscendC::Duplicate(total, 0.0f, kMatrixFloats);
    for (int64_t done = 0; done < share_count; done += kMostShares) {
      const int32_t count = Smaller(share_count - done, kMostShares);
      CopyIn(loaded, shares[(image * share_count + done) * kMatrixFloats], count * kMatrixFloats);
      AscendC::Duplicate(subtotal, 0.0f, kMatrixFloats);
      Await<AscendC::HardEvent::MTE2_V>();
      AscendC::Add(subtotal, loaded, subtotal, uint64_t{kMatrixFloats}, count,
                   AscendC::BinaryRepeatParams(1, 1, 1, 0, kMatrixFloats / kPerBlock<float>, 0));
      Await<AscendC::HardEvent::V_MTE2>();
      AscendC::Add(total, total, subtotal, kMatrixFloats);
    }
    Await<AscendC::HardEvent::V_MTE3>();
    CopyOut(GlobalOf<float>(arguments.of_matrix)[image * entries], total, entries);
    Await<AscendC::HardEvent::MTE3_V>();
  }
}

}  // namespace tao::sampling
