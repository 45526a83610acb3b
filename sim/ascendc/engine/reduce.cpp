// Reductions. Sums are pairwise within a repeat, and round to the element type at every step.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "numbers.h"
#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

constexpr uint32_t kMostLanes = kRepeatBytes / sizeof(half);

// What SpendVector must be given on top of the repeats, since it charges a plain start itself.
constexpr double kWholeReduceDelay = Model::kWholeReduceStartCycles - Model::kVectorStartCycles;
constexpr double kBlockReduceDelay = Model::kBlockReduceStartCycles - Model::kVectorStartCycles;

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

// The length of `values` is a power of two, and idle lanes hold a value that changes nothing.
// Leaves the result of each `group` lanes at the front.
void ReducePairwise(Reduction reduction, Type type, float* values, size_t count, size_t group) {
  const auto halve = [&](auto combine) {
    for (; group > 1; group /= 2, count /= 2) {
      for (size_t i = 0; i < count / 2; ++i) values[i] = combine(values[2 * i], values[2 * i + 1]);
    }
  };
  if (reduction == Reduction::kMax) return halve([](float a, float b) { return Maximum(a, b); });
  if (reduction == Reduction::kMin) return halve([](float a, float b) { return Minimum(a, b); });
  halve([type](float a, float b) { return RoundTo(type, a + b); });
}

float Neutral(Reduction reduction) {
  return reduction == Reduction::kSum ? -0.0f : reduction == Reduction::kMax ? -INFINITY : INFINITY;
}

bool IsSameValue(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// The results of every repeat, in order. Indices count from the start of the repeat.
std::vector<Result> ReduceGroups(VectorInstruction& instruction, Reduction reduction,
                                 const Operand& src, uint32_t group, bool with_index) {
  const uint8_t* source = instruction.Source("src", src);
  const uint32_t lanes = instruction.lanes();
  std::vector<Result> results;
  for (uint32_t repeat = 0; repeat < instruction.repeats(); ++repeat) {
    const LaneMask mask = instruction.mask(repeat);
    const size_t present = std::min<size_t>(lanes, instruction.span() - repeat * lanes);
    float values[kMostLanes];
    float reduced[kMostLanes];
    ToFloats(src.type, source + repeat * kRepeatBytes, values, present);
    for (uint32_t lane = instruction.unmasked() ? present : 0; lane < lanes; ++lane) {
      if (!(mask >> lane & 1)) values[lane] = Neutral(reduction);
    }
    std::copy_n(values, lanes, reduced);
    ReducePairwise(reduction, src.type, reduced, lanes, group);
    for (uint32_t first = 0; first < lanes; first += group) {
      Result result{reduced[first / group], first, (mask >> first & LeadingLanes(group)) != 0};
      while (with_index &&
             !((mask >> result.index & 1) && IsSameValue(values[result.index], result.value)))
        ++result.index;
      results.push_back(result);
    }
  }
  return results;
}

// One result from those of all repeats. On a tie the lowest index wins.
Result Merge(Reduction reduction, Type type, const std::vector<Result>& results, uint32_t lanes,
             bool in_order) {
  size_t count = 1;
  while (count < results.size()) count *= 2;
  std::vector<float> values(count, Neutral(reduction));
  std::transform(results.begin(), results.end(), values.begin(),
                 [](const Result& result) { return result.value; });
  for (size_t i = 1; in_order && i < results.size(); ++i)
    values[0] = RoundTo(type, values[0] + values[i]);
  if (!in_order) ReducePairwise(reduction, type, values.data(), count, count);
  if (reduction == Reduction::kSum) return {values[0], 0, true};
  uint32_t repeat = 0;
  while (!IsSameValue(results[repeat].value, values[0])) ++repeat;
  return {values[0], repeat * lanes + results[repeat].index, true};
}

// How one result is laid out in the destination. An index is raw integer bits.
class ResultFormat {
 public:
  ResultFormat(Type type, ReduceOrder order) : type_(type), order_(order) {}

  bool has_index() const { return order_ != ReduceOrder::ORDER_ONLY_VALUE; }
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
  const std::vector<Result> results =
      ReduceGroups(instruction, reduction, src, group, format.has_index());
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
  instruction.core.SpendVector(instruction.Complete(cycles) +
                               (per_repeat == 1 ? kWholeReduceDelay : kBlockReduceDelay));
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
  Enter(site);
  REQUIRE(!On310P() || reduction == Reduction::kSum || order <= ReduceOrder::ORDER_INDEX_VALUE,
          "parameter limit", "this chip always stores both the value and its index");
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

  const std::vector<Result> results =
      ReduceGroups(instruction, reduction, src, instruction.lanes(), with_index);
  core.SpendVector(instruction.Complete(Model::kTreeReduceCycles) + kWholeReduceDelay);

  // An index needs the partial results of every round; otherwise later rounds overwrite the first.
  const uint32_t partial_bytes = size * (sum ? 1 : 2);
  uint64_t scratch_bytes = RoundUp(results.size() * partial_bytes, kBlockBytes);
  for (uint64_t partials = results.size(); !in_order && partials > 1;) {
    partials = CeilDiv(partials * partial_bytes, kRepeatBytes);
    core.SpendVector(partials * Model::kTreeReduceCycles + kWholeReduceDelay);
    if (with_index) scratch_bytes += RoundUp(partials * partial_bytes, kBlockBytes);
  }
  RequireAligned("the scratch", scratch);
  REQUIRE(scratch.address == src.tensor.address ||
              !instruction.source(0).Meets(scratch.address, scratch_bytes),
          "operand overlap", "the scratch overlaps src in part");
  FillWithGarbage(core.Write("the scratch", scratch, 0, scratch_bytes), scratch_bytes, 0);

  const ResultFormat format(
      src.type, with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE);
  RequireAligned("dst", dst, format.bytes());
  format.Store(core.Write("dst", dst, 0, format.bytes()),
               Merge(reduction, src.type, results, instruction.lanes(), in_order));
  // The scalar unit fetches the running sum, follows the index back, or merges the tail.
  const bool has_tail = extent.kind == Extent::kCount && results.size() > 1 &&
                        instruction.span() % instruction.lanes() != 0;
  if (has_tail && !sum) core.SpendVector(2 * (Model::kTreeReduceCycles + kWholeReduceDelay), 2);
  if (in_order || with_index || has_tail) core.ordering.Drain(PIPE_V);
}

}  // namespace AscendC::Sim
