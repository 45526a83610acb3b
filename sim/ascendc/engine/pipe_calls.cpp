// The kernel's calls on events, buffers and queues.
#include <exception>

#include "core.h"
#include "cycle_model.h"

namespace AscendC::Sim {
namespace {

Core& EnterFor(const Site& site, double scalar_cycles) {
  Core& core = Enter(site);
  core.trace.SpendScalar(scalar_cycles);
  return core;
}

Buffers& QueueCall(const Site& site) { return EnterFor(site, Model::kQueueCallCycles).buffers; }

}  // namespace

void RaiseFlag(const Site& site, HardEvent event, int64_t id) {
  Core& core = EnterFor(site, Model::kScalarInstructionCycles);
  core.buffers.RequireUsableEventId(event, id);
  if (event != HardEvent::V_V) core.ordering.Raise(event, id, site);
}

void AwaitFlag(const Site& site, HardEvent event, int64_t id) {
  Core& core = EnterFor(site, Model::kScalarInstructionCycles);
  core.buffers.RequireUsableEventId(event, id);
  if (event != HardEvent::V_V) core.ordering.Await(event, id);
}

void Barrier(const Site& site, pipe_t pipe) {
  EnterFor(site, Model::kScalarInstructionCycles).ordering.Barrier(pipe);
}

TEventID NextEventId(const Site& site, HardEvent event, bool hold) {
  return EnterFor(site, Model::kScalarInstructionCycles).buffers.NextEventId(event, hold);
}

void ReleaseEventId(const Site& site, HardEvent event, int64_t id) {
  EnterFor(site, Model::kScalarInstructionCycles).buffers.ReleaseEventId(event, id);
}

void OpenPipe(const Site& site, void* pipe) { QueueCall(site).Open(pipe); }
void ResetPipe(const Site& site) { QueueCall(site).Reset(); }

void ClosePipe(const Site& site, void* pipe) {
  const bool unwinding_from_a_fault = std::uncaught_exceptions() > 0;
  if (!unwinding_from_a_fault) QueueCall(site).Close(pipe);
}

void* CurrentPipe(const Site& site) {
  void* pipe = Enter(site).buffers.pipe();
  REQUIRE(pipe, "queue misuse", "no TPipe exists");
  return pipe;
}

Local NewBuffer(const Site& site, void* pipe, int64_t bytes) {
  return QueueCall(site).NewBuffer(pipe, bytes);
}

Local BufferPart(const Site& site, const Local& buffer, int64_t offset, int64_t bytes) {
  Enter(site).RequireInside("the tensor", buffer, offset, bytes);
  Local part = buffer;
  part.address += offset;
  RequireAligned("the tensor", part);
  return part;
}

int32_t NewQueue(const Site& site, void* pipe, const QueueKind& kind, int64_t buffers,
                 int64_t bytes) {
  return QueueCall(site).NewQueue(pipe, kind, buffers, bytes);
}

Local Allocate(const Site& site, int32_t queue) { return QueueCall(site).Allocate(queue); }

void Enqueue(const Site& site, int32_t queue, const Local& tensor, HardEvent filled) {
  QueueCall(site).Enqueue(queue, tensor, filled);
}

Local Dequeue(const Site& site, int32_t queue, HardEvent filled) {
  return QueueCall(site).Dequeue(queue, filled);
}
void Free(const Site& site, int32_t queue, const Local& tensor) {
  QueueCall(site).Free(queue, tensor);
}
int32_t QueuedCount(const Site& site, int32_t queue) {
  return Enter(site).buffers.QueuedCount(queue);
}

}  // namespace AscendC::Sim
