target_sources(cleanfold_cache PRIVATE edges.cpp)
target_sources(cleanfold_datasets PRIVATE
  categories.cpp features.cpp graph.cpp missing_labels.cpp numbers.cpp path_pattern.cpp targets.cpp)
target_link_libraries(cleanfold_datasets PRIVATE cleanfold_folds)
