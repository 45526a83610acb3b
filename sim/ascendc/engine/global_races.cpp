// Finds races in GM, exact to the byte, once the launch has run.
//
// The ends of all logged accesses cut a region into segments. Replaying the log then needs only,
// per segment, the last write and the first and last read and atomic: the log runs phase by phase
// and core by core, so if another core has been there in this phase, the first visitor is one.
#include <algorithm>

#include "fault.h"
#include "global_memory.h"

namespace AscendC::Sim {
namespace {

// Accesses of one kind that may share bytes with each other.
struct Visitors {
  const GmAccess* first = nullptr;
  const GmAccess* last = nullptr;
};

struct Segment {
  const GmAccess* write = nullptr;
  const GmAccess* write_back = nullptr;
  Visitors reads;
  Visitors atomics;
};

void RequireOrdered(const GmAccess* earlier, const GmAccess& later, const Region& region,
                    uint64_t offset) {
  if (!earlier || earlier == &later || earlier->phase != later.phase) return;
  const Site& site = earlier->site;
  culprit = {later.site, later.core};
  if (earlier->core != later.core) {
    REQUIRE(earlier->kind != GmAccess::kLineWriteBack && later.kind != GmAccess::kLineWriteBack,
            "shared cache line",
            "core %u (%s, %s:%d) also writes to the 64-byte cache line around byte %lu of argument "
            "%u, and a scalar store writes the whole line back",
            earlier->core, site.api, site.file, site.line, offset, region.argument);
    REQUIRE(earlier->kind == GmAccess::kLineWriteBack || later.kind == GmAccess::kLineWriteBack,
            "race between cores",
            "core %u (%s, %s:%d) %s the same bytes that this core %s, at byte %lu of argument %u, "
            "with no atomic mode or SyncAll to make it safe",
            earlier->core, site.api, site.file, site.line,
            earlier->kind == GmAccess::kRead ? "reads" : "writes",
            later.kind == GmAccess::kRead ? "reads" : "writes", offset, region.argument);
    return;
  }
  // The compiler orders the scalar pipe, and the scalar cache has rules of its own.
  if (earlier->pipe == PIPE_S || later.pipe == PIPE_S ||
      earlier->number <= later.known[earlier->pipe])
    return;
  REQUIRE(earlier->pipe != later.pipe, "missing barrier",
          "this copy overlaps that of %s (%s:%d) at byte %lu of argument %u, a race without "
          "PipeBarrier<PIPE_MTE3>",
          site.api, site.file, site.line, offset, region.argument);
  REQUIRE(earlier->pipe == later.pipe, "missing event",
          "race at byte %lu of argument %u with %s (%s:%d); no %s_%s event orders them", offset,
          region.argument, site.api, site.file, site.line, kPipeNames[earlier->pipe],
          kPipeNames[later.pipe]);
}

void Visit(Segment& segment, const GmAccess& access, const Region& region, uint64_t offset) {
  const auto follow = [&](const GmAccess* earlier) {
    RequireOrdered(earlier, access, region, offset);
  };
  const auto follow_all = [&](const Visitors& visitors) {
    follow(visitors.first);
    follow(visitors.last);
  };
  const auto join = [&](Visitors& visitors) {
    if (!visitors.first || visitors.first->phase != access.phase) visitors.first = &access;
    visitors.last = &access;
  };

  if (access.kind != GmAccess::kRead) follow(segment.write_back);
  follow(segment.write);
  if (access.kind != GmAccess::kAtomic) follow_all(segment.atomics);
  if (access.kind == GmAccess::kAtomic || access.kind == GmAccess::kWrite)
    follow_all(segment.reads);
  switch (access.kind) {
    case GmAccess::kRead:
      return join(segment.reads);
    case GmAccess::kAtomic:
      return join(segment.atomics);
    case GmAccess::kWrite:
      segment.write = &access;
      return;
    case GmAccess::kLineWriteBack:
      segment.write_back = &access;
      return;
  }
}

template <typename Function>
void ForEachPiece(const Span& span, Function function) {
  if (span.pitch == span.length)
    return function(span.offset, span.offset + span.pitch * span.count);
  for (uint64_t i = 0, begin = span.offset; i < span.count; ++i, begin += span.pitch) {
    function(begin, begin + span.length);
  }
}

void RequireNoRacesIn(const Region& region) {
  std::vector<uint64_t> cuts;
  for (const GmAccess& access : region.log) {
    ForEachPiece(access.span,
                 [&](uint64_t begin, uint64_t end) { cuts.insert(cuts.end(), {begin, end}); });
  }
  std::stable_sort(cuts.begin(), cuts.end());  // A merge sort, which suits these ascending runs.
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  std::vector<Segment> segments(cuts.size());
  for (const GmAccess& access : region.log) {
    ForEachPiece(access.span, [&](uint64_t begin, uint64_t end) {
      for (size_t i = std::lower_bound(cuts.begin(), cuts.end(), begin) - cuts.begin();
           cuts[i] < end; ++i) {
        Visit(segments[i], access, region, cuts[i]);
      }
    });
  }
}

}  // namespace

void GlobalMemory::RequireNoRaces() const {
  for (const Region& region : regions_) {
    if (region.written) RequireNoRacesIn(region);
  }
}

}  // namespace AscendC::Sim
