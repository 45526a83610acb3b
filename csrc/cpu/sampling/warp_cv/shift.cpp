#include "csrc/cpu/sampling/warp_cv/shift.h"

#include <algorithm>
#include <cstring>

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

template <int kPixelBytes>
void repeat_short(const uint8_t* pixel, uint8_t* pixels, int64_t bytes) {
  const auto own = load<std::array<uint8_t, kPixelBytes>>(pixel);
  for (int64_t done = 0; done < bytes; done += kPixelBytes) store(pixels + done, own);
}

// `bytes` is at least one pixel.
void repeat(const uint8_t* pixel, int pixel_bytes, uint8_t* pixels, int64_t bytes) {
  if (pixel_bytes == 1) return repeat_short<1>(pixel, pixels, bytes);
  if (pixel_bytes == 3) return repeat_short<3>(pixel, pixels, bytes);
  if (pixel_bytes == 4) return repeat_short<4>(pixel, pixels, bytes);
  if (pixel_bytes == 12) return repeat_short<12>(pixel, pixels, bytes);
  std::memcpy(pixels, pixel, pixel_bytes);
  for (int64_t done = pixel_bytes; done < bytes; done *= 2) {
    std::memcpy(pixels + done, pixels, std::min(done, bytes - done));
  }
}

}  // namespace

ShiftPass::ShiftPass(const Image& image, std::array<int, 2> shift, int width, const uint8_t* fill,
                     uint8_t* result)
    : image_(image),
      shift_(shift),
      result_(result),
      row_bytes_(int64_t{width} * image.pixel_bytes),
      copy_begin_(int64_t{std::clamp(-shift[0], 0, width)} * image.pixel_bytes),
      copy_end_(int64_t{std::clamp(image.sizes[0] - shift[0], 0, width)} * image.pixel_bytes) {
  if (!fill || image.padding != Padding::kConstant) return;
  fill_row_.resize(row_bytes_);
  repeat(fill, image.pixel_bytes, fill_row_.data(), row_bytes_);
}

void ShiftPass::pad(uint8_t* pixels, int64_t bytes, const uint8_t* edge) const {
  if (bytes == 0) return;
  if (image_.padding == Padding::kBorder) return repeat(edge, image_.pixel_bytes, pixels, bytes);
  if (!fill_row_.empty()) std::memcpy(pixels, fill_row_.data(), bytes);
}

void ShiftPass::run(int64_t begin, int64_t end) const {
  const int64_t pixel_bytes = image_.pixel_bytes;
  for (int64_t y = begin; y < end; ++y) {
    const int64_t row = std::clamp<int64_t>(y + shift_[1], 0, image_.sizes[1] - 1);
    const uint8_t* const source = image_.data + row * image_.row_bytes;
    uint8_t* const pixels = result_ + y * row_bytes_;
    if (row != y + shift_[1] && image_.padding == Padding::kConstant) {
      pad(pixels, row_bytes_, source);
      continue;
    }
    pad(pixels, copy_begin_, source);
    if (copy_begin_ < copy_end_) {
      std::memcpy(pixels + copy_begin_, source + std::max(shift_[0], 0) * pixel_bytes,
                  copy_end_ - copy_begin_);
    }
    pad(pixels + copy_end_, row_bytes_ - copy_end_, source + (image_.sizes[0] - 1) * pixel_bytes);
  }
}

}  // namespace torch_ascend_ops::cpu::warp_cv
