// Step 2: lists the (section, point) pairs.
//
// Three sieves, each finer and dearer than the last: a section's bounds against the bounds of the
// whole tile, then against each point, which leaves the candidates, and then the exact test.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "../roiaware_pool3d_tiling.h"
#include "exact_test.h"
#include "frames.h"
#include "lanes.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

class PairSearch {
 public:
  __aicore__ inline PairSearch(const RoiawarePool3dTiling& tiling,
                               const AscendC::GlobalTensor<float>& pts, int32_t sections,
                               const Workspace& workspace)
      : tiling_(tiling), pts_(pts), sections_(sections), workspace_(workspace) {
    const int32_t lanes = tiling.tile_points;
    for (auto& plane : planes_) plane = Reserve<float>(lanes);
    ramp_ = Reserve<int32_t>(lanes);
    candidates_ = Reserve<int32_t>(lanes);
    batch_ = Reserve<int32_t>(kTestLanes);
    frame_offsets_ = Reserve<int32_t>(kTestLanes);
    points_ = Reserve<float>(lanes * kAxes + kRepeatLanes);
    frames_ = Reserve<float>(kRoundSections * kFrameFields);
    exact_test_.Init(tiling, frames_, points_, ramp_);
    bits_ = Reserve<uint8_t>(kBounds * BitBytes(lanes));
    bounds_ = Reserve<float>(kBounds * kBlockLanes);
    directory_ = Reserve<int64_t>(kRoundSections);
    tallies_ = Reserve<int64_t>(kRoundSections);
    GetTPipePtr()->InitBuffer(pairs_, 2, 2 * kTestLanes * sizeof(int32_t));
  }

  __aicore__ inline void Run() {
    const int64_t jobs = int64_t{tiling_.tiles} * tiling_.groups;
    if (AscendC::GetBlockIdx() >= jobs) return;
    CopyIn(frames_, workspace_.frames, sections_ * kFrameFields);
    AscendC::Duplicate(As<int32_t>(tallies_), 0, sections_ * kTallyInts);
    for (int64_t job = AscendC::GetBlockIdx(); job < jobs; job += AscendC::GetBlockNum()) {
      const Range group = EvenShare(sections_, tiling_.groups, job % tiling_.groups);
      if (group.begin == group.end) continue;
      const int64_t tile = job / tiling_.groups;
      LoadTile(tile);
      list_start_ = job * 2 * tiling_.list_capacity;
      // The directory of the job before must have left. The first job must not wait for the fill.
      if (job != AscendC::GetBlockIdx()) Await<AscendC::HardEvent::MTE3_V>();
      Search(group);
      Await<AscendC::HardEvent::V_MTE3>();
      CopyOut(workspace_.directory[tile * kRoundSections + group.begin], directory_,
              group.end - group.begin);
    }
    Await<AscendC::HardEvent::V_MTE3>();
    AscendC::SetAtomicAdd<int32_t>();
    CopyOut(workspace_.tallies, As<int32_t>(tallies_), sections_ * kTallyInts);
    AscendC::SetAtomicNone();
  }

 private:
  static constexpr int32_t kBounds = 2 * kPlaneAxes;

  struct Bounds {
    float least[kPlaneAxes];
    float most[kPlaneAxes];
  };

  // The candidates of one section. They start where those of the one before end.
  struct CandidateRun {
    int32_t section;
    int32_t end;
  };

