// The gradient of the input: every point adds its upstream gradient, weighed, to the sums at its
// taps. This never reads the input itself.
#pragma once

#include "kernel_operator.h"

#include "../scatter/cells.h"
#include "../scatter/sums.h"
#include "lanes.h"

namespace tao::sampling {

template <int32_t kRank>
class Scatterer {
 public:
  __aicore__ inline Scatterer(AscendC::TPipe& pipe, const BackwardArguments& arguments)
      : geometry_(arguments.tiling.call.geometry),
        sums_(arguments.tiling.sums),
        tiles_(arguments.tiling.scattering.tiles),
        band_count_(arguments.tiling.scattering.band_count),
        planes_(GlobalOf<float>(
            arguments.workspace)[AscendC::GetBlockIdx() % sums_.copy_count * sums_.copy_floats]),
        upstream_(arguments.tiling.call, tiles_, arguments.upstream),
        scratch_(pipe, tiles_),
        positions_(pipe, arguments.tiling.call, tiles_, arguments.locations, scratch_),
        buffers_(geometry_, sums_, tiles_),
        widened_(Reserve<float>(pipe, buffers_.widened)),
        fractions_(ReserveArrays(pipe, buffers_.fractions, tiles_)),
        places_(ReserveArrays(pipe, buffers_.places, tiles_)),
        lane_set_(Reserve<uint8_t>(pipe, buffers_.lane_set), positions_.corners(), scratch_,
                  tiles_),
        cells_(pipe, sums_, arguments.tiling.scattering, positions_.corners(), scratch_) {
    Reserve(pipe, loaded_, buffers_.upstream);
    FillPlaces<kRank>(places_, tiles_);
  }

  // A core's unit of work is a task, or with bands all the tasks of one plane for one band.
  __aicore__ inline void Run() {
    const int64_t bands = Larger(band_count_, 1);
    const int64_t tasks_per_unit =
        band_count_ == 0 ? 1 : tiles_.count[0] * tiles_.count[1] * tiles_.count[2];
    const Range share = CoreShare(tiles_.task_count / tasks_per_unit * bands);
    AscendC::SetAtomicAdd<float>();
    for (int64_t unit = share.begin; unit < share.end; ++unit) {
      const Range band = EvenShare(sums_.size[kRank - 1], bands, unit % bands);
      const int64_t first = unit / bands * tasks_per_unit;
      for (int64_t index = first; index < first + tasks_per_unit; ++index) {
        Scatter(TaskAt(tiles_, index), band);
      }
    }
    AscendC::SetAtomicNone();
  }

 private:
  __aicore__ inline void Scatter(const Task& task, const Range& band) {
    positions_.Read(task, fractions_);
    positions_.corners().Find(fractions_);
    lane_set_.ChooseAll();
    lane_set_.RequireOwned(places_, task);
    const int32_t last_tap = geometry_.taps - 1;
    if (HasConstantPadding(geometry_)) {
      for (int32_t axis = 0; axis < kRank; ++axis) {
        lane_set_.RequireTapIn(axis, {0, geometry_.axes[axis].size}, 0, last_tap);
      }
    }
    if (band_count_ > 1) {
      const int32_t margin = sums_.margin[kRank - 1];
      lane_set_.RequireTapIn(kRank - 1, {band.begin - margin, band.end - margin}, 0, last_tap);
    }
    if (!cells_.Choose(lane_set_.bits())) return;
    if (band_count_ == 0) return AddChosen(task, band);

    // In order, a copy must wait for those that it overlaps, as a point's neighbours do. So each
    // round takes points that are apart.
    const int32_t rounds = 2 * geometry_.taps;
    for (int32_t round = 0; round < rounds; ++round) {
      if (cells_.Choose(lane_set_.EveryNth(rounds, round))) AddChosen(task, band);
    }
  }

  __aicore__ inline void AddChosen(const Task& task, const Range& band) {
    const int32_t width = sums_.group_channels;
    const int64_t end = task.first_channel + task.channels;
    for (int64_t channel = task.first_channel; channel < end; channel += width) {
      Bytes loaded = loaded_.template AllocTensor<uint8_t>();
      upstream_.Load(loaded, tiles_.array_lanes, task, {0, tiles_.lanes}, channel,
                     Smaller(end - channel, width));
      loaded_.EnQue(loaded);
      if (channel == task.first_channel) cells_.Weigh(fractions_, places_[1]);
      loaded = loaded_.template DeQue<uint8_t>();
      const int64_t plane = task.image * sums_.group_count + channel / width;
      cells_.Add(planes_[plane * sums_.plane_floats], band,
                 upstream_.Widen(widened_, loaded, width * tiles_.array_lanes));
      loaded_.FreeTensor(loaded);
    }
  }

  const Geometry& geometry_;
  const Sums& sums_;
  const Tiles& tiles_;
  const int64_t band_count_;
  const AscendC::GlobalTensor<float> planes_;
  const Upstream upstream_;
  const Scratch scratch_;
  Positions<kRank> positions_;
  const ScatteringBuffers buffers_;
  const Floats widened_;
  const Arrays fractions_;
  const Arrays places_;
  const LaneSet<kRank> lane_set_;
  CellAdder<kRank> cells_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
};

template <int32_t kRank>
__aicore__ inline void WriteInputGradient(AscendC::TPipe& pipe,
                                          const BackwardArguments& arguments) {
  const SamplingBackwardTiling& tiling = arguments.tiling;
  BeginSums(pipe, tiling.sums, arguments.workspace);
  Scatterer<kRank>(pipe, arguments).Run();
  NextStep(pipe);
  EndSums(pipe, tiling.call.geometry, tiling.sums, arguments.workspace, arguments.of_input);
}

}  // namespace tao::sampling
