// The sums that points add to: clearing them beforehand, and afterwards adding up their copies,
// folding their margins into the image and unpacking them. All cores share each step.
#pragma once

#include "kernel_operator.h"

#include "../../common/gm_fill.h"
#include "../../common/offsets.h"
#include "../locate/padding.h"
#include "../tasks.h"
#include "buffers.h"

namespace tao::sampling {

__aicore__ inline void Clear(AscendC::TPipe& pipe, GM_ADDR memory, int64_t bytes) {
  GmFill(pipe, {kPieceBytes, 1}).FillShare(memory, bytes);
}

// Into the first.
__aicore__ inline void AddCopies(AscendC::TPipe& pipe, const Sums& sums, GM_ADDR memory) {
  constexpr int32_t kRoom = 4 * kPieceBytes / kFloatBytes;
  const AscendC::GlobalTensor<float> floats = GlobalOf<float>(memory);
  const Floats pieces = Reserve<float>(pipe, kRoom);
  const int32_t most = RoundDown(kRoom / sums.copy_count, kGmLineBytes / kFloatBytes);
  const Range share = CoreShare(sums.copy_floats, kGmLineBytes / kFloatBytes);
  for (int64_t at = share.begin; at < share.end; at += most) {
    const int32_t length = Smaller(share.end - at, most);
    CopyIn(pieces, floats[at], Rows{sums.copy_count, length, sums.copy_floats, length});
    Await<AscendC::HardEvent::MTE2_V>();
    for (int32_t left = sums.copy_count; left > 1; left -= left / 2) {
      AscendC::Add(pieces, pieces, pieces[(left - left / 2) * length], left / 2 * length);
    }
    Await<AscendC::HardEvent::V_MTE3>();
    CopyOut(floats[at], pieces, length);
    Await<AscendC::HardEvent::MTE3_MTE2>();
  }
}

// Adds each layer of the margin to the layer of the image that it stands for, one axis after
// another. A float gets its terms from one core and in order, so its bits never vary.
__aicore__ inline void FoldMargins(AscendC::TPipe& pipe, const Geometry& geometry, const Sums& sums,
                                   GM_ADDR memory) {
  constexpr int32_t kPieceFloats = kPieceBytes / kFloatBytes;
  const AscendC::GlobalTensor<float> floats = GlobalOf<float>(memory);
  const Floats piece = Reserve<float>(pipe, kPieceFloats);
  // The sums are (outer, layer along the axis, inner).
  int64_t inner = sums.group_channels;
  int64_t outer = sums.batch * sums.group_count * (sums.plane_floats / inner);
  for (int32_t axis = 0; axis < geometry.rank; inner *= sums.size[axis++]) {
    const Axis& along = geometry.axes[axis];
    const int64_t layers = sums.size[axis];
    const int32_t margin = sums.margin[axis];
    outer /= layers;
    if (layers == along.size) continue;

    const int32_t length = Smaller(inner, kPieceFloats);
    const int32_t ub_pitch = RoundUp(length, kPerBlock<float>);
    const int32_t count = kPieceFloats / ub_pitch;
    const int64_t pieces_across = CeilDiv(inner, length);
    const Range share = CoreShare(CeilDiv(outer, count) * pieces_across);
    AscendC::SetAtomicAdd<float>();
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t row = index / pieces_across * count;
      const int64_t column = index % pieces_across * length;
      const Rows rows{static_cast<int32_t>(Smaller(outer - row, count)),
                      static_cast<int32_t>(Smaller(inner - column, length)), layers * inner,
                      ub_pitch};
      const AscendC::GlobalTensor<float> first = floats[row * rows.gm_pitch + column];
      for (int32_t outside = 0; outside < layers - along.size; ++outside) {
        const int64_t layer = outside < margin ? outside : outside + along.size;
        CopyIn(piece, first[layer * inner], rows);
        Await<AscendC::HardEvent::MTE2_MTE3>();
        CopyOut(first[(PadIndex(layer - margin, along) + margin) * inner], piece, rows);
        Await<AscendC::HardEvent::MTE3_MTE2>();
      }
    }
    AscendC::SetAtomicNone();
    AwaitAllCores();
  }
}

