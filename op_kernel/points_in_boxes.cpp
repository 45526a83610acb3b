// points_in_boxes: the first box that holds each point, or all that do.
//
// First the cores share the boxes, and write their frames to the workspace. Then they share the
// points, in tiles. A box whose bounds touch a tile's is tested against all of its points at once.
// Every product and sum is rounded to float32 by itself, in the order of the reference.
#include "common/ascendc.h"

#include "boxes/frame.h"
#include "boxes/point_tile.h"
#include "boxes/points_in_boxes_tiling.h"
#include "common/gm_fill.h"

namespace tao {
namespace boxes {

__aicore__ inline void WriteFrameList(const PointsInBoxesTiling& tiling,
                                      const AscendC::GlobalTensor<float>& all_rows,
                                      const AscendC::GlobalTensor<float>& all_frames) {
  const FrameListBuffers buffers;
  const auto rows = ReserveForStep<float>(buffers.rows);
  const auto frames = ReserveForStep<float>(buffers.frames);
  const Range share = CoreShare(tiling.scenes * tiling.boxes);
  for (int64_t first = share.begin; first < share.end; first += kFramesAtOnce) {
    const int32_t count = Smaller(share.end - first, kFramesAtOnce);
    Await<AscendC::HardEvent::S_MTE2>();
    CopyIn(rows, all_rows[first * kBoxFields], count * kBoxFields);
    Await<AscendC::HardEvent::MTE2_S>();
    Await<AscendC::HardEvent::MTE3_S>();
    for (int32_t i = 0; i < count; ++i) {
      MakeFrame(frames[i * kFrameFields], rows[i * kBoxFields], tiling.origin_at_center);
    }
    Await<AscendC::HardEvent::S_MTE3>();
    CopyOut(all_frames[first * kFrameFields], frames, count * kFrameFields);
  }
}

class Locator {
 public:
  __aicore__ inline Locator(const PointsInBoxesTiling& tiling, const LocatorBuffers& buffers,
                            GM_ADDR points, GM_ADDR frames, GM_ADDR result)
      : tiling_(tiling),
        points_(GlobalOf<float>(points)),
        all_frames_(GlobalOf<float>(frames)),
        result_(GlobalOf<uint8_t>(result)),
        tile_(buffers, tiling.tile_points, kAxes),
        frames_(ReserveForStep<float>(buffers.frames)),
        vectors_(ReserveForStep<float>(buffers.vectors)),
        bits_(ReserveForStep<uint8_t>(buffers.conditions)),
        indices_(ReserveForStep<int32_t>(buffers.indices)),
        truth_(ReserveForStep<uint8_t>(buffers.truth)),
        filler_(*GetTPipePtr(), buffers.fill) {
    truth_.SetValue(0, uint8_t{1});
    Await<AscendC::HardEvent::S_MTE3>();
  }

  __aicore__ inline void Run(int64_t scene, int64_t tile) {
    const int64_t first_point = scene * tiling_.points + tile * tiling_.tile_points;
    const int32_t count = Smaller(tiling_.points - tile * tiling_.tile_points, tiling_.tile_points);
    const int64_t row_bytes = tiling_.every_box ? tiling_.boxes : kLaneBytes;
    const auto rows = result_[first_point * row_bytes];
    if (tiling_.every_box) {
      filler_.Fill(rows, {0, count * row_bytes});
      AscendC::PipeBarrier<PIPE_MTE3>();
    }
    tile_.Load(points_[first_point * kAxes], count, As<int32_t>(vectors_));
    if (!tiling_.every_box) {
      Await<AscendC::HardEvent::MTE3_V>();
      AscendC::Duplicate(indices_, -1, count);
    }

    // From the last box to the first, so that an earlier one overwrites a later one.
    for (int32_t end = tiling_.boxes; end > 0; end -= kFramesAtOnce) {
      const int32_t first = Larger(end - kFramesAtOnce, 0);
      Await<AscendC::HardEvent::S_MTE2>();
      CopyIn(frames_, all_frames_[(scene * tiling_.boxes + first) * kFrameFields],
             (end - first) * kFrameFields);
      Await<AscendC::HardEvent::MTE2_S>();
      for (int32_t box = end - 1; box >= first; --box) {
        const int32_t frame = (box - first) * kFrameFields;
        Bounds bounds;
        if (!tile_.bounds().Meets(frames_, frame + kLeast, bounds)) continue;
        MarkInside(frames_[frame]);
        tiling_.every_box ? WriteColumn(rows[box]) : KeepBox(box);
      }
    }
    if (tiling_.every_box) return;
    Await<AscendC::HardEvent::V_MTE3>();
    CopyOut(rows, As<uint8_t>(indices_), count * kLaneBytes);
  }

