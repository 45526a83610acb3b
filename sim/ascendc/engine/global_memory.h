// The GM that a launch may touch: its bounds, its traffic, and a log from which races are found.
#pragma once

#include <vector>

#include "../launch.h"
#include "chip.h"
#include "ordering.h"
#include "trace.h"

namespace AscendC::Sim {

struct GmAccess {
  enum Kind : uint8_t {
    kRead,
    kAtomic,
    kWrite,
    kLineWriteBack,  // The whole cache line around a scalar store.
  };

  Span span;  // Within its region.
  Kind kind;
  uint8_t pipe;
  uint16_t core;
  uint32_t phase;   // The number of SyncAll calls before it.
  uint32_t number;  // On its pipe.
  Clock known;
  Site site;
};

// The bytes of one argument, or of several that overlap.
struct Region {
  uint8_t* begin;
  uint64_t bytes;
  uint32_t argument;
  uint64_t first_line = 0;  // Lines are numbered through all regions.
  bool written = false;
  std::vector<GmAccess> log = {};
  std::vector<uint64_t> sectors_touched = {};
  std::vector<uint64_t> sectors_written = {};
};

class GlobalMemory {
 public:
  explicit GlobalMemory(const std::vector<SimGmArgument>& arguments);

  int32_t RegionOf(const void* address) const;
  // Checks that `extent` bytes from `tensor` on lie within the argument that it came from.
  Region& Locate(const Global& tensor, uint64_t extent);
  void Log(Region& region, const GmAccess& access);
  Traffic Move(Region& region, const Span& span, bool write, bool bypass_l2);
  void RequireNoRaces() const;

  MemoryUse use() const { return {static_cast<double>(sectors_touched_) * kSectorBytes, lines_}; }
  uint64_t bytes_read() const { return bytes_read_; }
  uint64_t bytes_written() const { return bytes_written_; }

 private:
  std::vector<Region> regions_;
  uint64_t lines_ = 0;
  uint64_t sectors_touched_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_written_ = 0;
};

}  // namespace AscendC::Sim
