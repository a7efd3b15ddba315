#include "tests/reports/made_up_run.hpp"

#include "records/identity.hpp"
#include "records/tuning.hpp"
#include "reports/html/report.hpp"
#include "tests/reports/examples.hpp"

namespace cleanfold::test {

MadeUpRun::MadeUpRun(const RunShape& shape) : shape_(shape) {
  Random random(0);
  record = {
      scratch.path(), random_example(*shape.task, shape.classes, shape.samples, random).samples, {Split()}};
  for (int row = 0; row < shape.samples; ++row) record.splits[0].push_back(row % shape.folds);
  Recipe recipe{.hashes = {{"data", "0"}}};
  recipe.settings.data.task = shape.task;
  recipe.settings.metrics.primary = shape.task->default_metric(3);
  recipe.settings.model.arch = "mlp";
  recipe.settings.preprocess.normalize.all = "train";
  recipe.settings.train.precision = "fp32";
  recipe.settings.train.resolve_defaults();
  record.arms = {{"a", recipe}, {"b", recipe}};
}

void MadeUpRun::finish(const Json& more) {
  Random random(1);
  double clock = 0;
  for (const FoldKey& key : record.keys()) {
    const FoldFiles files = record.files_of(key);
    Outputs outputs =
        random_example(*shape_.task, shape_.classes, shape_.samples / shape_.folds, random).outputs;
    for (int& row : outputs.rows) row = row * shape_.folds + key.fold;
    std::string history;
    for (int epoch = 1; epoch <= shape_.epochs; ++epoch)
      history += json_line({{"epoch", epoch}, {"step", 4 * epoch}, {"train_loss", random.uniform()}}) + '\n';
    const std::vector<Attempt> attempts = {{"host", 0, 1, clock, clock + 1, Outcome::done}};
    FoldResult result{.status = FoldStatus::done,
                      .metrics = score(record.samples, outputs),
                      .health = {Verdict::healthy, 8},
                      .training = TrainingReport{.scored_epoch = shape_.epochs,
                                                 .samples = {.held_out = outputs.rows.size()},
                                                 .identity = identity_of(record, key)}};
    result.set_attempts(key, attempts);
    Json stored = result;
    stored.update(more);
    ++clock;
    scratch.write(files.metrics, history);
    scratch.write(files.attempts, json_line(attempts));
    scratch.write(files.predictions, json_line(outputs_to_json(record.samples, outputs)));
    scratch.write(files.result, json_line(stored));
  }
}

std::string MadeUpRun::report() const {
  return html_report(record, gather_results(record));
}

}  // namespace cleanfold::test
