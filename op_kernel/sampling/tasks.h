// How the cores work together: sharing out the tasks, voting on packing, and ending a step.
#pragma once

#include "kernel_operator.h"

#include "tile.h"

namespace tao::sampling {

// The calling core's tasks.
//
// Costly tiles lie together, along an edge or around a hole. So the cores take the tasks `in_turn`,
// and start each round one further on. Where all tasks cost about the same, each core takes a run
// of them instead, and fewer cores wait for the same pixels.
class Tasks {
 public:
  Task task;

  __aicore__ inline Tasks(const Tiles& tiles, bool in_turn)
      : tiles_(tiles),
        step_(in_turn ? AscendC::GetBlockNum() : 1),
        rounds_(in_turn ? Range{0, tiles.task_count} : CoreShare(tiles.task_count)),
        turn_(in_turn ? AscendC::GetBlockIdx() : 0) {}

  // Moves to the next task, or at the start to the first.
  __aicore__ inline bool Next() {
    if (rounds_.begin + turn_ >= rounds_.end) return false;
    task = TaskAt(tiles_, rounds_.begin + turn_);
    rounds_.begin += step_;
    if (++turn_ == step_) turn_ = 0;
    return true;
  }

 private:
  const Tiles& tiles_;
  const int64_t step_;
  Range rounds_;
  int64_t turn_;
};

__aicore__ inline Tasks PlanarTasks(const Geometry& geometry, const Planar& planar) {
  const bool fits_ub = geometry.pixels * BytesOf(geometry.pixel) <= planar.arena_bytes;
  return Tasks(planar.tiles, !fits_ub);
}

__aicore__ inline int64_t VoterCount() { return Smaller(AscendC::GetBlockNum(), kMostVoters); }

// The task that this core tries before the vote.
__aicore__ inline Task TrialTask(const Tiles& tiles) {
  const int64_t voter = AscendC::GetBlockIdx() % VoterCount();
  return TaskAt(tiles, tiles.task_count * (2 * voter + 1) / (2 * VoterCount()));
}

constexpr int32_t kVoteInts = kPerBlock<int32_t>;
constexpr int32_t kBallotInts = kGmLineBytes / sizeof(int32_t);

// Whether the votes that have been cast are for packing. `room` holds a ballot.
__aicore__ inline bool CountVotes(const Planar& planar, GM_ADDR workspace, const Ints& room) {
  const int64_t voters = VoterCount();
  const int64_t ballot = AscendC::GetBlockIdx() % kBallotCopies;
  CopyIn(room, GlobalOf<int32_t>(workspace)[ballot * kBallotInts], voters * kVoteInts);
  Await<AscendC::HardEvent::MTE2_S>();
  int64_t cycles = 0;
  for (int32_t voter = 0; voter < voters; ++voter) cycles += room.GetValue(voter * kVoteInts);
  return cycles > voters * planar.most_fetch_cycles;
}

// Each core gives the cycles that fetching its trial would take, and all come to the same answer.
// Cores that cannot wait for each other all hear yes, and leave the count to the next launch.
__aicore__ inline bool VotesToPack(int32_t own_cycles, const Planar& planar, GM_ADDR workspace,
                                   const Scratch& scratch) {
  const Ints votes = As<int32_t>(scratch.first);
  if (AscendC::GetBlockIdx() < kMostVoters) {
    AscendC::Duplicate(votes, own_cycles, kBallotCopies * kVoteInts);
    Await<AscendC::HardEvent::V_MTE3>();
    CopyOut(GlobalOf<int32_t>(workspace)[AscendC::GetBlockIdx() * kVoteInts], votes,
            Rows{kBallotCopies, kVoteInts, kBallotInts, kVoteInts});
  }
  if constexpr (kChip.has_sync_all) {
    AwaitAllCores();
    return CountVotes(planar, workspace, votes);
  }
  return true;
}

}  // namespace tao::sampling
