// What the host tells the kernels of deformable_attention.
//
//   image   one head of one batch entry, with all its levels
//   run     up to 64 consecutive queries of an image, with a lane for each
//   step    one point of each query of a run
//   tile    the steps that are located together: a few runs, and some or all of their points
//   patch   the 2x2 pixels that a point reads, for one channel group
#pragma once

#include <cstdint>

#include "../common/chips.h"
#include "../common/element.h"
#include "../common/integers.h"

namespace tao::attention {

constexpr Needs kForwardNeeds = kNoNeeds;

constexpr int32_t kMostLevels = 16;     // Of one launch.
constexpr int32_t kMostSide = 1 << 30;  // Of a level. Its cells, and those around it, are int32.
constexpr int32_t kRunLanes = kPerRepeat<float>;
constexpr int32_t kMostTileSteps = 16;
constexpr int32_t kMostTileRuns = 4;
constexpr int32_t kMostGroupChannels = 32;  // A row of a patch is at most one repeat.
constexpr int32_t kAxes = 2;                // x, then y
constexpr int32_t kPatchSide = 2;
constexpr int32_t kTaps = kPatchSide * kPatchSide;
constexpr int32_t kFloatBytes = sizeof(float);

constexpr int32_t kNotCopied = -1;

struct Level {
  int64_t first_pixel;
  int64_t first_point;
  int64_t points;
  int32_t height;
  int32_t width;
  int32_t first_copied;  // Among the pixels of which each core makes a copy, or kNotCopied.
};

// Where an element of `value` lies, in bytes. The channels of a group are adjacent.
struct Strides {
  int64_t batch;
  int64_t head;
  int64_t group;
  int64_t pixel;
};

struct Geometry {
  int64_t batch;
  int64_t pixels;
  int64_t heads;
  int64_t channels;
  int64_t queries;
  int64_t points;  // Of a query and head. This launch's levels may have only some of them.
  Strides strides;
  int64_t value_bytes;  // From its first element to the end of its last.
  int64_t group_count;
  int32_t copied_pixels;
  int32_t group_channels;  // Whole blocks. The last group may have fewer.
  Element pixel;
  Element coordinate;  // Of the locations and the weights.
  bool discrete;
  bool
      counts_pixels;  // A lane's offset into its level has 32 bits, which may be too few for bytes.
  int32_t level_count;
  Level levels[kMostLevels];
};

struct Tiles {
  int64_t runs;        // Of an image.
  int32_t run_length;  // The last run may be shorter.
  int32_t tile_runs;   // More than one only if a tile has all the points.
  int32_t tile_points;
};

// The points of this launch's levels.
TAO_HOST_DEVICE Range PointsOf(const Geometry& geometry) {
  const Level& last = geometry.levels[geometry.level_count - 1];
  return {geometry.levels[0].first_point, last.first_point + last.points};
}

TAO_HOST_DEVICE int32_t ChannelsOf(const Geometry& geometry, int64_t group) {
  return Smaller(geometry.channels - group * geometry.group_channels, geometry.group_channels);
}

TAO_HOST_DEVICE int32_t GroupBytes(const Geometry& geometry) {
  return geometry.group_channels * BytesOf(geometry.pixel);
}

TAO_HOST_DEVICE bool IsCopied(const Level& level) { return level.first_copied != kNotCopied; }

// In bytes, where the kernel reads the level.
TAO_HOST_DEVICE int64_t PixelStride(const Geometry& geometry, const Level& level) {
  return IsCopied(level) ? GroupBytes(geometry) : geometry.strides.pixel;
}

// The workspace begins with this many for each core.
TAO_HOST_DEVICE int64_t CopyBytes(const Geometry& geometry) {
  return RoundUp(geometry.group_count * geometry.copied_pixels * GroupBytes(geometry),
                 kGmLineBytes);
}

// The elements of the result, or of its upstream gradient.
TAO_HOST_DEVICE int64_t ResultSize(const Geometry& geometry) {
  return geometry.batch * geometry.queries * geometry.heads * geometry.channels;
}

// The elements of the weights.
TAO_HOST_DEVICE int64_t PointCount(const Geometry& geometry) {
  return geometry.batch * geometry.queries * geometry.heads * geometry.points;
}

TAO_HOST_DEVICE int32_t StepsOf(const Tiles& tiles) { return tiles.tile_runs * tiles.tile_points; }
TAO_HOST_DEVICE int32_t LanesOf(const Tiles& tiles) { return StepsOf(tiles) * kRunLanes; }

}  // namespace tao::attention

struct DeformableAttentionTiling {
  tao::attention::Geometry geometry;
  tao::attention::Tiles tiles;
  tao::Element result;
  bool has_earlier;  // The sums start from those of earlier levels, and not from 0.
};
