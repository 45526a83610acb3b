// remap and warp for OpenCV's images, (H, W) or (H, W, C). The kernels read and write them in
// place, as views with their channels last.
#include "csrc/core/library.h"
#include "csrc/core/results.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {
namespace {

constexpr const char* kOp = "_warp_cv";

using OptionalTensor = std::optional<at::Tensor>;

// Either `map1`, with or without `map2`, or `matrix` and `size`.
struct Geometry {
  const OptionalTensor& map1;
  const OptionalTensor& map2;
  const OptionalTensor& matrix;
  c10::SymIntArrayRef size;

  // The function that the user called.
  const char* name() const {
    if (!matrix) return "cv.remap";
    return matrix->dim() == 2 && matrix->sym_size(0) == 3 ? "cv.warpPerspective" : "cv.warpAffine";
  }
};

at::Tensor as_batch_of_planes(const at::Tensor& image) {
  return (image.dim() == 2 ? image.unsqueeze(0) : image.permute({2, 0, 1})).unsqueeze(0);
}

at::Tensor map_as_points(const at::Tensor& map) {
  return (map.dim() == 2 ? map.unsqueeze(2) : map).unsqueeze(0);
}

void add_maps(Locations& locations, const Geometry& geometry, const at::Tensor& src) {
  const char* op = geometry.name();
  const at::Tensor& map1 = *geometry.map1;
  const bool has_channels = map1.dim() == 3;
  TORCH_CHECK(geometry.map2 ? map1.dim() == 2 || (has_channels && map1.sym_size(2) == 1)
                            : has_channels && map1.sym_size(2) == 2,
              op, ": map1 must be (H,W,2) without map2, or (H,W) with it, but has shape ",
              map1.sym_sizes());
  check_points(op, "map1", map1, src);
  locations.points = map_as_points(map1);
  if (!geometry.map2) return;
  const at::Tensor& map2 = *geometry.map2;
  TORCH_CHECK(map2.sym_sizes() == map1.sym_sizes(), op, ": map2 must have the shape of map1 ",
              map1.sym_sizes(), ", but got ", map2.sym_sizes());
  check_same_device(op, "map2", map2, "map1", map1);
  check_same_dtype(op, "map2", map2, "map1", map1);
  locations.y_points = map_as_points(map2);
}

void add_matrix(Locations& locations, const Geometry& geometry, const at::Tensor& src) {
  const char* op = geometry.name();
  const at::Tensor& matrix = *geometry.matrix;
  TORCH_CHECK(matrix.dim() == 2 && (matrix.sym_size(0) == 2 || matrix.sym_size(0) == 3) &&
                  matrix.sym_size(1) == 3,
              op, ": M must be (2,3) or (3,3), but has shape ", matrix.sym_sizes());
  TORCH_CHECK(geometry.size.size() == 2, op, ": size must be (H,W), but got ", geometry.size);
  check_same_device(op, "M", matrix, "src", src);
  check_float(op, "M", matrix);
  locations.matrix = matrix.unsqueeze(0);
}

Sampling checked_sampling(const at::Tensor& src, const Geometry& geometry,
                          const PixelOptions& options) {
  const char* op = geometry.name();
  TORCH_CHECK(geometry.matrix ? !geometry.map1 && !geometry.map2 : geometry.map1.has_value(), op,
              ": either maps or a matrix must be given");
  TORCH_CHECK(src.dim() == 2 || src.dim() == 3, op,
              ": src must be (H,W) or (H,W,C), but has shape ", src.sym_sizes());
  const Source source = geometry.matrix ? Source::kTransform : Source::kPositions;
  Sampling sampling = pixel_sampling(op, as_batch_of_planes(src), source, options);
  (geometry.matrix ? add_matrix : add_maps)(sampling.locations, geometry, src);
  return sampling;
}

c10::SymDimVector result_shape(const at::Tensor& src, const Geometry& geometry) {
  const c10::SymIntArrayRef size = geometry.map1 ? geometry.map1->sym_sizes() : geometry.size;
  c10::SymDimVector shape{size[0], size[1]};
  if (src.dim() == 3) shape.push_back(src.sym_size(2));
  return shape;
}

// `dst` may be anything that the caller passed as the destination.
void write_warp(const at::Tensor& src, const Geometry& geometry, const PixelOptions& options,
                Sampling sampling, const at::Tensor& dst) {
  if (dst.is_meta() || dst.numel() == 0) return;
  bool direct = dst.is_contiguous() && !may_overlap(src, dst);
  for (const OptionalTensor& read : {geometry.map1, geometry.map2, geometry.matrix}) {
    direct = direct && !(read && may_overlap(*read, dst));
  }
  at::Tensor result = direct ? dst : src.new_empty(dst.sizes());
  if (!try_sampling(as_batch_of_planes(src), std::move(sampling), as_batch_of_planes(result))) {
    result = call_fallback(kOp, {src, geometry.map1, geometry.map2, geometry.matrix, geometry.size,
                                 options.mode, options.padding_mode, options.fill})[0];
  }
  if (!result.is_same(dst)) dst.copy_(result);
}

at::Tensor warp_cv(const at::Tensor& src, const OptionalTensor& map1, const OptionalTensor& map2,
                   const OptionalTensor& matrix, c10::SymIntArrayRef size, c10::string_view mode,
                   c10::string_view padding_mode, at::ArrayRef<double> fill) {
  const Geometry geometry{map1, map2, matrix, size};
  const PixelOptions options{mode, padding_mode, fill};
  Sampling sampling = checked_sampling(src, geometry, options);
  at::Tensor result = src.new_empty_symint(result_shape(src, geometry));
  write_warp(src, geometry, options, std::move(sampling), result);
  return result;
}

void warp_cv_into(const at::Tensor& src, const OptionalTensor& map1, const OptionalTensor& map2,
                  const OptionalTensor& matrix, c10::SymIntArrayRef size, c10::string_view mode,
                  c10::string_view padding_mode, at::ArrayRef<double> fill, const at::Tensor& dst) {
  const Geometry geometry{map1, map2, matrix, size};
  const PixelOptions options{mode, padding_mode, fill};
  Sampling sampling = checked_sampling(src, geometry, options);
  check_destination(geometry.name(), "dst", dst, src, result_shape(src, geometry));
  write_warp(src, geometry, options, std::move(sampling), dst);
  mark_modified(dst);
}

// torch.compile fails on an op that writes to a tensor and has an argument named `mode`.
TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_warp_cv(Tensor src, Tensor? map1, Tensor? map2, Tensor? matrix, SymInt[] size, "
            "str filter, str padding, float[] fill) -> Tensor",
            &warp_cv);
  define_op(library,
            "_warp_cv_into(Tensor src, Tensor? map1, Tensor? map2, Tensor? matrix, SymInt[] size, "
            "str filter, str padding, float[] fill, Tensor(a!) dst) -> ()",
            &warp_cv_into);
}

}  // namespace
}  // namespace torch_ascend_ops
