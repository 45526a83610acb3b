#include "core.h"

#include <cstring>
#include <utility>

#include "cycle_model.h"

namespace AscendC::Sim {

Core* running_core = nullptr;

void FillWithGarbage(uint8_t* bytes, uint32_t count, uint32_t seed) {
  constexpr uint32_t kVariants = 1021;
  static const std::vector<uint8_t> noise = [] {
    std::vector<uint8_t> values(kMostUbBytes + kVariants);
    uint64_t state = 1;
    for (uint8_t& value : values) {
      state = state * 6364136223846793005 + 1442695040888963407;  // Knuth's generator.
      value = state >> 56;
    }
    return values;
  }();
  std::memcpy(bytes, noise.data() + seed % kVariants, count);
}

Core::Core(Launch& launch, Trace& trace, uint32_t block)
    : launch(launch), trace(trace), block(block) {
  FillWithGarbage(ub, chip.ub_bytes, block);
}

void Core::Finish() {
  Enter(launch.kernel.site);
  ordering.RequireFlagsLowered();
  ordering.Barrier(PIPE_ALL);
  if (atomic.operation != Atomic::kNone) culprit.site = atomic.site;
  REQUIRE(atomic.operation == Atomic::kNone, "atomic mode left set",
          "the kernel ends without SetAtomicNone");
  if (unmatched_key_test) culprit.site = *unmatched_key_test;
  REQUIRE(key_matched || !unmatched_key_test, "tiling key", "the kernel has no branch for key %lu",
          launch.request.tiling_key);
}

uint8_t* Core::Use(pipe_t pipe, const char* name, const Local& tensor, uint64_t offset,
                   uint64_t bytes, bool write) {
  if (bytes == 0) return ub;
  RequireInside(name, tensor, offset, bytes);
  const uint32_t begin = tensor.address + offset;
  const uint32_t first_block = begin / kBlockBytes;
  ordering.Access(pipe, first_block, CeilDiv(begin + bytes, kBlockBytes) - first_block, write);
  return ub + begin;
}

void Core::UseScratchArea() {
  const uint32_t top = buffers.Unused().address;
  REQUIRE(top <= chip.scratch_offset, "UB capacity",
          "this call overwrites the scratch area from offset %u, and the buffers reach %u",
          chip.scratch_offset, top);
  const Local scratch{chip.scratch_offset, chip.scratch_offset, chip.ub_bytes, Local::kStatic};
  constexpr uint32_t kBytes = kBlockBytes * sizeof(uint32_t);
  FillWithGarbage(Write("the scratch area", scratch, 0, kBytes), kBytes, 0);
}

void Core::LogGlobal(Region& region, const Span& span, GmAccess::Kind kind, pipe_t pipe) {
  launch.memory.Log(
      region, {span, kind, static_cast<uint8_t>(pipe), static_cast<uint16_t>(block), launch.phase,
               ordering.issued(pipe), ordering.known(pipe), culprit.site});
}

void Core::SpendVector(double cycles, uint64_t count) {
  instructions[PIPE_V] += count - 1;
  trace.Compute(cycles + count * Model::kVectorStartCycles);
  trace.SpendScalar((count - 1) * Model::kScalarInstructionCycles);
}

Core& Enter(const Site& site) {
  Core& core = *running_core;
  culprit = {site, core.block};
  const uint64_t operations = std::exchange(*core.launch.kernel.scalar_operations, 0);
  core.instructions[PIPE_S] += operations;
  core.trace.SpendScalar(operations * Model::kScalarInstructionCycles);
  return core;
}

Core& Issue(const Site& site, pipe_t pipe) {
  Core& core = Enter(site);
  core.trace.SpendScalar(Model::kScalarInstructionCycles);
  core.ordering.Issue(pipe, site);
  ++core.instructions[pipe];
  return core;
}

}  // namespace AscendC::Sim
