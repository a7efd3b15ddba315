cleanfold_tests(layouts SOURCES catalog_test.cpp LINK cleanfold_datasets)
