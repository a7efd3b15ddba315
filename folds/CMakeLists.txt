cleanfold_library(folds PROFILE fast
  SOURCES bags.cpp balance.cpp case_names.cpp coverage.cpp leakage.cpp leaks.cpp log_odds.cpp
          mixed_groups.cpp nnunet.cpp numbering.cpp scoring.cpp split.cpp thresholds.cpp units.cpp validation.cpp
  PUBLIC cleanfold_settings)
