find_package(GTest REQUIRED)
include(GoogleTest)

set(CLEANFOLD_TEST_PYTHON "python3" CACHE STRING "A Python with the packages of env/test.txt")
set(CLEANFOLD_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH "Public data sets; see docs/development.md")
set(references ${CMAKE_CURRENT_BINARY_DIR}/references)

cleanfold_library(test_support SOURCES support/fixtures.cpp PUBLIC cleanfold_base GTest::gmock GTest::gtest_main)
target_compile_definitions(cleanfold_test_support PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" DATA_DIR="${CLEANFOLD_TEST_DATA}" REFERENCE_DIR="${references}")

# cleanfold_tests(NAME SOURCES file... LINK target... [REFERENCE] [LABEL label])
# With REFERENCE, reference/NAME.py first writes what PyTorch, scikit-learn or Pillow say the answers are.
function(cleanfold_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REFERENCE" "LABEL" "SOURCES;LINK")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE cleanfold_test_support ${arg_LINK})
  target_compile_options(test_${name} PRIVATE -O0)  # halves the time to compile them
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  set(properties TIMEOUT 600 LABELS "${name}")
  if(arg_LABEL)
    list(APPEND properties LABELS ${arg_LABEL})
  endif()
  if(arg_REFERENCE)
    add_test(NAME ${name}.references COMMAND ${CLEANFOLD_TEST_PYTHON}
      ${PROJECT_SOURCE_DIR}/tests/reference/${name}.py ${references}/${name} ${CLEANFOLD_TEST_DATA})
    set_tests_properties(${name}.references PROPERTIES FIXTURES_SETUP ${name}_references)
    list(APPEND properties FIXTURES_REQUIRED ${name}_references)
  endif()
  gtest_discover_tests(test_${name} TEST_PREFIX ${name}. DISCOVERY_TIMEOUT 60 PROPERTIES ${properties})
endfunction()

add_subdirectory(base)
add_subdirectory(configs)
add_subdirectory(folds)
add_subdirectory(folds/records)
add_subdirectory(datasets)
add_subdirectory(checkpoints)
add_subdirectory(trainers)
add_subdirectory(slurm)
add_subdirectory(runner)
add_subdirectory(e2e)
