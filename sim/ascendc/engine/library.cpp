// Routines that CANN builds from several instructions. Each gives the documented result, spoils
// its scratch, and costs what the instructions of CANN's implementation would.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

struct Operands {
  uint8_t* dst;
  uint8_t* src;
  uint64_t scratch_bytes;
};

// Checks three disjoint operands. The routine uses up to `most_scratch` bytes of the scratch.
Operands UseOperands(Core& core, const Local& dst, uint64_t dst_bytes, const Local& src,
                     uint64_t src_bytes, const Local* given, uint64_t least_scratch,
                     uint64_t most_scratch) {
  const Local scratch = given ? *given : core.buffers.Unused();
  RequireAligned("dst", dst);
  RequireAligned("src", src);
  RequireAligned("the scratch", scratch);
  const uint64_t available = scratch.end - std::min(scratch.address, scratch.end);
  REQUIRE(available >= least_scratch, "UB capacity",
          "the call needs %lu bytes of scratch, and has %lu", least_scratch, available);
  const uint64_t used = std::clamp(available, least_scratch, std::max(least_scratch, most_scratch));
  RequireDisjoint("dst", dst, dst_bytes, "src", src, src_bytes);
  if (used > 0) {
    RequireDisjoint("the scratch", scratch, used, "src", src, src_bytes);
    RequireDisjoint("the scratch", scratch, used, "dst", dst, dst_bytes);
  }
  uint8_t* source = core.Read("src", src, 0, src_bytes);
  FillWithGarbage(core.Write("the scratch", scratch, 0, used), used, 0);
  return {core.Write("dst", dst, 0, dst_bytes), source, used};
}

}  // namespace

// Scalar stores fill the first block. A chain of Adds extends it to a repeat, then repeat by
// repeat.
void FillIndices(const Site& site, const Operand& dst, uint64_t first, const Extent& extent) {
  const uint32_t size = SizeOf(dst.type);
  const uint32_t block_lanes = kBlockBytes / size;
  Extent covered = extent;
  if (extent.kind == Extent::kCount && extent.low > 0)
    covered.low = std::max<uint64_t>(extent.low, block_lanes);
  Core& core = Enter(site);
  core.RequireInside("dst", dst.tensor, 0, 0);
  if (dst.tensor.address < dst.tensor.end)
    core.ordering.AccessFromScalar(dst.tensor.address / kBlockBytes, true);
  VectorInstruction instruction(site, covered, size, kUnaryStrides);
  if (instruction.empty()) return;

  uint8_t* result = instruction.Destination(dst);
  float start = static_cast<int32_t>(first);  // Even an int32 goes through float.
  if (dst.type != Type::kInt32) ToFloats(dst.type, &first, &start, 1);
  for (uint32_t lane = 0; lane < std::min<size_t>(block_lanes, instruction.span()); ++lane) {
    const float value = start + lane;
    FromFloats(dst.type, dst.type == Type::kHalf ? RoundMode::CAST_RINT : RoundMode::CAST_TRUNC,
               &value, result + lane * size, 1);
  }
  uint64_t links = 1;
  for (size_t done = block_lanes; done < instruction.span(); ++links) {
    const size_t step = done < instruction.lanes() ? block_lanes : instruction.lanes();
    const float distance = step;
    uint64_t bits = 0;
    uint8_t increments[kRepeatBytes];
    FromFloats(dst.type, RoundMode::CAST_RINT, &distance, &bits, 1);
    FillLanes(increments, bits, size, step);
    ComputeLanes(Op::kAdd, dst.type, result + done * size, result + (done - step) * size,
                 increments, std::min(step, instruction.span() - done));
    done += step;
  }
  core.trace.SpendScalar(block_lanes * Model::kScalarAccessCycles);
  core.SpendVector(instruction.Complete(), std::max<uint64_t>(links - 1, 1));
}

void BroadcastMatrix(const Site& site, const Operand& dst, const Local& src, const Local* scratch,
                     const Matrix& to, const Matrix& from, bool along_rows) {
  Core& core = Issue(site, PIPE_V);
  const uint32_t size = SizeOf(dst.type);
  const uint64_t row_bytes = to.columns * size;
  const bool same_shape = to.rows == from.rows && to.columns == from.columns;
  REQUIRE(same_shape || (along_rows ? from.columns == 1 && from.rows == to.rows
                                    : from.rows == 1 && from.columns == to.columns),
          "parameter limit", "shape (%ld, %ld) does not broadcast to (%ld, %ld) on this axis",
          from.rows, from.columns, to.rows, to.columns);
  REQUIRE(along_rows || row_bytes % kBlockBytes == 0, "alignment",
          "rows of %lu bytes are not whole blocks", row_bytes);
  REQUIRE(!On310P() || !along_rows || to.rows == 1 || from.rows * size % kBlockBytes == 0,
          "alignment", "on this chip, the %ld source rows must fill whole blocks", from.rows);
  if (to.rows == 0 || to.columns == 0) return;

  // Along rows, Brcb makes a block of each element and Copy makes a row of that, in batches that
  // fit the scratch. GatherMask then closes the gaps of ragged rows. Bytes go through half.
  const uint32_t lane_size = std::max<uint32_t>(size, sizeof(half));
  const uint64_t padded_row = RoundUp(to.columns * lane_size, kBlockBytes);
  const bool spreads = along_rows && !same_shape && to.rows > 1;
  const bool ragged = spreads && padded_row != uint64_t(to.columns) * lane_size;
  const uint64_t per_row = spreads ? kBlockBytes + (ragged ? padded_row : 0) : 0;
  const uint64_t least_rows = kBlockBytes / lane_size;
  const uint64_t as_half = size == 1
                               ? RoundUp(to.rows * row_bytes * lane_size, kBlockBytes) +
                                     RoundUp(from.rows * from.columns * lane_size, kBlockBytes)
                               : 0;
  const Operands operands = UseOperands(
      core, dst.tensor, to.rows * row_bytes, src, from.rows * from.columns * size, scratch,
      as_half + least_rows * per_row, as_half + RoundUp(to.rows, least_rows) * per_row);
  for (int64_t row = 0; row < to.rows; ++row) {
    uint8_t* target = operands.dst + row * row_bytes;
    if (from.columns == to.columns) {
      std::memcpy(target, operands.src + (same_shape ? row * row_bytes : 0), row_bytes);
    } else {
      uint64_t bits = 0;
      std::memcpy(&bits, operands.src + row * size, size);
      FillLanes(target, bits, size, to.columns);
    }
  }

  const uint64_t repeats = to.rows * CeilDiv(padded_row, kRepeatBytes);
  core.SpendVector(repeats * Model::kRepeatCycles, CeilDiv(to.rows, MAX_REPEAT_TIMES));
  if (spreads) {
    const uint64_t batches = CeilDiv(to.rows, (operands.scratch_bytes - as_half) / per_row);
    core.SpendVector(CeilDiv(to.rows, kBlocksPerRepeat) * Model::kRepeatCycles, batches);
    if (ragged) core.SpendVector(repeats * Model::kGatherMaskCycles, batches);
  }
  if (size == 1) core.SpendVector(CeilDiv(as_half, kRepeatBytes) * Model::kRepeatCycles, 2);
}

