cleanfold_library(tasks PROFILE fast
  SOURCES calibration.cpp classification.cpp fit.cpp learning.cpp metrics.cpp multilabel.cpp
          notable_cases.cpp ordinal.cpp ranking.cpp regression.cpp samples.cpp segmentation.cpp task.cpp
          weighted_metric.cpp
          masks/class_map.cpp masks/comparison.cpp masks/components.cpp masks/surfaces.cpp
  PUBLIC cleanfold_base)
