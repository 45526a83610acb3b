// The order that events guarantee between the pipes of one core, and the races in UB that it
// leaves.
//
// The host runs every instruction at once, in program order; the chip does not. So each pipe
// numbers its instructions and keeps a vector clock: how many instructions of every pipe are sure
// to have finished before its next one starts. Each block of UB remembers the last instruction of
// each pipe to touch it, and an access that the clock does not place after that one is a race.
//
// CANN's compiler adds the barriers within V and the events to and from S, so those are never
// races here. They do cost time. With `explicit_sync`, two of them are not taken on trust, because
// they are hard for a compiler to see: events between S and DMA, and barriers around an instruction
// that takes bare addresses. Nor may a flag to or from S then be held across other work.
#pragma once

#include <array>

#include "chip.h"
#include "trace.h"

namespace AscendC::Sim {

using Clock = std::array<uint32_t, kPipeCount>;

class Ordering {
 public:
  Ordering(Trace& trace, bool explicit_sync) : trace_(trace), explicit_sync_(explicit_sync) {}

  // Starts an instruction, to which the following calls of Access belong.
  void Issue(pipe_t pipe, const Site& site);
  // Says that the vector instruction just issued takes bare addresses.
  void MarkBare();
  void Access(pipe_t pipe, uint32_t first_block, uint32_t blocks, bool write);
  void AccessFromScalar(uint32_t block, bool write) {
    if (scalar_flags_ > 0) ReportHeldFlag();
    for (pipe_t other : kAsyncPipes) {  // V first: waiting for it may order a copy too.
      const uint32_t last = (write ? touched_ : written_)[other][block];
      if (last > known_[PIPE_S][other]) AwaitFromScalar(other, last, block, write);
    }
    if (write) written_[PIPE_S][block] = ++issued_[PIPE_S];
  }

  void Raise(HardEvent event, int id, const Site& site);
  void Await(HardEvent event, int id);
  void Barrier(pipe_t pipe);
  // The scalar pipe waits for everything issued on `pipe`, as it must to read a result register.
  void Drain(pipe_t pipe);
  void RequireFlagsLowered() const;

  uint32_t issued(pipe_t pipe) const { return issued_[pipe]; }
  const Clock& known(pipe_t pipe) const { return known_[pipe]; }

 private:
  struct Instruction {
    uint32_t number;
    Clock known;
    Site site;
    bool bare = false;
  };
  struct Flag {
    bool raised;
    uint32_t trace_flag;
    Clock known;
    Site site;
  };
  using Shadow = std::array<std::array<uint32_t, kMostUbBlocks>, kPipeCount>;
  static constexpr uint32_t kHistoryLength = 1024;

  Clock Completion(pipe_t pipe) const;
  void AwaitFromScalar(pipe_t pipe, uint32_t number, uint32_t block, bool write);
  void RequireExplicitOrder(pipe_t pipe, uint32_t first_block, uint32_t blocks, bool write) const;
  void Stall(pipe_t pipe);
  void ReportHeldFlag() const;
  void ReportRace(pipe_t pipe, pipe_t other, const Shadow& shadow, uint32_t first_block,
                  bool write) const;

  Trace& trace_;
  const bool explicit_sync_;
  uint32_t last_bare_ = 0;
  int scalar_flags_ = 0;  // Raised ones to or from S; only with `explicit_sync`.
  Clock issued_{};
  Clock stalled_for_{};  // What the scalar pipe has already waited for in the trace.
  std::array<Clock, kPipeCount> known_{};
  Flag flags_[kEventTypes][kEventIds]{};
  Instruction history_[kPipeCount][kHistoryLength]{};
  Shadow written_{};
  Shadow touched_{};
};

}  // namespace AscendC::Sim
