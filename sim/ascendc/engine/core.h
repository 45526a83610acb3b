// One block of a launch, running on one vector core.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "api/kernel_image.h"
#include "atomics.h"
#include "buffers.h"
#include "chip.h"
#include "fault.h"
#include "global_memory.h"
#include "ordering.h"
#include "trace.h"

namespace AscendC::Sim {

// What the cores of a launch have in common.
struct Launch {
  const SimLaunch& request;
  const KernelImage& kernel;
  GlobalMemory memory;
  uint8_t* user_workspace;
  PendingAtomics atomics;
  uint32_t phase = 0;  // The number of SyncAll calls passed.
};

// The scalar unit's private view of GM, by the host address of each line.
struct ScalarCache {
  struct Line {
    std::array<uint8_t, kCacheLineBytes> bytes;
    uint64_t logged_reads = 0;  // One bit for each byte.
    uint64_t logged_writes = 0;
  };

  std::map<const uint8_t*, Line> lines;
  std::set<const uint8_t*> dirty;
  // For timing only. The checks assume that a line stays cached until it is flushed.
  std::array<const uint8_t*, kCacheLines> resident{};
};

struct VectorRegisters {
  MaskMode mask_mode = MaskMode::NORMAL;
  uint64_t mask_high = UINT64_MAX;
  uint64_t mask_low = UINT64_MAX;
  std::optional<float> dequant_scale;
};

struct AtomicMode {
  Atomic operation = Atomic::kNone;
  Type type = Type::kFloat;
  Site site = {};
};

struct Core {
  Core(Launch& launch, Trace& trace, uint32_t block);

  // Checks the state in which the kernel has left the core.
  void Finish();

  // Checks that `bytes` from `offset` past the tensor's address lie within its buffer.
  void RequireInside(const char* name, const Local& tensor, uint64_t offset, uint64_t bytes) const {
    buffers.RequireLive(name, tensor);
    const uint64_t begin = tensor.address + offset;
    REQUIRE(begin >= tensor.begin && begin + bytes <= tensor.end, "UB bounds",
            "%s covers bytes [%ld, %ld), outside its buffer of %u", name, begin - tensor.begin,
            begin + bytes - tensor.begin, tensor.end - tensor.begin);
  }
  // Checks bounds and races for the instruction now on `pipe`, and returns the bytes.
  uint8_t* Use(pipe_t pipe, const char* name, const Local& tensor, uint64_t offset, uint64_t bytes,
               bool write);
  uint8_t* Read(const char* name, const Local& tensor, uint64_t offset, uint64_t bytes) {
    return Use(PIPE_V, name, tensor, offset, bytes, false);
  }
  uint8_t* Write(const char* name, const Local& tensor, uint64_t offset, uint64_t bytes) {
    return Use(PIPE_V, name, tensor, offset, bytes, true);
  }
  // For the calls that CANN lets overwrite the top of UB.
  void UseScratchArea();
  void LogGlobal(Region& region, const Span& span, GmAccess::Kind kind, pipe_t pipe);
  // Charges `instructions` vector instructions that together run for `cycles` once started.
  void SpendVector(double cycles, uint64_t instructions = 1);

  Launch& launch;
  Trace& trace;
  const uint32_t block;
  Ordering ordering{trace, launch.request.explicit_sync != 0};
  Buffers buffers{ordering};
  ScalarCache cache;
  VectorRegisters registers;
  AtomicMode atomic;
  std::optional<Site> unmatched_key_test;
  bool key_matched = false;
  bool declared_vector_only = false;
  std::array<uint64_t, kPipeCount> instructions{};
  alignas(kRepeatBytes) uint8_t ub[kMostUbBytes];
};

extern Core* running_core;

// Every call from the kernel starts with one of these.
Core& Enter(const Site& site);
Core& Issue(const Site& site, pipe_t pipe);

// Stands for memory whose contents the chip leaves undefined.
void FillWithGarbage(uint8_t* bytes, uint32_t count, uint32_t seed);

inline void RequireAligned(const char* name, const Local& tensor,
                           uint32_t alignment = kBlockBytes) {
  REQUIRE(tensor.address % alignment == 0, "alignment",
          "%s is at UB offset %u, which is not %u-byte aligned", name, tensor.address, alignment);
}

inline void RequireDisjoint(const char* name, const Local& tensor, uint64_t bytes,
                            const char* other_name, const Local& other, uint64_t other_bytes) {
  REQUIRE(tensor.address + bytes <= other.address || other.address + other_bytes <= tensor.address,
          "operand overlap", "%s overlaps %s", name, other_name);
}

}  // namespace AscendC::Sim
