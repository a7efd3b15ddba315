cleanfold_torch_library(checkpoints SOURCES pickle.cpp safetensors.cpp store.cpp weights.cpp PUBLIC cleanfold_records)
