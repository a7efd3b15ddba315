cleanfold_tests(records SOURCES records_test.cpp LINK cleanfold_records)
