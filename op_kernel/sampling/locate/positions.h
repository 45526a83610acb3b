// Where grid_sample, remap and warp read: each lane's position in the input, in pixels.
#pragma once

#include "kernel_operator.h"

#include "../tile.h"
#include "matrix.h"

namespace tao::sampling {

// The kernel's arguments that say where to read. One that the call lacks is never touched.
struct LocationTensors {
  GM_ADDR points;
  GM_ADDR matrix;
};

// Numbers along the axes of a transform's output.
struct Unmerged {
  int64_t along[kMaxAxes];
};

// From numbers along the axes of its tiles. `x` is the result's if those merge rows.
template <typename Integer>
__aicore__ inline Unmerged Unmerge(const Tiles& tiles, const Integer (&numbers)[kMaxAxes],
                                   int64_t x) {
  if (tiles.merged_width == 0) return {{numbers[0], numbers[1], numbers[2]}};
  return {{x, numbers[0] / tiles.merged_width, numbers[1]}};
}

template <int32_t kRank>
class Positions {
 public:
  __aicore__ inline Positions(AscendC::TPipe& pipe, const Call& call, const Tiles& tiles,
                              const LocationTensors& tensors, const Scratch& scratch)
      : call_(call),
        locations_(call.locations),
        tiles_(tiles),
        scratch_(scratch),
        buffers_(locations_, kRank, tiles),
        corners_(call.geometry, ReserveArrays(pipe, buffers_.corners, tiles), tiles.lanes, scratch),
        element_bytes_(BytesOf(locations_.coordinate)),
        gathers_(GathersPoints(locations_, tiles)),
        offsets_(Reserve<int32_t>(pipe, buffers_.offsets)),
        places_(ReserveArrays(pipe, buffers_.places, tiles)),
        matrix_(call.geometry, locations_, tensors.matrix,
                Unmerge(tiles, tiles.grid_size, tiles.merged_width).along,
                Unmerge(tiles, tiles.size, tiles.merged_width).along) {
    Reserve(pipe, loaded_, buffers_.loaded);
    if (locations_.has_points) {
      const int64_t sets = locations_.shares_points ? 1 : call.batch;
      points_ = Input<uint8_t>(tensors.points, sets * kRank * call.points * element_bytes_);
    }
    if (gathers_) FillOffsets();
    if (locations_.source == Source::kTransform) FillPlaces();
  }

  // Those of the positions, once these have been through its Find. Read overwrites them.
  __aicore__ inline const Corners<kRank>& corners() const { return corners_; }

  // Where a matrix alone gives the positions, their corners may be bounded before they are read.
  __aicore__ inline bool Foresee(Reach<kRank>& reach, const Task& task) {
    if (locations_.has_points) return false;
    float start[kRank];
    StartOf(start, task);
    matrix_.Load(task.image);
    return matrix_.Foresee(reach, start);
  }

  // `positions` gets an array for each axis.
  __aicore__ inline void Read(const Task& task, const Arrays& positions) {
    const int32_t count = tiles_.lanes;
    const bool transforms = locations_.source == Source::kTransform;
    if (locations_.has_points) Request(task);
    if (transforms) Transform(task, positions);
    if (!locations_.has_points) return;

    Bytes loaded = loaded_.template DeQue<uint8_t>();
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Axis& along = call_.geometry.axes[axis];
      const Floats x = positions[axis];
      const Floats values = Component(loaded, along.component, transforms ? scratch_.first : x);
      if (transforms) {
        AscendC::Add(x, x, values, count);
      } else if (locations_.source == Source::kGrid) {
        AscendC::Adds(x, x, 1.0f, count);
        AscendC::Muls(x, x, along.scale, count);
        if (along.shift != 0.0f) AscendC::Adds(x, x, along.shift, count);
      }
    }
    loaded_.FreeTensor(loaded);
  }

 private:
  __aicore__ inline int32_t ElementsPerLane() const { return locations_.planar_points ? 1 : kRank; }

  // The images of a stack that share their points all read one row of them.
  __aicore__ inline bool LoadsOneRow() const {
    return tiles_.stacks_images && locations_.shares_points;
  }

