# The CANN op package: op_host/ and op_kernel/, built with CANN's own functions.
# builder/cann.py runs this during `pip install`, and names the chips in ASCEND_COMPUTE_UNIT.
cmake_minimum_required(VERSION 3.16)
project(torch_ascend_ops)

find_package(ASC REQUIRED)

# `install` writes to <build folder>/packages/vendors/, and no installer is made. CANN 8.5 does the
# same, with a warning that it does not know ENABLE_CPACK.
npu_op_package(${PROJECT_NAME} TYPE RUN CONFIG ENABLE_CPACK False INSTALL_PATH ${CMAKE_BINARY_DIR})

# The kernels are compiled from what the host side generates, so it comes first.
add_subdirectory(op_host)
add_subdirectory(op_kernel)
