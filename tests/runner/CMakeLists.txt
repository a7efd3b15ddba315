cleanfold_tests(runner
  SOURCES mover_test.cpp scheduler_test.cpp supervisor_test.cpp
  LINK cleanfold_runner cleanfold_made_up_run)
