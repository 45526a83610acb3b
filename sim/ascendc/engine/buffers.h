// The state behind TPipe: UB buffers, the queues that pass them on, and the pool of event ids.
#pragma once

#include <deque>
#include <vector>

#include "chip.h"
#include "ordering.h"

namespace AscendC::Sim {

class Buffers {
 public:
  explicit Buffers(Ordering& ordering) : ordering_(ordering) {}

  void Open(void* pipe) { newest_pipe_ = pipe; }
  void Reset();
  void Close(void* pipe);
  void* pipe() const { return newest_pipe_; }

  Local NewBuffer(void* pipe, int64_t bytes);
  int32_t NewQueue(void* pipe, const QueueKind& kind, int64_t count, int64_t bytes);
  Local Allocate(int32_t queue);
  void Enqueue(int32_t queue, const Local& tensor, HardEvent filled);
  Local Dequeue(int32_t queue, HardEvent filled);
  void Free(int32_t queue, const Local& tensor);
  int32_t QueuedCount(int32_t queue) { return QueueAt(queue).queued.size(); }

  int NextEventId(HardEvent event, bool hold);
  void ReleaseEventId(HardEvent event, int64_t id);
  void RequireUsableEventId(HardEvent event, int64_t id) const;

  // Checks that the tensor's buffer exists and is the kernel's to use.
  void RequireLive(const char* name, const Local& tensor) const {
    if (tensor.buffer < first_live_ || buffers_[tensor.buffer].state == kFree)
      RequireStatic(name, tensor);
  }
  // The buffer that holds `address`, for instructions that take raw addresses.
  Local At(uint64_t address) const;
  // The UB above the last buffer, which library routines borrow.
  Local Unused() const { return {top_, top_, chip.ub_bytes, Local::kStatic}; }

 private:
  enum State { kFree, kHeld, kQueued };
  static constexpr int kNoEvent = -1;

  struct Buffer {
    Local whole;
    int32_t queue;
    State state;
    Site site;  // Where it last changed hands.
    HardEvent event = HardEvent::V_V;
    int event_id = kNoEvent;  // The flag that its next owner waits for.
  };
  struct Queue {
    QueueKind kind;
    int32_t first_buffer;
    int32_t count;
    int32_t cursor = 0;
    std::deque<int32_t> queued = {};
  };

  void RequireStatic(const char* name, const Local& tensor) const;
  Queue& QueueAt(int32_t queue);
  Buffer& HeldBuffer(int32_t queue, const Local& tensor);
  void HandOver(Buffer& buffer, State state, HardEvent event);
  Local TakeOver(Buffer& buffer, HardEvent event);

  Ordering& ordering_;
  void* newest_pipe_ = nullptr;
  void* owner_ = nullptr;  // The pipe that has handed out UB.
  std::vector<Buffer> buffers_;
  std::vector<Queue> queues_;
  int32_t first_live_ = 0;  // Earlier buffers belong to a pipe that was reset or closed.
  uint32_t top_ = 0;
  uint8_t ids_held_[kEventTypes] = {};
  uint8_t ids_handed_out_[kEventTypes] = {};
};

}  // namespace AscendC::Sim
