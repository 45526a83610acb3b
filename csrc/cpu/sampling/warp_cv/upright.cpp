#include "csrc/cpu/sampling/warp_cv/upright.h"

#include "csrc/cpu/sampling/warp_cv/padding.h"
#include "csrc/cpu/sampling/warp_cv/weights.h"

namespace torch_ascend_ops::cpu::warp_cv {

std::optional<UprightPass> UprightPass::plan(const Image& image, const Geometry& geometry,
                                             const Kernel& kernel, const uint8_t* fill,
                                             uint8_t* result) {
  const auto& matrix = geometry.matrix;
  const auto [width, height] = geometry.sizes;
  const int channels = image.channels;
  const bool is_upright =
      geometry.kind == Geometry::Kind::kAffine && matrix[0][1] == 0 && matrix[1][0] == 0;
  const bool has_room = image.sizes[0] * channels >= kBytes && width * channels >= kLanes &&
                        std::min(image.sizes[0], image.sizes[1]) > 1;
  const bool is_of_bytes =
      image.pixel_bytes == channels && channels <= kMaxChannels && kernel.taps <= 2;
  if (!is_upright || !has_room || !is_of_bytes || !fill || image.padding == Padding::kWrap) {
    return std::nullopt;
  }

  UprightPass pass;
  pass.image_ = image;
  pass.result_ = result;
  pass.result_row_bytes_ = width * channels;
  const PositionReader reader(geometry, kernel);
  if (!pass.plan_stretches(pass.taps_along(0, width, reader, kernel.fraction_bits), fill)) {
    return std::nullopt;
  }
  pass.rows_ = pass.taps_along(1, height, reader, kernel.fraction_bits);
  const double shift = matrix[0][2];
  if (matrix[0][0] == 1 && shift == std::floor(shift) && -width < shift && shift < image.sizes[0]) {
    const int offset = static_cast<int>(shift);
    pass.copy_begin_ = (std::max(-offset, 0) * channels + kLanes - 1) / kLanes;
    pass.copy_end_ = std::min(image.sizes[0] - offset, width) * channels / kLanes;
    pass.copy_source_ = pass.copy_begin_ * kLanes + offset * channels;
  }
  return pass;
}

std::vector<UprightPass::Taps> UprightPass::taps_along(int axis, int count,
                                                       const PositionReader& reader,
                                                       int bits) const {
  const Fold<kLinearBits> fold(image_, axis);
  std::vector<Taps> taps(count + kLanes);
  for (int first = 0; first < count; first += kLanes) {
    Positions positions[kLanes];
    reader.read(axis == 0 ? Tile{first, 0, kLanes, 1} : Tile{0, first, 1, kLanes}, positions);
    Ints along = axis == 0 ? positions[0].x
                           : from_lanes<Ints>([&](int lane) { return positions[lane].y[0]; });
    along *= 1 << (kLinearBits - bits);
    const Tent tent(image_.padding == Padding::kConstant ? along : fold.into_image(along),
                    fold.last());
    for (int lane = 0; lane < kLanes; ++lane) {
      taps[first + lane] = {tent.first_pixel[lane], int32_t(tent.second[lane]),
                            int32_t(tent.sum[lane])};
    }
  }
  taps.resize(count);
  return taps;
}

bool UprightPass::plan_stretches(const std::vector<Taps>& columns, const uint8_t* fill) {
  const int channels = image_.channels;
  std::vector<int32_t> sources(result_row_bytes_);
  std::vector<uint32_t> weights(result_row_bytes_);
  for (size_t byte = 0; const auto& [first_pixel, second, sum] : columns) {
    for (int channel = 0; channel < channels; ++channel, ++byte) {
      sources[byte] = first_pixel * channels + channel;
      weights[byte] = (sum - second) | second << kHalfBits;
    }
  }
  Words fills[kMaxChannels];  // by the first byte's channel
  for (int channel = 0; channel < channels; ++channel) {
    for (int lane = 0; lane < kLanes; ++lane) {
      fills[channel][lane] = fill[(channel + lane) % channels];
    }
  }
  stretches_.resize((result_row_bytes_ + kLanes - 1) / kLanes);
  sources_.resize(stretches_.size());
  for (size_t index = 0; index < stretches_.size(); ++index) {
    const int start = start_of(index);
    const int32_t least = *std::min_element(&sources[start], &sources[start] + kLanes);
    sources_[index] = std::min(least, image_.sizes[0] * channels - kBytes);
    Stretch& stretch = stretches_[index];
    if (!stretch.picker.aim(load<Ints>(&sources[start]) - sources_[index], channels)) return false;
    stretch.weights = load<Words>(&weights[start]);
    stretch.fill = fills[start % channels];
    stretch.weighted_fill = rest_of(stretch.weights) * Ints(stretch.fill);
  }
  return true;
}

const uint8_t* UprightPass::only_row_of(const Taps& row) const {
  if (row.sum != kOne || row.second % kOne != 0) return nullptr;
  return image_.data + (row.first_pixel + row.second / kOne) * int64_t{image_.row_bytes};
}

void UprightPass::blend(const Taps& row, int first, int end, uint8_t* pixels) const {
  const uint8_t* const upper_row = image_.data + row.first_pixel * int64_t{image_.row_bytes};
  const uint8_t* const lower_row = upper_row + image_.row_bytes;
  const Words of_both = as_factor(splat<Words>(uint32_t(row.sum)));
  const Words of_lower = as_factor(splat<Words>(uint32_t(row.second)));
  const Stretch* const stretches = stretches_.data();
  const int32_t* const sources = sources_.data();
  const int64_t last_start = result_row_bytes_ - kLanes;
  const auto for_each_stretch = [&](auto bytes_of) __attribute__((always_inline)) {
    for (int64_t index = first; index < end; ++index) {
      store_low_bytes<1>(pixels + std::min(index * kLanes, last_start),
                         bytes_of(stretches[index], sources[index]));
    }
  };
  const auto sum_of = [&](const Stretch& stretch, int32_t source, Words both) {
    const Words lower = scale_pairs(stretch.weights, of_lower);
    return dot_pairs(stretch.picker.pick(upper_row + source), both - lower) +
           dot_pairs(stretch.picker.pick(lower_row + source), lower);
  };
  if (row.sum == 0) {
    for_each_stretch([](const Stretch& stretch, int32_t) { return stretch.fill; });
  } else if (const uint8_t* const only = only_row_of(row)) {
    for_each_stretch([&](const Stretch& stretch, int32_t source) {
      const Ints sum = dot_pairs(stretch.picker.pick(only + source), stretch.weights);
      return to_low_byte(sum + stretch.weighted_fill);
    });
  } else if (row.sum == kOne) {
    for_each_stretch([&](const Stretch& stretch, int32_t source) {
      return to_low_byte(sum_of(stretch, source, stretch.weights) + stretch.weighted_fill);
    });
  } else {
    for_each_stretch([&](const Stretch& stretch, int32_t source) {
      const Words both = scale_pairs(stretch.weights, of_both);
      return to_low_byte(sum_of(stretch, source, both) +
                         dot_pairs(Words(rest_of(both)), stretch.fill));
    });
  }
}

void UprightPass::run(int64_t begin, int64_t end) const {
  const int stretches = stretches_.size();
  for (int64_t y = begin; y < end; ++y) {
    const Taps& row = rows_[y];
    uint8_t* const pixels = result_ + y * result_row_bytes_;
    const uint8_t* const only = only_row_of(row);
    if (!only || copy_begin_ >= copy_end_) {
      blend(row, 0, stretches, pixels);
      continue;
    }
    if (copy_begin_ > 0) blend(row, 0, copy_begin_, pixels);
    std::memcpy(pixels + copy_begin_ * kLanes, only + copy_source_,
                (copy_end_ - copy_begin_) * kLanes);
    if (copy_end_ < stretches) blend(row, copy_end_, stretches, pixels);
  }
}

}  // namespace torch_ascend_ops::cpu::warp_cv
