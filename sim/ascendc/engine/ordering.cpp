#include "ordering.h"

#include <algorithm>

#include "fault.h"
#include "numbers.h"

namespace AscendC::Sim {
namespace {

void Merge(Clock& clock, const Clock& other) {
  for (int pipe = 0; pipe < kPipeCount; ++pipe) clock[pipe] = std::max(clock[pipe], other[pipe]);
}

SIM_VECTORISED uint32_t Latest(const uint32_t* numbers, uint32_t count) {
  uint32_t latest = 0;
  for (uint32_t i = 0; i < count; ++i) latest = std::max(latest, numbers[i]);
  return latest;
}

bool InvolvesScalar(HardEvent event) {
  return SourceOf(event) == PIPE_S || TargetOf(event) == PIPE_S;
}

}  // namespace

void Ordering::Issue(pipe_t pipe, const Site& site) {
  if (scalar_flags_ > 0) ReportHeldFlag();
  // The scalar pipe issues every instruction, so whatever it has waited for comes first.
  Merge(known_[pipe], known_[PIPE_S]);
  if (pipe == PIPE_V) known_[pipe][PIPE_S] = issued_[PIPE_S];
  const uint32_t number = ++issued_[pipe];
  history_[pipe][number % kHistoryLength] = {number, known_[pipe], site};
}

void Ordering::MarkBare() {
  last_bare_ = issued_[PIPE_V];
  history_[PIPE_V][last_bare_ % kHistoryLength].bare = true;
}

void Ordering::RequireExplicitOrder(pipe_t pipe, uint32_t first_block, uint32_t blocks,
                                    bool write) const {
  if (pipe != PIPE_V) {
    const uint32_t known = known_[pipe][PIPE_S];
    REQUIRE(known == issued_[PIPE_S] || Latest(&written_[PIPE_S][first_block], blocks) <= known,
            "missing event",
            "SetValue has written to these bytes of UB, and no S_%s event orders them",
            kPipeNames[pipe]);
    return;
  }
  const uint32_t known = known_[pipe][pipe];
  const uint32_t own = issued_[pipe];
  if (last_bare_ <= known) return;
  for (uint32_t block = first_block; block < first_block + blocks; ++block) {
    const uint32_t number = (write ? touched_ : written_)[pipe][block];
    if (number <= known || number == own) continue;
    const Instruction& earlier = history_[pipe][number % kHistoryLength];
    REQUIRE(earlier.number != number || (!earlier.bare && own != last_bare_), "missing barrier",
            "it shares UB offset %u with %s (%s:%d), and the compiler may not see through bare "
            "addresses; add PipeBarrier<PIPE_V>",
            block * kBlockBytes, earlier.site.api, earlier.site.file, earlier.site.line);
  }
}

void Ordering::Access(pipe_t pipe, uint32_t first_block, uint32_t blocks, bool write) {
  if (explicit_sync_) RequireExplicitOrder(pipe, first_block, blocks, write);
  const Shadow& conflicting = write ? touched_ : written_;
  for (pipe_t other : kAsyncPipes) {
    const uint32_t known = known_[pipe][other];
    if (known == issued_[other] || (other == pipe && pipe != PIPE_MTE2)) continue;
    if (other == PIPE_MTE3 && !write) continue;  // It only ever reads UB.
    if (Latest(&conflicting[other][first_block], blocks) > known) {
      ReportRace(pipe, other, conflicting, first_block, write);
    }
  }
  std::fill_n(&touched_[pipe][first_block], blocks, issued_[pipe]);
  if (write) std::fill_n(&written_[pipe][first_block], blocks, issued_[pipe]);
}

void Ordering::ReportRace(pipe_t pipe, pipe_t other, const Shadow& shadow, uint32_t block,
                          bool write) const {
  while (shadow[other][block] <= known_[pipe][other]) ++block;
  const uint32_t number = shadow[other][block];
  const Instruction& earlier = history_[other][number % kHistoryLength];
  const Site site = earlier.number == number ? earlier.site : Site{"long ago", 0, "a call"};
  REQUIRE(
      pipe != other, "missing barrier",
      "this copy overlaps that of %s (%s:%d) at UB offset %u, a race without PipeBarrier<PIPE_%s>",
      site.api, site.file, site.line, block * kBlockBytes, kPipeNames[pipe]);
  REQUIRE(pipe == other, "missing event",
          "race at UB offset %u: %s %s it while %s (%s:%d) may still be %s it; no %s_%s event "
          "orders them",
          block * kBlockBytes, kPipeNames[pipe], write ? "writes" : "reads", site.api, site.file,
          site.line, written_[other][block] == number ? "writing" : "reading", kPipeNames[other],
          kPipeNames[pipe]);
}

// Where the compiler puts its event is not documented, so assume the worst on both counts: it
// orders no more than it must, and it waits for everything issued so far.
void Ordering::AwaitFromScalar(pipe_t pipe, uint32_t number, uint32_t block, bool write) {
  if (explicit_sync_ && pipe != PIPE_V)
    ReportRace(PIPE_S, pipe, write ? touched_ : written_, block, write);
  const Instruction& awaited = history_[pipe][number % kHistoryLength];
  if (awaited.number == number) Merge(known_[PIPE_S], awaited.known);
  known_[PIPE_S][pipe] = number;
  if (number > stalled_for_[pipe]) Stall(pipe);
}

// The compiler may put an event of its own around any instruction, and knows nothing of the ids
// that the kernel has in use. Setting a flag twice can hang the core.
void Ordering::ReportHeldFlag() const {
  for (int code = 0; code < kEventTypes; ++code) {
    const HardEvent event = HardEvent(code);
    for (const Flag& flag : flags_[code]) {
      REQUIRE(!flag.raised || !InvolvesScalar(event), "scalar flag held",
              "the %s_%s flag of %s (%s:%d) is still set, and the compiler's own events may use it "
              "here; wait for it at once",
              kPipeNames[SourceOf(event)], kPipeNames[TargetOf(event)], flag.site.api,
              flag.site.file, flag.site.line);
    }
  }
}

void Ordering::Stall(pipe_t pipe) {
  trace_.Await(PIPE_S, trace_.Raise(pipe));
  stalled_for_[pipe] = issued_[pipe];
}

Clock Ordering::Completion(pipe_t pipe) const {
  Clock clock = known_[pipe];
  Merge(clock, known_[PIPE_S]);
  clock[pipe] = issued_[pipe];
  return clock;
}

void Ordering::Raise(HardEvent event, int id, const Site& site) {
  const pipe_t source = SourceOf(event);
  Flag& flag = flags_[static_cast<int>(event)][id];
  REQUIRE(!flag.raised, "flag set twice",
          "%s_%s flag %d is still set by %s (%s:%d), which can hang the core", kPipeNames[source],
          kPipeNames[TargetOf(event)], id, flag.site.api, flag.site.file, flag.site.line);
  if (explicit_sync_ && !flag.raised && InvolvesScalar(event)) ++scalar_flags_;
  flag = {true, trace_.Raise(source), Completion(source), site};
}

void Ordering::Await(HardEvent event, int id) {
  const pipe_t target = TargetOf(event);
  Flag& flag = flags_[static_cast<int>(event)][id];
  REQUIRE(flag.raised, "wait would hang", "nothing has set %s_%s flag %d",
          kPipeNames[SourceOf(event)], kPipeNames[target], id);
  if (explicit_sync_ && InvolvesScalar(event)) --scalar_flags_;
  flag.raised = false;
  Merge(known_[target], flag.known);
  trace_.Await(target, flag.trace_flag);
}

void Ordering::Barrier(pipe_t pipe) {
  if (pipe == PIPE_ALL) {
    for (pipe_t each : kAsyncPipes) Drain(each);
    trace_.Barrier(PIPE_V);  // Carries the scalar time spent so far, even if nothing was pending.
    known_[PIPE_S][PIPE_S] = issued_[PIPE_S];
  } else {
    known_[pipe][pipe] = issued_[pipe];
    if (pipe != PIPE_V) trace_.Barrier(pipe);  // Every vector instruction already pays its latency.
  }
}

void Ordering::Drain(pipe_t pipe) {
  if (issued_[pipe] > std::max(stalled_for_[pipe], known_[PIPE_S][pipe])) Stall(pipe);
  Merge(known_[PIPE_S], Completion(pipe));
}

void Ordering::RequireFlagsLowered() const {
  for (int event = 0; event < kEventTypes; ++event) {
    for (int id = 0; id < kEventIds; ++id) {
      const Flag& flag = flags_[event][id];
      if (flag.raised) culprit.site = flag.site;
      REQUIRE(!flag.raised, "flag left set",
              "nothing waits for %s_%s flag %d, so the next kernel would find it set",
              kPipeNames[SourceOf(HardEvent(event))], kPipeNames[TargetOf(HardEvent(event))], id);
    }
  }
}

}  // namespace AscendC::Sim
