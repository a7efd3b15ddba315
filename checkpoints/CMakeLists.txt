# Without LibTorch, as the plan reads it too.
cleanfold_library(provenance PROFILE plain SOURCES provenance.cpp PUBLIC cleanfold_cache)

cleanfold_torch_library(checkpoints
  SOURCES nnunet_plans.cpp pickle.cpp safetensors.cpp store.cpp weights.cpp
  PUBLIC cleanfold_records)
