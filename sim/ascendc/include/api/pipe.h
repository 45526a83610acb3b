// Events, barriers, and the TPipe that hands out UB through buffers and queues.
#pragma once

#include "tensor.h"

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id, ASCENDC_SIM_SITE(SetFlag)) {
  Sim::RaiseFlag(site, event, id);
}

template <HardEvent event>
void WaitFlag(int32_t id, ASCENDC_SIM_SITE(WaitFlag)) {
  Sim::AwaitFlag(site, event, id);
}

template <pipe_t pipe>
void PipeBarrier(ASCENDC_SIM_SITE(PipeBarrier)) {
  static_assert(pipe != PIPE_S, "PipeBarrier<PIPE_S> is illegal: the scalar pipe orders itself");
  Sim::Barrier(site, pipe);
}

namespace Sim {

// The pipes that fill and drain a buffer on its way from `src` to `dst`.
constexpr pipe_t Producer(TPosition src, TPosition dst) {
  const bool straight_through = src == TPosition::VECIN && dst == TPosition::VECOUT;
  return src == TPosition::GM || straight_through ? PIPE_MTE2 : PIPE_V;
}
constexpr pipe_t Consumer(TPosition src, TPosition dst) {
  const bool straight_through = src == TPosition::VECIN && dst == TPosition::VECOUT;
  return dst == TPosition::GM || straight_through ? PIPE_MTE3 : PIPE_V;
}
template <TPosition src, TPosition dst>
constexpr HardEvent kFilled = HardEvent(EventCode(Producer(src, dst), Consumer(src, dst)));
template <TPosition src, TPosition dst>
constexpr HardEvent kFreed = HardEvent(EventCode(Consumer(src, dst), Producer(src, dst)));

}  // namespace Sim

template <TPosition src, TPosition dst, int32_t depth, auto config = 0>
class TQueBind {
  static_assert(depth > 0, "a queue's depth must be positive");

 public:
  template <typename T>
  LocalTensor<T> AllocTensor(ASCENDC_SIM_SITE(AllocTensor)) {
    return Whole<T>(Sim::Allocate(site, queue_));
  }

  template <typename T>
  bool EnQue(const LocalTensor<T>& tensor, ASCENDC_SIM_SITE(EnQue)) {
    return EnQue<src, dst>(tensor, site);
  }
  template <TPosition from, TPosition to, typename T>
  bool EnQue(const LocalTensor<T>& tensor, ASCENDC_SIM_SITE(EnQue)) {
    Sim::Enqueue(site, queue_, tensor.SimLocal(), Sim::kFilled<from, to>);
    return true;
  }

  template <typename T>
  LocalTensor<T> DeQue(ASCENDC_SIM_SITE(DeQue)) {
    return DeQue<src, dst, T>(site);
  }
  template <TPosition from, TPosition to, typename T>
  LocalTensor<T> DeQue(ASCENDC_SIM_SITE(DeQue)) {
    return Whole<T>(Sim::Dequeue(site, queue_, Sim::kFilled<from, to>));
  }
  // CANN's returns a handle, for calls that are not simulated.
  void DeQue(ASCENDC_SIM_SITE(DeQue)) { DeQue<uint8_t>(site); }

  template <typename T>
  void FreeTensor(LocalTensor<T>& tensor, ASCENDC_SIM_SITE(FreeTensor)) {
    Sim::Free(site, queue_, tensor.SimLocal());
  }

  int32_t GetTensorCountInQue(ASCENDC_SIM_SITE(GetTensorCountInQue)) {
    return Sim::QueuedCount(site, queue_);
  }
  bool HasTensorInQue(ASCENDC_SIM_SITE(HasTensorInQue)) { return GetTensorCountInQue(site) > 0; }
  bool VacantInQue(ASCENDC_SIM_SITE(VacantInQue)) { return GetTensorCountInQue(site) < depth; }

 private:
  friend class TPipe;

  template <typename T>
  static LocalTensor<T> Whole(const Sim::Local& buffer) {
    return {buffer, buffer.end - buffer.begin};
  }

  int32_t queue_ = Sim::kNoQueue;
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue
    : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                      position == TPosition::VECOUT ? TPosition::GM : position, depth, config> {};

template <TPosition position = TPosition::LCM>
class TBuf {
 public:
  template <typename T>
  LocalTensor<T> Get(ASCENDC_SIM_SITE(Get)) {
    const uint32_t bytes = buffer_.end - buffer_.begin;
    return {Sim::BufferPart(site, buffer_, 0, bytes), bytes};
  }
  template <typename T>
  LocalTensor<T> Get(uint32_t count, ASCENDC_SIM_SITE(Get)) {
    return GetWithOffset<T>(count, 0, site);
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byteOffset,
                               ASCENDC_SIM_SITE(GetWithOffset)) {
    return LocalTensor<T>(Sim::BufferPart(site, buffer_, byteOffset, count * sizeof(T)),
                          count * sizeof(T));
  }

  // CANN lets a TBuf stand in for a queue here, with no events.
  template <typename T>
  LocalTensor<T> AllocTensor(ASCENDC_SIM_SITE(AllocTensor)) {
    return Get<T>(site);
  }
  template <typename T>
  void FreeTensor(LocalTensor<T>&) {}

 private:
  friend class TPipe;

  Sim::Local buffer_;
};

class TPipe {
 public:
  TPipe(ASCENDC_SIM_SITE(TPipe)) : site_(site) { Sim::OpenPipe(site, this); }

  // Closing can find a fault, which the engine throws.
  ~TPipe() noexcept(false) {
    if (open_) Sim::ClosePipe(site_, this);
  }

  template <TPosition src, TPosition dst, int32_t depth, auto config>
  bool InitBuffer(TQueBind<src, dst, depth, config>& queue, int64_t buffers, int64_t bytes,
                  ASCENDC_SIM_SITE(InitBuffer)) {
    constexpr Sim::QueueKind kind{src == TPosition::GM ? dst : src, depth, Sim::kFreed<src, dst>};
    queue.queue_ = Sim::NewQueue(site, this, kind, buffers, bytes);
    return true;
  }
  template <TPosition position>
  bool InitBuffer(TBuf<position>& buffer, int64_t bytes, ASCENDC_SIM_SITE(InitBuffer)) {
    buffer.buffer_ = Sim::NewBuffer(site, this, bytes);
    return true;
  }

  TEventID FetchEventID(HardEvent event, ASCENDC_SIM_SITE(FetchEventID)) {
    return Sim::NextEventId(site, event, false);
  }
  template <HardEvent event>
  TEventID FetchEventID(ASCENDC_SIM_SITE(FetchEventID)) {
    return Sim::NextEventId(site, event, false);
  }
  template <HardEvent event>
  TEventID AllocEventID(ASCENDC_SIM_SITE(AllocEventID)) {
    return Sim::NextEventId(site, event, true);
  }
  template <HardEvent event>
  void ReleaseEventID(TEventID id, ASCENDC_SIM_SITE(ReleaseEventID)) {
    Sim::ReleaseEventId(site, event, id);
  }

  void Reset(ASCENDC_SIM_SITE(Reset)) { Sim::ResetPipe(site); }
  void Destroy(ASCENDC_SIM_SITE(Destroy)) {
    open_ = false;
    Sim::ClosePipe(site, this);
  }

 private:
  Sim::Site site_;
  bool open_ = true;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr(ASCENDC_SIM_SITE(GetTPipePtr)) {
  return static_cast<AscendC::TPipe*>(AscendC::Sim::CurrentPipe(site));
}
