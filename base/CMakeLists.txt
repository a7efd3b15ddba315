cleanfold_library(base
  SOURCES encoding.cpp files.cpp forking.cpp hash.cpp json.cpp log.cpp machine.cpp parallel.cpp problems.cpp
          console.cpp environment.cpp gpu_driver.cpp lookup.cpp manifest.cpp paths.cpp permissions.cpp
          memory_limit.cpp process.cpp random.cpp text.cpp warning_recorder.cpp
  PUBLIC fmt::fmt spdlog::spdlog nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ICU::uc ICU::data)
target_include_directories(cleanfold_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(machine.cpp PROPERTIES COMPILE_DEFINITIONS CLEANFOLD_VERSION="${PROJECT_VERSION}")
