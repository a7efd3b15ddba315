cleanfold_tests(layouts SOURCES catalog_test.cpp init_test.cpp LINK cleanfold_datasets)
