// How an op joins torch's dispatcher. An op has one body for every device: it checks its arguments,
// allocates its results, and hands over to the device's kernel or to the reference. On meta tensors
// it stops after allocating, so everything before that point must accept symbolic sizes.
//
// Exported models name the schemas. A released one may gain trailing arguments with defaults, and
// may not change otherwise.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <string>
#include <vector>

namespace torch_ascend_ops {

struct NativeGradient;

// Defines the schema, puts the layers that all ops share around it, and returns the op's name.
std::string define_schema(torch::Library& library, const char* schema,
                          const NativeGradient* gradient);

template <typename Body>
void define_op(torch::Library& library, const char* schema, Body* body,
               const NativeGradient* gradient = nullptr) {
  using Key = c10::DispatchKey;
  const std::string name = define_schema(library, schema, gradient);
  for (const Key key : {Key::CompositeExplicitAutograd, Key::CPU, Key::Meta}) {
    library.impl(name.c_str(), torch::dispatch(key, body));
  }
}

// For calls from C++ that go through the dispatcher. `Body` is the type of the op's body. The
// look-up is slow: keep the result in a static.
template <typename Body>
c10::TypedOperatorHandle<Body> find_op(const char* name) {
  const std::string qualified = std::string("torch_ascend_ops::") + name;
  return c10::Dispatcher::singleton().findSchemaOrThrow(qualified.c_str(), "").typed<Body>();
}

// Runs the reference that the op declares in Python, and returns its results.
std::vector<at::Tensor> call_fallback(const char* op, std::vector<c10::IValue> arguments);

}  // namespace torch_ascend_ops
