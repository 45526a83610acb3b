// Gathers, Brcb and the transposing instructions.
#include <algorithm>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

constexpr uint32_t kRows = NCHW_CONV_ADDR_LIST_SIZE;

constexpr uint32_t kMostOffsetOf16BitsOn950 = (1 << 17) - 1;

struct OffsetSummary {
  uint32_t least;
  uint32_t most;
  uint32_t any_bits;
};

SIM_VECTORISED OffsetSummary Summarise(const uint32_t* offsets, size_t count) {
  OffsetSummary summary{UINT32_MAX, 0, 0};
  for (size_t i = 0; i < count; ++i) {
    summary.least = std::min(summary.least, offsets[i]);
    summary.most = std::max(summary.most, offsets[i]);
    summary.any_bits |= offsets[i];
  }
  return summary;
}

// Checks the reads of `size` bytes at each offset. Races and overlap are judged by the blocks that
// are really read, because a table often shares its buffer with other things.
const uint8_t* ReadScattered(VectorInstruction& instruction, const Local& src, uint64_t base,
                             const uint32_t* offsets, size_t count, uint32_t size) {
  Core& core = instruction.core;
  RequireAligned("src", src);
  const OffsetSummary summary = Summarise(offsets, count);
  REQUIRE((summary.any_bits | base) % size == 0, "alignment",
          "an offset or the base is not aligned to %u bytes", size);
  if (On950() && size == 2) RequireRange("an offset", summary.most, kMostOffsetOf16BitsOn950);
  core.RequireInside("a gathered element", src, base + summary.most, size);

  const uint32_t origin = src.address + base;
  const uint32_t first = (origin + summary.least) / kBlockBytes;
  const uint32_t end = (origin + summary.most) / kBlockBytes + 1;
  uint8_t is_read[kMostUbBlocks];
  std::fill(is_read + first, is_read + end, 0);
  for (size_t i = 0; i < count; ++i) is_read[(origin + offsets[i]) / kBlockBytes] = 1;
  for (uint32_t run = first; run < end;) {
    const uint32_t run_end = std::find(is_read + run, is_read + end, 0) - is_read;
    REQUIRE(!instruction.destination().Meets(run * kBlockBytes, (run_end - run) * kBlockBytes),
            "operand overlap", "dst overlaps src");
    core.ordering.Access(PIPE_V, run, run_end - run, false);
    run = std::find(is_read + run_end, is_read + end, 1) - is_read;
  }
  return core.ub + origin;
}

const uint32_t* ReadOffsets(VectorInstruction& instruction, const Local& offsets, size_t count) {
  RequireAligned("the offset tensor", offsets);
  const uint8_t* values =
      instruction.core.Read("the offset tensor", offsets, 0, count * sizeof(uint32_t));
  REQUIRE(!instruction.destination().Meets(offsets.address, count * sizeof(uint32_t)),
          "operand overlap", "dst overlaps the offset tensor");
  return reinterpret_cast<const uint32_t*>(values);
}

template <size_t size>
void Collect(uint8_t* dst, const uint8_t* table, const uint32_t* offsets, size_t count) {
  for (size_t i = 0; i < count; ++i) std::memcpy(dst + i * size, table + offsets[i], size);
}

Extent WholeRepeats(int64_t repeats, Type type) {
  return {Extent::kLeadingLanes, repeats, kRepeatBytes / SizeOf(type), 0};
}

// Lane j of each of the 16 sources goes, in order, to the j-th group of 16 destination lanes.
template <typename T>
void TransposeRows(uint8_t* const* dst, const uint8_t* const* src) {
  constexpr uint32_t kColumns = sizeof(T) == 4 ? kRows / 2 : kRows;
  T rows[kRows][kColumns];
  T columns[kColumns][kRows];
  for (uint32_t row = 0; row < kRows; ++row) std::memcpy(rows[row], src[row], sizeof(rows[row]));
  for (uint32_t column = 0; column < kColumns; ++column) {
    for (uint32_t row = 0; row < kRows; ++row) columns[column][row] = rows[row][column];
  }
  for (uint32_t row = 0; row < kRows; ++row) {
    std::memcpy(dst[row], reinterpret_cast<uint8_t*>(columns) + row * sizeof(rows[row]),
                sizeof(rows[row]));
  }
}

// Sixteen blocks that advance together from one repeat to the next.
struct BlockList {
  uint64_t blocks[kRows];
  uint64_t stride;

