cleanfold_torch_library(trainer_tests
  SOURCES augment_test.cpp feed_test.cpp kernel_choice_test.cpp models_test.cpp operators_test.cpp pt2_test.cpp
          safetensors_test.cpp weights_test.cpp
  PUBLIC cleanfold_trainers cleanfold_test_support libzip::zip)
set_source_files_properties(models_test.cpp PROPERTIES COMPILE_DEFINITIONS TEST_PYTHON="${CLEANFOLD_TEST_PYTHON}")
cleanfold_tests(trainers
  SOURCES $<TARGET_OBJECTS:cleanfold_trainer_tests> loop_test.cpp
  LINK cleanfold_trainers cleanfold_hub
  REFERENCE)

foreach(set IN ITEMS avx2 avx512)
  if(TARGET cleanfold_${set})
    add_test(NAME trainers.${set}_stays_in_its_namespace COMMAND_EXPAND_LISTS
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/namespace_test.sh ${set} $<TARGET_OBJECTS:cleanfold_${set}>)
  endif()
endforeach()
