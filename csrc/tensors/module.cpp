// A Python module that enters the dispatcher as torch's own functions do. The way through
// torch.ops takes as long as all of a tiny grid_sample.
#include <ATen/PythonTorchFunctionTLS.h>
#include <torch/csrc/autograd/python_variable.h>

#include "csrc/core/library.h"
#include "csrc/ops/sampling/grid_sample.h"

namespace torch_ascend_ops {
namespace {

c10::string_view text_of(PyObject* string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string, &size);
  if (text == nullptr) throw python_error();
  return {text, static_cast<size_t>(size)};
}

// Returns None for what torch.ops must see: subclasses, modes, and arguments of other types.
PyObject* call_grid_sample(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  if (count != 5 || !THPVariable_CheckExact(arguments[0]) ||
      !THPVariable_CheckExact(arguments[1]) || !PyUnicode_Check(arguments[2]) ||
      !PyUnicode_Check(arguments[3]) || at::impl::torch_function_mode_enabled()) {
    Py_RETURN_NONE;
  }
  static const auto op = find_op<decltype(grid_sample)>("grid_sample");
  const c10::string_view mode = text_of(arguments[2]), padding_mode = text_of(arguments[3]);
  at::Tensor result;
  {
    const pybind11::gil_scoped_release other_threads_run;
    result = op.call(THPVariable_Unpack(arguments[0]), THPVariable_Unpack(arguments[1]), mode,
                     padding_mode, arguments[4] == Py_True);
  }
  return THPVariable_Wrap(std::move(result));
  END_HANDLE_TH_ERRORS
}

PyMethodDef methods[] = {
    {"grid_sample", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_grid_sample)),
     METH_FASTCALL, "The op's result, or None if the call is left to torch.ops."},
    {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "_tensor_calls", nullptr, -1, methods};

}  // namespace
}  // namespace torch_ascend_ops

PyMODINIT_FUNC PyInit__tensor_calls() { return PyModule_Create(&torch_ascend_ops::definition); }
