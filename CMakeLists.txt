# The CANN op package: op_host/ and op_kernel/, built with CANN's own functions.
# builder/cann.py runs this during `pip install`.
cmake_minimum_required(VERSION 3.16)
project(torch_ascend_ops)

set(ASCEND_COMPUTE_UNIT ascend910b ascend910_93)
find_package(ASC REQUIRED)

# Without CPack there is no installer: `install` writes to <build folder>/packages/vendors/.
npu_op_package(${PROJECT_NAME} TYPE RUN CONFIG ENABLE_CPACK False INSTALL_PATH ${CMAKE_BINARY_DIR})

# The kernels are compiled from what the host side generates, so it comes first.
add_subdirectory(op_host)
add_subdirectory(op_kernel)
