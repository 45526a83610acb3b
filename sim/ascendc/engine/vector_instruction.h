// What all masked, strided vector instructions share: their lanes, checks and bank conflicts.
//
// An instruction sees each operand as a plain array of span() elements, repeat after repeat. Dense
// operands are used where they lie in UB; the others are staged through a buffer.
#pragma once

#include "core.h"
#include "cycle_model.h"

namespace AscendC::Sim {

using LaneMask = unsigned __int128;
constexpr uint32_t kMaskBits = 128;

inline LaneMask LeadingLanes(uint32_t count) {
  return count >= kMaskBits ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}

struct StrideLimits {
  int64_t block;
  int64_t repeat;
};
constexpr StrideLimits kUnaryStrides{UINT16_MAX, UINT8_MAX};
constexpr StrideLimits kBinaryStrides{UINT8_MAX, UINT8_MAX};
constexpr StrideLimits kWideStrides{UINT16_MAX, UINT16_MAX};

// The blocks of UB that an operand covers.
struct Footprint {
  const char* name;
  uint32_t element_size;
  uint32_t first_block;
  uint32_t block_stride;
  uint32_t repeat_stride;
  uint32_t repeats;
  uint32_t blocks_per_repeat;
  uint32_t active;       // One bit for each block of a repeat that holds an active lane.
  uint32_t last_active;  // The same, in the last repeat.
  uint64_t end_block;
  bool dense;  // No gaps, in strides or in masks.

  uint64_t BlockAt(uint32_t repeat, uint32_t index) const {
    return first_block + uint64_t{repeat} * repeat_stride + uint64_t{index} * block_stride;
  }

  // Calls function(index in the repeat, block) for the active blocks of one repeat.
  template <typename Function>
  void ForEachBlock(uint32_t repeat, Function function) const {
    for (uint32_t left = repeat + 1 == repeats ? last_active : active; left; left &= left - 1) {
      const uint32_t index = __builtin_ctz(left);
      function(index, BlockAt(repeat, index));
    }
  }

  // Whether it covers any of the blocks that hold these bytes of UB.
  bool Meets(uint64_t address, uint64_t bytes) const;
};

class VectorInstruction {
 public:
  // `widest` is the size of the widest element, which sets the number of lanes in a repeat.
  VectorInstruction(const Site& site, const Extent& extent, uint32_t widest, StrideLimits limits);

  bool empty() const { return span_ == 0; }
  size_t span() const { return span_; }
  uint32_t repeats() const { return repeats_; }
  uint32_t lanes() const { return lanes_; }
  LaneMask mask(uint32_t repeat) const { return repeat + 1 == repeats_ ? last_mask_ : mask_; }
  // Whether the active lanes are exactly the first span() elements.
  bool unmasked() const { return unmasked_; }
  const Footprint& source(int index) const { return sources_[index]; }
  const Footprint& destination() const { return destination_; }

  // Declare the sources first. With `accumulates`, the destination is read as well.
  const uint8_t* Source(const char* name, const Operand& operand);
  uint8_t* Destination(const Operand& operand, bool accumulates = false);
  // Stores the active lanes of the destination, if there is one. Returns the repeats' cycles.
  double Complete(double cycles_per_repeat = Model::kRepeatCycles);
  // The same, and charges the time.
  void Finish(double cycles_per_repeat = Model::kRepeatCycles) {
    core.SpendVector(Complete(cycles_per_repeat));
  }

  Core& core;

 private:
  static constexpr int kMostSources = 2;

  void SetLanes(const Extent& extent);
  Footprint Cover(const char* name, const Operand& operand, bool write);
  uint8_t* Stage(const Footprint& operand, int slot, bool load);
  void StoreStaged();

  const StrideLimits limits_;
  const uint32_t lanes_;
  bool counted_ = false;  // The count form, whose operands are dense.
  uint32_t repeats_ = 0;
  LaneMask mask_ = 0;
  LaneMask last_mask_ = 0;
  bool unmasked_ = false;
  size_t span_ = 0;
  int source_count_ = 0;
  Footprint sources_[kMostSources];
  Footprint destination_;
  bool has_destination_ = false;
  uint8_t* staged_destination_ = nullptr;
};

// The mean cycles of a repeat, at least `least`, given which banks its operands meet in.
double CyclesWithBankConflicts(double least, const Footprint* sources, int source_count,
                               const Footprint* destination);
// The cycles that UB needs to serve these blocks: one for each block of the busiest bank group.
uint32_t CyclesToServe(const uint64_t* blocks, int count);

}  // namespace AscendC::Sim
