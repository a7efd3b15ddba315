cleanfold_tests(datasets
  SOURCES archive_test.cpp cache_test.cpp csv_test.cpp fuzz_test.cpp image_test.cpp scan_test.cpp table_test.cpp
  LINK cleanfold_datasets
  REFERENCE)
cleanfold_tests(masks SOURCES mask_test.cpp LINK cleanfold_datasets REFERENCE)
