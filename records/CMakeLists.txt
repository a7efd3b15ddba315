cleanfold_library(records PROFILE plain
  SOURCES channel.cpp fold_files.cpp identity.cpp lease.cpp outputs.cpp run_record.cpp test_results.cpp
          tuning.cpp
  PUBLIC cleanfold_folds)
