cleanfold_library(reports SOURCES comparison.cpp predictions.cpp summary.cpp table.cpp
  PUBLIC cleanfold_records)
target_include_directories(cleanfold_reports SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
