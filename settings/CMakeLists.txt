cleanfold_library(settings PROFILE plain
  SOURCES architectures.cpp arm_names.cpp assignment.cpp declarations.cpp declare_augment.cpp declare_data.cpp
          declare_results.cpp declare_running.cpp declare_training.cpp experiment.cpp grid.cpp rules.cpp
          schema.cpp unet_stages.cpp write.cpp
  PUBLIC cleanfold_tasks
  PRIVATE tomlplusplus::tomlplusplus)
