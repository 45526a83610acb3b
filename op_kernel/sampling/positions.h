// Where to read: gives each lane of a tile its position in the input, in pixels and not yet padded.
#pragma once

#include "kernel_operator.h"

#include "tile.h"

namespace tao::sampling {

// The kernel's arguments that say where to read. One that the problem lacks is never touched.
struct Locations {
  GM_ADDR points;
  GM_ADDR matrix;
};

template <int32_t kRank>
class PositionReader {
 public:
  // `spare` has kRank arrays and `scratch` two, which this overwrites here and in Read.
  __aicore__ inline PositionReader(AscendC::TPipe& pipe, const Geometry& geometry,
                                   const Tiles& tiles, const PointBuffers& buffers,
                                   const Locations& locations, const Arrays& spare,
                                   const Arrays& scratch)
      : geometry_(geometry),
        tiles_(tiles),
        spare_(spare),
        scratch_(scratch),
        element_bytes_(BytesOf(geometry.coordinate)),
        gathers_(GathersPoints(geometry, tiles)),
        offsets_(Reserve<int32_t>(pipe, buffers.offsets)),
        places_(ReserveArrays(pipe, buffers.places, tiles)) {
    Reserve(pipe, loaded_, buffers.loaded);
    if (geometry.has_points) {
      const int64_t sets = geometry.shares_points ? 1 : geometry.batch;
      points_ = {locations.points, sets * kRank * geometry.points * element_bytes_};
    }
    if (geometry.matrix_rows > 0) matrix_ = GlobalOf<float>(locations.matrix);
    for (int32_t term = 0; term <= kRank; ++term) {
      extents_[term] = term < kRank ? FloatOf(tiles.grid_size[term]) : 1.0f;
    }
    if (gathers_) FillOffsets();
    if (geometry.source == Source::kTransform)
      FillLaneCoordinates<kRank>(places_, scratch_[0], tiles);
  }

  __aicore__ inline void Read(const Task& task, const Arrays& positions) {
    const int32_t count = tiles_.lanes;
    const bool transforms = geometry_.source == Source::kTransform;
    if (geometry_.has_points) Request(task);
    if (transforms) Transform(task, positions);
    if (!geometry_.has_points) return;

    Bytes loaded = loaded_.template DeQue<uint8_t>();
    for (int32_t axis = 0; axis < kRank; ++axis) {
      const Axis& along = geometry_.axes[axis];
      const Floats x = positions[axis];
      const Floats values = Component(loaded, along.component, transforms ? scratch_[0] : x);
      if (transforms) {
        AscendC::Add(x, x, values, count);
      } else if (geometry_.source == Source::kGrid) {
        AscendC::Adds(x, x, 1.0f, count);
        AscendC::Muls(x, x, along.scale, count);
        if (along.shift != 0.0f) AscendC::Adds(x, x, along.shift, count);
      }
    }
    loaded_.FreeTensor(loaded);
  }

 private:
  // A row of the matrix, or a part of one: a factor for each axis, and then the constant.
  struct Row {
    float terms[kRank + 1];
  };

  __aicore__ inline int32_t ElementsPerLane() const { return geometry_.planar_points ? 1 : kRank; }

  __aicore__ inline void FillOffsets() {
    const int32_t count = tiles_.lanes;
    FillLaneCoordinates<kRank>(spare_, scratch_[0], tiles_);
    AscendC::Axpy(spare_[0], spare_[1], static_cast<float>(tiles_.row_lanes), count);
    if constexpr (kRank == 3) {
      AscendC::Axpy(spare_[0], spare_[2], static_cast<float>(tiles_.row_lanes * tiles_.size[1]),
                    count);
    }
    AscendC::Cast(offsets_, spare_[0], AscendC::RoundMode::CAST_RINT, count);
    AscendC::Muls(offsets_, offsets_, ElementsPerLane() * element_bytes_, count);
  }

