// CANN builds a kernel once for each column of its OpDef's dtype lists. Here that happens on first
// use.
#pragma once

#include <string>

#include "register/op_def_registry.h"
#include "sim/ascendc/chips.h"

namespace sim {

// The op with the dtypes that it has on this chip, if it has a kernel there.
std::optional<Op> DeclaredFor(Op op, const Chip& chip);

// The column that has the call's dtypes. Throws if there is none.
size_t FindVariant(const Op& op, const OpCall& call);

// The kernel's file, its entry and the variant's -D flags, with spaces between.
std::string BuildArguments(const Op& op, size_t variant);

// The path of that variant's library. Throws with the compiler's message if it does not build.
std::string KernelLibrary(const Op& op, size_t variant);

}  // namespace sim
