# MPI's compiler flags would make the plain header unusable.
cleanfold_profile(mpi OPTIONS ${CLEANFOLD_QUICK_TO_COMPILE} HEADERS <nlohmann/json.hpp> LINK MPI::MPI_C)
cleanfold_library(runner PROFILE mpi
  SOURCES job/choose_launcher.cpp job/go.cpp job/job.cpp job/launcher.cpp
          plan/describe.cpp plan/environment.cpp plan/hardware.cpp plan/plan.cpp plan/reconcile.cpp plan/resolve.cpp
          plan/resolve_data.cpp plan/discard.cpp plan/ownership.cpp plan/splitter.cpp
          plan/pretrained_weights.cpp plan/run_permissions.cpp plan/seen_rows.cpp
          plan/independence.cpp plan/inputs_file.cpp predict/command.cpp predict/ensemble.cpp predict/test_data.cpp
          ranks/launch.cpp ranks/orchestrator.cpp ranks/rank.cpp ranks/scheduler.cpp ranks/supervisor.cpp
          ranks/cache_help.cpp ranks/stage.cpp ranks/world.cpp ranks/mover.cpp ranks/wrap_around.cpp plan/data_keys.cpp
          check.cpp commands.cpp compare.cpp display.cpp doctor.cpp init.cpp report.cpp run.cpp signals.cpp status.cpp
          scratch.cpp submit.cpp worker_program.cpp
  PUBLIC cleanfold_slurm cleanfold_reports cleanfold_datasets cleanfold_hub cleanfold_provenance
  PRIVATE MPI::MPI_C)
target_compile_definitions(cleanfold_runner PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set_source_files_properties(ranks/launch.cpp PROPERTIES COMPILE_DEFINITIONS CLEANFOLD_MPIEXEC="${MPIEXEC_EXECUTABLE}")

add_executable(cleanfold main.cpp quick_start.cpp)
target_link_libraries(cleanfold PRIVATE cleanfold_runner CLI11::CLI11)
cleanfold_use_profile(cleanfold plain)
add_dependencies(cleanfold cleanfold-worker)
cleanfold_install(cleanfold)
