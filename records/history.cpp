#include "records/history.hpp"

#include "base/lookup.hpp"
#include "base/text.hpp"
#include "records/scores.hpp"

namespace cleanfold::records {

#define CLEANFOLD_EPOCH_FIELDS \
  epoch, step, train_loss, train_accuracy, lr, gradient_norm, gradient_norm_max, loss_scale, skipped_steps

void to_json(Json& json, const Epoch& value) {
  CLEANFOLD_WRITE_FIELDS(CLEANFOLD_EPOCH_FIELDS)
  if (!value.validation.empty()) json["validation"] = metric_values(value.validation);
}

void from_json(const Json& json, Epoch& value) {
  CLEANFOLD_READ_FIELDS(CLEANFOLD_EPOCH_FIELDS)
  value.validation = metrics_from(json.value("validation", Json::object()));
}

std::vector<Epoch> read_history(const FoldFiles& files) {
  std::vector<Epoch> history;
  if (!exists_now(files.metrics)) return history;
  for (const std::string& text : split(read_file(files.metrics), '\n')) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.is_object() || !line.value("epoch", Json()).is_number_integer()) continue;
    Epoch epoch = line;
    // If an epoch was trained again, its new line replaces the old lines from that epoch on.
    while (!history.empty() && history.back().epoch >= epoch.epoch) history.pop_back();
    history.push_back(std::move(epoch));
  }
  return history;
}

}  // namespace cleanfold::records
