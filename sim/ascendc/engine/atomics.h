// Atomic copies on their way to GM.
//
// The chip lands them in no fixed order, so a sum of floats can differ from run to run. To show
// that, they are held back until the cores meet at SyncAll or end, and then land in a random order.
// Only the copies that one core has ordered, by a barrier or by events, keep their order.
#pragma once

#include <deque>
#include <map>
#include <random>
#include <vector>

#include "chip.h"

namespace AscendC::Sim {

class PendingAtomics {
 public:
  explicit PendingAtomics(uint64_t seed) : random_(seed) {}

  // `finished` is the number of the core's copies to GM that are sure to end before this one.
  void Add(uint32_t block, uint32_t finished, Op op, Type type, uint8_t* gm, const uint8_t* values,
           uint32_t bytes);
  // Lets a core that is about to read or overwrite these bytes see its own earlier atomics.
  void LandBefore(uint32_t block, const uint8_t* gm, uint64_t bytes);
  void LandAll();

 private:
  struct Burst {
    uint8_t* gm;
    size_t values;  // An offset into the queue's.
    uint32_t bytes;
    uint32_t finished;
    Op op;
    Type type;
  };
  struct Queue {
    std::deque<Burst> bursts;
    std::vector<uint8_t> values;
    const uint8_t* begin = nullptr;  // These two bound the bursts in GM.
    const uint8_t* end = nullptr;
  };

  void ShuffleUnordered(Queue& queue);
  static void LandFirst(Queue& queue);

  std::map<uint32_t, Queue> queues_;  // By block.
  std::mt19937_64 random_;
};

}  // namespace AscendC::Sim
