// What a core did, in program order, reduced to what decides its timing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "../launch.h"
#include "chip.h"
#include "cycle_model.h"

namespace AscendC::Sim {

// `count` pieces of `length` bytes, `pitch` apart.
struct Span {
  uint64_t offset;
  uint64_t pitch;
  uint32_t length;
  uint32_t count;

  uint64_t first_line() const { return offset / kGmLineBytes; }

  // Calls `visit` with each line of GM under each piece.
  template <typename Visit>
  void ForEachLine(Visit visit) const {
    for (uint64_t piece = 0, at = offset; piece < count; ++piece, at += pitch) {
      for (uint64_t line = at / kGmLineBytes; line * kGmLineBytes < at + length; ++line)
        visit(line);
    }
  }
};

// Bytes that a copy moves, split by whether the launch has touched them before.
struct Traffic {
  float first_bytes;
  float repeated_bytes;
  Span span;  // Its offset counts through all of the launch's GM.
};

struct Step {
  enum Kind : uint8_t {
    kCompute,     // `pipe` is busy for `cycles`.
    kCopy,        // The same, or longer if the shared memory is busy.
    kRaise,       // `flag` rises when `pipe` has finished its earlier work.
    kAwait,       // `pipe` waits for `flag`.
    kBarrier,     // `pipe` waits for its own earlier work.
    kRendezvous,  // Every core waits for the others.
  };

  Kind kind;
  uint8_t pipe;
  float scalar_cycles;  // Spent since the previous step.
  float cycles;
  union {
    uint32_t flag;
    Traffic traffic;
  };
};

class Trace {
 public:
  void SpendScalar(double cycles) {
    scalar_cycles_ += cycles;
    access_backlog_ -= cycles;
  }
  // A GetValue or SetValue on UB. It holds the scalar pipe up only if UB has fallen behind.
  void AccessFromScalar() {
    access_backlog_ = std::max(access_backlog_, 0.0) + Model::kScalarAccessCycles;
    SpendScalar(
        std::max(Model::kScalarInstructionCycles,
                 access_backlog_ - Model::kScalarAccessesInFlight * Model::kScalarAccessCycles));
  }
  void Compute(double cycles) { Append(Step::kCompute, PIPE_V).cycles = cycles; }
  void Copy(pipe_t pipe, double cycles, const Traffic& traffic) {
    Step& step = Append(Step::kCopy, pipe);
    step.cycles = cycles;
    step.traffic = traffic;
  }
  uint32_t Raise(pipe_t pipe) { return Append(Step::kRaise, pipe).flag = flag_count_++; }
  void Await(pipe_t pipe, uint32_t flag) { Append(Step::kAwait, pipe).flag = flag; }
  void Barrier(pipe_t pipe) { Append(Step::kBarrier, pipe); }
  void Rendezvous() { Append(Step::kRendezvous, PIPE_S); }

  const std::vector<Step>& steps() const { return steps_; }
  uint32_t flag_count() const { return flag_count_; }

 private:
  Step& Append(Step::Kind kind, pipe_t pipe) {
    const float scalar_cycles = std::exchange(scalar_cycles_, 0);
    return steps_.emplace_back(Step{kind, static_cast<uint8_t>(pipe), scalar_cycles, 0, {}});
  }

  std::vector<Step> steps_;
  double scalar_cycles_ = 0;
  double access_backlog_ = 0;  // The cycles that UB needs for the scalar accesses made so far.
  uint32_t flag_count_ = 0;
};

struct MemoryUse {
  double footprint;     // The distinct bytes of GM that the launch touched.
  uint64_t line_count;  // Of all its GM.
};

// Plays one trace per core against the shared memory, and fills in the report's times.
void Schedule(const std::vector<Trace>& traces, const MemoryUse& memory, SimReport& report);

}  // namespace AscendC::Sim
