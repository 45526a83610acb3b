// Sharing work among cores, and ordering the pipes of one core.
#pragma once

#include "kernel_operator.h"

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

// Holds the event's second pipe until the first has finished all that was issued to it so far:
// Await<HardEvent::MTE2_V>() lets vector instructions read what was just copied in.
template <AscendC::HardEvent event>
__aicore__ inline void Await() {
  const event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(event));
  AscendC::SetFlag<event>(id);
  AscendC::WaitFlag<event>(id);
}

}  // namespace tao
