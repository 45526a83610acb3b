// The forward pass's sinks, which round samples to the output's dtype and write them.
#pragma once

#include "kernel_operator.h"

#include "tile.h"
#include "transpose.h"

namespace tao::sampling {

// What the two share.
class Store {
 public:
  // Floats are computed where they are sent from.
  __aicore__ inline Floats Room() {
    if (pixel_ != Element::kFloat) return floats_;
    result_ = results_.AllocTensor<uint8_t>();
    return As<float>(result_);
  }

 protected:
  // `task` is the one at hand whenever samples come.
  __aicore__ inline Store(AscendC::TPipe& pipe, const Call& call, const Tiles& tiles,
                          const Task& task, GM_ADDR output, const UbBuffer& floats,
                          const UbBuffer& results)
      : call_(call),
        tiles_(tiles),
        task_(task),
        pixel_(call.geometry.pixel),
        pixel_bytes_(BytesOf(pixel_)),
        channel_bytes_(call.stored_points * pixel_bytes_),
        output_(GlobalOf<uint8_t>(output)),
        floats_(Reserve<float>(pipe, floats)) {
    Reserve(pipe, results_, results);
  }

  // Bytes need `spare`, with room for as many halves.
  __aicore__ inline void Convert(int32_t count, const Bytes& spare) {
    if (pixel_ == Element::kFloat) return;
    result_ = results_.AllocTensor<uint8_t>();
    FromFloats(result_, floats_, pixel_, count, spare);
  }

  __aicore__ inline void AwaitResult() {
    results_.EnQue(result_);
    result_ = results_.DeQue<uint8_t>();
  }

  __aicore__ inline AscendC::GlobalTensor<uint8_t> OutputOf(int64_t channel) const {
    return output_[(task_.image * call_.channels + channel) * channel_bytes_];
  }

  const Call& call_;
  const Tiles& tiles_;
  const Task& task_;
  const Element pixel_;
  const int32_t pixel_bytes_;
  const int64_t channel_bytes_;
  const AscendC::GlobalTensor<uint8_t> output_;
  const Floats floats_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
  Bytes result_;
};

class PlanarStore : public Store {
 public:
  __aicore__ inline PlanarStore(AscendC::TPipe& pipe, const Call& call, const Tiles& tiles,
                                const Task& task, GM_ADDR output, const Scratch& scratch)
      : PlanarStore(pipe, call, tiles, task, output, scratch, PlanarStoreBuffers(call, tiles)) {}

  __aicore__ inline void Take(int64_t channel, Lanes lanes) {
    if (!call_.interleaves_output) {
      Convert(lanes.count, spare_);
      return Write(channel, pixel_bytes_, lanes);
    }
    Round(floats_, floats_, lanes.count);  // The cast to half would otherwise round first.
    FromFloats(planes_[channel * tiles_.array_lanes * 2], floats_, Element::kHalf, lanes.count);
    if (channel + 1 == call_.channels) WriteInterleaved(lanes);
  }

 private:
  __aicore__ inline PlanarStore(AscendC::TPipe& pipe, const Call& call, const Tiles& tiles,
                                const Task& task, GM_ADDR output, const Scratch& scratch,
                                const PlanarStoreBuffers& buffers)
      : Store(pipe, call, tiles, task, output, buffers.floats, buffers.results),
        spare_(As<uint8_t>(scratch.first)),
        planes_(Reserve<uint8_t>(pipe, buffers.planes)) {}

  __aicore__ inline void WriteInterleaved(Lanes lanes) {
    const int32_t channels = call_.channels;
    const int32_t count = channels * lanes.count;
    const AscendC::LocalTensor<half> halves = As<half>(planes_);
    Interleave(planes_, spare_, channels, tiles_.array_lanes, lanes.count);
    AscendC::Maxs(halves, halves, static_cast<half>(0.0f), count);  // As in FromFloats.
    result_ = results_.AllocTensor<uint8_t>();
    AscendC::Cast(result_, halves, AscendC::RoundMode::CAST_NONE, count);
    Write(0, channels, lanes);
  }

  __aicore__ inline void Write(int64_t channel, int32_t point_bytes, Lanes lanes) {
    AwaitResult();
    StoreLanes(OutputOf(channel), result_, point_bytes, tiles_, task_, lanes);
    results_.FreeTensor(result_);
  }

  const Bytes spare_;   // Both scratch arrays.
  const Bytes planes_;  // The channels that wait to be interleaved, as halves.
};

class PackedStore : public Store {
 public:
  __aicore__ inline PackedStore(AscendC::TPipe& pipe, const Call& call, const Packed& packed,
                                const Task& task, GM_ADDR output)
      : PackedStore(pipe, call, packed.tiles, task, output,
                    PackedStoreBuffers(call.geometry.pixel, packed)) {}

  __aicore__ inline void Take(int64_t first_channel, int32_t channels, Lanes lanes, int32_t pitch) {
    Convert(channels * pitch, halves_);
    AwaitResult();
    const AscendC::GlobalTensor<uint8_t> output = OutputOf(first_channel);
    const int32_t bytes = pixel_bytes_;
    for (Runs run(tiles_, task_, lanes); run.Next();) {
      for (int32_t row = 0; row < run.rows; ++row) {
        CopyOutEnds(output[(run.point + row * tiles_.row_pitch) * bytes],
                    result_[(run.lane + row * tiles_.row_lanes) * bytes],
                    Rows{channels, run.length * bytes, channel_bytes_, pitch * bytes});
      }
    }
    results_.FreeTensor(result_);
  }

 private:
  __aicore__ inline PackedStore(AscendC::TPipe& pipe, const Call& call, const Tiles& tiles,
                                const Task& task, GM_ADDR output, const PackedStoreBuffers& buffers)
      : Store(pipe, call, tiles, task, output, buffers.floats, buffers.results),
        halves_(Reserve<uint8_t>(pipe, buffers.halves)) {}

  const Bytes halves_;
};

}  // namespace tao::sampling
