// Reductions. Sums are pairwise within a repeat, and round to the element type at every step.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

constexpr uint32_t kMostLanes = kRepeatBytes / sizeof(half);

struct Result {
  float value;
  uint32_t index;
  bool any;  // Whether a lane took part.
};

float RoundTo(Type type, float value) {
  if (type == Type::kFloat) return value;
  uint16_t bits;
  FromFloats(type, RoundMode::CAST_RINT, &value, &bits, 1);
  ToFloats(type, &bits, &value, 1);
  return value;
}

// On a tie the first one wins, and with it the lower index.
Result Combine(Reduction reduction, Type type, const Result& a, const Result& b) {
  if (!a.any || !b.any) return a.any ? a : b;
  if (reduction == Reduction::kSum) return {RoundTo(type, a.value + b.value), 0, true};
  const float best =
      reduction == Reduction::kMax ? Maximum(a.value, b.value) : Minimum(a.value, b.value);
  return {best, best == a.value || std::isnan(a.value) ? a.index : b.index, true};
}

// Leaves one result for each `group` lanes, and returns their number.
size_t ReducePairwise(Reduction reduction, Type type, Result* results, size_t count, size_t group) {
  for (; group > 1; group /= 2, count = CeilDiv(count, 2)) {
    for (size_t i = 0; i < count; i += 2) {
      results[i / 2] =
          i + 1 < count ? Combine(reduction, type, results[i], results[i + 1]) : results[i];
    }
  }
  return count;
}

// The results of every repeat, in order. Indices count from the start of the repeat.
std::vector<Result> ReduceGroups(VectorInstruction& instruction, Reduction reduction,
                                 const Operand& src, uint32_t group) {
  const uint8_t* source = instruction.Source("src", src);
  const uint32_t lanes = instruction.lanes();
  std::vector<Result> reduced;
  for (uint32_t repeat = 0; repeat < instruction.repeats(); ++repeat) {
    float values[kMostLanes] = {};
    Result results[kMostLanes];
    ToFloats(src.type, source + repeat * kRepeatBytes, values,
             std::min<size_t>(lanes, instruction.span() - repeat * lanes));
    const LaneMask mask = instruction.mask(repeat);
    for (uint32_t lane = 0; lane < lanes; ++lane)
      results[lane] = {values[lane], lane, (mask >> lane & 1) != 0};
    reduced.insert(reduced.end(), results,
                   results + ReducePairwise(reduction, src.type, results, lanes, group));
  }
  return reduced;
}

// How one result is laid out in the destination. An index is raw integer bits.
class ResultFormat {
 public:
  ResultFormat(Type type, ReduceOrder order) : type_(type), order_(order) {}

  uint32_t bytes() const {
    if (order_ == ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t);
    return SizeOf(type_) * (order_ == ReduceOrder::ORDER_ONLY_VALUE ? 1 : 2);
  }

  void Store(uint8_t* to, const Result& result) const {
    if (order_ == ReduceOrder::ORDER_ONLY_INDEX)
      return void(std::memcpy(to, &result.index, sizeof(result.index)));
    const uint32_t size = SizeOf(type_);
    const bool index_first = order_ == ReduceOrder::ORDER_INDEX_VALUE;
    FromFloats(type_, RoundMode::CAST_RINT, &result.value, to + (index_first ? size : 0), 1);
    if (order_ != ReduceOrder::ORDER_ONLY_VALUE)
      std::memcpy(to + (index_first ? 0 : size), &result.index, size);
  }

 private:
  Type type_;
  ReduceOrder order_;
};

void ReduceEachRepeat(const Site& site, Reduction reduction, const Operand& dst, const Operand& src,
                      const Extent& extent, uint32_t group, const ResultFormat& format,
                      double cycles) {
  VectorInstruction instruction(site, extent, SizeOf(src.type), kWideStrides);
  RequireRange("dstRepStride", dst.repeat_stride, UINT16_MAX);
  if (instruction.empty()) return;
  const std::vector<Result> results = ReduceGroups(instruction, reduction, src, group);
  const uint32_t per_repeat = instruction.lanes() / group;
  const uint32_t repeat_bytes = per_repeat * format.bytes();
  RequireAligned("dst", dst.tensor, std::min(repeat_bytes, kBlockBytes));
  // In place, results only ever land on lanes that have been read.
  const bool in_place = dst.tensor.address == src.tensor.address &&
                        (instruction.repeats() == 1 ||
                         dst.repeat_stride * repeat_bytes <= src.repeat_stride * kBlockBytes);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].any) continue;  // An idle block leaves its result as it was.
    const uint64_t offset =
        i / per_repeat * dst.repeat_stride * repeat_bytes + i % per_repeat * format.bytes();
    REQUIRE(in_place || !instruction.source(0).Meets(dst.tensor.address + offset, format.bytes()),
            "operand overlap", "dst overlaps src");
    format.Store(instruction.core.Write("dst", dst.tensor, offset, format.bytes()), results[i]);
  }
  instruction.Finish(cycles);
}

}  // namespace

