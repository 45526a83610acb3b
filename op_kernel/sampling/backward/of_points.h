// The gradient of the points, as a reader of the taps that the forward pass fetches.
//
// Each tap of a point has a dot: the sum over the channels of its pixel times the upstream
// gradient. The filter is differentiated only once, on the dots. The planar and the packed form
// round the same products and add them in the same order, so they give the same bits.
#pragma once

#include "kernel_operator.h"

#include "../../common/offsets.h"
#include "../gather/fill.h"
#include "../gather/table.h"
#include "../transpose.h"
#include "derivatives.h"
#include "of_matrix.h"

namespace tao::sampling {

// What the two forms share.
template <int32_t kRank>
class PointsGradient {
 public:
  __aicore__ inline const Corners<kRank>& corners() const { return corners_; }

  __aicore__ inline void Locate(const Task& task) {
    task_ = task;
    sticks_out_ = false;
    positions_.Read(task, derivatives_.fractions());
    if (HasConstantPadding(geometry_)) {
      corners_.Find(derivatives_.fractions());
    } else {
      corners_.FindWithSlopes(derivatives_.fractions(), slopes_);
    }
    if (call_.fill.is_used) AscendC::Duplicate(fill_dots_, 0.0f, tiles_.lanes);
  }

  __aicore__ inline void End() {
    const bool meets_fill = sticks_out_ && HasConstantPadding(geometry_);
    if (meets_fill && call_.fill.is_used) FillOutside();
    derivatives_.Find();
    const Arrays gradients = derivatives_.fractions();
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Floats along = derivatives_.Along(axis);
      if (HasConstantPadding(geometry_)) {
        AscendC::Muls(gradients[axis], along, geometry_.axes[axis].scale, tiles_.lanes);
      } else {
        AscendC::Mul(gradients[axis], along, slopes_[axis], tiles_.lanes);
      }
    }
    if (meets_fill) ClearLost(gradients);
    if (tiling_.wanted.points) Store(gradients);
    if (!tiling_.wanted.matrix) return;
    ReclaimDots();
    matrix_shares_.Write(task_, gradients, dots_, lane_set_);
  }

 protected:
  __aicore__ inline PointsGradient(AscendC::TPipe& pipe, const Scratch& scratch,
                                   const BackwardArguments& arguments, const Tiles& tiles)
      : tiling_(arguments.tiling),
        call_(tiling_.call),
        geometry_(call_.geometry),
        tiles_(tiles),
        scratch_(scratch),
        positions_(pipe, call_, tiles, arguments.locations, scratch),
        corners_(positions_.corners()),
        buffers_(tiling_, tiles),
        upstream_(call_, tiles, arguments.upstream),
        dots_(ReserveArrays(pipe, buffers_.dots, tiles)),
        fill_dots_(Reserve<float>(pipe, buffers_.fill_dots)),
        slopes_(ReserveArrays(pipe, buffers_.slopes, tiles)),
        interleaving_(Reserve<uint32_t>(pipe, buffers_.interleaving)),
        lane_set_(Reserve<uint8_t>(pipe, buffers_.lane_set), corners_, scratch, tiles),
        derivatives_(pipe, buffers_, tiles, geometry_.taps, dots_),
        matrix_shares_(pipe, buffers_, arguments, tiles, scratch),
        fills_(call_.fill, arguments.fills) {
    if (!tiling_.wanted.points) return;
    gradient_ = GlobalOf<uint8_t>(arguments.of_points);
    if (!HasPlanarGradient(call_.locations)) FillInterleaving();
  }

  // The points' gradient leaves from the dots' arrays, which saves UB for longer tiles.
  __aicore__ inline void ReclaimDots() const { Await<AscendC::HardEvent::MTE3_V>(); }

  // The dot of a tap that reads the fill.
  __aicore__ inline void AddFill(int64_t channel, Lanes lanes, const Floats& upstream) const {
    AscendC::Axpy(fill_dots_[lanes.first], upstream, fills_.Of(channel), lanes.count);
  }

  const SamplingBackwardTiling& tiling_;
  const Call& call_;
  const Geometry& geometry_;
  const Tiles& tiles_;
  const Scratch& scratch_;
  Positions<kRank> positions_;
  const Corners<kRank>& corners_;
  const PointsGradientBuffers buffers_;
  const Upstream upstream_;
  const Arrays dots_;  // For each tap, in the order ([z,] y, x).
  Task task_;
  bool sticks_out_;  // Some tap of the tile may be outside the image.

 private:
  // Element i of the result is component i % kRank of lane i / kRank.
  __aicore__ inline void FillInterleaving() const {
    const int32_t array_bytes = tiles_.array_lanes * kFloatBytes;
    const int32_t first = geometry_.axes[0].component * array_bytes;
    const int32_t step = first == 0 ? array_bytes : -array_bytes;
    const int32_t length = kRank * Smaller(tiles_.lanes, kInterleavedLanes);
    const OffsetTable table(interleaving_, length, first, dots_[0], dots_[kRank]);
    table.AddTerm(step, 1);
    table.AddTerm(kFloatBytes - kRank * step, kRank);
  }

