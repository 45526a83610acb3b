// What the host tells the sampler's kernels. Axes run from the last dim: x, y, z.
#pragma once

#include <cstdint>

#include "../common/element.h"
#include "csrc/shared/sampling.h"

namespace tao::sampling {

constexpr Needs kSamplingNeeds = kPaddedCopy | kCoreBarrier;

constexpr int32_t kMaxRank = 3;

// Rows of a tile are padded to this many lanes, so that each starts on a block; bytes take twice as
// many. It is also the number of rows that one transposing instruction takes.
constexpr int32_t kRowLanes = 16;
// A tile, and each part of it, has whole repeats of this many lanes.
constexpr int32_t kRepeatLanes = 64;
// Arrays hold a multiple of this, which keeps them all in step across the banks of UB.
constexpr int32_t kArrayLaneUnit = 128;
constexpr int32_t kMostLanes = 2048;
// The packing pass moves at most this many elements at a time, in runs of this many pixels.
constexpr int32_t kPackElements = 8192;
constexpr int32_t kPackPixelUnit = 128;

// Speeds on one of 48 busy cores. These only choose between ways that give the same result.
constexpr int32_t kPatchCopyCycles = 40;  // The scalar work of issuing one copy of a patch.
constexpr int32_t kBurstCycles = 8;
constexpr int32_t kLatencyCycles = 180;
constexpr int32_t kL2BytesPerCycle = 58;
constexpr int32_t kBlendedPerCycle = 4;  // Taps that are gathered, weighed and added.

enum Packing : int32_t { kNever, kAlways, kIfPointsAreScattered };

// One axis of the input.
struct Axis {
  int64_t size;
  int32_t component;  // Of a point, and the row and column of the matrix, that belong to it.
  Padding padding;
  float scale;  // A grid's coordinate g is at (g + 1) * scale + shift pixels.
  float shift;
  float home;  // What NaN counts as.
  // Mirrors and wrap fold a value into one period around the centre, and a mirror stands there.
  float centre;
  float period;
  float inverse_period;
  float lowest;  // What is folded, or else the position, is finally clamped to these.
  float highest;
};

// The problem, as every pass of the sampler sees it.
struct Geometry {
  int64_t batch;
  int64_t channels;
  int64_t pixels;  // Per channel of the input.
  int64_t points;  // Per channel of the output.
  Axis axes[kMaxRank];
  int32_t rank;
  int32_t taps;  // Pixels read along each axis.
  Source source;
  Element pixel;        // Of the input and the output.
  Element coordinate;   // Of the points: a grid, positions or a flow.
  int32_t matrix_rows;  // 0 without a matrix.
  bool has_points;
  bool planar_points;  // They are (N, d, *size), and not (N, *size, d).
  bool shares_points;  // One set serves the whole batch.
  bool shares_matrix;
  bool channels_last;
  // As torch pads a grid under the nearest and linear filters. Otherwise each tap is padded.
  bool pads_positions;
  bool zero_outside;          // A tap outside the image reads 0, and not some pixel.
  bool maps_columns;          // Near an edge, the taps along x need not be neighbours in UB.
  bool has_32_bit_addresses;  // Vector instructions can number the pixels exactly.
};

// How the output is cut into tasks: one tile of one image's points, for some of its channels.
struct Tiles {
  int64_t
      grid_size[kMaxRank];  // The output's dims. Except for a transform, narrow ones are merged.
  int64_t count[kMaxRank];
  int64_t channels_per_task;
  int64_t tasks_per_tile;
  int64_t task_count;
  int32_t size[kMaxRank];
  int32_t row_lanes;    // size[0], padded
  int32_t lanes;        // All rows, padded to whole repeats.
  int32_t array_lanes;  // The room in each array that has an entry for every lane.
};

struct Planar {
  Tiles tiles;
  int32_t arena_bytes;        // UB for pixels.
  int32_t patch_lanes;        // Points whose patches are fetched at a time.
  int32_t most_fetch_cycles;  // For one channel of a tile. Above this, packing is faster.
};

struct Packed {
  Tiles tiles;
  int64_t offset;          // Of the packed copy in the workspace, after an int32 for each core.
  int64_t group_count;     // Per image. A channel group has `group_channels` floats for each pixel.
  int32_t group_channels;  // Whole blocks.
  int32_t patch_lanes;     // Points whose patches are fetched at a time; whole rows of lanes.
};

// How a pass gets its taps.
struct Fetching {
  Planar planar;
  Packed packed;
  Packing packing;
};

// What constant padding reads, if that is not 0.
struct Fill {
  float value;  // Unless it is per channel, and so in a tensor.
  bool is_used;
  bool is_per_channel;
};

}  // namespace tao::sampling

struct SamplingTiling {
  tao::sampling::Geometry geometry;
  tao::sampling::Fetching fetching;
  tao::sampling::Fill fill;
};
