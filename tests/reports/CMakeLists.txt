cleanfold_tests(reports
  SOURCES escape_test.cpp statistics_test.cpp
  LINK cleanfold_reports
  REFERENCE)