  __aicore__ inline void FillOutside() const {
    const int32_t taps = geometry_.taps;
    const int32_t tap_count = TapsPerCell(geometry_);
    for (int32_t axis = 0, stride = 1; axis < kRank; ++axis, stride *= taps) {
      for (int32_t tap = 0; tap < taps; ++tap) {
        lane_set_.ChooseAll();
        lane_set_.RequireTapIn(axis, {0, geometry_.axes[axis].size}, tap, tap);
        for (int32_t start = tap * stride; start < tap_count; start += taps * stride) {
          for (int32_t i = 0; i < stride; ++i) lane_set_.Keep(dots_[start + i], fill_dots_);
        }
      }
    }
  }

  // A point with no tap in the image gets exactly 0, even if its upstream or the fill is NaN.
  __aicore__ inline void ClearLost(const Arrays& gradients) const {
    lane_set_.ChooseAll();
    for (int32_t axis = 0; axis < kRank; ++axis) {
      lane_set_.RequireTapIn(axis, {0, geometry_.axes[axis].size}, 0, geometry_.taps - 1);
    }
    for (int32_t axis = 0; axis < kRank; ++axis) lane_set_.Keep(gradients[axis], 0.0f);
  }

  __aicore__ inline void Store(const Arrays& gradients) const {
    const Element element = call_.locations.coordinate;
    const int32_t bytes = BytesOf(element);
    const bool is_planar = HasPlanarGradient(call_.locations);
    const Floats floats = dots_[0];
    if (is_planar) {
      AscendC::DataCopy(floats, gradients[0], kRank * gradients.pitch);
    } else {
      for (int32_t lane = 0; lane < tiles_.lanes; lane += kInterleavedLanes) {
        AscendC::Gather(floats[kRank * lane], gradients[0], interleaving_, lane * kFloatBytes,
                        kRank * Smaller(tiles_.lanes - lane, kInterleavedLanes));
      }
    }
    const Bytes result = As<uint8_t>(element == Element::kFloat ? floats : dots_[kRank]);
    FromFloats(result, floats, element, kRank * gradients.pitch);
    Await<AscendC::HardEvent::V_MTE3>();

    const int64_t component_bytes = call_.points * bytes;
    const AscendC::GlobalTensor<uint8_t> image = gradient_[task_.image * kRank * component_bytes];
    for (int32_t axis = 0; axis < (is_planar ? kRank : 1); ++axis) {
      StoreLanes(image[is_planar ? geometry_.axes[axis].component * component_bytes : 0],
                 result[axis * gradients.pitch * bytes], is_planar ? bytes : kRank * bytes, tiles_,
                 task_, {0, tiles_.lanes});
    }
  }

  const Floats fill_dots_;
  const Arrays slopes_;  // Of each axis's fraction by its coordinate.
  const AscendC::LocalTensor<uint32_t> interleaving_;
  const LaneSet<kRank> lane_set_;
  const Derivatives<kRank> derivatives_;
  MatrixShares<kRank> matrix_shares_;
  const FillValues fills_;
  AscendC::GlobalTensor<uint8_t> gradient_;
};

template <int32_t kRank>
class PlanarPointsGradient : public PointsGradient<kRank> {
 public:
  __aicore__ inline PlanarPointsGradient(AscendC::TPipe& pipe, const Scratch& scratch,
                                         const BackwardArguments& arguments)
      : PointsGradient<kRank>(pipe, scratch, arguments, arguments.tiling.fetching.planar.tiles) {
    const PlanarDotsBuffers buffers(this->call_, this->tiles_);
    Reserve(pipe, loaded_, buffers.upstream);
    picked_ = Reserve<uint8_t>(pipe, buffers.picked);
  }

  __aicore__ inline void Prepare() { this->ReclaimDots(); }

  __aicore__ inline void BeginPart(Lanes, bool sticks_out) { this->sticks_out_ |= sticks_out; }

  __aicore__ inline void Read(int64_t channel, Lanes lanes, const PlanarTaps<kRank>& taps) {
    if (channel == 0) Request(channel, lanes);
    if (channel + 1 < this->call_.channels) Request(channel + 1, lanes);
    if (this->geometry_.taps == 2) return AddChannel<2>(channel, lanes, taps);
    AddChannel<4>(channel, lanes, taps);
  }

 private:
  __aicore__ inline void Request(int64_t channel, Lanes lanes) {
    const Bytes loaded = loaded_.template AllocTensor<uint8_t>();
    this->upstream_.Load(loaded, 0, this->task_, lanes, channel, 1);
    loaded_.EnQue(loaded);
  }

