cleanfold_tests(slurm SOURCES script_test.cpp LINK cleanfold_slurm)
