# A CUDA build has the real device under that dispatch key.
if(CLEANFOLD_CUDA)
  return()
endif()

# Its objects come before the trainers' library, whose gpu_absent.cpp is then never linked.
cleanfold_torch_library(simulated_gpu SOURCES backend.cpp device.cpp gpu.cpp operators.cpp PUBLIC cleanfold_trainers)
add_executable(simulated-worker $<TARGET_OBJECTS:cleanfold_worker_main> $<TARGET_OBJECTS:cleanfold_simulated_gpu>)
target_link_libraries(simulated-worker PRIVATE cleanfold_trainers)
set_target_properties(simulated-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

cleanfold_torch_library(simulated_gpu_tests SOURCES cuda_kernels_test.cpp strictness_test.cpp
  PUBLIC cleanfold_trainers cleanfold_test_support)
target_include_directories(cleanfold_simulated_gpu_tests BEFORE PRIVATE cuda_on_host)
set_source_files_properties(cuda_kernels_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-unknown-pragmas)
cleanfold_tests(simulated_gpu LABEL simulated-gpu
  SOURCES $<TARGET_OBJECTS:cleanfold_simulated_gpu_tests> $<TARGET_OBJECTS:cleanfold_simulated_gpu>
  LINK cleanfold_trainers)
