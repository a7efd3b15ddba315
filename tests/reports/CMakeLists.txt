cleanfold_library(made_up_run PROFILE test SOURCES made_up_run.cpp PUBLIC cleanfold_reports cleanfold_test_support)
cleanfold_tests(reports
  SOURCES escape_test.cpp plot_test.cpp predictions_test.cpp report_test.cpp statistics_test.cpp
          reference_arm_test.cpp
  LINK cleanfold_made_up_run
  REFERENCE)
