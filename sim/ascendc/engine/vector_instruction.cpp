#include "vector_instruction.h"

#include <algorithm>
#include <cstring>

namespace AscendC::Sim {
namespace {

constexpr uint32_t kWordBits = 64;

uint32_t BitLength(LaneMask mask) {
  const uint64_t high = mask >> kWordBits;
  const uint64_t low = mask;
  return high ? kMaskBits - __builtin_clzll(high) : low ? kWordBits - __builtin_clzll(low) : 0;
}

uint32_t ActiveBlocks(LaneMask mask, uint32_t lanes_per_block) {
  uint32_t active = 0;
  for (uint32_t block = 0; mask; ++block, mask >>= lanes_per_block) {
    if (static_cast<uint64_t>(mask) << (kWordBits - lanes_per_block)) active |= 1 << block;
  }
  return active;
}

bool SameLayout(const Footprint& a, const Footprint& b) {
  return a.element_size == b.element_size && a.first_block == b.first_block &&
         a.block_stride == b.block_stride && (a.repeats == 1 || a.repeat_stride == b.repeat_stride);
}

// Within a repeat the two coincide or are disjoint, and no repeat reads what an earlier one wrote.
void RequireLegalOverlap(const Footprint& dst, const Footprint& src) {
  if (dst.end_block <= src.first_block || src.end_block <= dst.first_block) return;
  if (dst.dense && SameLayout(dst, src)) return;
  std::vector<uint32_t> written_by(dst.end_block - dst.first_block, UINT32_MAX);
  for (uint32_t repeat = 0; repeat < dst.repeats; ++repeat) {
    dst.ForEachBlock(repeat, [&](uint32_t, uint64_t block) {
      written_by[block - dst.first_block] = std::min(written_by[block - dst.first_block], repeat);
    });
    const bool coincide = dst.element_size == src.element_size &&
                          dst.BlockAt(repeat, 0) == src.BlockAt(repeat, 0) &&
                          (dst.block_stride == src.block_stride || dst.active == 1);
    src.ForEachBlock(repeat, [&](uint32_t, uint64_t block) {
      if (block < dst.first_block || block >= dst.end_block) return;
      const uint32_t writer = written_by[block - dst.first_block];
      REQUIRE(writer >= repeat, "operand overlap",
              "repeat %u reads from %s what repeat %u wrote to dst", repeat, src.name, writer);
      REQUIRE(writer > repeat || coincide, "operand overlap",
              "dst and %s overlap in part, in repeat %u", src.name, repeat);
    });
  }
}

}  // namespace

bool Footprint::Meets(uint64_t address, uint64_t bytes) const {
  const uint64_t begin = address / kBlockBytes;
  const uint64_t end = CeilDiv(address + bytes, kBlockBytes);
  if (end <= first_block || end_block <= begin) return false;
  bool meets = dense;
  for (uint32_t repeat = 0; repeat < repeats && !meets; ++repeat) {
    ForEachBlock(repeat, [&](uint32_t, uint64_t block) { meets |= begin <= block && block < end; });
  }
  return meets;
}

VectorInstruction::VectorInstruction(const Site& site, const Extent& extent, uint32_t widest,
                                     StrideLimits limits)
    : core(Issue(site, PIPE_V)), limits_(limits), lanes_(kRepeatBytes / widest) {
  SetLanes(extent);
  if (repeats_ == 1) mask_ = last_mask_;
  const uint32_t last_length = BitLength(last_mask_);
  if (repeats_ > 0 && last_length > 0) span_ = size_t{repeats_ - 1} * lanes_ + last_length;
  REQUIRE(span_ > 0 || !On950(), "parameter limit",
          "on this chip, a count, mask or repeat count of 0 is not sure to do nothing");
  unmasked_ =
      last_mask_ == LeadingLanes(last_length) && (repeats_ == 1 || mask_ == LeadingLanes(lanes_));
}

// Every form goes through the mask register, and leaves it as the chip would.
void VectorInstruction::SetLanes(const Extent& extent) {
  VectorRegisters& registers = core.registers;
  const auto set_mask = [&](LaneMask mask) {
    registers.mask_high = mask >> kWordBits;
    registers.mask_low = mask;
  };
  const auto cover = [&](int64_t count) {
    RequireRange("the count", count, INT32_MAX);
    repeats_ = CeilDiv(count, lanes_);
    mask_ = LeadingLanes(lanes_);
    last_mask_ = LeadingLanes((count + lanes_ - 1) % lanes_ + 1);
  };

  if (extent.kind == Extent::kCount) {
    counted_ = true;
    core.trace.SpendScalar(Model::kCountFormMaskSettings * Model::kMaskSettingCycles);
    registers.mask_mode = MaskMode::NORMAL;
    set_mask(~LaneMask{0});
    return cover(extent.low);
  }
  if (registers.mask_mode == MaskMode::COUNTER) {
    REQUIRE(extent.kind == Extent::kMaskRegister, "mask mode",
            "in counter mode, set the count with SetVectorMask and pass isSetMask = false");
    return cover(registers.mask_low);
  }
  if (extent.kind != Extent::kMaskRegister) core.trace.SpendScalar(Model::kMaskSettingCycles);
  if (extent.kind == Extent::kLeadingLanes) {
    RequireRange("the mask", extent.low, lanes_);
    set_mask(LeadingLanes(extent.low));
  } else if (extent.kind == Extent::kLaneBits) {
    const LaneMask mask = LaneMask{extent.high} << kWordBits | extent.low;
    RequireRange("the last lane of the mask", BitLength(mask), lanes_);
    set_mask(mask);
  }
  RequireRange("the repeat count", extent.repeats, MAX_REPEAT_TIMES);
  repeats_ = extent.repeats;
  last_mask_ = mask_ =
      (LaneMask{registers.mask_high} << kWordBits | registers.mask_low) & LeadingLanes(lanes_);
}

Footprint VectorInstruction::Cover(const char* name, const Operand& operand, bool write) {
  RequireAligned(name, operand.tensor);
  RequireRange("a block stride", operand.block_stride, limits_.block);
  RequireRange("a repeat stride", operand.repeat_stride, limits_.repeat);
  Footprint covered;
  covered.name = name;
  covered.element_size = SizeOf(operand.type);
  covered.first_block = operand.tensor.address / kBlockBytes;
  covered.blocks_per_repeat = lanes_ * covered.element_size / kBlockBytes;
  covered.block_stride = counted_ ? 1 : operand.block_stride;
  covered.repeat_stride = counted_ ? covered.blocks_per_repeat : operand.repeat_stride;
  covered.repeats = repeats_;
  covered.active = ActiveBlocks(mask_, kBlockBytes / covered.element_size);
  covered.last_active = ActiveBlocks(last_mask_, kBlockBytes / covered.element_size);
  covered.dense = unmasked_ && covered.block_stride == 1 &&
                  (repeats_ == 1 || covered.repeat_stride == covered.blocks_per_repeat);
  covered.end_block = covered.BlockAt(repeats_ - 1, BitLength(covered.last_active) - 1) + 1;
  if (repeats_ > 1) {
    covered.end_block = std::max(covered.end_block,
                                 covered.BlockAt(repeats_ - 2, BitLength(covered.active) - 1) + 1);
  }
  REQUIRE(!write || covered.block_stride > 0 || covered.active == 1, "parameter limit",
          "a block stride of 0 is undefined for dst");

  if (covered.dense) {
    core.Use(PIPE_V, name, operand.tensor, 0, span_ * covered.element_size, write);
    return covered;
  }
  core.RequireInside(name, operand.tensor, 0,
                     (covered.end_block - covered.first_block) * kBlockBytes);
  uint64_t run_begin = covered.first_block;
  uint64_t run_end = run_begin;
  for (uint32_t repeat = 0; repeat < repeats_; ++repeat) {
    covered.ForEachBlock(repeat, [&](uint32_t, uint64_t block) {
      if (block < run_begin || block > run_end) {
        core.ordering.Access(PIPE_V, run_begin, run_end - run_begin, write);
        run_begin = run_end = block;
      }
      run_end = std::max(run_end, block + 1);
    });
  }
  core.ordering.Access(PIPE_V, run_begin, run_end - run_begin, write);
  return covered;
}

uint8_t* VectorInstruction::Stage(const Footprint& operand, int slot, bool load) {
  if (operand.dense) return core.ub + operand.first_block * kBlockBytes;
  static std::vector<uint8_t> stages[kMostSources + 1];
  std::vector<uint8_t>& stage = stages[slot];
  stage.resize(std::max(stage.size(), size_t{repeats_} * kRepeatBytes));
  for (uint32_t repeat = 0; load && repeat < repeats_; ++repeat) {
    uint8_t* row = &stage[size_t{repeat} * operand.blocks_per_repeat * kBlockBytes];
    operand.ForEachBlock(repeat, [&](uint32_t index, uint64_t block) {
      std::memcpy(row + index * kBlockBytes, core.ub + block * kBlockBytes, kBlockBytes);
    });
  }
  return stage.data();
}

const uint8_t* VectorInstruction::Source(const char* name, const Operand& operand) {
  const int slot = source_count_++;
  sources_[slot] = Cover(name, operand, false);
  return Stage(sources_[slot], slot, true);
}

uint8_t* VectorInstruction::Destination(const Operand& operand, bool accumulates) {
  destination_ = Cover("dst", operand, true);
  has_destination_ = true;
  for (int i = 0; i < source_count_; ++i) RequireLegalOverlap(destination_, sources_[i]);
  if (accumulates) RequireLegalOverlap(destination_, destination_);
  uint8_t* lanes = Stage(destination_, kMostSources, accumulates);
  if (!destination_.dense) staged_destination_ = lanes;
  return lanes;
}

void VectorInstruction::StoreStaged() {
  const uint32_t size = destination_.element_size;
  const uint32_t lanes_per_block = kBlockBytes / size;
  const uint64_t whole_block = LeadingLanes(lanes_per_block);
  for (uint32_t repeat = 0; repeat < repeats_; ++repeat) {
    const uint8_t* row = staged_destination_ + size_t{repeat} * lanes_ * size;
    destination_.ForEachBlock(repeat, [&](uint32_t index, uint64_t block) {
      const uint8_t* from = row + index * kBlockBytes;
      uint8_t* to = core.ub + block * kBlockBytes;
      uint64_t active = mask(repeat) >> (index * lanes_per_block) & whole_block;
      if (active == whole_block) return void(std::memcpy(to, from, kBlockBytes));
      for (; active; active &= active - 1) {
        const uint32_t offset = __builtin_ctzll(active) * size;
        std::memcpy(to + offset, from + offset, size);
      }
    });
  }
}

double VectorInstruction::Complete(double cycles_per_repeat) {
  if (staged_destination_) StoreStaged();
  const Footprint* destination = has_destination_ ? &destination_ : nullptr;
  return repeats_ *
         CyclesWithBankConflicts(cycles_per_repeat, sources_, source_count_, destination);
}

void SetMaskMode(MaskMode mode) {
  running_core->trace.SpendScalar(Model::kMaskSettingCycles);
  running_core->registers.mask_mode = mode;
}

void SetMaskBits(uint64_t high, uint64_t low) {
  running_core->trace.SpendScalar(Model::kMaskSettingCycles);
  running_core->registers.mask_high = high;
  running_core->registers.mask_low = low;
}

}  // namespace AscendC::Sim
