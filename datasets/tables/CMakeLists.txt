target_sources(cleanfold_datasets PRIVATE features.cpp)
