cleanfold_torch_library(trainer_tests SOURCES models_test.cpp safetensors_test.cpp weights_test.cpp
  PUBLIC cleanfold_trainers cleanfold_test_support)
set_source_files_properties(models_test.cpp PROPERTIES COMPILE_DEFINITIONS TEST_PYTHON="${CLEANFOLD_TEST_PYTHON}")
cleanfold_tests(trainers
  SOURCES $<TARGET_OBJECTS:cleanfold_trainer_tests> loop_test.cpp
  LINK cleanfold_trainers cleanfold_hub
  REFERENCE)
