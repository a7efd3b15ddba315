cleanfold_tests(folds
  SOURCES balance_test.cpp leakage_test.cpp mask_scoring_test.cpp metrics_test.cpp nnunet_test.cpp
          scoring_test.cpp split_test.cpp strata_test.cpp thresholds_test.cpp units_test.cpp validation_test.cpp
  LINK cleanfold_folds
  REFERENCE)
