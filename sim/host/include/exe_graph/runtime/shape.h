#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <vector>

namespace gert {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;

  Shape() = default;
  Shape(const std::initializer_list<int64_t>& dims) : dims_(dims) {}

  bool operator==(const Shape& other) const { return dims_ == other.dims_; }
  bool operator!=(const Shape& other) const { return dims_ != other.dims_; }
  const int64_t& operator[](size_t index) const { return dims_.at(index); }
  int64_t& operator[](size_t index) { return dims_.at(index); }

  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t index) const { return dims_.at(index); }
  int64_t GetShapeSize() const {
    return std::accumulate(dims_.begin(), dims_.end(), int64_t{1}, std::multiplies<>());
  }

  void SetDimNum(size_t rank) { dims_.resize(rank); }
  void SetDim(size_t index, int64_t size) {
    if (index >= dims_.size()) dims_.resize(index + 1);
    dims_[index] = size;
  }
  Shape& AppendDim(int64_t size) {
    dims_.push_back(size);
    return *this;
  }

 private:
  std::vector<int64_t> dims_;
};

// The two shapes differ only in blocked formats, which are not simulated.
class StorageShape {
 public:
  const Shape& GetOriginShape() const { return shape_; }
  const Shape& GetStorageShape() const { return shape_; }
  Shape& MutableStorageShape() { return shape_; }

 private:
  Shape shape_;
};

}  // namespace gert
