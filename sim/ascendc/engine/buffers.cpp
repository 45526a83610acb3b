#include "buffers.h"

#include <algorithm>

#include "fault.h"

namespace AscendC::Sim {
namespace {

constexpr int kMostBuffers = 64;
constexpr int kMostBuffersPerPosition = 8;
constexpr const char* kMisuse = "queue misuse";

}  // namespace

void Buffers::Reset() {
  for (size_t i = first_live_; i < buffers_.size(); ++i) {
    Buffer& buffer = buffers_[i];
    if (buffer.queue == kNoQueue) continue;
    if (buffer.state != kFree) culprit.site = buffer.site;
    REQUIRE(buffer.state != kQueued, kMisuse,
            "this tensor is never dequeued, so its flag is left set");
    REQUIRE(buffer.state != kHeld, kMisuse, "this tensor is never freed");
    TakeOver(buffer, buffer.event);
  }
  first_live_ = buffers_.size();
  top_ = 0;
}

void Buffers::Close(void* pipe) {
  if (pipe == owner_) {
    Reset();
    owner_ = nullptr;
    std::fill_n(ids_held_, kEventTypes, 0);
  }
  if (pipe == newest_pipe_) newest_pipe_ = owner_;
  ordering_.Barrier(PIPE_ALL);
}

// The vendor's own kernels keep an idle second TPipe, so only one that hands out UB is a fault.
Local Buffers::NewBuffer(void* pipe, int64_t bytes) {
  REQUIRE(!owner_ || owner_ == pipe, kMisuse,
          "only one TPipe may be in use at a time, or their buffers overlap");
  owner_ = pipe;
  RequireRange("the buffer's length", bytes, UINT32_MAX, 1);
  RequireRange("the number of buffers in the kernel", buffers_.size() - first_live_ + 1,
               kMostBuffers);
  const uint64_t end = top_ + RoundUp(bytes, kBlockBytes);
  REQUIRE(end <= chip.ub_bytes, "UB capacity", "the buffers need %lu bytes, and UB has %u", end,
          chip.ub_bytes);
  const Local whole{top_, top_, static_cast<uint32_t>(end), static_cast<int32_t>(buffers_.size())};
  buffers_.push_back({whole, kNoQueue, kHeld, culprit.site});
  top_ = end;
  return whole;
}

int32_t Buffers::NewQueue(void* pipe, const QueueKind& kind, int64_t count, int64_t bytes) {
  RequireRange("the number of buffers", count, kMostBuffersPerPosition, 1);
  int64_t at_position = count;
  for (const Queue& other : queues_) {
    if (other.first_buffer >= first_live_ && other.kind.position == kind.position)
      at_position += other.count;
  }
  RequireRange("the number of queue buffers at this position", at_position,
               kMostBuffersPerPosition);

  const int32_t queue = queues_.size();
  queues_.push_back({kind, static_cast<int32_t>(buffers_.size()), static_cast<int32_t>(count)});
  for (int64_t i = 0; i < count; ++i) {
    NewBuffer(pipe, bytes);
    buffers_.back().queue = queue;
    buffers_.back().state = kFree;
  }
  return queue;
}

Buffers::Queue& Buffers::QueueAt(int32_t queue) {
  REQUIRE(queue != kNoQueue && queues_[queue].first_buffer >= first_live_, kMisuse,
          "the queue has had no InitBuffer");
  return queues_[queue];
}

Buffers::Buffer& Buffers::HeldBuffer(int32_t queue, const Local& tensor) {
  QueueAt(queue);
  REQUIRE(tensor.buffer >= 0 && buffers_[tensor.buffer].queue == queue, kMisuse,
          "the tensor does not come from this queue");
  Buffer& buffer = buffers_[tensor.buffer];
  REQUIRE(buffer.state == kHeld, kMisuse, "the tensor was already %s (%s:%d)",
          buffer.state == kFree ? "freed" : "enqueued", buffer.site.file, buffer.site.line);
  return buffer;
}

void Buffers::HandOver(Buffer& buffer, State state, HardEvent event) {
  buffer.state = state;
  buffer.site = culprit.site;
  if (event == HardEvent::V_V) return;
  buffer.event = event;
  buffer.event_id = NextEventId(event, true);
  ordering_.Raise(event, buffer.event_id, culprit.site);
}

Local Buffers::TakeOver(Buffer& buffer, HardEvent event) {
  if (buffer.event_id != kNoEvent) {
    ordering_.Await(event, buffer.event_id);
    ReleaseEventId(event, buffer.event_id);
    buffer.event_id = kNoEvent;
  }
  buffer.state = kHeld;
  buffer.site = culprit.site;
  return buffer.whole;
}

Local Buffers::Allocate(int32_t index) {
  Queue& queue = QueueAt(index);
  for (int32_t tried = 0; tried < queue.count; ++tried) {
    Buffer& buffer = buffers_[queue.first_buffer + queue.cursor];
    queue.cursor = (queue.cursor + 1) % queue.count;
    if (buffer.state == kFree) return TakeOver(buffer, queue.kind.freed);
  }
  Fail(kMisuse, "all %d buffers of the queue are in use, so the call would hang", queue.count);
}

void Buffers::Enqueue(int32_t index, const Local& tensor, HardEvent filled) {
  Buffer& buffer = HeldBuffer(index, tensor);
  Queue& queue = queues_[index];
  REQUIRE(QueuedCount(index) < queue.kind.depth, kMisuse, "the queue is full at its depth of %d",
          queue.kind.depth);
  queue.queued.push_back(tensor.buffer);
  HandOver(buffer, kQueued, filled);
}

Local Buffers::Dequeue(int32_t index, HardEvent filled) {
  Queue& queue = QueueAt(index);
  REQUIRE(!queue.queued.empty(), kMisuse, "the queue is empty");
  Buffer& buffer = buffers_[queue.queued.front()];
  queue.queued.pop_front();
  return TakeOver(buffer, filled);
}

void Buffers::Free(int32_t index, const Local& tensor) {
  Buffer& buffer = HeldBuffer(index, tensor);
  HandOver(buffer, kFree, queues_[index].kind.freed);
}

int Buffers::NextEventId(HardEvent event, bool hold) {
  const int type = static_cast<int>(event);
  const int id = __builtin_ctz(~uint32_t{ids_held_[type]});
  REQUIRE(id < kEventIds, "event id", "all %d ids of %s_%s are held", kEventIds,
          kPipeNames[SourceOf(event)], kPipeNames[TargetOf(event)]);
  ids_handed_out_[type] |= 1 << id;
  if (hold) ids_held_[type] |= 1 << id;
  return id;
}

void Buffers::ReleaseEventId(HardEvent event, int64_t id) {
  RequireUsableEventId(event, id);
  ids_held_[static_cast<int>(event)] &= ~(1 << id);
}

void Buffers::RequireUsableEventId(HardEvent event, int64_t id) const {
  REQUIRE(0 <= id && id < kEventIds, "event id", "%ld is outside [0, %d]", id, kEventIds - 1);
  REQUIRE(id < kFirstReservedEventId || (ids_handed_out_[static_cast<int>(event)] >> id & 1),
          "event id", "%ld is reserved", id);
}

void Buffers::RequireStatic(const char* name, const Local& tensor) const {
  REQUIRE(tensor.buffer != Local::kUnset, "UB bounds", "%s was never given a buffer", name);
  if (tensor.buffer == Local::kStatic) {
    REQUIRE(tensor.end <= chip.ub_bytes, "UB capacity", "%s ends at %u, and UB has %u bytes", name,
            tensor.end, chip.ub_bytes);
    return;
  }
  const Site& site = buffers_[tensor.buffer].site;
  REQUIRE(tensor.buffer >= first_live_, kMisuse,
          "%s belongs to a TPipe that was reset or destroyed", name);
  REQUIRE(false, kMisuse, "%s is used after it was freed (%s:%d)", name, site.file, site.line);
}

Local Buffers::At(uint64_t address) const {
  REQUIRE(address < (owner_ ? top_ : chip.ub_bytes), "UB bounds",
          "address %lu is outside every buffer", address);
  Local tensor{0, 0, chip.ub_bytes, Local::kStatic};
  if (owner_) {
    tensor = std::partition_point(buffers_.begin() + first_live_, buffers_.end(),
                                  [&](const Buffer& buffer) { return buffer.whole.end <= address; })
                 ->whole;
  }
  tensor.address = address;
  return tensor;
}

}  // namespace AscendC::Sim
