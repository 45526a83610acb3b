// Step 2: lists the (section, point) pairs.
//
// Three sieves, each finer and dearer than the last: a section's bounds against the bounds of the
// whole tile, then against each point, which leaves the candidates, and then the exact test.
#pragma once

#include "kernel_operator.h"

#include "../point_tile.h"
#include "exact_test.h"
#include "tile_scenes.h"
#include "workspace.h"

namespace tao {
namespace roiaware {

class PairSearch {
 public:
  __aicore__ inline PairSearch(const RoiawarePool3dTiling& tiling, const SearchBuffers& buffers,
                               const Geometry& geometry, int32_t sections,
                               const Workspace& workspace)
      : tiling_(tiling),
        geometry_(geometry),
        sections_(sections),
        workspace_(workspace),
        tile_(buffers, tiling.tile_points, kPlaneAxes),
        scenes_(buffers, tiling.tile_points),
        frames_(ReserveForStep<float>(buffers.frames)),
        tallies_(ReserveForStep<int64_t>(buffers.tallies)),
        sieves_(ReserveForStep<uint8_t>(buffers.sieves)),
        candidates_(ReserveForStep<int32_t>(buffers.candidates)),
        exact_test_(tiling, buffers, frames_, tile_),
        batch_(ReserveForStep<int32_t>(buffers.batch)),
        frame_offsets_(ReserveForStep<int32_t>(buffers.frame_offsets)),
        directory_(ReserveForStep<int64_t>(buffers.directory)) {
    Reserve(*GetTPipePtr(), pairs_, buffers.pairs);
  }

  __aicore__ inline void Run() {
    const int64_t jobs = int64_t{tiling_.tiles} * tiling_.groups;
    if (AscendC::GetBlockIdx() >= jobs) return;
    CopyIn(frames_, workspace_.frames, sections_ * kSectionFields);
    AscendC::Duplicate(As<int32_t>(tallies_), 0, sections_ * kTallyInts);
    Await<AscendC::HardEvent::MTE2_S>();
    for (int64_t job = AscendC::GetBlockIdx(); job < jobs; job += AscendC::GetBlockNum()) {
      // The directory of the job before must have left. The first job must not wait for the fill.
      if (job != AscendC::GetBlockIdx()) {
        Await<AscendC::HardEvent::MTE3_V>();
        Await<AscendC::HardEvent::MTE3_S>();
      }
      AscendC::Duplicate(As<int32_t>(directory_), 0, 2 * tiling_.group_sections);
      list_start_ = job * 2 * tiling_.list_capacity;
      listed_ = 0;
      Search(job / tiling_.groups, job % tiling_.groups);
      Await<AscendC::HardEvent::V_MTE3>();
      Await<AscendC::HardEvent::S_MTE3>();
      CopyOut(workspace_.directory[job * tiling_.group_sections], directory_,
              tiling_.group_sections);
    }
    AscendC::SetAtomicAdd<int32_t>();
    CopyOut(workspace_.tallies, As<int32_t>(tallies_), sections_ * kTallyInts);
    AscendC::SetAtomicNone();
  }

 private:
  // The candidates of one section. They start where those of the one before end.
  struct CandidateRun {
    int32_t section;
    int32_t end;
  };

  __aicore__ inline AscendC::LocalTensor<float> FrameOf(int32_t section) const {
    return frames_[section * kSectionFields];
  }

  // Returns the group's first section that the tile may have points of. If none, it loads none.
  __aicore__ inline int32_t LoadTile(int64_t tile, int32_t group) {
    first_point_ = tile * tiling_.tile_points;
    const int32_t count = Smaller(tiling_.points - first_point_, tiling_.tile_points);
    int32_t section = group;
    Await<AscendC::HardEvent::S_MTE2>();
    if (tiling_.with_scenes) {
      scenes_.Load(geometry_.pts_batch[int64_t{first_point_} * kSceneWords], count, tile_);
      while (section < sections_ && !scenes_.MayInclude(FrameOf(section))) {
        section += tiling_.groups;
      }
    }
    if (section >= sections_) return section;
    tile_.Load(geometry_.pts[int64_t{first_point_} * kAxes], count, candidates_);
    Await<AscendC::HardEvent::MTE2_S>();
    tile_.points().SetValue(count * kAxes, kInfinity);  // One more point, which is in no box.
    return section;
  }

