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
#include "csrc/arrays/reversed.h"

namespace torch_ascend_ops::arrays {
namespace {

constexpr size_t kMaxTensors = 5;

struct Parameter {
  bool is_optional;
  OptionReader read;  // null for a tensor
};

// An op that writes its result into one of its arguments, or else returns a tensor of one number.
struct BoundOp {
  c10::OperatorHandle handle;
  std::vector<Parameter> inputs;
  size_t image;                       // the input whose dtype the result has
  std::optional<size_t> destination;  // its place in the schema; a call gives it last
  ReversedCall* reversed_call;        // may be null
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
  flip_slot.find(problem_of(input))(input, dims, std::nullopt, target);
  if (!target.is_same(output)) output.copy_(target);
}

// An argument. A contiguous array stands in for one that has reversed dims.
class Operand {
 public:
  bool open(PyObject* object, bool writable) {
    return given.open(object, writable) &&
           (given.reversed_dims() == 0 || flip_slot.find(problem_of(given.tensor())));
  }

  // Makes the stand-in, if one is needed. Returns whether that is `spare`, which may be null.
  bool prepare(const Array* spare = nullptr) {
    if (given.reversed_dims() == 0) return false;
    const bool fits = spare && spare->tensor().sizes() == given.tensor().sizes() &&
                      spare->tensor().dtype() == given.tensor().dtype();
    if (fits && stand_in_.open(spare->object(), /*writable=*/true)) return true;
    stand_in_.create_like(given);
    return false;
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

// One call of an op. Each step returns false if the call is left to the dispatcher.
class Call {
 public:
  explicit Call(const BoundOp& op) : op_(op) { stack_.reserve(op.inputs.size() + 1); }

  bool read_inputs(PyObject* const* arguments) {
    for (size_t i = 0; i < op_.inputs.size(); ++i) {
      const Parameter& parameter = op_.inputs[i];
      if (parameter.is_optional && arguments[i] == Py_None) {
        stack_.emplace_back();
      } else if (parameter.read) {
        auto option = parameter.read(arguments[i]);
        if (!option) return false;
        stack_.push_back(std::move(*option));
      } else {
        Operand& input = inputs_[tensors_];
        if (!input.open(arguments[i], /*writable=*/false)) return false;
        if (i == op_.image) image_ = &input.given;
        stack_.emplace_back(input.given.tensor());
        places_[tensors_] = i < op_.destination.value_or(SIZE_MAX) ? i : i + 1;
        reversed_[tensors_++] = input.given.reversed_dims();
      }
    }
    return true;
  }

  bool open_result(PyObject* destination) {
    if (destination == Py_None) {
      // An elementwise result keeps a dense layout, which the op's allocating form sees to.
      const at::Tensor& model = image_->tensor();
      const bool is_permuted = !model.is_contiguous() && model.is_non_overlapping_and_dense();
      if (is_permuted && image_->reversed_dims() == 0) return false;
      result_.given.create_like(*image_);
      spare_ = &result_.given;
    } else if (PyTuple_Check(destination)) {
      result_.given.create(destination, *image_);
    } else if (!result_.open(destination, /*writable=*/true)) {
      return false;
    }
    result_.prepare();
    stack_.emplace(stack_.begin() + *op_.destination, result_.array().tensor());
    return true;
  }

  PyObject* run() {
    if (!run_on_reversed_dims()) run_on_stand_ins();
    if (op_.destination) return new_reference(result_.given.object());
    return PyFloat_FromDouble(number_);
  }

 private:
  bool run_on_reversed_dims() {
    if (!op_.reversed_call || reversed_ == decltype(reversed_){}) return false;
    const BodyScope scope;
    if (!op_.reversed_call(stack_, reversed_)) return false;
    result_.write_back();
    return true;
  }

  void run_on_stand_ins() {
    for (size_t i = 0; i < tensors_; ++i) {
      if (reversed_[i] == 0) continue;
      if (inputs_[i].prepare(spare_)) spare_ = nullptr;
      stack_[places_[i]] = inputs_[i].array().tensor();
    }
    const BodyScope scope;
    for (size_t i = 0; i < tensors_; ++i) inputs_[i].read();
    op_.handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack_);
    result_.write_back();
    if (!op_.destination) number_ = stack_[0].toTensor().item<double>();
  }

  const BoundOp& op_;
  std::array<Operand, kMaxTensors> inputs_;
  std::array<size_t, kMaxTensors> places_;  // in the schema
  std::array<DimBits, kMaxTensors> reversed_{};
  size_t tensors_ = 0;
  const Array* image_ = nullptr;
  Operand result_;
  // A new elementwise result can be a stand-in too, which saves a third array's memory traffic.
  const Array* spare_ = nullptr;
  double number_ = 0;
  torch::jit::Stack stack_;
};

PyObject* call(const BoundOp& op, PyObject* const* arguments, size_t count) {
  TORCH_CHECK_TYPE(count == op.handle.schema().arguments().size(), op.handle.schema(), " got ",
                   count, " arguments");
  const c10::InferenceMode without_version_counters;
  Call call(op);
  if (!call.read_inputs(arguments) || (op.destination && !call.open_result(arguments[count - 1]))) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return call.run();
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
  BoundOp op{c10::Dispatcher::singleton().findSchemaOrThrow(name, ""),
             {},
             image,
             std::nullopt,
             reversed_call_for(name)};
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
  const c10::FunctionSchema& schema = op.handle.schema();
  const size_t tensors = std::ranges::count(op.inputs, nullptr, &Parameter::read);
  const size_t results = schema.arguments().size() - op.inputs.size() + schema.returns().size();
  TORCH_CHECK_TYPE(tensors <= kMaxTensors && !op.inputs.at(image).read &&
                       !op.inputs[image].is_optional && results == 1,
                   schema, " must take an image among ", kMaxTensors,
                   " tensors at most, and have one result");
  return op;
}

PyObject* bind(PyObject*, PyObject* arguments) {
  static PyMethodDef method{
      "call_on_arrays", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_bound)),
      METH_FASTCALL,
      "Takes the op's arguments, and returns the last. That may be a shape, for a new array, or "
      "None, for one with the image's shape. An op that writes to none returns its number."};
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
    operand.prepare();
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