  __aicore__ inline void Request(const Task& task) {
    const Bytes loaded = loaded_.template AllocTensor<uint8_t>();
    const int32_t lane_bytes = ElementsPerLane() * element_bytes_;
    const Rows rows{tiles_.size[1], tiles_.size[0] * lane_bytes, tiles_.grid_size[0] * lane_bytes,
                    tiles_.row_lanes * lane_bytes};
    const int64_t image = geometry_.shares_points ? 0 : task.image;
    const int64_t component_bytes = geometry_.points * element_bytes_;
    int64_t from = image * kRank * component_bytes + task.first_point * lane_bytes;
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
        component * element_bytes_ * (geometry_.planar_points ? tiles_.array_lanes : 1);
    if (gathers_) {
      GatherFloats(room, As<uint8_t>(scratch_[1]), loaded, geometry_.coordinate, offsets_, start,
                   tiles_.lanes);
    } else if (geometry_.coordinate == Element::kFloat) {
      return As<float>(loaded[start]);
    } else {
      PairsToFloats(room, loaded[start], geometry_.coordinate, tiles_.lanes);
    }
    return room;
  }

  __aicore__ inline void Transform(const Task& task, const Arrays& positions) {
    const int32_t count = tiles_.lanes;
    const Arrays& own = geometry_.matrix_rows == 0 ? positions : spare_;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Adds(own[axis], places_[axis], FloatOf(task.start[axis]), count);
    }
    if (geometry_.matrix_rows == 0) return;

    const int64_t image = geometry_.shares_matrix ? 0 : task.image;
    if (image != matrix_image_) LoadMatrix(image);
    const Floats divisor = scratch_[1];
    for (int32_t row = 0; row < geometry_.matrix_rows; ++row) {
      const Floats x = row < kRank ? positions[row] : divisor;
      Evaluate(x, coarse_[row], own);
      Evaluate(scratch_[0], fine_[row], own);
      AscendC::Add(x, x, scratch_[0], count);
    }
    if (geometry_.matrix_rows == kRank) return;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      AscendC::Div(positions[axis], positions[axis], divisor, count);
    }
  }

  __aicore__ inline void Evaluate(const Floats& result, const Row& row, const Arrays& own) const {
    const int32_t count = tiles_.lanes;
    AscendC::Muls(result, own[0], row.terms[0], count);
    AscendC::Axpy(result, own[1], row.terms[1], count);
    if constexpr (kRank == 3) AscendC::Axpy(result, own[2], row.terms[2], count);
    AscendC::Adds(result, result, row.terms[kRank], count);
  }

  __aicore__ inline void LoadMatrix(int64_t image) {
    matrix_image_ = image;
    for (int32_t row = 0; row < geometry_.matrix_rows; ++row) {
      const int64_t first = (image * geometry_.matrix_rows + IndexOf(row)) * (kRank + 1);
      Row whole;
      for (int32_t term = 0; term <= kRank; ++term) {
        whole.terms[term] = matrix_.GetValue(first + IndexOf(term));
      }
      Split(whole, coarse_[row], fine_[row]);
    }
  }

  __aicore__ inline int32_t IndexOf(int32_t axis) const {
    return axis < kRank ? geometry_.axes[axis].component : kRank;
  }

  // Each rounding costs up to 0.0005 pixels at 8,192. So the coarse terms are multiples of a power
  // of two in which float32 can count up to any value that the row takes on the output, and are
  // evaluated exactly. The fine ones, the rest, are too small for their roundings to matter.
  __aicore__ inline void Split(const Row& row, Row& coarse, Row& fine) const {
    float reach = 0;
    for (int32_t term = 0; term <= kRank; ++term) {
      reach += Larger(row.terms[term], -row.terms[term]) * extents_[term];
    }
    const float large = 3 * reach;  // Adding it drops the lower digits of a term.
    const bool is_finite = 2 * large < kInfinity;
    for (int32_t term = 0; term <= kRank; ++term) {
      coarse.terms[term] = is_finite ? (row.terms[term] + large) - large : row.terms[term];
      fine.terms[term] = is_finite ? row.terms[term] - coarse.terms[term] : 0.0f;
    }
  }

  const Geometry& geometry_;
  const Tiles& tiles_;
  const Arrays spare_;
  const Arrays scratch_;
  const int32_t element_bytes_;
  const bool gathers_;
  const Ints offsets_;   // Of each lane's point in `loaded_`.
  const Arrays places_;  // Of each lane in the tile, along each axis.
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  Input<uint8_t> points_;
  AscendC::GlobalTensor<float> matrix_;
  int64_t matrix_image_ = -1;
  float extents_[kRank + 1];  // The most that each term of a row is multiplied by.
  Row coarse_[kRank + 1];
  Row fine_[kRank + 1];
};

}  // namespace tao::sampling