  __aicore__ inline void FillOffsets() const {
    const int32_t count = tiles_.lanes;
    const Arrays& places = corners_.arrays();
    FillLaneCoordinates<kRank>(places, tiles_);
    if (!LoadsOneRow()) {
      AscendC::Axpy(places[0], places[1], static_cast<float>(tiles_.row_lanes), count);
    }
    if constexpr (kRank == 3) {
      AscendC::Axpy(places[0], places[2], static_cast<float>(tiles_.row_lanes * tiles_.size[1]),
                    count);
    }
    AscendC::Cast(offsets_, places[0], AscendC::RoundMode::CAST_RINT, count);
    AscendC::Muls(offsets_, offsets_, ElementsPerLane() * element_bytes_, count);
  }

  __aicore__ inline void FillPlaces() const {
    FillLaneCoordinates<kRank>(places_, tiles_);
    if (tiles_.merged_width == 0) return;
    if constexpr (kRank == 3) AscendC::DataCopy(places_[2], places_[1], tiles_.lanes);
    SplitDigit(places_[0], places_[1], tiles_.merged_width, tiles_.lanes);
  }

  __aicore__ inline void Request(const Task& task) {
    const Bytes loaded = loaded_.template AllocTensor<uint8_t>();
    const int32_t lane_bytes = ElementsPerLane() * element_bytes_;
    const int64_t component_bytes = call_.points * element_bytes_;
    const int64_t set_bytes = kRank * component_bytes;
    const Rows rows{LoadsOneRow() ? 1 : tiles_.size[1], tiles_.size[0] * lane_bytes,
                    tiles_.stacks_images ? set_bytes : tiles_.grid_size[0] * lane_bytes,
                    tiles_.row_lanes * lane_bytes};
    int64_t from =
        (locations_.shares_points ? 0 : task.image * set_bytes) + task.first_point * lane_bytes;
    for (int32_t component = 0; component < kRank; component += ElementsPerLane()) {
      CopySlices<true>(loaded[component * tiles_.array_lanes * element_bytes_], points_[from], rows,
                       tiles_.size[2], tiles_);
      from += component_bytes;
    }
    loaded_.EnQue(loaded);
  }

  // Returns `room` with the component in it, or else the floats where they lie.
  __aicore__ inline Floats Component(const Bytes& loaded, int32_t component,
                                     const Floats& room) const {
    const int32_t start =
        component * element_bytes_ * (locations_.planar_points ? tiles_.array_lanes : 1);
    if (gathers_) {
      GatherFloats(room, As<uint8_t>(scratch_.second), loaded, locations_.coordinate, offsets_,
                   start, tiles_.lanes);
    } else if (locations_.coordinate == Element::kFloat) {
      return As<float>(loaded[start]);
    } else {
      PairsToFloats(room, loaded[start], locations_.coordinate, tiles_.lanes);
    }
    return room;
  }

  __aicore__ inline void StartOf(float (&start)[kRank], const Task& task) const {
    const Unmerged pixel = Unmerge(tiles_, task.start, 0);
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) start[axis] = FloatOf(pixel.along[axis]);
  }

  __aicore__ inline void Transform(const Task& task, const Arrays& positions) {
    const Arrays& pixels = locations_.matrix_rows == 0 ? positions : corners_.arrays();
    float start[kRank];
    StartOf(start, task);
    TAO_UNROLLED
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Adds(pixels[axis], places_[axis], start[axis], tiles_.lanes);
    }
    if (locations_.matrix_rows == 0) return;
    matrix_.Load(task.image);
    matrix_.Apply(positions, pixels, scratch_, tiles_.lanes);
  }

  const Call& call_;
  const Locations& locations_;
  const Tiles& tiles_;
  const Scratch& scratch_;
  const PointBuffers buffers_;
  const Corners<kRank> corners_;
  const int32_t element_bytes_;
  const bool gathers_;
  const Ints offsets_;   // Of each lane's point in `loaded_`.
  const Arrays places_;  // Of each lane's pixel of the output, from the tile's first.
  Matrix<kRank> matrix_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  Input<uint8_t> points_;
};

}  // namespace tao::sampling
