// Fetches taps from planes that fit UB whole, in a margin of zeros. No tile needs a box of its own,
// so scattered points cost no more than a smooth warp, and a small image is loaded only once.
#pragma once

#include "kernel_operator.h"

#include "table.h"

namespace tao::sampling {

// For pixels of 2 or 4 bytes, whose taps outside the image read 0. WholePlaneBytes has the layout.
template <int32_t kRank>
class WholePlaneFetcher {
 public:
  __aicore__ inline WholePlaneFetcher(const PlanarMemory& memory, const Image<kRank>& image,
                                      const Corners<kRank>& corners)
      : image_(image),
        table_(memory, image, corners),
        lanes_{0, memory.plan.tiles.lanes},
        bays_{memory.arena, static_cast<int32_t>(WholePlaneBytes(image.geometry())),
              memory.plan.whole_plane_bays, false} {
    const Geometry& geometry = image.geometry();
    const int32_t margin = WholePlaneMargin(geometry);
    Reach<kRank> reach;
    for (int32_t axis = 0; axis < kRank; ++axis) {
      reach.least[axis] = static_cast<float>(axis == 0 ? 0 : -margin);
      reach.greatest[axis] = FloatOf(geometry.axes[axis].size + margin - geometry.taps);
    }
    image.Cover(box_, reach);
    box_.at = kBlockBytes;
    image.LayOut(strides_, box_.extent);
    copies_ = image.Clip(box_, strides_);
    const int32_t used_bays = Smaller(memory.plan.tiles.channels_per_task, bays_.count);
    AscendC::Duplicate(As<float>(memory.arena), 0.0f, used_bays * bays_.bytes / kFloatBytes);
  }

  // Hands the taps of a task, whose corners have been found, to a reader as table.h describes it.
  template <typename Reader>
  __aicore__ inline void Run(const Task& task, Reader& reader) {
    const bool has_planes = task.channels <= bays_.count && task.image == image_in_ub_ &&
                            task.first_channel == channel_in_ub_;
    image_in_ub_ = task.image;
    channel_in_ub_ = task.first_channel;
    Steps<Reader> steps{*this, reader, task, has_planes};
    RunSteps(steps, task.channels, bays_);
  }

 private:
  // A step is a plane.
  template <typename Reader>
  struct Steps {
    const WholePlaneFetcher& fetcher;
    Reader& reader;
    const Task& task;
    const bool has_planes;

    __aicore__ inline void Load(int64_t step, const Bytes& bay) {
      if (has_planes) return;
      fetcher.copies_.Issue(bay, fetcher.image_.Plane(task.image, task.first_channel + step));
    }
    __aicore__ inline void Prepare() {
      const Floats offsets = fetcher.table_.offsets(0);
      fetcher.table_.AddressBox(offsets, fetcher.lanes_, fetcher.box_, fetcher.strides_, 0);
      AscendC::Cast(As<int32_t>(offsets), offsets, AscendC::RoundMode::CAST_RINT,
                    fetcher.lanes_.count);
      reader.Prepare();
      reader.BeginPart(fetcher.lanes_, true);
    }
    __aicore__ inline void Use(int64_t step, const Bytes& bay) {
      fetcher.table_.Hand(reader, task.first_channel + step, fetcher.lanes_, bay, fetcher.bays_,
                          fetcher.strides_, false);
    }
  };

  const Image<kRank>& image_;
  const Table<kRank> table_;
  const Lanes lanes_;
  const Bays bays_;
  Box<kRank> box_;
  Strides<kRank> strides_;
  Copies<kRank> copies_;
  int64_t image_in_ub_ = -1;
  int64_t channel_in_ub_ = -1;
};

}  // namespace tao::sampling
