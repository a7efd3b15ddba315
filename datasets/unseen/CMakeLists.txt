target_sources(cleanfold_datasets PRIVATE
  known_labels.cpp list_folder.cpp list_unseen.cpp traces.cpp trained_inputs.cpp unseen.cpp)
