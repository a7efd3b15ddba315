cleanfold_library(planning PROFILE plain
  SOURCES data_keys.cpp defaults.cpp describe.cpp discard.cpp environment.cpp export_store.cpp exporter.cpp
          final_models.cpp fingerprint.cpp hardware.cpp independence.cpp inputs_file.cpp memory.cpp
          ownership.cpp plan.cpp plan_json.cpp pretrained_weights.cpp recipes.cpp reconcile.cpp resolve.cpp
          resolve_data.cpp run_options.cpp run_permissions.cpp seen_rows.cpp segmentation_plan.cpp splitter.cpp
          unet_cost.cpp worker_program.cpp
          init/column_facts.cpp init/cropping.cpp init/draft.cpp init/geometry.cpp init/init.cpp
          init/intensities.cpp init/locate.cpp init/path_patterns.cpp init/positive.cpp init/roles.cpp
          init/targets.cpp init/training.cpp
  PUBLIC cleanfold_slurm cleanfold_reports cleanfold_datasets cleanfold_hub cleanfold_provenance)
target_include_directories(cleanfold_planning SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
