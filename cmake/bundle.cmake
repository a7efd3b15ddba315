# The build on a machine that has an unpacked bundle (./dev bundle) and a LibTorch: only the worker is compiled.
list(PREPEND CMAKE_PREFIX_PATH ${CLEANFOLD_BUNDLE})
include(cmake/worker_dependencies.cmake)
# The bundle's libraries need the C++ library that they were built with, which is newer than most systems'.
link_libraries(${CLEANFOLD_BUNDLE}/lib/libstdc++.so.6)
set(library_dir ${CLEANFOLD_BUNDLE}/lib)
include(cmake/targets.cmake)
include(cmake/libtorch.cmake)

# The decoders share a folder with the cache's reader. They are never built here.
foreach(absent JPEG::JPEG TIFF::TIFF pugixml::pugixml)
  add_library(${absent} INTERFACE IMPORTED)
endforeach()
foreach(folder base tasks settings folds records datasets checkpoints trainers bench)
  add_subdirectory(${folder} EXCLUDE_FROM_ALL)
endforeach()

# It looks for its other programs beside itself, and for its libraries in ../lib.
configure_file(${CLEANFOLD_BUNDLE}/bin/cleanfold bin/cleanfold-bundled COPYONLY)
configure_file(${CLEANFOLD_BUNDLE}/bin/cleanfold-dicom bin/cleanfold-dicom COPYONLY)
file(CREATE_LINK ${CLEANFOLD_BUNDLE}/lib ${PROJECT_BINARY_DIR}/lib SYMBOLIC)
configure_file(packaging/bundle-launcher.sh.in bin/cleanfold @ONLY
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
add_custom_target(cleanfold ALL)
add_dependencies(cleanfold cleanfold-worker)

enable_testing()
set(MPIEXEC_EXECUTABLE ${CLEANFOLD_BUNDLE}/bin/mpirun CACHE FILEPATH "")
set(CLEANFOLD_TEST_PYTHON "python3" CACHE STRING "A Python with PyTorch, NumPy, safetensors and pytest")
add_test(NAME e2e.gpu COMMAND ${CLEANFOLD_TEST_PYTHON} -B -m pytest -q -rs
  ${PROJECT_SOURCE_DIR}/tests/e2e/test_gpu.py ${PROJECT_SOURCE_DIR}/tests/e2e/test_gpu_steps.py
  --build ${PROJECT_BINARY_DIR})
set_tests_properties(e2e.gpu PROPERTIES LABELS "e2e;gpu" TIMEOUT 1800 SKIP_RETURN_CODE 77)
