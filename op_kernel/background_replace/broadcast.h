// Expands the few floats that a broadcast operand has for a tile into one for each element.
#pragma once

#include "kernel_operator.h"

#include "../common/buffers.h"
#include "../common/offsets.h"
#include "../common/transpose.h"
#include "background_replace_tiling.h"

namespace tao {

// Repeats each pixel's value for a few channels, by transposing. Its lists take 2 KiB of the 16
// that the 310P has for a stack, so all operands of a kernel share one.
class PixelSpreader {
 public:
  // `scratch` has room for a tile, and holds a value for each pixel at its start.
  __aicore__ inline PixelSpreader(const BlendTiles& tiles,
                                  const AscendC::LocalTensor<float>& scratch)
      : channels_(tiles.channels),
        values_(AddressOf(scratch)),
        transposed_(values_ + tiles.tile_pixels * sizeof(float)) {}

  __aicore__ inline void Spread(const AscendC::LocalTensor<float>& tile, int32_t pixels) {
    AimAt(AddressOf(tile));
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

 private:
  static constexpr int32_t kLanes = kPerBlock<float>;
  static_assert(kBlendPixelGroup == kTransposedBlocks * kLanes);

  // Makes the lists lead to the tile at this address. That takes long only the first time.
  __aicore__ inline void AimAt(uint64_t tile) {
    if (!is_listed_) {
      ListBlocks(tile);
    } else if (tile != tile_) {
      for (int32_t block = 0; block < channels_; ++block) {
        for (uint64_t& address : back_[block].dst) address += tile - tile_;
      }
    }
    is_listed_ = true;
    tile_ = tile;
  }

  // A group is 16 runs of 8 pixels. Transposed, pixel p of all the runs fills blocks 2p and 2p + 1.
  // Transposing back from a list that names each pixel once for every channel yields the runs with
  // their values repeated, one block of each run per instruction.
  __aicore__ inline void ListBlocks(uint64_t tile) {
    for (int32_t i = 0; i < kTransposedBlocks; ++i) {
      across_.src[i] = values_ + i * kBlockBytes;
      across_.dst[i] = transposed_ + i * kBlockBytes;
    }
    for (int32_t block = 0; block < channels_; ++block) {
      for (int32_t i = 0; i < kTransposedBlocks; ++i) {
        const int32_t pixel = (block * kLanes + i % kLanes) / channels_;
        const int32_t run = i % 2 * kLanes + i / 2;
        back_[block].src[i] = transposed_ + (2 * pixel + i / kLanes) * kBlockBytes;
        back_[block].dst[i] = tile + (run * channels_ + block) * kBlockBytes;
      }
    }
  }

  struct Transposition {
    BlockList dst;
    BlockList src;
  };

  const int32_t channels_;
  const uint64_t values_;
  const uint64_t transposed_;
  bool is_listed_ = false;
  uint64_t tile_ = 0;
  Transposition across_;
  Transposition back_[kBlendMaxTransposedChannels];
};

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
    }
  }

  __aicore__ inline void Expand(int32_t pixels, PixelSpreader& spreader) const {
    if (gather_length_ == 0) {
      spreader.Spread(tile_, pixels);
    } else if (per_pixel_) {
      AscendC::Gather(tile_, values_, offsets_, 0, pixels * channels_);
    } else {
      RepeatPeriod();
    }
  }

 private:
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
  __aicore__ inline void RepeatPeriod() const {
    AscendC::Gather(tile_, values_, offsets_, 0, gather_length_);
    for (int32_t done = gather_length_; done < tile_length_; done *= 2) {
      AscendC::DataCopy(tile_[done], tile_, Smaller(done, tile_length_ - done));
    }
  }

  bool per_pixel_;
  int32_t channels_;
  int32_t tile_length_;
  int32_t gather_length_;
  AscendC::LocalTensor<float> tile_;
  AscendC::LocalTensor<float> values_;
  AscendC::LocalTensor<uint32_t> offsets_;
};

}  // namespace tao