  template <int32_t kTaps>
  __aicore__ inline void GatherTap(const Floats& result, const PlanarTaps<kRank>& taps,
                                   uint32_t tap) const {
    int32_t row = tap / kTaps % kTaps * taps.strides.along[1];
    if constexpr (kRank == 3) row += tap / (kTaps * kTaps) * taps.strides.along[2];
    taps.Gather(result, picked_, tap % kTaps, row);
  }

  template <int32_t kTaps>
  __aicore__ inline void AddChannel(int64_t channel, Lanes lanes, const PlanarTaps<kRank>& taps) {
    constexpr int32_t kTapCount = kRank == 3 ? kTaps * kTaps * kTaps : kTaps * kTaps;
    const Arrays dots{this->dots_[0][lanes.first], this->dots_.pitch};
    const int32_t count = lanes.count;
    // The first channel's upstream was asked for only now, and arrives while its taps are gathered.
    if (channel == 0) {
      for (int32_t tap = 0; tap < kTapCount; ++tap) GatherTap<kTaps>(dots[tap], taps, tap);
    }
    Bytes loaded = loaded_.template DeQue<uint8_t>();
    const Floats upstream = this->upstream_.Widen(this->scratch_.second, loaded, count);
    const Floats term = this->scratch_.first;
    for (int32_t tap = 0; tap < kTapCount; ++tap) {
      if (channel == 0) {
        AscendC::Mul(dots[tap], dots[tap], upstream, count);
      } else {
        GatherTap<kTaps>(term, taps, tap);
        AscendC::Mul(term, term, upstream, count);
        AscendC::Add(dots[tap], term, dots[tap], count);
      }
    }
    if (this->call_.fill.is_used) this->AddFill(channel, lanes, upstream);
    loaded_.FreeTensor(loaded);
  }

  AscendC::TQue<AscendC::TPosition::VECIN, kDoubleBuffered> loaded_;
  Bytes picked_;
};

template <int32_t kRank>
class PackedPointsGradient : public PointsGradient<kRank> {
 public:
  __aicore__ inline PackedPointsGradient(AscendC::TPipe& pipe, const Scratch& scratch,
                                         const BackwardArguments& arguments)
      : PointsGradient<kRank>(pipe, scratch, arguments, arguments.tiling.fetching.packed.tiles),
        width_(arguments.tiling.fetching.packed.group_channels),
        tap_count_(TapsPerCell(this->geometry_)),
        cell_pitch_(PackedCellPitch(this->geometry_, arguments.tiling.fetching.packed)) {
    const PackedDotsBuffers buffers(this->geometry_, arguments.tiling.fetching.packed);
    Reserve(pipe, loaded_, buffers.upstream);
    widened_ = Reserve<float>(pipe, buffers.widened);
    taps_ = Reserve<float>(pipe, buffers.taps);
  }

  // Adding to -0 changes no term, not even a zero's sign.
  __aicore__ inline void Prepare() {
    this->sticks_out_ = true;
    this->ReclaimDots();
    AscendC::Duplicate(this->dots_[0], -0.0f, tap_count_ * this->dots_.pitch);
  }

  // Transposes the cells to (tap, channel, lane), so that the channels are added one by one.
  __aicore__ inline void Read(int64_t channel, Lanes lanes, const Floats& cells) {
    const int32_t channels = Smaller(this->call_.channels - channel, width_);
    const int32_t pitch = RoundUp(lanes.count, kRowLanes);
    Bytes loaded = loaded_.template AllocTensor<uint8_t>();
    this->upstream_.Load(loaded, pitch, this->task_, lanes, channel, channels);
    loaded_.EnQue(loaded);
    TransposeMatrix(taps_, pitch, cells, cell_pitch_, pitch, tap_count_ * width_);

    loaded = loaded_.template DeQue<uint8_t>();
    const Floats upstream = this->upstream_.Widen(widened_, loaded, channels * pitch);
    const AscendC::BinaryRepeatParams running(1, 1, 1, 0, pitch / kPerBlock<float>, 0);
    for (int32_t tap = 0; tap < tap_count_; ++tap) {
      const Floats terms = taps_[tap * width_ * pitch];
      const Floats dots = this->dots_[tap][lanes.first];
      AscendC::Mul(terms, terms, upstream, channels * pitch);
      AscendC::Add(dots, terms, dots, static_cast<uint64_t>(pitch), channels, running);
    }
    if (this->call_.fill.is_used) {
      for (int32_t i = 0; i < channels; ++i) this->AddFill(channel + i, lanes, upstream[i * pitch]);
    }
    loaded_.FreeTensor(loaded);
  }

 private:
  const int32_t width_;
  const int32_t tap_count_;
  const int32_t cell_pitch_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  Floats widened_;
  Floats taps_;
};

}  // namespace tao::sampling