// CANN's polynomial is accurate to about the last place, so this rounds the exact value.
void Sinusoid(const Site& site, bool cosine, const Operand& dst, const Local& src,
              const Local* scratch, bool reuse_source, int64_t count) {
  constexpr float kLargestAngle = 65504;
  Core& core = Issue(site, PIPE_V);
  RequireRange("the count", count, INT32_MAX);
  if (count == 0) return;
  const uint32_t size = SizeOf(dst.type);
  const uint64_t bytes = count * size;
  const uint64_t factor = dst.type == Type::kHalf ? 8 : reuse_source ? 2 : 3;
  const Operands operands =
      UseOperands(core, dst.tensor, bytes, src, bytes, scratch, factor * kRepeatBytes,
                  factor * RoundUp(bytes, kBlockBytes));
  for (int64_t i = 0; i < count; ++i) {
    float value;
    ToFloats(dst.type, operands.src + i * size, &value, 1);
    REQUIRE(!(std::fabs(value) > kLargestAngle), "parameter limit",
            "the angle %g is outside [-65504, 65504]", value);
    value = cosine ? std::cos(double{value}) : std::sin(double{value});
    FromFloats(dst.type, RoundMode::CAST_RINT, &value, operands.dst + i * size, 1);
  }
  if (reuse_source) FillWithGarbage(core.Write("src", src, 0, bytes), bytes, 0);
  const uint64_t batches = CeilDiv(bytes * factor, operands.scratch_bytes);
  const uint64_t repeats = CeilDiv(count * sizeof(float), kRepeatBytes);
  core.SpendVector(Model::kSinusoidInstructions * repeats * Model::kRepeatCycles,
                   Model::kSinusoidInstructions * batches);
}

// CANN moves every element with a block copy of its own, which dwarfs the transposes around it. The
// 310P has one instruction for an image, which needs no scratch. Its rate is assumed to be Add's.
void TransposeImage(const Site& site, const Operand& dst, const Local& src, const Local& scratch,
                    const ImageShape& shape, TransposeType type) {
  constexpr int64_t kMostPerAxis = 4095;
  const uint32_t size = SizeOf(dst.type);
  if (type == TransposeType::TRANSPOSE_ND2ND_B16) {
    Enter(site);
    REQUIRE(size == sizeof(half), "element type", "TRANSPOSE_ND2ND_B16 takes 16-bit elements");
    return TransposeTile(site, dst.tensor, src);
  }
  Core& core = Issue(site, PIPE_V);
  RequireRange("nSize", shape.batch, UINT16_MAX);
  RequireRange("cSize", shape.channels, kMostPerAxis);
  RequireRange("hSize * wSize", shape.pixels, kMostPerAxis);
  REQUIRE(shape.pixels * size % kBlockBytes == 0, "alignment",
          "hSize * wSize is not a whole number of blocks");
  const uint64_t image = shape.channels * shape.pixels;
  const uint64_t elements = shape.batch * image;
  if (elements == 0) return;

  const bool to_channels_last = type == TransposeType::TRANSPOSE_NCHW2NHWC;
  const uint64_t scratch_bytes =
      On310P() ? 0
               : (to_channels_last ? shape.channels + 2 : 2 * shape.channels + 1) *
                     (size == 1 ? 1024 : 512);
  const Operands operands = UseOperands(core, dst.tensor, elements * size, src, elements * size,
                                        &scratch, scratch_bytes, scratch_bytes);
  const uint64_t rows = to_channels_last ? shape.channels : shape.pixels;
  const uint64_t columns = image / rows;
  for (uint64_t i = 0; i < elements; ++i) {
    const uint64_t within = i % image;
    std::memcpy(operands.dst + (i - within + within % columns * rows + within / columns) * size,
                operands.src + i * size, size);
  }
  const uint64_t repeats = On310P() ? CeilDiv(elements * size, kRepeatBytes) : elements;
  core.SpendVector(repeats * Model::kRepeatCycles, On310P() ? shape.batch : elements);
}

}  // namespace AscendC::Sim