  __aicore__ inline void LoadTile(int64_t tile) {
    first_point_ = tile * tiling_.tile_points;
    point_count_ = Smaller(tiling_.points - first_point_, tiling_.tile_points);
    Await<AscendC::HardEvent::V_MTE2>();
    CopyIn(points_, pts_[int64_t{first_point_} * kAxes], point_count_ * kAxes);
    if (!has_ramp_) AscendC::CreateVecIndex(ramp_, 0, tiling_.tile_points);
    has_ramp_ = true;
    AscendC::Muls(candidates_, ramp_, static_cast<int32_t>(kAxes * sizeof(float)), point_count_);
    Await<AscendC::HardEvent::MTE2_V>();
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      const auto scratch = As<float>(frame_offsets_);
      AscendC::Gather(planes_[axis], points_, As<uint32_t>(candidates_), axis * sizeof(float),
                      point_count_);
      AscendC::ReduceMin(bounds_[axis * kBlockLanes], planes_[axis], scratch, point_count_);
      AscendC::ReduceMax(bounds_[(kPlaneAxes + axis) * kBlockLanes], planes_[axis], scratch,
                         point_count_);
    }
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      tile_bounds_.least[axis] = bounds_.GetValue(axis * kBlockLanes);
      tile_bounds_.most[axis] = bounds_.GetValue((kPlaneAxes + axis) * kBlockLanes);
    }
    points_.SetValue(point_count_ * kAxes, kInfinity);  // One more point, which is in no box.
  }

  __aicore__ inline void Search(const Range& group) {
    group_begin_ = group.begin;
    listed_ = 0;
    AscendC::Duplicate(As<int32_t>(directory_), 0, 2 * (group.end - group.begin));
    // Compact stalls the scalar unit, so a section's candidates are appended only after the next
    // section's comparisons have been issued: the two units then work at the same time.
    Bounds bounds;
    int32_t section = NextNearTile(group.begin, group.end, bounds);
    if (section < group.end) MarkCandidates(bounds);
    while (section < group.end) {
      const int32_t next = NextNearTile(section + 1, group.end, bounds);
      const int32_t count = Compact(candidates_, ramp_, bits_, point_count_);
      if (next < group.end) MarkCandidates(bounds);
      if (listed_ + batched_ + count > tiling_.list_capacity) {
        tallies_.SetValue(section, tallies_.GetValue(section) | kNoRoom);
        break;
      }
      Append(section, count);
      section = next;
    }
    TestBatch();
  }

  __aicore__ inline int32_t NextNearTile(int32_t section, int32_t end, Bounds& bounds) const {
    while (section < end && !MeetsTile(section, bounds)) ++section;
    return section;
  }

  // A NaN among the points makes the tile's bounds NaN, and then they rule out nothing.
  __aicore__ inline bool MeetsTile(int32_t section, Bounds& bounds) const {
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      bounds.least[axis] = frames_.GetValue(section * kFrameFields + kLeast + axis);
      if (bounds.least[axis] > tile_bounds_.most[axis]) return false;
      bounds.most[axis] = frames_.GetValue(section * kFrameFields + kMost + axis);
      if (bounds.most[axis] < tile_bounds_.least[axis]) return false;
    }
    return true;
  }

  __aicore__ inline void MarkCandidates(const Bounds& bounds) {
    const int32_t lanes = RoundUp(point_count_, kRepeatLanes);
    const int32_t row_bytes = BitBytes(lanes);
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      AscendC::CompareScalar(bits_[axis * row_bytes], planes_[axis], bounds.least[axis],
                             AscendC::CMPMODE::GE, lanes);
      AscendC::CompareScalar(bits_[(kPlaneAxes + axis) * row_bytes], planes_[axis],
                             bounds.most[axis], AscendC::CMPMODE::LE, lanes);
    }
    AndRows(bits_, kBounds, row_bytes);
  }

  // Adds the candidates to the batch, which is tested whenever it is full.
  __aicore__ inline void Append(int32_t section, int32_t count) {
    for (; count % kBlockLanes != 0; ++count) candidates_.SetValue(count, point_count_);
    const int32_t frame_offset = section * kFrameFields * sizeof(float);
    for (int32_t done = 0; done < count;) {
      const int32_t part = Smaller(count - done, kTestLanes - batched_);
      AscendC::DataCopy(batch_[batched_], candidates_[done], part);
      AscendC::Duplicate(frame_offsets_[batched_], frame_offset, part);
      done += part;
      batched_ += part;
      runs_[run_count_++] = {section, batched_};
      if (batched_ == kTestLanes) TestBatch();
    }
  }

  __aicore__ inline void TestBatch() {
    if (batched_ == 0) return;
    const auto keys = exact_test_.Run(batch_, frame_offsets_, batched_);
    AscendC::Adds(batch_, batch_, first_point_, batched_);
    auto pairs = pairs_.AllocTensor<int32_t>();
    Compact(pairs, keys, exact_test_.hits(), batched_);
    const int32_t count = Compact(pairs[kTestLanes], batch_, exact_test_.hits(), batched_);
    pairs_.EnQue(pairs);
    pairs = pairs_.DeQue<int32_t>();
    if (count > 0) {
      CopyOut(workspace_.lists[list_start_ + listed_], pairs,
              Rows{2, count, tiling_.list_capacity, kTestLanes});
    }
    pairs_.FreeTensor(pairs);

    for (int32_t i = 0; i < run_count_; ++i) {
      const int32_t begin = i == 0 ? 0 : runs_[i - 1].end;
      Record(runs_[i].section, CountBits(exact_test_.hits(), begin, runs_[i].end));
    }
    batched_ = 0;
    run_count_ = 0;
  }

  // The next `count` pairs of the list belong to this section.
  __aicore__ inline void Record(int32_t section, int32_t count) {
    if (count == 0) return;
    const int64_t entry = directory_.GetValue(section - group_begin_);
    const int64_t start = (list_start_ + listed_) << kRunLengthBits;
    directory_.SetValue(section - group_begin_, (entry == 0 ? start : entry) + count);
    tallies_.SetValue(section, tallies_.GetValue(section) + count);
    listed_ += count;
  }

  const RoiawarePool3dTiling& tiling_;
  const AscendC::GlobalTensor<float> pts_;
  const int32_t sections_;
  const Workspace& workspace_;
  AscendC::LocalTensor<float> frames_;
  AscendC::LocalTensor<int64_t> tallies_;
  AscendC::LocalTensor<int32_t> ramp_;  // 0, 1, 2, ...
  bool has_ramp_ = false;

  // The tile.
  int32_t first_point_;
  int32_t point_count_;
  AscendC::LocalTensor<float> points_;
  AscendC::LocalTensor<float> planes_[kPlaneAxes];  // Its x and its y.
  AscendC::LocalTensor<float> bounds_;
  Bounds tile_bounds_;

  // One section's candidates.
  AscendC::LocalTensor<uint8_t> bits_;
  AscendC::LocalTensor<int32_t> candidates_;

  // The batch. Each run is padded to whole blocks.
  ExactTest exact_test_;
  AscendC::LocalTensor<int32_t> batch_;
  AscendC::LocalTensor<int32_t> frame_offsets_;
  CandidateRun runs_[kTestLanes / kBlockLanes];
  int32_t run_count_ = 0;
  int32_t batched_ = 0;

  // The job's list.
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> pairs_;
  AscendC::LocalTensor<int64_t> directory_;
  int64_t list_start_;
  int32_t listed_;
  int32_t group_begin_;
};

}  // namespace roiaware
}  // namespace tao
