cleanfold_library(reports SOURCES predictions.cpp summary.cpp table.cpp PUBLIC cleanfold_records)