 private:
  __aicore__ inline AscendC::LocalTensor<float> Vector(int32_t index) const {
    return vectors_[index * (tiling_.tile_points + LocatorBuffers::kStaggerLanes)];
  }

  // Sets the bit of each point that the box holds.
  __aicore__ inline void MarkInside(const AscendC::LocalTensor<float>& frame) const {
    const int32_t lanes = RoundUp(tile_.count(), kRepeatLanes);
    const int32_t row_bytes = BitBytes(lanes);
    const auto x = Vector(0), y_term = Vector(1), x_term = Vector(2), y = Vector(3);
    AscendC::Adds(x, tile_.plane(kX), -frame.GetValue(kOrigin + kX), lanes);
    AscendC::Adds(y, tile_.plane(kY), -frame.GetValue(kOrigin + kY), lanes);
    const float sin = frame.GetValue(kSin), cos = frame.GetValue(kCos);
    AscendC::Muls(y_term, y, sin, lanes);
    AscendC::Muls(x_term, x, sin, lanes);
    AscendC::Muls(x, x, cos, lanes);
    AscendC::Muls(y, y, cos, lanes);
    AscendC::Add(x, x, y_term, lanes);
    AscendC::Sub(y, y, x_term, lanes);
    AscendC::Abs(x, x, lanes);
    AscendC::Abs(y, y, lanes);
    AscendC::CompareScalar(bits_, x, frame.GetValue(kHigh + kX), AscendC::CMPMODE::LT, lanes);
    AscendC::CompareScalar(bits_[row_bytes], y, frame.GetValue(kHigh + kY), AscendC::CMPMODE::LT,
                           lanes);

    const auto& z = x;
    const float top = frame.GetValue(kHigh + kZ);
    AscendC::Adds(z, tile_.plane(kZ), -frame.GetValue(kOrigin + kZ), lanes);
    AscendC::CompareScalar(bits_[2 * row_bytes], z, top, AscendC::CMPMODE::LE, lanes);
    AscendC::CompareScalar(bits_[3 * row_bytes], z, tiling_.origin_at_center ? -top : 0.0f,
                           AscendC::CMPMODE::GE, lanes);
    AndRows(bits_, LocatorBuffers::kConditions, row_bytes);
  }

  // Select takes only floats, and moves their bits.
  __aicore__ inline void KeepBox(int32_t box) const {
    AscendC::Duplicate(As<int32_t>(vectors_), box, tile_.count());
    AscendC::Select(As<float>(indices_), bits_, vectors_, As<float>(indices_),
                    AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, tile_.count());
  }

  // Nearly all of the result stays false, so each true byte gets a copy of its own.
  __aicore__ inline void WriteColumn(const AscendC::GlobalTensor<uint8_t>& column) const {
    const int32_t hits = Compact(indices_, tile_.ramp(), bits_, tile_.count());
    for (int32_t hit = 0; hit < hits; ++hit) {
      CopyOut(column[int64_t{indices_.GetValue(hit)} * tiling_.boxes], truth_, 1);
    }
  }

  const PointsInBoxesTiling& tiling_;
  const AscendC::GlobalTensor<float> points_;
  const AscendC::GlobalTensor<float> all_frames_;
  const AscendC::GlobalTensor<uint8_t> result_;
  PointTile tile_;
  const AscendC::LocalTensor<float> frames_;
  const AscendC::LocalTensor<float> vectors_;
  const AscendC::LocalTensor<uint8_t> bits_;
  const AscendC::LocalTensor<int32_t> indices_;  // Each point's first box, or one box's points.
  const AscendC::LocalTensor<uint8_t> truth_;
  const GmFill filler_;
};

}  // namespace boxes
}  // namespace tao

extern "C" __global__ __aicore__ void tao_points_in_boxes(GM_ADDR points, GM_ADDR boxes,
                                                          GM_ADDR result, GM_ADDR workspace,
                                                          GM_ADDR tiling) {
  TAO_BARRIER_KERNEL();
  REGISTER_TILING_DEFAULT(tao::PointsInBoxesTiling);
  GET_TILING_DATA(plan, tiling);
  using namespace tao::boxes;
  AscendC::TPipe pipe;
  GM_ADDR frames = AscendC::GetUserWorkspace(workspace);
  WriteFrameList(plan, tao::GlobalOf<float>(boxes), tao::GlobalOf<float>(frames));
  EndStep();

  Locator locator(plan, LocatorBuffers(plan.tile_points), points, frames, result);
  for (int64_t job = AscendC::GetBlockIdx(); job < plan.scenes * plan.tiles;
       job += AscendC::GetBlockNum()) {
    locator.Run(job / plan.tiles, job % plan.tiles);
  }
}
