cleanfold_tests(base SOURCES files_test.cpp process_test.cpp random_test.cpp text_test.cpp)
