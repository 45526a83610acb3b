// Turns the cores' traces into times.
//
// Each pipe walks its core's trace on its own, acting on its own steps and following the scalar
// pipe's clock through the others, until it needs a flag that has not risen or starts a copy.
// Copies in flight share the memory's bandwidth equally, so only they need a global event loop.
//
// Cores that share a line of GM pay twice. A first run counts, for each copy, the other cores that
// start on its line at the same time, and a second run slows the copy down by them. That run also
// hands each line from core to core, in the order in which they ask for it.
#include <algorithm>
#include <array>
#include <limits>
#include <queue>

#include "cycle_model.h"
#include "trace.h"

namespace AscendC::Sim {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Pipe {
  size_t position = 0;
  bool copying = false;
  double scalar_clock = 0;  // When the scalar pipe passed the previous step.
  double free_at = 0;       // When the next instruction may start.
  double finished_at = 0;   // When all earlier ones have taken effect.
  double copy_started_at = 0;
  double copy_served_at = 0;  // When the last of its lines has come to this core.
  double busy = 0;
  uint64_t line = 0;  // Where its latest copy started, and that copy's position in the trace.
  size_t copy_position = 0;
  double line_held_until = 0;
};

struct Timeline {
  const std::vector<Step>* steps;
  std::vector<double> raised_at;
  std::array<Pipe, kPipeCount> pipes;
};

struct PendingCopy {
  double due;
  uint32_t core;
  pipe_t pipe;

  bool operator<(const PendingCopy& other) const { return due > other.due; }
};

// The core that last asked for a line of GM, and when it gets it.
struct LineHolder {
  double served_at = -kNever;
  uint32_t core = 0;
};

// For each core and each step of its trace, the copies of other cores that it meets on its line.
using Meetings = std::vector<std::vector<uint8_t>>;

class Scheduler {
 public:
  Scheduler(const std::vector<Trace>& traces, const MemoryUse& memory, Meetings waits)
      : l2_hit_rate_(std::min(1.0, Model::rates().l2_bytes / std::max(memory.footprint, 1.0))),
        waits_(std::move(waits)),
        holders_(waits_.empty() ? 0 : memory.line_count) {
    for (const Trace& trace : traces) {
      cores_.push_back({&trace.steps(), std::vector<double>(trace.flag_count(), kNever), {}});
      if (waits_.empty()) meetings_.emplace_back(trace.steps().size());
    }
  }

  std::vector<Timeline> Run() {
    do {
      for (uint32_t core = 0; core < cores_.size(); ++core) Advance(core);
      RunCopies();
    } while (PassRendezvous());
    return std::move(cores_);
  }

  Meetings TakeMeetings() { return std::move(meetings_); }

 private:
  void Advance(uint32_t core) {
    for (bool raised = true; raised;) {
      raised = false;
      for (pipe_t pipe : kAsyncPipes) raised |= AdvancePipe(core, pipe);
    }
  }

  // Returns whether it raised a flag, which may release another pipe.
  bool AdvancePipe(uint32_t core, pipe_t name) {
    Timeline& timeline = cores_[core];
    Pipe& pipe = timeline.pipes[name];
    bool raised = false;
    for (; !pipe.copying && pipe.position < timeline.steps->size(); ++pipe.position) {
      const Step& step = (*timeline.steps)[pipe.position];
      double issued_at = pipe.scalar_clock + step.scalar_cycles;
      if (step.pipe == name || step.pipe == PIPE_S) {
        const double start = std::max(pipe.free_at, issued_at);
        switch (step.kind) {
          case Step::kCompute:
            pipe.finished_at = pipe.free_at = start + step.cycles;
            pipe.busy += step.cycles;
            break;
          case Step::kCopy:
            pipe.copying = true;
            pipe.copy_started_at = start;
            waiting_.push({start, core, name});
            break;
          case Step::kRaise:
            timeline.raised_at[step.flag] =
                step.pipe == PIPE_S ? issued_at : std::max(start, pipe.finished_at);
            raised = true;
            break;
          case Step::kAwait: {
            if (timeline.raised_at[step.flag] == kNever) return raised;
            double& held = step.pipe == PIPE_S ? issued_at : pipe.free_at;
            held = std::max(held, timeline.raised_at[step.flag]);
            break;
          }
          case Step::kBarrier:
            pipe.free_at = std::max(pipe.free_at, pipe.finished_at);
            break;
          case Step::kRendezvous:
            return raised;
        }
      }
      pipe.scalar_clock = issued_at;
    }
    return raised;
  }

  // `served_` is the memory time that a copy in flight since the start would have had by now.
  void RunCopies() {
    while (!waiting_.empty() || !in_flight_.empty()) {
      const double next_start = waiting_.empty() ? kNever : waiting_.top().due;
      const double next_end =
          in_flight_.empty() ? kNever : now_ + (in_flight_.top().due - served_) * in_flight_.size();
      const double next = std::min(next_start, next_end);
      if (!in_flight_.empty()) served_ += (next - now_) / in_flight_.size();
      now_ = next;
      if (next_start < next_end) {
        PendingCopy copy = waiting_.top();
        waiting_.pop();
        waits_.empty() ? CountMeetings(copy) : QueueAtLines(copy);
        copy.due = served_ + MemoryCycles(StepOf(copy).traffic);
        in_flight_.push(copy);
      } else {
        const PendingCopy copy = in_flight_.top();
        in_flight_.pop();
        Finish(copy);
      }
    }
  }

