// Rotation of wide pixels, each of which is a DMA burst of its own.
//
// DMA cannot step backwards, so the two reversals are made between instructions: one instruction
// loads each column of the output tile to its place, and one stores each row.
#pragma once

#include "kernel_operator.h"

#include "../common/copy.h"
#include "../common/cores.h"
#include "tiles.h"

namespace tao {

__aicore__ inline void RotateByDma(AscendC::TPipe& pipe, const RotateTiling& tiling,
                                   const AscendC::GlobalTensor<uint8_t>& x,
                                   const AscendC::GlobalTensor<uint8_t>& y) {
  AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> queue;
  pipe.InitBuffer(queue, kDoubleBuffered, tiling.input_buffer_bytes);

  const RotateTiles tiles(tiling);
  const bool swaps = tiles.swaps_axes();
  const bool reverses_rows = swaps ? tiles.reverses_width() : tiles.reverses_height();
  const bool reverses_columns = swaps ? tiles.reverses_height() : tiles.reverses_width();
  const int64_t pixel_bytes = tiling.shape.pixel_bytes;
  // Bytes of input from one row of the output to the next, and from one column to the next.
  const int64_t row_step = swaps ? pixel_bytes : tiles.input_pitch();
  const int64_t column_step = swaps ? tiles.input_pitch() : pixel_bytes;
  const int32_t slot_bytes = RoundUp(tiling.part_bytes, kBlockBytes);

  const Range share = CoreShare(tiles.count());
  for (int64_t index = share.begin; index < share.end; ++index) {
    const RotateTile tile = tiles[index];
    const int32_t rows = swaps ? tile.width : tile.height;
    const int32_t columns = swaps ? tile.height : tile.width;
    const int32_t pitch = columns * slot_bytes;

    AscendC::LocalTensor<uint8_t> slots = queue.AllocTensor<uint8_t>();
    for (int32_t column = 0; column < columns; ++column) {
      const int32_t place = reverses_columns ? columns - 1 - column : column;
      CopyIn(slots[place * slot_bytes], x[tile.input_offset + column * column_step],
             Rows{rows, tile.part_bytes, row_step, pitch});
    }
    queue.EnQue(slots);

    slots = queue.DeQue<uint8_t>();
    const Rows bursts = slot_bytes == pixel_bytes
                            ? Rows{1, pitch, pitch, pitch}
                            : Rows{columns, tile.part_bytes, pixel_bytes, slot_bytes};
    for (int32_t row = 0; row < rows; ++row) {
      const int32_t place = reverses_rows ? rows - 1 - row : row;
      CopyOut(y[tile.output_offset + place * tiles.output_pitch()], slots[row * pitch], bursts);
    }
    queue.FreeTensor(slots);
  }
}

}  // namespace tao
