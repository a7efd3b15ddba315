cleanfold_tests(folds
  SOURCES balance_test.cpp leakage_test.cpp metrics_test.cpp split_test.cpp validation_test.cpp
  LINK cleanfold_folds
  REFERENCE)
