target_sources(cleanfold_cache PRIVATE encoding.cpp mask_cache.cpp regrid.cpp)
target_sources(cleanfold_datasets PRIVATE
  blur.cpp census.cpp choose_encoding.cpp class_table.cpp mask_list.cpp mask_sources.cpp masks.cpp segments.cpp
  transparency.cpp values_rule.cpp)
