cmake_minimum_required(VERSION 3.25)
project(cleanfold VERSION 0.1.0 LANGUAGES C CXX)

option(CLEANFOLD_TESTS "Build the tests" ON)
option(CLEANFOLD_WERROR "Treat compiler warnings as errors" OFF)
set(CLEANFOLD_BUNDLE "" CACHE PATH "An unpacked bundle, with which only the worker is compiled")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# The program looks for its exporter in ../share, as it is installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/cleanfold)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/share/cleanfold/python SYMBOLIC)

if(CLEANFOLD_BUNDLE)
  include(cmake/bundle.cmake)
  return()
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/libtorch.cmake)

# A folder uses only those above it in this list.
add_subdirectory(base)
add_subdirectory(tasks)
add_subdirectory(settings)
add_subdirectory(folds)
add_subdirectory(records)
add_subdirectory(datasets)
add_subdirectory(checkpoints/hub)
add_subdirectory(checkpoints)
add_subdirectory(trainers)
add_subdirectory(reports)
add_subdirectory(slurm)
add_subdirectory(planning)
add_subdirectory(runner)
add_subdirectory(bench)

include(cmake/packaging.cmake)

if(CLEANFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
