cleanfold_library(configs
  SOURCES schema/declarations.cpp schema/experiment.cpp schema/rules.cpp schema/schema.cpp schema/write.cpp
  PUBLIC cleanfold_base
  PRIVATE tomlplusplus::tomlplusplus)