  BlockList(Core& core, const char* name, const uint64_t* addresses, int64_t repeats,
            int64_t repeat_stride, bool write)
      : stride(repeat_stride) {
    // The chip applies the stride once before a lone repeat.
    const uint64_t skipped = repeats == 1 ? stride : 0;
    for (uint32_t row = 0; row < kRows; ++row) {
      const Local tensor = core.buffers.At(addresses[row]);
      RequireAligned(name, tensor);
      core.RequireInside(name, tensor, skipped * kBlockBytes,
                         ((repeats - 1) * stride + 1) * kBlockBytes);
      blocks[row] = addresses[row] / kBlockBytes + skipped;
    }
    // The usual lists are runs of neighbours, along the rows or along the repeats.
    const bool adjacent = std::adjacent_find(blocks, blocks + kRows, [](uint64_t a, uint64_t b) {
                            return b != a + 1;
                          }) == blocks + kRows;
    if (adjacent) {
      for (int64_t repeat = 0; repeat < repeats; ++repeat)
        core.ordering.Access(PIPE_V, At(0, repeat), kRows, write);
      return;
    }
    const int64_t run = stride == 1 ? repeats : 1;
    for (uint32_t row = 0; row < kRows; ++row) {
      for (int64_t repeat = 0; repeat < repeats; repeat += run)
        core.ordering.Access(PIPE_V, At(row, repeat), run, write);
    }
  }

  uint64_t At(uint32_t row, int64_t repeat) const { return blocks[row] + repeat * stride; }
};

void RequireLegalOverlap(const BlockList& dst, const BlockList& src, int64_t repeats) {
  const auto [dst_least, dst_most] = std::minmax_element(dst.blocks, dst.blocks + kRows);
  const auto [src_least, src_most] = std::minmax_element(src.blocks, src.blocks + kRows);
  if (*dst_most + (repeats - 1) * dst.stride < *src_least ||
      *src_most + (repeats - 1) * src.stride < *dst_least)
    return;
  std::vector<bool> written(kMostUbBlocks);
  const auto count_written = [&](int64_t repeat) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < kRows; ++row) count += written[src.At(row, repeat)];
    return count;
  };
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    REQUIRE(count_written(repeat) == 0, "operand overlap",
            "repeat %ld reads what an earlier one wrote", repeat);
    for (uint32_t row = 0; row < kRows; ++row) written[dst.At(row, repeat)] = true;
    REQUIRE(count_written(repeat) % kRows == 0, "operand overlap",
            "dst and src overlap in part, in repeat %ld", repeat);
  }
}

}  // namespace

void GatherElements(const Site& site, const Operand& dst, const Local& src, const Local& offsets,
                    int64_t base, const Extent& extent) {
  const uint32_t size = SizeOf(dst.type);
  VectorInstruction instruction(site, extent, size, kWideStrides);
  // CANN keeps the number of whole repeats in 8 bits.
  if (extent.kind == Extent::kCount)
    RequireRange("the count", extent.low, (MAX_REPEAT_TIMES + 1) * instruction.lanes() - 1);
  if (instruction.empty()) return;

  uint8_t* result = instruction.Destination(dst);
  const size_t span = instruction.span();
  const uint32_t* wanted = ReadOffsets(instruction, offsets, span);
  size_t active = span;
  std::vector<uint32_t> masked;
  if (!instruction.unmasked()) {  // Idle lanes repeat the last lane, which is always active.
    masked.assign(wanted, wanted + span);
    for (size_t i = 0; i < span; ++i) {
      if (instruction.mask(i / instruction.lanes()) >> (i % instruction.lanes()) & 1) continue;
      masked[i] = masked.back();
      --active;
    }
    wanted = masked.data();
  }
  const uint8_t* table = ReadScattered(instruction, src, base, wanted, span, size);
  (size == 2 ? Collect<2> : Collect<4>)(result, table, wanted, span);
  instruction.Finish(active / Model::kGatherLanesPerCycle / instruction.repeats());
}

void ScatterElements(const Site& site, const Local& dst, const Operand& src, const Local& offsets,
                     int64_t base, int64_t count) {
  const uint32_t size = SizeOf(src.type);
  VectorInstruction instruction(site, Count(count), size, kWideStrides);
  RequireRange("the count", count, (MAX_REPEAT_TIMES + 1) * instruction.lanes() - 1);
  if (instruction.empty()) return;
  Core& core = instruction.core;
  const uint8_t* values = instruction.Source("src", src);
  RequireAligned("dst", dst);
  RequireAligned("the offset tensor", offsets);
  const uint64_t offset_bytes = count * sizeof(uint32_t);
  const auto* wanted =
      reinterpret_cast<const uint32_t*>(core.Read("the offset tensor", offsets, 0, offset_bytes));
  const OffsetSummary summary = Summarise(wanted, count);
  REQUIRE((summary.any_bits | base) % size == 0, "alignment",
          "an offset or the base is not aligned to %u bytes", size);
  if (On950() && size == 2) RequireRange("an offset", summary.most, kMostOffsetOf16BitsOn950);
  const uint64_t bytes = uint64_t{summary.most} - summary.least + size;
  uint8_t* lowest = core.Write("a scattered element", dst, base + summary.least, bytes);
  Local written = dst;
  written.address = lowest - core.ub;
  RequireDisjoint("dst", written, bytes, "src", src.tensor, count * size);
  RequireDisjoint("dst", written, bytes, "the offset tensor", offsets, offset_bytes);
  const std::vector<uint32_t> places(wanted, wanted + count);
  std::vector<bool> taken(bytes);
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t place = places[i] - summary.least;
    REQUIRE(!taken[place], "operand overlap", "offset %u is given twice", places[i]);
    taken[place] = true;
    std::memmove(lowest + place, values + i * size, size);
  }
  instruction.Finish(count / Model::kGatherLanesPerCycle / instruction.repeats());
}

