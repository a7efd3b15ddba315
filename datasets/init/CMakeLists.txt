target_sources(cleanfold_datasets PRIVATE
  column_facts.cpp draft.cpp geometry.cpp init.cpp intensities.cpp locate.cpp path_patterns.cpp positive.cpp
  roles.cpp targets.cpp training.cpp)
