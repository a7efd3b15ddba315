# A worker with one more operator, through which a TorchScript model can dirty the process.
cleanfold_torch_library(dirty_operator SOURCES dirty_operator.cpp PUBLIC cleanfold_base)
add_executable(dirty-worker $<TARGET_OBJECTS:cleanfold_worker_main> $<TARGET_OBJECTS:cleanfold_dirty_operator>)
target_link_libraries(dirty-worker PRIVATE cleanfold_trainers)
set_target_properties(dirty-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

cleanfold_torch_library(two_steps SOURCES two_steps.cpp PUBLIC cleanfold_trainers)
add_executable(two-steps $<TARGET_OBJECTS:cleanfold_two_steps>)
target_link_libraries(two-steps PRIVATE cleanfold_trainers)
set_target_properties(two-steps PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# Preloaded, it remembers failed look-ups as NFS does.
add_library(nfs_lookups MODULE nfs_lookups.cpp)
set_target_properties(nfs_lookups PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# test_plugin.py builds the example outside the tree. This target only shows it to clang-tidy.
add_library(example_plugin MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/configs/plugin/net.cpp)
target_include_directories(example_plugin PRIVATE ${PROJECT_SOURCE_DIR}/trainers/plugin/include)
target_link_libraries(example_plugin PRIVATE cleanfold_torch)

# add_suite(NAME FILE LABELS [OPTION...])
function(add_suite name file labels)
  add_test(NAME e2e.${name} COMMAND ${CLEANFOLD_TEST_PYTHON} -B -m pytest -q ${file}
    --build ${PROJECT_BINARY_DIR} --data ${CLEANFOLD_TEST_DATA} ${ARGN})
  set_tests_properties(e2e.${name} PROPERTIES LABELS "${labels}" TIMEOUT 1800 COST 100 SKIP_RETURN_CODE 77)
endfunction()

# Only a build without CUDA has the simulated GPU. So in one with CUDA, `-L gpu` is the tests on a card.
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  string(REPLACE "test_" "" name ${name})
  if(name MATCHES "^gpu")
    add_suite(${name} ${suite} "e2e;gpu")
    if(NOT CLEANFOLD_CUDA)
      add_suite(${name}_simulated ${suite} "e2e;simulated-gpu" --simulated-gpu)
    endif()
  elseif(NOT name STREQUAL "simulated_gpu")
    add_suite(${name} ${suite} e2e)
  elseif(NOT CLEANFOLD_CUDA)
    add_suite(${name} ${suite} "e2e;simulated-gpu")
  endif()
endforeach()
