// NumPy arrays as tensors, through Python's buffer protocol, which needs none of NumPy's headers.
#pragma once

#include <ATen/core/Tensor.h>
#include <Python.h>

#include <cstdlib>
#include <memory>
#include <optional>

#include "csrc/ops/rotate/rotate.h"

namespace torch_ascend_ops::arrays {

// Thrown once Python's exception is set.
struct PythonError {};

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, DropReference>;

inline Object owned(PyObject* result) {
  if (result == nullptr) throw PythonError{};
  return Object(result);
}

// What this library needs of NumPy. It is looked up once, and never released.
struct NumPy {
  PyObject* ndarray;
  PyObject* empty;
  PyObject* dtype_name;
};
inline NumPy numpy;

// NumPy marks unaligned and byte-swapped elements with a prefix, so they get no dtype here.
inline std::optional<at::ScalarType> dtype_of(const Py_buffer& buffer) {
  const std::string_view format = buffer.format;
  if (format == "Zf") return at::kComplexFloat;
  if (format.size() != 1) return std::nullopt;
  constexpr std::pair<char, at::ScalarType> kDtypes[] = {
      {'B', at::kByte},   {'f', at::kFloat}, {'d', at::kDouble}, {'?', at::kBool},
      {'e', at::kHalf},   {'b', at::kChar},  {'H', at::kUInt16}, {'h', at::kShort},
      {'I', at::kUInt32}, {'i', at::kInt},   {'L', at::kUInt64}, {'l', at::kLong},
      {'Q', at::kUInt64}, {'q', at::kLong}};
  for (const auto& [code, dtype] : kDtypes) {
    if (code == format[0] && std::cmp_equal(c10::elementSize(dtype), buffer.itemsize)) return dtype;
  }
  return std::nullopt;
}

// Holds an array's memory, and shows it as a tensor. A tensor has no negative strides, so a dim
// that runs backwards in the array, as in `frame[..., ::-1]`, runs forwards in the tensor.
class Array {
 public:
  Array() { buffer_.obj = nullptr; }
  Array(const Array&) = delete;
  ~Array() { PyBuffer_Release(&buffer_); }

  // False for anything but an array that a tensor can show.
  bool open(PyObject* object, bool writable) {
    if (!PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(numpy.ndarray))) return false;
    if (PyObject_GetBuffer(object, &buffer_, writable ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0) {
      PyErr_Clear();
      return false;
    }
    const auto dtype = dtype_of(buffer_);
    return dtype && show_as(*dtype);
  }

  // Makes and opens an array with the dtype of `model`. NumPy's allocator gives a loop over frames
  // the same memory each time, while torch's aligned requests often get fresh pages from glibc.
  Object create(PyObject* shape, const Array& model) {
    const Object dtype = owned(PyObject_GetAttr(model.object(), numpy.dtype_name));
    PyObject* const arguments[] = {shape, dtype.get()};
    Object array = owned(PyObject_Vectorcall(numpy.empty, arguments, 2, nullptr));
    const bool opened = open(array.get(), /*writable=*/true);
    TORCH_INTERNAL_ASSERT(opened);
    return array;
  }

  // The same, with the shape of `model` too.
  Object create_like(const Array& model) {
    const Object shape = owned(PyTuple_New(model.buffer_.ndim));
    for (int dim = 0; dim < model.buffer_.ndim; ++dim) {
      PyTuple_SET_ITEM(shape.get(), dim,
                       owned(PyLong_FromSsize_t(model.buffer_.shape[dim])).release());
    }
    return create(shape.get(), model);
  }

  PyObject* object() const { return buffer_.obj; }
  const at::Tensor& tensor() const { return tensor_; }
  DimBits reversed_dims() const { return reversed_dims_; }

 private:
  bool show_as(at::ScalarType dtype) {
    auto* lowest = static_cast<char*>(buffer_.buf);
    int64_t bytes = buffer_.itemsize;
    at::DimVector sizes, strides;
    for (int dim = 0; dim < buffer_.ndim; ++dim) {
      const int64_t size = buffer_.shape[dim], stride = buffer_.strides[dim];
      if (stride % buffer_.itemsize != 0) return false;
      sizes.push_back(size);
      strides.push_back(std::abs(stride) / buffer_.itemsize);
      bytes += (size - 1) * std::abs(stride);
      if (stride < 0 && size > 1 && buffer_.len > 0) {
        lowest += (size - 1) * stride;
        reversed_dims_ |= DimBits{1} << dim;
      }
    }
    c10::Storage storage(c10::Storage::use_byte_size_t(), buffer_.len > 0 ? bytes : 0,
                         c10::DataPtr(lowest, at::kCPU));
    tensor_ = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKey::CPU,
                                                       c10::scalarTypeToTypeMeta(dtype));
    tensor_.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides);
    return true;
  }

  Py_buffer buffer_;
  at::Tensor tensor_;
  DimBits reversed_dims_ = 0;
};

}  // namespace torch_ascend_ops::arrays
