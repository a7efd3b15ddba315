if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_executable(bench-peak EXCLUDE_FROM_ALL peak.cpp)
  target_link_libraries(bench-peak PRIVATE cleanfold_options Threads::Threads)
  target_compile_options(bench-peak PRIVATE -O3 -march=native -mavx2 -mfma)
  target_compile_definitions(bench-peak PRIVATE CLEANFOLD_SIMD=native)
endif()

add_executable(bench-decode EXCLUDE_FROM_ALL decode.cpp)
target_link_libraries(bench-decode PRIVATE cleanfold_datasets)
