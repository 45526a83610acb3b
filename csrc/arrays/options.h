// The arguments of an op that are not tensors, from Python's plain types.
#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>
#include <Python.h>

#include <optional>

namespace torch_ascend_ops::arrays {

// Gives nothing for a value of another type, which is left for torch to convert or refuse.
using OptionReader = std::optional<c10::IValue> (*)(PyObject*);

inline std::optional<c10::IValue> read_int(PyObject* object) {
  if (!PyLong_Check(object)) return std::nullopt;
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow ? std::nullopt : std::optional<c10::IValue>(value);
}

inline std::optional<c10::IValue> read_number(PyObject* object) {
  return PyFloat_Check(object) ? PyFloat_AS_DOUBLE(object) : read_int(object);
}

inline std::optional<c10::IValue> read_float(PyObject* object) {
  auto number = read_number(object);
  return number && number->isInt() ? static_cast<double>(number->toInt()) : number;
}

inline std::optional<c10::IValue> read_bool(PyObject* object) {
  return PyBool_Check(object) ? std::optional<c10::IValue>(object == Py_True) : std::nullopt;
}

inline std::optional<c10::IValue> read_string(PyObject* object) {
  if (!PyUnicode_Check(object) || !PyUnicode_IS_ASCII(object)) return std::nullopt;
  return std::string(PyUnicode_AsUTF8(object), PyUnicode_GET_LENGTH(object));
}

template <typename Element, OptionReader kRead>
std::optional<c10::IValue> read_list(PyObject* object) {
  if (!PyTuple_Check(object) && !PyList_Check(object)) return std::nullopt;
  c10::List<Element> list;
  list.reserve(PySequence_Fast_GET_SIZE(object));
  for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i) {
    const auto element = kRead(PySequence_Fast_GET_ITEM(object, i));
    if (!element) return std::nullopt;
    list.push_back(element->template to<Element>());
  }
  return std::move(list);
}

inline OptionReader reader_for(const c10::Type& type) {
  const std::pair<c10::TypePtr, OptionReader> readers[] = {
      {c10::IntType::get(), read_int},
      {c10::FloatType::get(), read_float},
      {c10::NumberType::get(), read_number},
      {c10::BoolType::get(), read_bool},
      {c10::StringType::get(), read_string},
      {c10::ListType::ofInts(), read_list<int64_t, read_int>},
      {c10::ListType::ofFloats(), read_list<double, read_float>}};
  for (const auto& [known, reader] : readers) {
    if (*known == type) return reader;
  }
  TORCH_CHECK_TYPE(false, "an op on arrays cannot take an argument of type ", type.str());
}

}  // namespace torch_ascend_ops::arrays
