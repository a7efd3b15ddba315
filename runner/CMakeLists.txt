# MPI's compiler flags would make the plain header unusable.
cleanfold_profile(mpi OPTIONS ${CLEANFOLD_QUICK_TO_COMPILE} HEADERS <nlohmann/json.hpp> LINK MPI::MPI_C)
cleanfold_library(runner PROFILE mpi
  SOURCES display.cpp exit_status.cpp scratch.cpp signals.cpp
          commands/check.cpp commands/compare.cpp commands/doctor.cpp commands/init.cpp commands/job.cpp
          commands/predict.cpp commands/replay.cpp commands/report.cpp commands/run.cpp commands/status.cpp
          commands/submit.cpp
          job/choose_launcher.cpp job/job_attempt.cpp job/launcher.cpp
          predict/ensemble.cpp predict/test_data.cpp
          ranks/cache_help.cpp ranks/launch.cpp ranks/mover.cpp ranks/orchestrator.cpp ranks/rank.cpp
          ranks/scheduler.cpp ranks/stage.cpp ranks/supervisor.cpp ranks/world.cpp ranks/wrap_around.cpp
  PUBLIC cleanfold_planning
  PRIVATE MPI::MPI_C)
target_compile_definitions(cleanfold_runner PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_definitions(cleanfold_runner PRIVATE CLEANFOLD_MPIEXEC="${MPIEXEC_EXECUTABLE}")

add_executable(cleanfold commands/main.cpp)
target_link_libraries(cleanfold PRIVATE cleanfold_runner CLI11::CLI11)
cleanfold_use_profile(cleanfold plain)
add_dependencies(cleanfold cleanfold-worker)
cleanfold_install(cleanfold)
