// A Python module that calls an op's body on NumPy arrays. Making torch's Python tensors and going
// through its dispatcher would take longer than a small image does, and arrays need neither.
//
// It takes the usual calls only. For any other it returns NotImplemented and changes nothing, and
// torch_ascend_ops/_arrays.py goes through the dispatcher.
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/InferenceMode.h>

#include <array>

#include "csrc/arrays/array.h"
#include "csrc/arrays/options.h"

namespace torch_ascend_ops::arrays {
namespace {

constexpr size_t kMaxTensors = 6;

struct Parameter {
  bool is_optional;
  OptionReader read;  // null for a tensor
};

// An op that writes its result into one of its arguments.
struct BoundOp {
  c10::OperatorHandle handle;
  std::vector<Parameter> inputs;
  size_t image;        // the input whose dtype the result has
  size_t destination;  // its place in the schema; a call gives it last
};

// Lets other Python threads run, and hides the caller's modes, transforms and tracers from the ops
// that a body calls.
class BodyScope {
 public:
  ~BodyScope() { PyEval_RestoreThread(thread_); }

 private:
  c10::impl::ForceDispatchKeyGuard keys_{c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
                                         c10::default_excluded_set | c10::autograd_dispatch_keyset};
  PyThreadState* thread_ = PyEval_SaveThread();
};

void flip(const at::Tensor& input, DimBits dims, const at::Tensor& output) {
  const at::Tensor target = output.is_contiguous() ? output : input.new_empty(input.sizes());
  flip_slot.find(problem_of(input))(input, dims, target);
  if (!target.is_same(output)) output.copy_(target);
}

// An argument. A contiguous array stands in for one that has reversed dims.
class Operand {
 public:
  bool open(PyObject* object, bool writable) {
    if (!given.open(object, writable)) return false;
    if (given.reversed_dims() == 0) return true;
    if (!flip_slot.find(problem_of(given.tensor()))) return false;
    stand_in_.create_like(given);
    return true;
  }

  const Array& array() const { return given.reversed_dims() != 0 ? stand_in_ : given; }

  void read() const {
    if (const DimBits dims = given.reversed_dims()) flip(given.tensor(), dims, stand_in_.tensor());
  }

  void write_back() const {
    if (const DimBits dims = given.reversed_dims()) flip(stand_in_.tensor(), dims, given.tensor());
  }

  Array given;

 private:
  Array stand_in_;
};

PyObject* new_reference(PyObject* object) {
  Py_INCREF(object);
  return object;
}

PyObject* call(const BoundOp& op, PyObject* const* arguments, size_t count) {
  TORCH_CHECK_TYPE(count == op.inputs.size() + 1, op.handle.schema(), " got ", count, " arguments");
  const c10::InferenceMode without_version_counters;
  std::array<Operand, kMaxTensors> operands;
  Operand* result = operands.data();  // comes after the inputs
  const Array* image = nullptr;
  torch::jit::Stack stack;
  stack.reserve(count);
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const Parameter& parameter = op.inputs[i];
    if (parameter.is_optional && arguments[i] == Py_None) {
      stack.emplace_back();
    } else if (parameter.read) {
      auto option = parameter.read(arguments[i]);
      if (!option) Py_RETURN_NOTIMPLEMENTED;
      stack.push_back(std::move(*option));
    } else {
      if (!result->open(arguments[i], /*writable=*/false)) Py_RETURN_NOTIMPLEMENTED;
      if (i == op.image) image = &result->array();
      stack.emplace_back(result++->array().tensor());
    }
  }

