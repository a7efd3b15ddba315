cleanfold_tests(tables
  SOURCES features_test.cpp graph_test.cpp targets_test.cpp
  LINK cleanfold_datasets
  REFERENCE)
