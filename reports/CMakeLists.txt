cleanfold_library(reports PROFILE plain
  SOURCES audit_advice.cpp audit_tables.cpp compared_arms.cpp comparison.cpp differences.cpp escape.cpp
          numbers.cpp out_of_fold.cpp predictions.cpp remarks.cpp summary.cpp summary_tables.cpp table.cpp
          tensorboard.cpp
          audit/audit.cpp audit/label_errors.cpp audit/shortcuts.cpp audit/subgroups.cpp
          formats/csv.cpp formats/formats.cpp
          gathering/gather.cpp
          html/axis.cpp html/checklist.cpp html/classes.cpp html/composition.cpp html/conclusion.cpp
          html/copies.cpp html/curves.cpp html/findings.cpp html/forest.cpp html/markup.cpp html/overlap.cpp
          html/page.cpp html/pictures.cpp html/plot.cpp html/repeating.cpp html/report.cpp html/residuals.cpp
          html/scores.cpp html/svg.cpp html/timeline.cpp html/training.cpp html/worst_cases.cpp
          methods/methods.cpp methods/recipe.cpp
          publishing/publish.cpp
          statistics/bootstrap.cpp statistics/delong.cpp
  PUBLIC cleanfold_records
  PRIVATE cleanfold_cache)
target_include_directories(cleanfold_reports SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
