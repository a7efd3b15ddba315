cleanfold_tests(runner SOURCES hardware_test.cpp mover_test.cpp scheduler_test.cpp LINK cleanfold_runner)