  __aicore__ inline void Search(int64_t tile, int32_t group) {
    // Compact stalls the scalar unit, so a section's candidates are appended only after the next
    // section's comparisons have been issued: the two units then work at the same time.
    Bounds bounds;
    int32_t section = NextNearTile(LoadTile(tile, group), bounds);
    if (section < sections_) MarkCandidates(section, bounds);
    while (section < sections_) {
      const int32_t next = NextNearTile(section + tiling_.groups, bounds);
      const int32_t count = Compact(candidates_, tile_.ramp(), sieves_, tile_.count());
      if (next < sections_) MarkCandidates(next, bounds);
      if (listed_ + batched_ + count > tiling_.list_capacity) {
        tallies_.SetValue(section, tallies_.GetValue(section) | kNoRoom);
        break;
      }
      Append(section, count);
      section = next;
    }
    TestBatch();
  }

  // A NaN among the points makes the tile's bounds NaN, and then they rule out nothing.
  __aicore__ inline int32_t NextNearTile(int32_t section, Bounds& bounds) const {
    for (; section < sections_; section += tiling_.groups) {
      if (!tile_.bounds().Meets(frames_, section * kSectionFields + kLeast, bounds)) continue;
      if (!tiling_.with_scenes || scenes_.MayInclude(FrameOf(section))) break;
    }
    return section;
  }

  __aicore__ inline void MarkCandidates(int32_t section, const Bounds& bounds) {
    constexpr int32_t kBounds = 2 * kPlaneAxes;
    const int32_t lanes = RoundUp(tile_.count(), kRepeatLanes);
    const int32_t row_bytes = BitBytes(lanes);
    for (int32_t axis = 0; axis < kPlaneAxes; ++axis) {
      AscendC::CompareScalar(sieves_[axis * row_bytes], tile_.plane(axis), bounds.least[axis],
                             AscendC::CMPMODE::GE, lanes);
      AscendC::CompareScalar(sieves_[(kPlaneAxes + axis) * row_bytes], tile_.plane(axis),
                             bounds.most[axis], AscendC::CMPMODE::LE, lanes);
    }
    if (tiling_.with_scenes) scenes_.Mark(sieves_[kBounds * row_bytes], FrameOf(section), lanes);
    AndRows(sieves_, tiling_.with_scenes ? kMostSieves : kBounds, row_bytes);
  }

  // Adds the candidates to the batch, which is tested whenever it is full.
  __aicore__ inline void Append(int32_t section, int32_t count) {
    for (; count % kBlockLanes != 0; ++count) candidates_.SetValue(count, tile_.count());
    const int32_t frame_offset = section * kSectionFields * kLaneBytes;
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
    const int64_t entry = directory_.GetValue(section / tiling_.groups);
    const int64_t start = (list_start_ + listed_) << kRunLengthBits;
    directory_.SetValue(section / tiling_.groups, (entry == 0 ? start : entry) + count);
    tallies_.SetValue(section, tallies_.GetValue(section) + count);
    listed_ += count;
  }

  const RoiawarePool3dTiling& tiling_;
  const Geometry& geometry_;
  const int32_t sections_;
  const Workspace& workspace_;
  PointTile tile_;
  TileScenes scenes_;
  int32_t first_point_ = 0;
  const AscendC::LocalTensor<float> frames_;
  const AscendC::LocalTensor<int64_t> tallies_;

  // One section's candidates.
  const AscendC::LocalTensor<uint8_t> sieves_;  // A row of bits for each comparison.
  const AscendC::LocalTensor<int32_t> candidates_;

  // The batch. Each run is padded to whole blocks.
  ExactTest exact_test_;
  const AscendC::LocalTensor<int32_t> batch_;
  const AscendC::LocalTensor<int32_t> frame_offsets_;
  CandidateRun runs_[kTestLanes / kBlockLanes];
  int32_t run_count_ = 0;
  int32_t batched_ = 0;

  // The job's list.
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> pairs_;
  const AscendC::LocalTensor<int64_t> directory_;
  int64_t list_start_ = 0;
  int32_t listed_ = 0;
};

}  // namespace roiaware
}  // namespace tao
