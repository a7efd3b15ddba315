add_library(cleanfold_options INTERFACE)
target_include_directories(cleanfold_options INTERFACE ${PROJECT_SOURCE_DIR})
# Without contraction, splits and resized pixels are the same with and without FMA instructions.
target_compile_options(cleanfold_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${CLEANFOLD_WERROR}>:-Werror>)

# cleanfold_profile(NAME [OPTIONS flag...] HEADERS header... [LINK target...])
# A precompiled header, with the flags that all who use it have to share.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
function(cleanfold_profile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;HEADERS;LINK")
  add_library(cleanfold_${name}_flags INTERFACE)
  target_compile_options(cleanfold_${name}_flags INTERFACE ${arg_OPTIONS})
  target_link_libraries(cleanfold_${name}_flags INTERFACE cleanfold_base ${arg_LINK})
  add_library(cleanfold_${name}_header OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_link_libraries(cleanfold_${name}_header PRIVATE cleanfold_${name}_flags)
  target_precompile_headers(cleanfold_${name}_header PRIVATE
    <algorithm> <cmath> <filesystem> <functional> <map> <optional> <set> <fmt/format.h> ${arg_HEADERS})
endfunction()

function(cleanfold_use_profile target profile)
  target_link_libraries(${target} PRIVATE cleanfold_${profile}_flags)
  target_precompile_headers(${target} REUSE_FROM cleanfold_${profile}_header)
endfunction()

# `fast` is for code that touches every sample. The rest waits for files or for LibTorch, and compiles in two
# thirds of the time with -O1.
set(CLEANFOLD_QUICK_TO_COMPILE $<$<CONFIG:Release>:-O1>)
cleanfold_profile(fast)
cleanfold_profile(plain OPTIONS ${CLEANFOLD_QUICK_TO_COMPILE} HEADERS <nlohmann/json.hpp>)

# A target's sources in one folder are compiled as one unit, which instantiates their templates once. Sources
# with flags of their own stay apart.
function(cleanfold_unite_by_folder target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# At the end of the folder, as its subfolders may add sources.
function(cleanfold_unity_build target)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL cleanfold_unite_by_folder ${target})")
endfunction()

# cleanfold_library(NAME [PROFILE name] SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes cleanfold_NAME.
function(cleanfold_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROFILE" "SOURCES;PUBLIC;PRIVATE")
  add_library(cleanfold_${name} STATIC ${arg_SOURCES})
  target_link_libraries(cleanfold_${name} PUBLIC cleanfold_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  cleanfold_unity_build(cleanfold_${name})
  if(arg_PROFILE)
    cleanfold_use_profile(cleanfold_${name} ${arg_PROFILE})
  endif()
endfunction()
