#include "trainers/loop/state.hpp"

namespace cleanfold::trainers {

TrainingState::TrainingState(const settings::Settings& settings)
    : precision(precision_named(settings.train.precision)), scaler(Scaler::fresh(settings.scaler)) {}

void TrainingState::save(checkpoints::Snapshot& snapshot) const {
  snapshot.values.update({{"position", position},
                          {"precision", name_of(precision)},
                          {"scaler", scaler},
                          {"rate_factor", rate_factor},
                          {"health", health},
                          {"history", history},
                          {"timing", timing},
                          {"best", best},
                          {"kept_position", kept_position}});
  snapshot.put("best", best_weights);
  snapshot.put("kept", kept_weights);
}

void TrainingState::load(const checkpoints::Snapshot& snapshot) {
  const Json& values = snapshot.values;
  values.at("position").get_to(position);
  precision = precision_named(values.at("precision"));
  values.at("scaler").get_to(scaler);
  values.at("rate_factor").get_to(rate_factor);
  values.at("health").get_to(health);
  values.at("history").get_to(history);
  values.at("timing").get_to(timing);
  values.at("best").get_to(best);
  values.at("kept_position").get_to(kept_position);
  best_weights = snapshot.take("best");
  kept_weights = snapshot.take("kept");
  for (checkpoints::TensorMap* weights : {&best_weights, &kept_weights}) {
    for (auto& [name, tensor] : *weights) tensor = tensor.clone();  // detach from the mapped file
  }
}

}  // namespace cleanfold::trainers
