#include "trainers/loop/checkpointer.hpp"

#include <ATen/ATen.h>

#include "base/log.hpp"
#include "base/memory_limit.hpp"
#include "records/identity.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {

void Checkpointer::resume() {
  std::vector<std::string> damaged;
  auto snapshot = store_.load(damaged);
  if (snapshot) {
    records::check_identity(fold_.run, fold_.job.key, snapshot->values.value("identity", Json()),
                            fold_.files.checkpoints);
    // Each part's memory is released before the next part is read.
    fold_.model->load_state(snapshot->take("model"));
    snapshot->drop("model");
    state_.load(*snapshot);
    for (const char* part : {"best", "kept"}) snapshot->drop(part);
    if (snapshot->values.contains("optimizer_steps")) optimizer_.load(*snapshot);
    log::info("resuming from the checkpoint of step {}", state_.position.step);
  }
  if (!fold_.process_group->leads()) return;
  for (const std::string& message : damaged) {
    fold_.link.warn(fmt::format(
        "{}; going on from {}", message,
        snapshot ? fmt::format("the last good one, of step {}", state_.position.step) : "the start"));
  }
}

Checkpointer::Action Checkpointer::due_action() {
  if (fold_.link.stop_requested()) return stop;
  // While the last write is still running, postpone the next checkpoint, unless every step must be saved.
  const double interval = fold_.settings.run.checkpoint_seconds;
  if (store_.is_saving() && interval > 0) return none;
  return steady_seconds() - last_saved_ >= interval ? save : none;
}

void Checkpointer::carry_out(int action) {
  if (action != none) check_memory_limits();
  if (action != none && fold_.process_group->leads()) {
    const ProfilerRange range("checkpoint");
    checkpoints::Snapshot snapshot;
    {
      const Timer timer(state_.timing.checkpoint);
      store_.wait();  // before copying, so that there is never more than one copy
      snapshot.put("model", fold_.model->state());
      if (action != save_trained) optimizer_.save(snapshot);
      for (auto& [name, tensor] : snapshot.tensors) {
        if (action == save) tensor = tensor.detach().to(at::kCPU, tensor.scalar_type(), false, /*copy=*/true);
      }
    }
    state_.save(snapshot);  // on the CPU its tensors need no copy; see copy_weights()
    const Timer timer(state_.timing.checkpoint);
    for (auto& [name, tensor] : snapshot.tensors) {
      if (action == save) tensor = tensor.cpu();
    }
    if (identity_.is_null()) identity_ = records::identity_of(fold_.run, fold_.job.key, fold_.choices);
    snapshot.values["identity"] = identity_;
    snapshot.values["keeps_outliers"] = fold_.keeps_outliers;
    if (action == save) {
      store_.start_saving(std::move(snapshot));
    } else {
      store_.save(snapshot);
    }
    last_saved_ = steady_seconds();
  }
  if (action == stop) throw Stopped();
}

}  // namespace cleanfold::trainers
