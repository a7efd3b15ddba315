cleanfold_library(folds
  SOURCES balance.cpp coverage.cpp leakage.cpp metrics.cpp scoring.cpp numbering.cpp split.cpp validation.cpp
  PUBLIC cleanfold_configs)
