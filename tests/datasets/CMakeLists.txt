# The tests look for it beside themselves, as cleanfold does.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
file(CREATE_LINK ../../bin/cleanfold-dicom ${PROJECT_BINARY_DIR}/tests/bin/cleanfold-dicom SYMBOLIC)

cleanfold_tests(datasets
  SOURCES archive_test.cpp cache_test.cpp csv_test.cpp fuzz_test.cpp image_test.cpp scan_test.cpp table_test.cpp
  LINK cleanfold_datasets
  REFERENCE)
cleanfold_tests(drafts SOURCES cache_draft_test.cpp LINK cleanfold_datasets)
cleanfold_tests(masks SOURCES mask_cache_test.cpp mask_test.cpp LINK cleanfold_datasets REFERENCE)
cleanfold_tests(identities SOURCES copies_test.cpp group_spelling_test.cpp LINK cleanfold_datasets)
