// Sharing work among cores, and ordering the pipes of one core.
#pragma once

#include "kernel_operator.h"

#include "chips.h"
#include "integers.h"

namespace tao {

// The part of [0, total) that the calling core works on. It may be empty.
__aicore__ inline Range CoreShare(int64_t total) {
  return EvenShare(total, AscendC::GetBlockNum(), AscendC::GetBlockIdx());
}

// The same, where a core's part begins at a multiple of `unit`.
__aicore__ inline Range CoreShare(int64_t total, int64_t unit) {
  const Range units = CoreShare(CeilDiv(total, unit));
  return {units.begin * unit, Smaller(units.end * unit, total)};
}

// The same for items that the core will store, of which its part has none or at least LeastCopied.
// `unit` is no fewer than that.
__aicore__ inline Range CoreShareToStore(int64_t total, int64_t unit, int64_t item_bytes) {
  if constexpr (kChip.has_padded_copy) {
    return CoreShare(total, unit);
  } else {
    // A short rest joins the unit before it.
    const int64_t count = Larger(total * item_bytes - kBlockBytes, 0) / (unit * item_bytes) + 1;
    const Range units = CoreShare(count);
    if (units.begin == units.end) return {total, total};
    return {units.begin * unit, units.end == count ? total : units.end * unit};
  }
}

// Holds the event's second pipe until the first has finished all that was issued to it so far:
// Await<HardEvent::MTE2_V>() lets vector instructions read what was just copied in.
template <AscendC::HardEvent event>
__aicore__ inline void Await() {
  const event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(event));
  AscendC::SetFlag<event>(id);
  AscendC::WaitFlag<event>(id);
}

// Holds this core until all have come here and finished their copies. For a TAO_BARRIER_KERNEL that
// needs kCoreBarrier, or under `if constexpr (kChip.has_sync_all)`.
template <bool kExists = kChip.has_sync_all>
__aicore__ inline void AwaitAllCores() {
  static_assert(kExists, "this chip's cores cannot wait for each other");
  if constexpr (kExists) AscendC::SyncAll();
}

// The next step starts when all cores have finished this one, and has all of UB.
template <bool kExists = kChip.has_sync_all>
__aicore__ inline void NextStep(AscendC::TPipe& pipe) {
  AwaitAllCores<kExists>();
  pipe.Reset();
}

}  // namespace tao
