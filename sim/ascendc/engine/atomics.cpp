#include "atomics.h"

#include <algorithm>

#include "numbers.h"

namespace AscendC::Sim {

void PendingAtomics::Add(uint32_t block, uint32_t finished, Op op, Type type, uint8_t* gm,
                         const uint8_t* values, uint32_t bytes) {
  Queue& queue = queues_[block];
  queue.begin = queue.bursts.empty() ? gm : std::min<const uint8_t*>(queue.begin, gm);
  queue.end = std::max<const uint8_t*>(queue.end, gm + bytes);
  queue.values.resize(RoundUp(queue.values.size(), SizeOf(type)));
  queue.bursts.push_back({gm, queue.values.size(), bytes, finished, op, type});
  queue.values.insert(queue.values.end(), values, values + bytes);
}

void PendingAtomics::LandBefore(uint32_t block, const uint8_t* gm, uint64_t bytes) {
  const auto found = queues_.find(block);
  if (found == queues_.end()) return;
  Queue& queue = found->second;
  if (gm + bytes <= queue.begin || queue.end <= gm) return;
  ShuffleUnordered(queue);
  while (!queue.bursts.empty()) LandFirst(queue);
  queues_.erase(found);
}

void PendingAtomics::LandAll() {
  std::vector<Queue*> busy;
  for (auto& [block, queue] : queues_) {
    ShuffleUnordered(queue);
    busy.push_back(&queue);
  }
  while (!busy.empty()) {
    Queue*& queue = busy[random_() % busy.size()];
    LandFirst(*queue);
    if (!queue->bursts.empty()) continue;
    queue = busy.back();
    busy.pop_back();
  }
  queues_.clear();
}

// Nothing orders the bursts of a run that all wait for the same earlier copies.
void PendingAtomics::ShuffleUnordered(Queue& queue) {
  for (auto run = queue.bursts.begin(); run != queue.bursts.end();) {
    const auto end = std::find_if(run, queue.bursts.end(), [&](const Burst& burst) {
      return burst.finished != run->finished;
    });
    std::shuffle(run, end, random_);
    run = end;
  }
}

void PendingAtomics::LandFirst(Queue& queue) {
  const Burst& burst = queue.bursts.front();
  ComputeLanes(burst.op, burst.type, burst.gm, burst.gm, &queue.values[burst.values],
               burst.bytes / SizeOf(burst.type));
  queue.bursts.pop_front();
}

}  // namespace AscendC::Sim
