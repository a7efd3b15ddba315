add_library(cleanfold_options INTERFACE)
target_include_directories(cleanfold_options INTERFACE ${PROJECT_SOURCE_DIR})
# Without contraction, splits and resized pixels are the same with and without FMA instructions.
target_compile_options(cleanfold_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${CLEANFOLD_WERROR}>:-Werror>)

# cleanfold_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...]) makes cleanfold_NAME.
function(cleanfold_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(cleanfold_${name} STATIC ${arg_SOURCES})
  target_link_libraries(cleanfold_${name} PUBLIC cleanfold_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