  PyObject* const destination = arguments[count - 1];
  if (destination == Py_None) {
    // An elementwise result keeps a dense layout, which the op's allocating form sees to.
    const at::Tensor& model = image->tensor();
    if (!model.is_contiguous() && model.is_non_overlapping_and_dense()) Py_RETURN_NOTIMPLEMENTED;
    // It is computed over a stand-in where one fits, which saves a third array's memory traffic.
    const Operand* spare = std::find_if(operands.data(), result, [&](const Operand& input) {
      const at::Tensor& tensor = input.given.tensor();
      return input.given.reversed_dims() != 0 && tensor.sizes() == model.sizes() &&
             tensor.dtype() == model.dtype();
    });
    if (spare == result || !result->open(spare->array().object(), /*writable=*/true)) {
      result->given.create_like(*image);
    }
  } else if (PyTuple_Check(destination)) {
    result->given.create(destination, *image);
  } else if (!result->open(destination, /*writable=*/true)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  stack.emplace(stack.begin() + op.destination, result->array().tensor());
  {
    const BodyScope scope;
    for (const Operand* input = operands.data(); input != result; ++input) input->read();
    op.handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
    result->write_back();
  }
  return new_reference(result->given.object());
}

// Raises the exceptions that torch would.
template <typename Function>
PyObject* translating_errors(const Function& function) {
  try {
    return function();
  } catch (const PythonError&) {
  } catch (const c10::ValueError& error) {
    PyErr_SetString(PyExc_ValueError, error.what_without_backtrace());
  } catch (const c10::TypeError& error) {
    PyErr_SetString(PyExc_TypeError, error.what_without_backtrace());
  } catch (const c10::IndexError& error) {
    PyErr_SetString(PyExc_IndexError, error.what_without_backtrace());
  } catch (const c10::NotImplementedError& error) {
    PyErr_SetString(PyExc_NotImplementedError, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what_without_backtrace());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

BoundOp* op_in(PyObject* capsule) {
  return static_cast<BoundOp*>(PyCapsule_GetPointer(capsule, nullptr));
}

PyObject* call_bound(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  return translating_errors([&] { return call(*op_in(capsule), arguments, count); });
}

BoundOp look_up(const char* name, size_t image) {
  BoundOp op{c10::Dispatcher::singleton().findSchemaOrThrow(name, ""), {}, image};
  for (const c10::Argument& argument : op.handle.schema().arguments()) {
    if (argument.alias_info()) {
      op.destination = op.inputs.size();
      continue;
    }
    const auto optional = argument.type()->cast<c10::OptionalType>();
    const c10::TypePtr type = optional ? optional->getElementType() : argument.type();
    const bool is_tensor = type->kind() == c10::TypeKind::TensorType;
    op.inputs.push_back({optional != nullptr, is_tensor ? nullptr : reader_for(*type)});
  }
  const size_t tensors = std::ranges::count(op.inputs, nullptr, &Parameter::read) + 1;
  TORCH_CHECK_TYPE(tensors <= kMaxTensors && !op.inputs.at(image).read &&
                       !op.inputs[image].is_optional &&
                       op.inputs.size() + 1 == op.handle.schema().arguments().size(),
                   op.handle.schema(), " must take an image and write to one argument, with ",
                   kMaxTensors, " tensors at most");
  return op;
}

PyObject* bind(PyObject*, PyObject* arguments) {
  static PyMethodDef method{
      "call_on_arrays", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_bound)),
      METH_FASTCALL,
      "Takes the op's arguments, and returns the last. That may be a shape, for a new array, or "
      "None, for one with the image's shape."};
  const char* name = nullptr;
  Py_ssize_t image = 0;
  if (!PyArg_ParseTuple(arguments, "sn", &name, &image)) return nullptr;
  return translating_errors([&] {
    const Object capsule = owned(PyCapsule_New(new BoundOp(look_up(name, image)), nullptr,
                                               [](PyObject* self) { delete op_in(self); }));
    return PyCFunction_New(&method, capsule.get());
  });
}

PyObject* unreversed(PyObject*, PyObject* object) {
  return translating_errors([&] {
    Operand operand;
    if (!operand.open(object, /*writable=*/false)) Py_RETURN_NOTIMPLEMENTED;
    {
      const BodyScope scope;
      operand.read();
    }
    return new_reference(operand.array().object());
  });
}

PyMethodDef methods[] = {
    {"bind", bind, METH_VARARGS,
     "bind(op, image): the function that calls the op on arrays. `image` is the index of the "
     "argument whose dtype the result has."},
    {"unreversed", unreversed, METH_O,
     "The array, or a contiguous copy if it has a negative stride."},
    {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "_array_calls", nullptr, -1, methods};

PyObject* create_module() {
  const Object module = owned(PyImport_ImportModule("numpy"));
  numpy = {.ndarray = owned(PyObject_GetAttrString(module.get(), "ndarray")).release(),
           .empty = owned(PyObject_GetAttrString(module.get(), "empty")).release(),
           .dtype_name = owned(PyUnicode_InternFromString("dtype")).release()};
  return PyModule_Create(&definition);
}

}  // namespace
}  // namespace torch_ascend_ops::arrays

PyMODINIT_FUNC PyInit__array_calls() {
  using namespace torch_ascend_ops::arrays;
  return translating_errors(create_module);
}
