// The order that events guarantee between the pipes of one core, and the races in UB that it
// leaves.
//
// The host runs every instruction at once, in program order; the chip does not. So each pipe
// numbers its instructions and keeps a vector clock: how many instructions of every pipe are sure
// to have finished before its next one starts. Each block of UB remembers the last instruction of
// each pipe to touch it, and an access that the clock does not place after that one is a race.
//
// CANN's compiler adds the barriers within V and the events to and from S, so those are never
// races here. They do cost time.
#pragma once

#include <array>

#include "chip.h"
#include "trace.h"

namespace AscendC::Sim {

using Clock = std::array<uint32_t, kPipeCount>;

class Ordering {
 public:
  explicit Ordering(Trace& trace) : trace_(trace) {}

  // Starts an instruction, to which the following calls of Access belong.
  void Issue(pipe_t pipe, const Site& site);
  void Access(pipe_t pipe, uint32_t first_block, uint32_t blocks, bool write);
  void AccessFromScalar(uint32_t block, bool write) {
    for (pipe_t other : kAsyncPipes) {
      const uint32_t last = (write ? touched_ : written_)[other][block];
      if (last > known_[PIPE_S][other]) AwaitFromScalar(other, last);
    }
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
  void AwaitFromScalar(pipe_t pipe, uint32_t number);
  void Stall(pipe_t pipe);
  void ReportRace(pipe_t pipe, pipe_t other, const Shadow& shadow, uint32_t first_block,
                  bool write) const;

  Trace& trace_;
  Clock issued_{};
  Clock stalled_for_{};  // What the scalar pipe has already waited for in the trace.
  std::array<Clock, kPipeCount> known_{};
  Flag flags_[kEventTypes][kEventIds]{};
  Instruction history_[kPipeCount][kHistoryLength]{};
  Shadow written_{};
  Shadow touched_{};
};

}  // namespace AscendC::Sim
