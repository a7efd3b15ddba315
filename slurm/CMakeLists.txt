cleanfold_library(slurm PROFILE plain
  SOURCES allocation.cpp client.cpp job_folder.cpp milestones.cpp quoting.cpp script.cpp this_job.cpp
  PUBLIC cleanfold_records)
