cleanfold_library(records PROFILE plain
  SOURCES channel.cpp cohort_file.cpp final_model.cpp fold_files.cpp fold_result.cpp history.cpp identity.cpp
          incident.cpp lease.cpp messages.cpp outputs.cpp predictions_file.cpp run_record.cpp scores.cpp
          test_results.cpp tuning.cpp
  PUBLIC cleanfold_folds)
