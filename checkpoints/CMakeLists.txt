cleanfold_torch_library(checkpoints SOURCES safetensors.cpp store.cpp PUBLIC cleanfold_records)
