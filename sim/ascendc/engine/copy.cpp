// DMA between GM and UB, and copies within UB.
#include <algorithm>
#include <cstring>

#include "core.h"
#include "cycle_model.h"
#include "numbers.h"

namespace AscendC::Sim {
namespace {

constexpr int64_t kMostBursts = 4095;
constexpr int64_t kMostExtendedLength = (1 << 21) - 1;

// The bursts of one side of a copy, in bytes.
struct Side {
  uint64_t length;
  uint64_t pitch;

  uint64_t Extent(uint64_t count) const { return (count - 1) * pitch + length; }
};

// Returns the bytes in a burst, or 0 if there is nothing to copy.
uint32_t CheckedLength(const Bursts& bursts) {
  const bool extended = bursts.form == Bursts::kBytesExt;
  RequireRange("blockCount", bursts.count, kMostBursts);
  RequireRange("blockLen", bursts.length, extended ? kMostExtendedLength : UINT16_MAX);
  RequireRange("srcStride", bursts.source_gap, extended ? UINT32_MAX : UINT16_MAX);
  RequireRange("dstStride", bursts.destination_gap, extended ? UINT32_MAX : UINT16_MAX);
  const uint32_t length = bursts.length * (bursts.form == Bursts::kBlocks ? kBlockBytes : 1);
  REQUIRE(length % bursts.element_size == 0, "alignment",
          "blockLen %u is not a multiple of the element size", length);
  return bursts.count > 0 ? length : 0;
}

Side UbSide(uint64_t length, uint64_t gap) {
  const uint64_t occupied = RoundUp(length, kBlockBytes);
  return {occupied, occupied + gap * kBlockBytes};
}

Side GmSide(const Bursts& bursts, uint64_t length, uint64_t gap) {
  return {length, length + gap * (bursts.form == Bursts::kBlocks ? kBlockBytes : 1)};
}

uint8_t* UseUb(Core& core, pipe_t pipe, const char* name, const Local& tensor, const Side& side,
               uint64_t count, bool write) {
  RequireAligned(name, tensor);
  if (side.pitch == side.length) return core.Use(pipe, name, tensor, 0, side.Extent(count), write);
  core.RequireInside(name, tensor, 0, side.Extent(count));
  for (uint64_t burst = 0; burst < count; ++burst)
    core.Use(pipe, name, tensor, burst * side.pitch, side.length, write);
  return core.ub + tensor.address;
}

void RequireNoDirtyLine(const ScalarCache& cache, const uint8_t* address, const Side& side,
                        uint64_t count) {
  if (cache.dirty.empty()) return;
  for (uint64_t burst = 0; burst < count; ++burst, address += side.pitch) {
    const auto line = cache.dirty.upper_bound(address - kCacheLineBytes);
    REQUIRE(line == cache.dirty.end() || *line >= address + side.length, "stale cache line",
            "the copy meets a scalar store that is still in the cache; call "
            "DataCacheCleanAndInvalid first");
  }
}

// Checks and logs the GM side, and charges the time of the copy.
void UseGm(Core& core, pipe_t pipe, const Global& tensor, const Bursts& bursts, const Side& side) {
  GlobalMemory& memory = core.launch.memory;
  Region& region = memory.Locate(tensor, side.Extent(bursts.count));
  const Span span{static_cast<uint64_t>(tensor.address - region.begin), side.pitch,
                  static_cast<uint32_t>(side.length), static_cast<uint32_t>(bursts.count)};
  REQUIRE(bursts.form != Bursts::kBlocks || span.offset % bursts.element_size == 0, "alignment",
          "byte %lu of argument %u is not aligned to the element size", span.offset,
          region.argument);
  RequireNoDirtyLine(core.cache, tensor.address, side, bursts.count);

  const bool write = pipe == PIPE_MTE3;
  const bool atomic = write && core.atomic.operation != Atomic::kNone;
  if (!atomic)
    core.launch.atomics.LandBefore(core.block, tensor.address, side.Extent(bursts.count));
  core.LogGlobal(region, span,
                 !write   ? GmAccess::kRead
                 : atomic ? GmAccess::kAtomic
                          : GmAccess::kWrite,
                 pipe);
  const Traffic traffic = memory.Move(region, span, write, tensor.bypass_l2);
  const Model::Rates& rates = Model::rates();
  const double streaming =
      write ? (traffic.first_bytes + traffic.repeated_bytes) / rates.write_bytes_per_cycle
            : traffic.first_bytes / rates.hbm_read_bytes_per_cycle +
                  traffic.repeated_bytes / rates.l2_read_bytes_per_cycle;
  core.trace.Copy(
      pipe, std::max({rates.copy_cycles, bursts.count * Model::kBurstCycles, streaming}), traffic);
}

void Pad(uint8_t* burst, uint32_t length, uint32_t occupied, uint32_t size,
         const Padding& padding) {
  const uint32_t left = padding.left * size;
  const uint32_t tail = occupied - left - length;
  const bool padded = padding.left > 0 || padding.right > 0;
  if (padded && !padding.fill) {
    FillWithGarbage(burst, left, occupied);
    return FillWithGarbage(burst + left + length, tail, length);
  }
  uint64_t value = padding.value;
  if (!padded) std::memcpy(&value, burst, size);
  if (left > 0) FillLanes(burst, value, size, padding.left);
  FillLanes(burst + left + length, value, size, tail / size);
}

}  // namespace

void CopyIn(const Site& site, const Local& dst, const Global& src, const Bursts& bursts,
            const Padding& padding) {
  Core& core = Issue(site, PIPE_MTE2);
  const uint32_t length = CheckedLength(bursts);
  const uint32_t size = bursts.element_size;
  RequireRange("leftPadding", padding.left, kBlockBytes / size);
  RequireRange("rightPadding", padding.right, kBlockBytes / size);
  if (size == sizeof(uint64_t)) RequireRange("the pad value of a 64-bit type", padding.value, 0);
  if (On950()) RequireRange("dstStride", bursts.destination_gap, UINT16_MAX);
  if (length == 0) return;

  const Side from = GmSide(bursts, length, bursts.source_gap);
  const Side to = UbSide(length + (padding.left + padding.right) * size, bursts.destination_gap);
  uint8_t* ub = UseUb(core, PIPE_MTE2, "dst", dst, to, bursts.count, true);
  UseGm(core, PIPE_MTE2, src, bursts, from);
  for (int64_t burst = 0; burst < bursts.count; ++burst, ub += to.pitch) {
    std::memcpy(ub + padding.left * size, src.address + burst * from.pitch, length);
    if (to.length > length) Pad(ub, length, to.length, size, padding);
  }
}

void CopyOut(const Site& site, const Global& dst, const Local& src, const Bursts& bursts) {
  Core& core = Issue(site, PIPE_MTE3);
  const uint32_t length = CheckedLength(bursts);
  if (length == 0) return;

  const Side from = UbSide(length, bursts.source_gap);
  const Side to = GmSide(bursts, length, bursts.destination_gap);
  const uint8_t* ub = UseUb(core, PIPE_MTE3, "src", src, from, bursts.count, false);
  UseGm(core, PIPE_MTE3, dst, bursts, to);
  const AtomicMode& atomic = core.atomic;
  const Op op = atomic.operation == Atomic::kAdd   ? Op::kAdd
                : atomic.operation == Atomic::kMax ? Op::kMax
                                                   : Op::kMin;
  for (int64_t burst = 0; burst < bursts.count; ++burst, ub += from.pitch) {
    uint8_t* gm = dst.address + burst * to.pitch;
    if (atomic.operation == Atomic::kNone) {
      std::memcpy(gm, ub, length);
    } else {
      REQUIRE(SizeOf(atomic.type) == bursts.element_size, "atomic type",
              "the atomic mode was set for elements of another size (%s:%d)", atomic.site.file,
              atomic.site.line);
      core.launch.atomics.Add(core.block, core.ordering.known(PIPE_MTE3)[PIPE_MTE3], op,
                              atomic.type, gm, ub, length);
    }
  }
}

void CopyWithin(const Site& site, const Local& dst, const Local& src, const Bursts& bursts) {
  Core& core = Issue(site, PIPE_V);
  const uint32_t length = CheckedLength(bursts);
  if (length == 0) return;

  const Side from = UbSide(length, bursts.source_gap);
  const Side to = UbSide(length, bursts.destination_gap);
  const uint8_t* source = UseUb(core, PIPE_V, "src", src, from, bursts.count, false);
  uint8_t* destination = UseUb(core, PIPE_V, "dst", dst, to, bursts.count, true);
  // Both sides ascend, so walking them together meets every pair of bursts that could overlap.
  for (int64_t read = 0, written = 0; read < bursts.count && written < bursts.count;) {
    const uint64_t read_at = src.address + read * from.pitch;
    const uint64_t written_at = dst.address + written * to.pitch;
    REQUIRE(read_at + length <= written_at || written_at + length <= read_at ||
                (read_at == written_at && read == written),
            "operand overlap", "dst overlaps src");
    ++(read_at < written_at ? read : written);
  }
  for (int64_t burst = 0; burst < bursts.count; ++burst) {
    std::memmove(destination + burst * to.pitch, source + burst * from.pitch, length);
  }
  core.SpendVector(bursts.count * CeilDiv(length, kRepeatBytes) * Model::kRepeatCycles);
}

void SetAtomic(const Site& site, Atomic mode, Type type) {
  Enter(site).atomic = {mode, type, site};
}

}  // namespace AscendC::Sim
