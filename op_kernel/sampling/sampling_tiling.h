// What the host tells the sampler's kernels. Axes run from the last dim: x, y, z.
#pragma once

#include <cstdint>

#include "../common/element.h"
#include "csrc/shared/sampling.h"

namespace tao::sampling {

constexpr Needs kSamplingNeeds = kNoNeeds;

// So many rows, or lanes, make one transposing instruction.
constexpr int32_t kRowLanes = 16;
// A tile, and each part of it, has whole repeats of this many lanes.
constexpr int32_t kRepeatLanes = 64;
// Arrays hold a multiple of this, which keeps them all in step across the banks of UB.
constexpr int32_t kArrayLaneUnit = 128;
constexpr int32_t kMostLanes = 2048;
// The images in one tile.
constexpr int32_t kMostStacked = 64;
// The channels that can be interleaved, and the lanes that are at a time.
constexpr int32_t kMostInterleaved = 4;
constexpr int32_t kInterleavingUnit = kRowLanes * kRowLanes;
// The packing step moves at most this many bytes at a time, in runs of this many pixels.
constexpr int32_t kPackBytes = 32 * 1024;
constexpr int32_t kPackPixelUnit = 64;

// Cores take turns at a line of GM, so few of them vote, each on several copies of the ballot. A
// ballot is a line with a block for each vote.
constexpr int32_t kMostVoters = 12;
constexpr int32_t kBallotCopies = 8;

constexpr int32_t kMatrixFloats = (kMaxAxes + 1) * (kMaxAxes + 1);  // Of the largest matrix.
constexpr int32_t kMostFills = 64;                                  // That travel with the launch.

// Speeds on one of 48 busy cores. These only choose between ways that give the same result.
constexpr int32_t kCellCopyCycles = 40;  // The scalar work of issuing one copy of a cell.
constexpr int32_t kBurstCycles = 8;
constexpr int32_t kLatencyCycles = 180;
constexpr int32_t kL2BytesPerCycle = 58;
constexpr int32_t kBlendedPerCycle = 4;  // Taps that are gathered, weighed and added.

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

// An image, and how positions become taps in it. The parts that locate and gather need no more, so
// an op over images of several sizes has one of these for each.
struct Geometry {
  int64_t pixels;
  Axis axes[kMaxAxes];
  int32_t rank;
  int32_t taps;  // Pixels read along each axis.
  Element pixel;
  bool pads_positions;        // As in Rule.
  bool zero_outside;          // A tap outside the image reads 0, and not some pixel.
  bool maps_columns;          // Near an edge, the taps along x need not be neighbours in UB.
  bool has_32_bit_addresses;  // Vector instructions can number the pixels exactly.
};

// Where each output pixel reads.
struct Locations {
  Source source;
  Element coordinate;           // Of the points: a grid, positions or a flow.
  int32_t matrix_rows;          // 0 without a matrix.
  float matrix[kMatrixFloats];  // Unless it is in a tensor.
  bool matrix_is_in_tensor;
  bool shares_matrix;  // One serves the whole batch.
  bool has_points;
  bool planar_points;  // They are (N, d, *size), and not (N, *size, d).
  bool shares_points;
};

// What constant padding reads, if that is not 0.
struct Fill {
  float values[kMostFills];
  int32_t period;  // Channel c has values[c % period]. With 0, the values are in a tensor.
  bool is_used;
};

// How the channels of the input lie.
enum class Layout : int32_t {
  kPlanar,
  kChannelsLast,  // Enough of them for a vector across the channels.
  kInterleaved,   // Last too, but only a few uint8.
};

// A call of grid_sample, remap or warp, forward or backward.
struct Call {
  Geometry geometry;
  Locations locations;
  Fill fill;
  int64_t batch;
  int64_t channels;
  int64_t points;  // Per channel of the output.
  // A core stores no row of fewer points. If the output's are shorter, they are padded to this.
  int32_t least_row;
  int64_t stored_points;  // `points`, with that padding.
  Layout layout;
  bool interleaves_output;  // Otherwise it is planar. Only beside an interleaved input.
};

// How the output is cut into tasks: a tile of points, for some of the channels.
struct Tiles {
  int64_t grid_size[kMaxAxes];  // The output's dims, with narrow ones merged.
  int64_t count[kMaxAxes];
  int64_t row_pitch;  // The output's points from one row of a tile to the next.
  int64_t channels;
  int64_t channels_per_task;
  int64_t tasks_per_tile;
  int64_t task_count;
  int32_t size[kMaxAxes];
  int32_t row_lanes;    // size[0], padded so that each row starts on a block in every dtype in use.
  int32_t lanes;        // All rows, padded to whole repeats.
  int32_t array_lanes;  // The room in each array that has an entry for every lane.
  int32_t least_owned;  // By a task, of each of its rows.
  // If not 0, a row of the tile is several rows of a transform's output, each of this width.
  int32_t merged_width;
  bool stacks_images;  // Each row holds all the points of an image, and y counts the images.
};

struct Planar {
  Tiles tiles;
  int32_t arena_bytes;        // UB for pixels.
  int32_t cell_lanes;         // Points whose cells are fetched at a time.
  int32_t most_fetch_cycles;  // For one channel of a tile. Above this, packing is faster.
  // If not 0, planes are loaded whole: into two bays in turn, or with a bay for each of a task's.
  int32_t whole_plane_bays;  // A power of two.
};

struct Packed {
  Tiles tiles;
  int64_t offset;       // Of the packed copy in the workspace, after the cores' votes.
  int64_t group_count;  // Per image. A channel group has `group_channels` elements for each pixel.
  int32_t group_channels;  // Whole blocks.
  int32_t cell_lanes;      // Points whose cells are fetched at a time; a multiple of kRowLanes.
  Element element;         // The input's, or a wider one.
  bool is_input;           // The input already lies so, and no copy is made.
};

enum Packing : int32_t { kNever, kAlways, kIfPointsAreScattered };

// How an op gets its taps.
struct Fetching {
  Planar planar;
  Packed packed;
  Packing packing;
};

// Where the cores cannot wait for each other, a forward pass that may pack is launched once for
// each of these. Elsewhere one launch starts with the first and goes through them all.
enum class Step : int32_t { kVoting, kPacking, kSampling };

}  // namespace tao::sampling

struct SamplingTiling {
  tao::sampling::Call call;
  tao::sampling::Fetching fetching;
  tao::sampling::Step step;
};