// Drops the margins, separates the channels and rounds.
class Unpacker {
 public:
  __aicore__ inline Unpacker(AscendC::TPipe& pipe, const Geometry& geometry, const Sums& sums,
                             GM_ADDR memory, GM_ADDR images)
      : geometry_(geometry),
        sums_(sums),
        source_(GlobalOf<float>(memory)),
        images_(GlobalOf<uint8_t>(images)),
        buffers_(geometry.pixel, sums),
        offsets_(Reserve<uint32_t>(pipe, buffers_.offsets)),
        floats_(Reserve<float>(pipe, buffers_.floats)) {
    Reserve(pipe, loaded_, buffers_.loaded);
    Reserve(pipe, results_, buffers_.results);
    const int32_t pixel_bytes = sums.group_channels * kFloatBytes;
    const int32_t margins = sums.size[0] - geometry.axes[0].size;
    const OffsetTable table(offsets_, buffers_.pitch, 0, Reserve<float>(pipe, buffers_.spare),
                            floats_);
    table.AddTerm(pixel_bytes, 1);
    table.AddTerm(margins * pixel_bytes, sums.run_length);
  }

  __aicore__ inline void Run() {
    const Axis* axes = geometry_.axes;
    const int64_t runs_across = CeilDiv(axes[0].size, sums_.run_length);
    const int64_t runs_down = CeilDiv(axes[1].size, sums_.run_rows);
    const Range share =
        CoreShare(sums_.batch * sums_.group_count * axes[2].size * runs_down * runs_across);
    for (int64_t index = share.begin; index < share.end; ++index) {
      int64_t plane = index;
      const int64_t x = TakeDigit(plane, runs_across) * sums_.run_length;
      const int64_t y = TakeDigit(plane, runs_down) * sums_.run_rows;
      const int64_t z = TakeDigit(plane, axes[2].size);
      const int32_t length = Smaller(axes[0].size - x, sums_.run_length);
      const int32_t rows = Smaller(axes[1].size - y, sums_.run_rows);
      const int64_t row = (z + sums_.margin[2]) * sums_.size[1] + y + sums_.margin[1];
      const int64_t first = (row * sums_.size[0] + x + sums_.margin[0]) * sums_.group_channels;
      const Floats loaded = loaded_.AllocTensor<float>();
      CopyIn(loaded, source_[plane * sums_.plane_floats + first], RunFloats(sums_, rows, length));
      loaded_.EnQue(loaded);
      Write(plane, (z * axes[1].size + y) * axes[0].size + x, rows * length);
    }
  }

 private:
  __aicore__ inline void Write(int64_t plane, int64_t pixel, int32_t count) {
    const int32_t pitch = buffers_.pitch;
    const int32_t bytes = BytesOf(geometry_.pixel);
    const int64_t channel = plane % sums_.group_count * sums_.group_channels;
    const int32_t channels = Smaller(sums_.channels - channel, sums_.group_channels);
    Floats loaded = loaded_.DeQue<float>();
    Bytes result = results_.AllocTensor<uint8_t>();
    const Floats floats = geometry_.pixel == Element::kFloat ? As<float>(result) : floats_;
    for (int32_t i = 0; i < channels; ++i) {
      AscendC::Gather(floats[i * pitch], loaded, offsets_, i * kFloatBytes, count);
    }
    loaded_.FreeTensor(loaded);
    FromFloats(result, floats, geometry_.pixel, channels * pitch);
    results_.EnQue(result);

    result = results_.DeQue<uint8_t>();
    const int64_t first_channel = plane / sums_.group_count * sums_.channels + channel;
    CopyOut(images_[(first_channel * geometry_.pixels + pixel) * bytes], result,
            Rows{channels, count * bytes, geometry_.pixels * bytes, pitch * bytes});
    results_.FreeTensor(result);
  }

  const Geometry& geometry_;
  const Sums& sums_;
  const AscendC::GlobalTensor<float> source_;
  const AscendC::GlobalTensor<uint8_t> images_;
  const UnpackerBuffers buffers_;
  const AscendC::LocalTensor<uint32_t> offsets_;  // Of a run's pixels in what is loaded.
  const Floats floats_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> results_;
};

// All cores call these two, with no UB reserved: before any point is added, and after the last.
__aicore__ inline void BeginSums(AscendC::TPipe& pipe, const Sums& sums, GM_ADDR memory) {
  Clear(pipe, memory, sums.copy_count * sums.copy_floats * kFloatBytes);
  NextStep(pipe);
}

__aicore__ inline void EndSums(AscendC::TPipe& pipe, const Geometry& geometry, const Sums& sums,
                               GM_ADDR memory, GM_ADDR images) {
  if (sums.copy_count > 1) {
    AddCopies(pipe, sums, memory);
    NextStep(pipe);
  }
  if (!geometry.zero_outside) {
    FoldMargins(pipe, geometry, sums, memory);
    pipe.Reset();
  }
  Unpacker(pipe, geometry, sums, memory, images).Run();
}

}  // namespace tao::sampling
