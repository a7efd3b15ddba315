cleanfold_library(reports
  SOURCES comparison.cpp differences.cpp entrants.cpp history.cpp numbers.cpp out_of_fold.cpp predictions.cpp
          remarks.cpp summary.cpp summary_tables.cpp table.cpp tensorboard.cpp
          formats/csv.cpp formats/escape.cpp formats/formats.cpp
          statistics/bootstrap.cpp statistics/delong.cpp statistics/ranking.cpp statistics/weighted_metric.cpp
  PUBLIC cleanfold_records)
target_include_directories(cleanfold_reports SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
