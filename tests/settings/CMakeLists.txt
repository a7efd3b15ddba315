cleanfold_tests(settings SOURCES experiment_test.cpp grid_test.cpp schema_test.cpp LINK cleanfold_settings)
