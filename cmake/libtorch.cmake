# Defines cleanfold_torch, the one way to LibTorch, and CLEANFOLD_CUDA.

# LibTorch's package probes for a GPU unless it is told the architectures. cleanfold's kernels name their own.
if(NOT DEFINED TORCH_CUDA_ARCH_LIST AND NOT DEFINED ENV{TORCH_CUDA_ARCH_LIST})
  set(TORCH_CUDA_ARCH_LIST 8.0)
endif()
find_package(Torch 2.10 REQUIRED)

add_library(cleanfold_torch INTERFACE)
target_link_libraries(cleanfold_torch INTERFACE torch)

# The zip and the wheel carry another version of fmt among their headers, so ours has to be found first.
get_target_property(fmt_includes fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
list(GET fmt_includes 0 fmt_include)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/first)
file(CREATE_LINK ${fmt_include}/fmt ${PROJECT_BINARY_DIR}/first/fmt SYMBOLIC)
target_include_directories(cleanfold_torch SYSTEM BEFORE INTERFACE ${PROJECT_BINARY_DIR}/first)

get_filename_component(torch_library_dir ${TORCH_LIBRARY} DIRECTORY)
if(TARGET torch_cuda)
  set(CLEANFOLD_CUDA ON)
  find_package(CUDAToolkit REQUIRED)
  # A wheel's NCCL lies beside it, and is the one that LibTorch loads.
  set(nccl_hints ${torch_library_dir}/../../nvidia/nccl $ENV{NCCL_ROOT} $ENV{NCCL_HOME} ${CUDAToolkit_TARGET_DIR})
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_hints} PATH_SUFFIXES include REQUIRED)
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 NAMES_PER_DIR HINTS ${nccl_hints} ${torch_library_dir} PATH_SUFFIXES lib REQUIRED)
  add_library(nccl::nccl UNKNOWN IMPORTED)
  set_target_properties(nccl::nccl PROPERTIES
    IMPORTED_LOCATION ${NCCL_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR})
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h REQUIRED
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${torch_library_dir}/../../nvidia PATH_SUFFIXES nvtx/include cu13/include)
  add_library(nvtx::nvtx INTERFACE IMPORTED)
  set_target_properties(nvtx::nvtx PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${NVTX_INCLUDE_DIR})
else()
  set(CLEANFOLD_CUDA OFF)
endif()

cleanfold_profile(torch OPTIONS ${CLEANFOLD_QUICK_TO_COMPILE} HEADERS <ATen/ATen.h> <nlohmann/json.hpp>
  LINK cleanfold_torch)

function(cleanfold_torch_library name)
  cleanfold_library(${name} PROFILE torch ${ARGN})
  target_link_libraries(cleanfold_${name} PUBLIC cleanfold_torch)
endfunction()

# Installed programs find the libraries that they were built against, wherever those lie. The build tree's get
# the same path, as CMake would pad theirs with empty entries, which stand for the working directory.
function(cleanfold_install target)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${torch_library_dir};${library_dir}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target})
endfunction()
