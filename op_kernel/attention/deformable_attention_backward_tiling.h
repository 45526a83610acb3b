// What the host tells the backward kernel of deformable_attention.
//
//   record   where a point lies, in pixels, with its weight and its query
//   region   a rectangle of a level, whose gradient one core sums in UB
#pragma once

#include <cstdint>

#include "deformable_attention_tiling.h"

namespace tao::attention {

constexpr Needs kBackwardNeeds = kPaddedCopy | kCoreBarrier | kEveryCast;

// The arrays of some records, in this order. The query is an int32.
enum RecordField : int32_t { kRecordWeight, kRecordX, kRecordY, kRecordQuery, kRecordFields };

struct Wanted {
  bool value;
  bool locations;
  bool weights;
};

// A level is cut evenly into this many regions.
struct Regions {
  int32_t across;
  int32_t down;
};

// What follows the copies in the workspace, in floats. Each field is (image, point, query). They
// are followed, if it has bounds, by the least and then the greatest y of each step, as (image,
// point, run).
struct Records {
  int64_t field_floats;
  int64_t bound_floats;  // Of the least or the greatest; 0 without bounds.
};

}  // namespace tao::attention

struct DeformableAttentionBackwardTiling {
  tao::attention::Geometry geometry;
  tao::attention::Tiles tiles;
  tao::attention::Wanted wanted;
  tao::attention::Records records;
  tao::attention::Regions regions[tao::attention::kMostLevels];
  int64_t upstream_unit;  // The bytes that a 32-bit offset into the upstream gradient counts.
  int32_t region_pixels;  // The most that RegionPixels gives for any of them.
};
