// The scalar unit's loads and stores.
//
// Its cache of GM is coherent with nothing. Stores go to memory at once here, and the cache is kept
// only to find the accesses that would see other data on the chip.
#include <algorithm>
#include <cstring>

#include "core.h"
#include "cycle_model.h"

namespace AscendC::Sim {
namespace {

const uint8_t* LineOf(const Region& region, const uint8_t* address) {
  return address - (address - region.begin) % kCacheLineBytes;
}

// Returns the cache's copy of the element.
uint8_t* AccessGlobal(const Site& site, const Global& element, uint32_t size, bool write) {
  Core& core = Enter(site);
  Region& region = core.launch.memory.Locate(element, size);
  core.launch.atomics.LandBefore(core.block, element.address, size);
  const uint64_t offset = element.address - region.begin;
  REQUIRE(offset % size == 0, "alignment", "byte %lu of argument %u is not %u-byte aligned", offset,
          region.argument, size);
  const uint32_t in_line = offset % kCacheLineBytes;
  const uint8_t* address = element.address - in_line;
  const Span whole{
      offset - in_line, 0,
      static_cast<uint32_t>(std::min<uint64_t>(kCacheLineBytes, region.bytes - (offset - in_line))),
      1};

  const uint8_t*& resident =
      core.cache.resident[(whole.offset / kCacheLineBytes + region.argument) % kCacheLines];
  core.trace.SpendScalar(Model::kScalarAccessCycles +
                         (resident == address ? 0 : Model::kMemoryLatencyCycles));
  resident = address;

  const auto [entry, fetched] = core.cache.lines.try_emplace(address);
  ScalarCache::Line& line = entry->second;
  if (fetched) std::memcpy(line.bytes.data(), address, whole.length);
  // A store writes the whole line back, so for it every byte must be current.
  const bool current = write ? std::memcmp(line.bytes.data(), address, whole.length) == 0
                             : std::memcmp(&line.bytes[in_line], element.address, size) == 0;
  REQUIRE(current, "stale cache line",
          "GM has changed since the scalar unit cached the line around byte %lu of argument %u; "
          "call DataCacheCleanAndInvalid first",
          offset, region.argument);

  if (write && core.cache.dirty.insert(address).second)
    core.LogGlobal(region, whole, GmAccess::kLineWriteBack, PIPE_S);
  uint64_t& logged = write ? line.logged_writes : line.logged_reads;
  const uint64_t bytes = ((uint64_t{1} << size) - 1) << in_line;
  if (bytes & ~logged)
    core.LogGlobal(region, {offset, 0, size, 1}, write ? GmAccess::kWrite : GmAccess::kRead,
                   PIPE_S);
  logged |= bytes;
  return &line.bytes[in_line];
}

}  // namespace

void* AccessLocal(const Site& site, const Local& tensor, int64_t index, uint32_t size, bool write) {
  Core& core = Enter(site);
  core.RequireInside("the element", tensor, index * size, size);
  RequireAligned("the tensor", tensor, size);
  const uint32_t address = tensor.address + index * size;
  core.ordering.AccessFromScalar(address / kBlockBytes, write);
  core.trace.AccessFromScalar();
  return core.ub + address;
}

int32_t RegionOf(const void* address) { return running_core->launch.memory.RegionOf(address); }

void LoadGlobal(const Site& site, const Global& element, uint32_t size, void* value) {
  std::memcpy(value, AccessGlobal(site, element, size, false), size);
}

void StoreGlobal(const Site& site, const Global& element, uint32_t size, const void* value) {
  std::memcpy(AccessGlobal(site, element, size, true), value, size);
  std::memcpy(element.address, value, size);
}

void FlushScalarCache(const Site& site, const Global& element, CacheLine extent) {
  Core& core = Enter(site);
  ScalarCache& cache = core.cache;
  const size_t dirty_before = cache.dirty.size();
  if (extent == CacheLine::ENTIRE_DATA_CACHE) {
    cache = {};
  } else {
    const uint8_t* line = LineOf(core.launch.memory.Locate(element, 1), element.address);
    cache.lines.erase(line);
    cache.dirty.erase(line);
    std::replace(cache.resident.begin(), cache.resident.end(), line,
                 static_cast<const uint8_t*>(nullptr));
  }
  core.trace.SpendScalar(cache.dirty.size() < dirty_before ? Model::kMemoryLatencyCycles
                                                           : Model::kScalarInstructionCycles);
}

void LoadTiling(const Site& site, void* tiling, const uint8_t* source, size_t bytes) {
  Core& core = Enter(site);
  core.launch.memory.Locate({const_cast<uint8_t*>(source)}, bytes);
  std::memcpy(tiling, source, bytes);
  core.trace.SpendScalar(Model::kTilingLoadCycles);
}

}  // namespace AscendC::Sim