void ReducePairs(const Site& site, const Operand& dst, const Operand& src, const Extent& extent) {
  ReduceEachRepeat(site, Reduction::kSum, dst, src, extent, 2,
                   {src.type, ReduceOrder::ORDER_ONLY_VALUE}, Model::kRepeatCycles);
}

void ReduceBlocks(const Site& site, Reduction reduction, const Operand& dst, const Operand& src,
                  const Extent& extent) {
  ReduceEachRepeat(site, reduction, dst, src, extent, kBlockBytes / SizeOf(src.type),
                   {src.type, ReduceOrder::ORDER_ONLY_VALUE},
                   src.type == Type::kFloat ? Model::kRepeatCycles : Model::kTreeReduceCycles);
}

void ReduceRepeats(const Site& site, Reduction reduction, const Operand& dst, const Operand& src,
                   ReduceOrder order, const Extent& extent) {
  if (reduction == Reduction::kSum) order = ReduceOrder::ORDER_ONLY_VALUE;
  ReduceEachRepeat(site, reduction, dst, src, extent, kRepeatBytes / SizeOf(src.type),
                   {src.type, order}, Model::kTreeReduceCycles);
}

// A library routine: one WholeReduce over the source into the scratch, then more over the scratch.
void ReduceAll(const Site& site, Reduction reduction, const Local& dst, const Operand& src,
               const Local& scratch, bool with_index, const Extent& extent) {
  const uint32_t size = SizeOf(src.type);
  VectorInstruction instruction(site, extent, size, kWideStrides);
  if (instruction.empty()) return;
  Core& core = instruction.core;
  const bool sum = reduction == Reduction::kSum;
  const bool in_order = sum && extent.kind == Extent::kCount;
  with_index &= !sum;
  if (with_index && size == 2) RequireRange("the last index", instruction.span() - 1, UINT16_MAX);

  std::vector<Result> results = ReduceGroups(instruction, reduction, src, instruction.lanes());
  for (size_t repeat = 0; repeat < results.size(); ++repeat)
    results[repeat].index += repeat * instruction.lanes();
  for (size_t repeat = 1; in_order && repeat < results.size(); ++repeat) {
    results[0] = Combine(reduction, src.type, results[0], results[repeat]);
  }
  for (size_t left = results.size(); !in_order && left > 1;)
    left = ReducePairwise(reduction, src.type, results.data(), left, 2);
  instruction.Finish(Model::kTreeReduceCycles);

  // An index needs the partial results of every round; otherwise later rounds overwrite the first.
  const uint32_t partial_bytes = size * (sum ? 1 : 2);
  uint64_t scratch_bytes = RoundUp(results.size() * partial_bytes, kBlockBytes);
  for (uint64_t partials = results.size(); !in_order && partials > 1;) {
    partials = CeilDiv(partials * partial_bytes, kRepeatBytes);
    core.SpendVector(partials * Model::kTreeReduceCycles);
    if (with_index) scratch_bytes += RoundUp(partials * partial_bytes, kBlockBytes);
  }
  RequireAligned("the scratch", scratch);
  REQUIRE(scratch.address == src.tensor.address ||
              !instruction.source(0).Meets(scratch.address, scratch_bytes),
          "operand overlap", "the scratch overlaps src in part");
  FillWithGarbage(core.Write("the scratch", scratch, 0, scratch_bytes), scratch_bytes, 0);

  const ResultFormat format(
      src.type, with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE);
  RequireAligned("dst", dst, partial_bytes);
  format.Store(core.Write("dst", dst, 0, format.bytes()), results[0]);
  // The scalar unit fetches the running sum, follows the index back, or merges the tail.
  const bool has_tail = extent.kind == Extent::kCount && results.size() > 1 &&
                        instruction.span() % instruction.lanes() != 0;
  if (has_tail && !sum) core.SpendVector(2 * Model::kTreeReduceCycles, 2);
  if (in_order || with_index || has_tail) core.ordering.Drain(PIPE_V);
}

}  // namespace AscendC::Sim
