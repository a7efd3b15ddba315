cleanfold_library(configs PROFILE plain
  SOURCES schema/arm_names.cpp schema/assignment.cpp schema/declarations.cpp schema/declared/data.cpp
          schema/declared/running.cpp schema/declared/training.cpp schema/experiment.cpp schema/grid.cpp
          schema/rules.cpp schema/schema.cpp schema/write.cpp
  PUBLIC cleanfold_base
  PRIVATE tomlplusplus::tomlplusplus)
