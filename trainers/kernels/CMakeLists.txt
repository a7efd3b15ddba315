cleanfold_library(kernels SOURCES convolution.cpp kernels.cpp normalization.cpp pooling.cpp stencil.cpp
                                  winograd.cpp)

# simd/ is compiled once for each instruction set. Its register tiles need -O3 in every kind of build.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mfma)
  foreach(set IN ITEMS avx2 avx512)
    add_library(cleanfold_${set} OBJECT
      simd/channels.cpp simd/products.cpp simd/tiles.cpp simd/updates.cpp simd/windows.cpp)
    target_link_libraries(cleanfold_${set} PRIVATE cleanfold_options)
    target_compile_options(cleanfold_${set} PRIVATE -O3 ${${set}_flags})
    target_compile_definitions(cleanfold_${set} PRIVATE CLEANFOLD_SIMD=${set})
    target_sources(cleanfold_kernels PRIVATE $<TARGET_OBJECTS:cleanfold_${set}>)
  endforeach()
endif()

if(CLEANFOLD_CUDA)
  # Instead of LibTorch's flags: code for every generation that the toolkit knows, and PTX for later ones.
  # nvcc is asked itself, as an old CMake's list has generations that a new toolkit lacks.
  set(CMAKE_CUDA_FLAGS "")
  add_library(cleanfold_cuda_kernels STATIC cuda/normalization.cu)
  target_include_directories(cleanfold_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(cleanfold_cuda_kernels PRIVATE -arch=all-major -Wno-deprecated-gpu-targets)
  set_target_properties(cleanfold_cuda_kernels PROPERTIES
    CUDA_ARCHITECTURES OFF CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None POSITION_INDEPENDENT_CODE ON)
endif()
