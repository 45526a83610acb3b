// The Ascend C API of a vector core, on the host. __NPU_ARCH__ says of which chip.
//
// These headers only check types and forward each call, with its file and line, to the engine
// (api/engine_calls.h), so a kernel compiles quickly. A call that is not here does not compile.
//
// Counts and strides are wider than in CANN's signatures. A value that would wrap silently on the
// chip then reaches the engine intact, and is reported.
#pragma once

#include "api/arithmetic.h"
#include "api/copy.h"
#include "api/debug.h"
#include "api/layout.h"
#include "api/pipe.h"
#include "api/reduce.h"
#include "api/scalar.h"
#include "api/select.h"
#include "api/system.h"