  const Step& StepOf(const PendingCopy& copy) const {
    const Timeline& timeline = cores_[copy.core];
    return (*timeline.steps)[timeline.pipes[copy.pipe].position - 1];
  }

  void CountMeetings(const PendingCopy& copy) {
    Pipe& own = cores_[copy.core].pipes[copy.pipe];
    own.line = StepOf(copy).traffic.span.first_line();
    own.copy_position = own.position - 1;
    own.line_held_until = kNever;
    const auto count = [&](uint32_t core, const Pipe& pipe) {
      uint8_t& met = meetings_[core][pipe.copy_position];
      if (met + size_t{1} < std::min<size_t>(cores_.size(), UINT8_MAX)) ++met;
    };
    for (uint32_t core = 0; core < cores_.size(); ++core) {
      const Pipe& other = cores_[core].pipes[copy.pipe];
      if (other.line != own.line || core == copy.core || other.line_held_until <= now_) continue;
      count(core, other);
      count(copy.core, own);
    }
  }

  void QueueAtLines(const PendingCopy& copy) {
    double served_at = now_;
    StepOf(copy).traffic.span.ForEachLine([&](uint64_t line) {
      LineHolder& holder = holders_[line];
      const double handover = holder.core == copy.core ? 0 : Model::kLineHandoverCycles;
      holder = {std::max(now_, holder.served_at + handover), copy.core};
      served_at = std::max(served_at, holder.served_at);
    });
    cores_[copy.core].pipes[copy.pipe].copy_served_at = served_at;
  }

  // How long the copy occupies its pipe, if the shared memory keeps up.
  double PipeCycles(const PendingCopy& copy) const {
    const Step& step = StepOf(copy);
    if (waits_.empty()) return step.cycles;
    const uint8_t met = waits_[copy.core][&step - cores_[copy.core].steps->data()];
    double line_visits = 0;
    if (met > 0) step.traffic.span.ForEachLine([&](uint64_t) { ++line_visits; });
    return step.cycles + met * (Model::kLineTurnCycles + line_visits * Model::kSharedLineCycles);
  }

  double MemoryCycles(const Traffic& traffic) const {
    const Model::Rates& rates = Model::rates();
    const double hits = traffic.repeated_bytes * l2_hit_rate_;
    const double misses = traffic.first_bytes + traffic.repeated_bytes - hits;
    return rates.cycles_per_us * (misses / rates.hbm_bytes_per_us + hits / rates.l2_bytes_per_us);
  }

  // The next copy may start at once: its latency overlaps with this one's.
  void Finish(const PendingCopy& copy) {
    Pipe& pipe = cores_[copy.core].pipes[copy.pipe];
    pipe.copying = false;
    pipe.free_at = std::max({now_, pipe.copy_started_at + PipeCycles(copy), pipe.copy_served_at});
    pipe.line_held_until = pipe.free_at;
    const double finished_at = pipe.free_at + Model::kMemoryLatencyCycles;
    pipe.busy += finished_at - std::max(pipe.copy_started_at, pipe.finished_at);
    pipe.finished_at = finished_at;
    Advance(copy.core);
  }

  // With no copy left, every pipe stands at a rendezvous or at the end of its trace.
  bool PassRendezvous() {
    if (cores_[0].pipes[PIPE_V].position == cores_[0].steps->size()) return false;
    double last_arrival = 0;
    for (const Timeline& timeline : cores_) {
      last_arrival = std::max(last_arrival, timeline.pipes[PIPE_V].scalar_clock);
    }
    for (Timeline& timeline : cores_) {
      for (pipe_t name : kAsyncPipes) {
        timeline.pipes[name].scalar_clock = last_arrival + Model::kSyncAllCycles;
        ++timeline.pipes[name].position;
      }
    }
    return true;
  }

  const double l2_hit_rate_;
  const Meetings waits_;  // Empty in the first run, which fills `meetings_`.
  Meetings meetings_;
  std::vector<LineHolder> holders_;  // Only in the second run.
  std::vector<Timeline> cores_;
  std::priority_queue<PendingCopy> waiting_;    // Due at a time.
  std::priority_queue<PendingCopy> in_flight_;  // Due at a value of `served_`.
  double now_ = 0;
  double served_ = 0;
};

}  // namespace

void Schedule(const std::vector<Trace>& traces, const MemoryUse& memory, SimReport& report) {
  const double to_mean_us = 1 / (Model::rates().cycles_per_us * traces.size());
  Scheduler first(traces, memory, {});
  std::vector<Timeline> timelines = first.Run();
  if (traces.size() > 1) timelines = Scheduler(traces, memory, first.TakeMeetings()).Run();
  for (const Timeline& timeline : timelines) {
    // A trace ends with the scalar pipe waiting for the others.
    const double cycles = timeline.pipes[PIPE_V].scalar_clock;
    report.core_us += cycles * to_mean_us;
    report.busiest_core_us =
        std::max(report.busiest_core_us, cycles / Model::rates().cycles_per_us);
    for (const Step& step : *timeline.steps)
      report.pipe_us[PIPE_S] += step.scalar_cycles * to_mean_us;
    for (pipe_t pipe : kAsyncPipes) report.pipe_us[pipe] += timeline.pipes[pipe].busy * to_mean_us;
  }
  report.time_us = report.busiest_core_us + Model::kLaunchUsOnOneCore +
                   Model::kLaunchUsPerFurtherCore * (traces.size() - 1);
}

}  // namespace AscendC::Sim
