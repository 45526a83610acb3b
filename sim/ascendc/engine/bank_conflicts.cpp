// UB has 16 bank groups of 3 banks. In one cycle a group serves one read and one write, and a bank
// only one of the two. A repeat's result is written while the next repeat's sources are read.
#include <algorithm>
#include <numeric>

#include "vector_instruction.h"

namespace AscendC::Sim {
namespace {

struct Demand {
  uint8_t per_group[kBankGroups] = {};
  uint8_t busiest = 0;
  uint64_t banks = 0;  // One bit for each.

  void Add(uint64_t block) {
    const uint32_t group = block % kBankGroups;
    busiest = std::max(busiest, ++per_group[group]);
    banks |= uint64_t{1} << (block / kBlocksPerBankRow * kBankGroups + group);
  }

  void Add(const Footprint& operand, uint32_t repeat) {
    if (operand.block_stride == 0) return Add(operand.BlockAt(repeat, 0));
    operand.ForEachBlock(repeat, [&](uint32_t, uint64_t block) { Add(block); });
  }
};

}  // namespace

double CyclesWithBankConflicts(double least, const Footprint* sources, int source_count,
                               const Footprint* destination) {
  if (source_count == 2 && sources[0].first_block == sources[1].first_block &&
      sources[0].block_stride == sources[1].block_stride &&
      sources[0].repeat_stride == sources[1].repeat_stride) {
    source_count = 1;  // One read serves both.
  }
  // The pattern of groups repeats itself, so one period stands for the whole instruction. It is
  // taken from the middle, for the sake of operands that cross from one bank row into the next.
  uint32_t step = destination ? std::gcd(kBankGroups, destination->repeat_stride) : kBankGroups;
  for (int i = 0; i < source_count; ++i) step = std::gcd(step, sources[i].repeat_stride);
  const uint32_t repeats = destination ? destination->repeats : sources[0].repeats;
  const uint32_t period = std::min(repeats, kBankGroups / step);

  double cycles = 0;
  for (uint32_t repeat = (repeats - period + 1) / 2, left = period; left > 0; ++repeat, --left) {
    Demand reads;
    Demand writes;
    for (int i = 0; i < source_count; ++i) reads.Add(sources[i], repeat);
    if (destination) writes.Add(*destination, repeat > 0 ? repeat - 1 : 0);
    const bool collide = repeat > 0 && (reads.banks & writes.banks);
    cycles += std::max<double>({least, double(reads.busiest), double(writes.busiest),
                                collide ? Model::kReadWriteConflictCycles : 0});
  }
  return cycles / period;
}

uint32_t CyclesToServe(const uint64_t* blocks, int count) {
  Demand demand;
  for (int i = 0; i < count; ++i) {
    if (std::find(blocks, blocks + i, blocks[i]) == blocks + i) demand.Add(blocks[i]);
  }
  return demand.busiest;
}

}  // namespace AscendC::Sim
