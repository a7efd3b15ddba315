if(CLEANFOLD_CUDA)
  set(gpu_source device/gpu_cuda.cpp device/graph_cuda.cpp device/norm_cuda.cpp)
  set(gpu_libraries cleanfold_cuda_kernels CUDA::cudart nccl::nccl nvtx::nvtx)
else()
  set(gpu_source device/gpu_absent.cpp)
  # The tests link a simulated GPU in its place.
  set_source_files_properties(${gpu_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_subdirectory(kernels)
cleanfold_torch_library(trainers
  SOURCES doctor.cpp inspect.cpp output_checks.cpp predict.cpp
          amp/precision.cpp
          device/anomaly.cpp device/backend.cpp device/errors.cpp device/host_memory.cpp device/link.cpp
          device/process_group.cpp device/transfer.cpp
          feed/augment.cpp feed/bag_sampler.cpp feed/covariates.cpp feed/foreground_scaling.cpp
          feed/graph_sampler.cpp feed/inputs.cpp feed/outliers.cpp feed/patch_sampler.cpp feed/reader.cpp
          feed/row_scaler.cpp feed/sampler.cpp feed/scaling.cpp feed/shared_work.cpp feed/sides.cpp
          feed/smoothing.cpp feed/sources.cpp feed/warp.cpp feed/window.cpp
          health/diagnosis.cpp health/health.cpp health/layer_stats.cpp health/probabilities.cpp
          health/replay_command.cpp health/step_snapshot.cpp health/trace.cpp
          loop/batches.cpp loop/bucketed_all_reduce.cpp loop/checkpointer.cpp loop/evaluator.cpp loop/flat.cpp
          loop/flat_buffers.cpp loop/fold.cpp loop/frozen_body.cpp loop/gpu_stepper.cpp loop/guard.cpp
          loop/held_out_masks.cpp loop/journal.cpp loop/loader.cpp loop/optimizer.cpp
          loop/running_statistics.cpp loop/saliency.cpp loop/state.cpp loop/step_graph.cpp loop/stepper.cpp
          loop/train_fold.cpp loop/trainer.cpp loop/weights_copy.cpp
          masks/segment.cpp masks/sliding_window.cpp
          models/adaptation.cpp models/exported.cpp models/factories.cpp models/initializer.cpp
          models/joint_head.cpp models/known_weights.cpp models/model.cpp models/network.cpp
          models/nnunet_weights.cpp models/output.cpp models/plugin.cpp models/pretrained.cpp
          models/reinitialize.cpp models/resnet.cpp models/script_graph.cpp models/scripted.cpp
          models/simple.cpp models/unet.cpp
          objectives/classification.cpp objectives/log_odds.cpp objectives/multilabel.cpp
          objectives/objective.cpp objectives/ordinal.cpp objectives/regression.cpp objectives/segmentation.cpp
          operators/batch_norm.cpp operators/binding.cpp operators/convolution.cpp operators/cross_entropy.cpp
          operators/engine.cpp operators/gpu_norm.cpp operators/instance_norm.cpp operators/norm_backward.cpp
          operators/norm_hook.cpp operators/pooling.cpp operators/recurrent.cpp
          pass/microbatch.cpp pass/operator_watch.cpp pass/pass.cpp
          pt2/archive.cpp pt2/binding.cpp pt2/freezing.cpp pt2/graph.cpp pt2/graph_reader.cpp pt2/package.cpp
          pt2/program.cpp pt2/rewrites.cpp
          ${gpu_source}
  PUBLIC cleanfold_checkpoints cleanfold_cache cleanfold_kernels cleanfold_provenance
  PRIVATE libzip::zip ${gpu_libraries} ${CMAKE_DL_LIBS})
# It touches every value of every batch, and does not use LibTorch.
set_source_files_properties(feed/row_scaler.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
add_subdirectory(plugin)

cleanfold_torch_library(worker_main SOURCES main.cpp PUBLIC cleanfold_trainers)
add_executable(cleanfold-worker $<TARGET_OBJECTS:cleanfold_worker_main>)
target_link_libraries(cleanfold-worker PRIVATE cleanfold_trainers)
cleanfold_install(cleanfold-worker)
