// Expands the few floats that a broadcast operand has for a tile into one for each element.
#pragma once

#include "kernel_operator.h"

#include "../background_replace_tiling.h"
#include "../common/buffers.h"
#include "../common/offsets.h"
#include "../common/transpose.h"

namespace tao {

class Broadcaster {
 public:
  // `tile` receives the result. `scratch` is as long, and holds the operand's values at its start.
  __aicore__ inline void Init(AscendC::TPipe& pipe, const BlendOperand& operand,
                              const BlendTiles& tiles, const UbBuffer& offsets,
                              const AscendC::LocalTensor<float>& tile,
                              const AscendC::LocalTensor<float>& scratch) {
    per_pixel_ = operand.form == BlendForm::kPerPixel;
    channels_ = tiles.channels;
    tile_length_ = RoundUp(tiles.tile_pixels * channels_, kPerBlock<float>);
    gather_length_ = operand.gather_length;
    tile_ = tile;
    values_ = scratch;
    if (gather_length_ > 0) {
      offsets_ = Reserve<uint32_t>(pipe, offsets);
      FillOffsets(operand.period);
    } else {
      ListBlocks(AddressOf(scratch[tiles.tile_pixels]));
    }
  }

  __aicore__ inline void Expand(int32_t pixels) {
    if (gather_length_ == 0) {
      SpreadByTransposing(pixels);
    } else if (per_pixel_) {
      AscendC::Gather(tile_, values_, offsets_, 0, pixels * channels_);
    } else {
      RepeatPeriod();
    }
  }

 private:
  static constexpr int32_t kLanes = kPerBlock<float>;
  static_assert(kBlendPixelGroup == kTransposedBlocks * kLanes);

  __aicore__ inline void FillOffsets(int32_t period) {
    constexpr int32_t kFloatBytes = sizeof(float);
    const OffsetTable table(offsets_, gather_length_, 0, values_, tile_);
    if (per_pixel_) {
      table.AddTerm(kFloatBytes, channels_);
    } else {
      table.AddTerm(kFloatBytes, 1);
      table.AddTerm(-kFloatBytes * period, period);
    }
  }

  // Gather is slow, so it only makes the first whole blocks. Copies then double them.
  __aicore__ inline void RepeatPeriod() {
    AscendC::Gather(tile_, values_, offsets_, 0, gather_length_);
    for (int32_t done = gather_length_; done < tile_length_; done *= 2) {
      AscendC::DataCopy(tile_[done], tile_, Smaller(done, tile_length_ - done));
    }
  }

  // A group is 16 runs of 8 pixels. Transposed, pixel p of all the runs fills blocks 2p and 2p + 1.
  // Transposing back from a list that names each pixel once for every channel yields the runs with
  // their values repeated, one block of each run per instruction.
  __aicore__ inline void ListBlocks(uint64_t transposed) {
    const uint64_t values = AddressOf(values_);
    const uint64_t tile = AddressOf(tile_);
    for (int32_t i = 0; i < kTransposedBlocks; ++i) {
      across_.src[i] = values + i * kBlockBytes;
      across_.dst[i] = transposed + i * kBlockBytes;
    }
    for (int32_t block = 0; block < channels_; ++block) {
      for (int32_t i = 0; i < kTransposedBlocks; ++i) {
        const int32_t pixel = (block * kLanes + i % kLanes) / channels_;
        const int32_t run = i % 2 * kLanes + i / 2;
        back_[block].src[i] = transposed + (2 * pixel + i / kLanes) * kBlockBytes;
        back_[block].dst[i] = tile + (run * channels_ + block) * kBlockBytes;
      }
    }
  }

  __aicore__ inline void SpreadByTransposing(int32_t pixels) {
    const int32_t groups = CeilDiv(pixels, kBlendPixelGroup);
    constexpr int32_t kGroupBlocks = kTransposedBlocks;
    AscendC::PipeBarrier<PIPE_V>();
    TransposeBlocks<float>(across_.dst, across_.src, {groups, kGroupBlocks, kGroupBlocks});
    AscendC::PipeBarrier<PIPE_V>();
    for (int32_t block = 0; block < channels_; ++block) {
      TransposeBlocks<float>(back_[block].dst, back_[block].src,
                             {groups, kGroupBlocks * channels_, kGroupBlocks});
    }
    AscendC::PipeBarrier<PIPE_V>();
  }

  struct Transposition {
    BlockList dst;
    BlockList src;
  };

  bool per_pixel_;
  int32_t channels_;
  int32_t tile_length_;
  int32_t gather_length_;
  AscendC::LocalTensor<float> tile_;
  AscendC::LocalTensor<float> values_;
  AscendC::LocalTensor<uint32_t> offsets_;
  Transposition across_;
  Transposition back_[kBlendMaxTransposedChannels];
};

}  // namespace tao
