#include "global_memory.h"

#include <algorithm>

#include "cycle_model.h"
#include "fault.h"

namespace AscendC::Sim {
namespace {

constexpr uint64_t kWordBits = 64;

// Reads matter only if something writes the same region. Past this many, with no write in sight,
// the region is taken for an input, so that a kernel of many small reads does not exhaust memory.
constexpr size_t kMostReadsLoggedOfAnInput = 1 << 18;

// Sets bits `first` to `last`, and returns how many were clear.
uint64_t SetBits(std::vector<uint64_t>& bits, uint64_t first, uint64_t last) {
  uint64_t newly_set = 0;
  for (uint64_t word = first / kWordBits; word <= last / kWordBits; ++word) {
    uint64_t mask = UINT64_MAX;
    if (word == first / kWordBits) mask &= UINT64_MAX << (first % kWordBits);
    if (word == last / kWordBits) mask &= UINT64_MAX >> (kWordBits - 1 - last % kWordBits);
    if (const uint64_t clear = mask & ~bits[word]) {
      newly_set += __builtin_popcountll(clear);
      bits[word] |= mask;
    }
  }
  return newly_set;
}

}  // namespace

GlobalMemory::GlobalMemory(const std::vector<SimGmArgument>& arguments) {
  std::vector<Region> parts;
  for (uint32_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].data && arguments[i].bytes > 0) {
      parts.push_back({static_cast<uint8_t*>(arguments[i].data), arguments[i].bytes, i});
    }
  }
  while (!parts.empty()) {
    const auto lowest =
        std::min_element(parts.begin(), parts.end(),
                         [](const Region& a, const Region& b) { return a.begin < b.begin; });
    if (!regions_.empty() && lowest->begin < regions_.back().begin + regions_.back().bytes) {
      Region& last = regions_.back();
      last.bytes = std::max<uint64_t>(last.bytes, lowest->begin + lowest->bytes - last.begin);
    } else {
      regions_.push_back(*lowest);
    }
    parts.erase(lowest);
  }
  for (Region& region : regions_) {
    region.first_line = lines_;
    lines_ += CeilDiv(region.bytes, kGmLineBytes);
    region.sectors_touched.resize(CeilDiv(region.bytes, kSectorBytes * kWordBits));
    region.sectors_written = region.sectors_touched;
  }
}

int32_t GlobalMemory::RegionOf(const void* address) const {
  for (size_t i = 0; i < regions_.size(); ++i) {
    if (static_cast<uint64_t>(static_cast<const uint8_t*>(address) - regions_[i].begin) <
        regions_[i].bytes)
      return i;
  }
  return Global::kNoRegion;
}

Region& GlobalMemory::Locate(const Global& tensor, uint64_t extent) {
  const int32_t index =
      tensor.region == Global::kNoRegion ? RegionOf(tensor.address) : tensor.region;
  REQUIRE(index != Global::kNoRegion, "GM bounds",
          "the address is outside every GM tensor of the launch");
  Region& region = regions_[index];
  const uint64_t offset = tensor.address - region.begin;
  REQUIRE(offset <= region.bytes && extent <= region.bytes - offset, "GM bounds",
          "bytes [%ld, %ld) reach outside argument %u, which has %lu", offset, offset + extent,
          region.argument, region.bytes);
  return region;
}

void GlobalMemory::Log(Region& region, const GmAccess& access) {
  region.written |= access.kind != GmAccess::kRead;
  if (region.written || region.log.size() < kMostReadsLoggedOfAnInput) region.log.push_back(access);
}

// A region counts as 512-byte aligned, as a kernel's arguments are on the chip.
Traffic GlobalMemory::Move(Region& region, const Span& span, bool write, bool bypass_l2) {
  (write ? bytes_written_ : bytes_read_) += uint64_t{span.length} * span.count;
  double first_bytes = 0;
  double repeated_bytes = 0;
  for (uint64_t burst = 0, offset = span.offset; burst < span.count;
       ++burst, offset += span.pitch) {
    const uint64_t first = offset / kSectorBytes;
    const uint64_t last = (offset + span.length - 1) / kSectorBytes;
    const uint64_t sectors = last - first + 1;
    uint64_t fresh = SetBits(region.sectors_touched, first, last);
    sectors_touched_ += fresh;
    // A write reaches HBM sooner or later, even if its sector was in L2.
    if (write) fresh = SetBits(region.sectors_written, first, last);
    if (bypass_l2) {
      first_bytes += (sectors - fresh) * kSectorBytes * (Model::kUncachedRereadFactor - 1);
      fresh = sectors;
    }
    const bool misaligned = offset % kSectorBytes != 0 && sectors > 1;
    first_bytes += fresh * kSectorBytes * (misaligned ? Model::kMisalignedBurstFactor : 1);
    repeated_bytes += (sectors - fresh) * kSectorBytes;
  }
  return {static_cast<float>(first_bytes),
          static_cast<float>(repeated_bytes),
          {region.first_line * kGmLineBytes + span.offset, span.pitch, span.length, span.count}};
}

}  // namespace AscendC::Sim