void GatherBlocks(const Site& site, const Operand& dst, const Local& src, const Local& offsets,
                  int64_t repeats) {
  VectorInstruction instruction(site, WholeRepeats(repeats, dst.type), SizeOf(dst.type),
                                kBinaryStrides);
  if (instruction.empty()) return;
  uint8_t* result = instruction.Destination(dst);
  const size_t count = repeats * kBlocksPerRepeat;
  const uint32_t* wanted = ReadOffsets(instruction, offsets, count);
  Collect<kBlockBytes>(result, ReadScattered(instruction, src, 0, wanted, count, kBlockBytes),
                       wanted, count);
  instruction.Finish(Model::kGatherBlocksCycles);
}

void SpreadToBlocks(const Site& site, const Operand& dst, const Local& src, int64_t repeats) {
  const uint32_t size = SizeOf(dst.type);
  VectorInstruction instruction(site, WholeRepeats(repeats, dst.type), size, kWideStrides);
  if (instruction.empty()) return;
  const size_t count = repeats * kBlocksPerRepeat;
  RequireAligned("src", src);
  const uint8_t* values = instruction.core.Read("src", src, 0, count * size);
  uint8_t* result = instruction.Destination(dst);
  REQUIRE(!instruction.destination().Meets(src.address, count * size), "operand overlap",
          "dst overlaps src");
  for (size_t i = 0; i < count; ++i) {
    const uint32_t pair = size == 4 ? reinterpret_cast<const uint32_t*>(values)[i]
                                    : reinterpret_cast<const uint16_t*>(values)[i] * 0x10001u;
    std::fill_n(reinterpret_cast<uint32_t*>(result + i * kBlockBytes), kBlockBytes / sizeof(pair),
                pair);
  }
  if (!On310P()) return instruction.Finish();
  // CANN builds each repeat from an Adds and a transpose, and saves and restores lanes of 16 bits.
  RequireRange("dstBlkStride", dst.block_stride, 1, 1);
  instruction.core.UseScratchArea();
  instruction.core.SpendVector(instruction.Complete(), repeats * (size == 4 ? 2 : 4));
}

void TransposeBlocks(const Site& site, const uint64_t* dst, const uint64_t* src,
                     const BlockTranspose& transpose) {
  Core& core = Issue(site, PIPE_V);
  RequireRange("repeatTimes", transpose.repeats, MAX_REPEAT_TIMES, On950());
  RequireRange("dstRepStride", transpose.dst_repeat_stride, UINT16_MAX);
  RequireRange("srcRepStride", transpose.src_repeat_stride, UINT16_MAX);
  if (transpose.repeats == 0) return;
  if (transpose.bare_addresses) core.ordering.MarkBare();
  const BlockList from(core, "src", src, transpose.repeats, transpose.src_repeat_stride, false);
  const BlockList to(core, "dst", dst, transpose.repeats, transpose.dst_repeat_stride, true);
  RequireLegalOverlap(to, from, transpose.repeats);

  const uint32_t size = transpose.element_size;
  const uint32_t src_offset = size == 1 && transpose.src_high_half ? kBlockBytes / 2 : 0;
  const uint32_t dst_offset = size == 1 && transpose.dst_high_half ? kBlockBytes / 2 : 0;
  const auto transpose_rows = size == 1   ? TransposeRows<uint8_t>
                              : size == 2 ? TransposeRows<uint16_t>
                                          : TransposeRows<uint32_t>;
  for (int64_t repeat = 0; repeat < transpose.repeats; ++repeat) {
    const uint8_t* sources[kRows];
    uint8_t* destinations[kRows];
    for (uint32_t row = 0; row < kRows; ++row) {
      sources[row] = core.ub + from.At(row, repeat) * kBlockBytes + src_offset;
      destinations[row] = core.ub + to.At(row, repeat) * kBlockBytes + dst_offset;
    }
    transpose_rows(destinations, sources);
  }
  const double unhindered = size == 1 ? Model::kTransposeCycles / 2 : Model::kTransposeCycles;
  const double serving =
      std::max(CyclesToServe(from.blocks, kRows), CyclesToServe(to.blocks, kRows));
  core.SpendVector(transpose.repeats * std::max(unhindered, serving));
}

void TransposeTile(const Site& site, const Local& dst, const Local& src) {
  Core& core = Enter(site);
  core.RequireInside("dst", dst, 0, kRows * kBlockBytes);
  core.RequireInside("src", src, 0, kRows * kBlockBytes);
  uint64_t destinations[kRows];
  uint64_t sources[kRows];
  for (uint32_t row = 0; row < kRows; ++row) {
    destinations[row] = dst.address + row * kBlockBytes;
    sources[row] = src.address + row * kBlockBytes;
  }
  TransposeBlocks(site, destinations, sources, {sizeof(half), false, false, 1, 0, 0, false});
}

}  // namespace AscendC::Sim
