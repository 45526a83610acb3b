// Divides a round's pairs among the cores. Every core reads the same tallies and so comes to the
// same division.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "lanes.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

// A part of one section, for one core to pool.
struct Share {
  int32_t section;  // Within the round.
  int32_t pairs;    // Of the whole section.
  Range keys;
};

class Shares {
 public:
  __aicore__ inline Shares(const RoiawarePool3dTiling& tiling, int32_t sections,
                           const Workspace& workspace)
      : key_bits_(tiling.key_bits) {
    const auto tallies = Reserve<int64_t>(kRoundSections);
    CopyIn(As<int32_t>(tallies), workspace.tallies, sections * kTallyInts);
    int64_t total = 0;
    for (; complete_ < sections; ++complete_) {
      const int64_t tally = tallies.GetValue(complete_);
      if (tally >= kNoRoom) break;
      pairs_[complete_] = tally;
      total += CostOf(tally);
    }
    mine_ = CoreShare(total);
  }

  // The leading sections whose pairs are all in the lists. There is at least one.
  __aicore__ inline int32_t complete_sections() const { return complete_; }

  // Gives this core's next share, if there is one.
  __aicore__ inline bool Next(Share& share) {
    while (section_ < complete_ && cost_before_ < mine_.end) {
      const int32_t section = section_++;
      const int32_t pairs = pairs_[section];
      const int64_t first_pair = cost_before_ + kSectionCost;
      cost_before_ += CostOf(pairs);
      if (pairs == 0 || cost_before_ <= mine_.begin) continue;
      share = {section,
               pairs,
               {KeyAt(mine_.begin - first_pair, pairs), KeyAt(mine_.end - first_pair, pairs)}};
      if (share.keys.begin < share.keys.end) return true;
    }
    return false;
  }

 private:
  // Finding a section's pairs takes about as long as pooling this many.
  static constexpr int64_t kSectionCost = 48;

  __aicore__ static inline int64_t CostOf(int64_t pairs) {
    return pairs == 0 ? 0 : kSectionCost + pairs;
  }

  __aicore__ inline int64_t KeyAt(int64_t pair, int32_t pairs) const {
    return (Smaller(Larger(pair, 0), pairs) << key_bits_) / pairs;
  }

  const int32_t key_bits_;
  int32_t pairs_[kRoundSections];
  int32_t complete_ = 0;
  Range mine_;  // Of the cost of all sections, laid end to end.
  int32_t section_ = 0;
  int64_t cost_before_ = 0;
};

}  // namespace roiaware
}  // namespace tao
