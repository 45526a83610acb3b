# CANN copies the kernels' folder and nothing else, so they are staged with csrc/shared/ inside it.
# An include path would not do: CANN's scripts split an option at a comma, and refuse one with
# "oom" in it.
set(staged ${CMAKE_CURRENT_BINARY_DIR}/sources)
file(COPY ${PROJECT_SOURCE_DIR}/csrc/shared DESTINATION ${staged}/csrc)
file(COPY ./ DESTINATION ${staged} PATTERN CMakeLists.txt EXCLUDE)
file(GLOB_RECURSE staged_files ${staged}/*.h ${staged}/*.cpp)
foreach(staged_file ${staged_files})
  get_filename_component(folder ${staged_file} DIRECTORY)
  file(RELATIVE_PATH shared ${folder} ${staged}/csrc/shared)
  file(READ ${staged_file} text)
  string(REPLACE "#include \"csrc/shared/" "#include \"./${shared}/" text "${text}")
  file(WRITE ${staged_file} "${text}")
endforeach()

# CANN would look for tao_<stem>.cpp, so each file is tied to the op that op_host/ declares for it.
file(GLOB kernel_files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
foreach(kernel_file ${kernel_files})
  file(READ ${PROJECT_SOURCE_DIR}/op_host/${kernel_file} definition)
  if(NOT definition MATCHES "OP_ADD\\(([A-Za-z0-9]+)\\)")
    message(FATAL_ERROR "op_host/${kernel_file} has no OP_ADD")
  endif()
  # Naming the folder takes the headers along.
  npu_op_kernel_sources(ascendc_kernels OP_TYPE ${CMAKE_MATCH_1}
                        KERNEL_DIR . KERNEL_FILE ${kernel_file})
endforeach()

# Every call is inlined, so a large kernel may jump further than one instruction can. And no kernel
# gives a tensor a shape, whose room would be most of each tensor's on the stack.
npu_op_kernel_options(ascendc_kernels ALL
                      OPTIONS -mllvm -cce-aicore-jump-expand=true -DK_MAX_SHAPE_DIM=0)
npu_op_kernel_library(ascendc_kernels SRC_BASE ${staged} TILING_LIBRARY cust_optiling)
npu_op_package_add(${PROJECT_NAME} LIBRARY ascendc_kernels)
