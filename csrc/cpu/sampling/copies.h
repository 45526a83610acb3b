// The copies that the forward pass makes before and after its kernels. They move bits.
#pragma once

#include <cstdint>

namespace torch_ascend_ops::cpu::sampling {

// Planes that lie `stride` elements apart.
struct Planes {
  const void* data;
  int64_t element_bytes;
  int64_t channels;
  int64_t stride;
};

// The first `count` elements of each plane, with their channels side by side. Elements have 4 or 8
// bytes, and a plane has at least a vector's worth. A pixel has 3 of them, or at least 16 bytes.
void interleave(const Planes& planes, int64_t count, void* destination);

// Each plane holds `points` samples of each of the `images` in turn. An image's go to dense planes
// of its own, which start every `image_stride` elements.
void deal_to_images(const Planes& planes, int images, int points, void* destination,
                    int64_t image_stride);

}  // namespace torch_ascend_ops::cpu::sampling
