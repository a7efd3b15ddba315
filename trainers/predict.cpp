#include "trainers/predict.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include <list>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/memory_limit.hpp"
#include "folds/units.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/feed/samplers.hpp"
#include "trainers/loop/batches.hpp"
#include "trainers/loop/fold_model.hpp"
#include "trainers/masks/segment.hpp"
#include "trainers/objectives/log_odds.hpp"

namespace cleanfold::trainers {
namespace {

// One fold's network, with that fold's preprocessing of the new samples.
struct Member {
  Member(const records::FoldKey& fold, const records::Recipe& fold_recipe, const tasks::Samples& all,
         const FoldModel& saved, c10::Device device)
      : key(fold),
        recipe(fold_recipe),
        settings(recipe.settings),
        samples(all),
        sources(recipe),
        reader(sources.cache, recipe.features, saved.columns),
        sampler(make_sampler({settings, samples, sources, reader, saved.scaling, device,
                              saved.covariates.apply(recipe.covariates)})),
        model(build_model(model_spec(settings, reader.shape(), samples.classes.size(), recipe.model_file(),
                                     saved.covariates.inputs()),
                          device)),
        objective(make_objective(settings, saved.objective, device)),
        inference(saved.inference) {
    model->load_state(saved.weights);
    model->set_training(false);
  }

  std::size_t pass_size() const { return microbatch_size(sampler->batching(samples.size())); }

  at::Tensor forward(const Microbatch& microbatch) const {
    at::Tensor outputs = forward_pass(*model, microbatch, {}).logits;
    // A softmax over all of a large window would double its memory.
    const at::Tensor telling = sources.masks ? outputs.amax(1).flatten(1) : objective->predictions(outputs);
    const at::Tensor bad = telling.isfinite().all(1).logical_not().nonzero();
    if (bad.numel() == 0) return outputs;
    throw InputError(fmt::format(R"({} gives NaN or infinity for sample "{}"; look for extreme values in it)",
                                 key.name(), samples.ids[microbatch.rows[bad[0][0].item<std::int64_t>()]]));
  }

  records::FoldKey key;
  const records::Recipe& recipe;
  const settings::Settings& settings;
  const tasks::Samples& samples;
  Sources sources;
  Reader reader;
  std::unique_ptr<Sampler> sampler;
  std::unique_ptr<Model> model;
  std::unique_ptr<Objective> objective;
  records::MaskInference inference;
  std::vector<double> thresholds;
};

// `probabilities` is [folds, rows], for the positive class of two.
at::Tensor disagreement_at_thresholds(const std::list<Member>& members, const at::Tensor& probabilities) {
  std::vector<double> thresholds;
  for (const Member& member : members) thresholds.push_back(member.thresholds.at(0));
  const at::Tensor margins =
      probabilities - on_device(thresholds, probabilities.device(), at::kDouble).unsqueeze(1);
  return (margins >= 0).ne(margins.mean(0) >= 0).to(at::kDouble).mean(0);
}

Json predict_samples(const std::list<Member>& members, const tasks::Samples& samples) {
  const std::vector<int> rows =
      folds::scored_rows(samples, members.front().settings, {.held_out = folds::first_rows(samples.size())})
          .held_out;
  std::vector<at::Tensor> of_folds, log_odds_of_folds;
  for (const Member& member : members) {
    std::vector<at::Tensor> microbatches, log_odds;
    for (std::size_t first = 0; first < rows.size(); first += member.pass_size()) {
      const Microbatch microbatch = member.sampler->for_scoring(
          std::span(rows).subspan(first, std::min(member.pass_size(), rows.size() - first)), *member.model,
          Precision::fp32);
      const at::Tensor outputs = member.forward(microbatch).to(at::kDouble);
      microbatches.push_back(member.objective->predictions(outputs));
      log_odds.push_back(member.objective->log_odds(outputs));
    }
    of_folds.push_back(at::cat(microbatches));
    log_odds_of_folds.push_back(at::cat(log_odds));
  }
  const at::Tensor all = at::stack(of_folds);
  const bool has_own_threshold =
      samples.task->is_exclusive && !members.front().settings.metrics.threshold.is_default();
  return {{"rows", rows},
          {"values", values_of(all.mean(0))},
          {"log_odds", values_of(mean_log_odds(at::stack(log_odds_of_folds), 0))},
          {"disagreement",
           values_of(has_own_threshold ? disagreement_at_thresholds(members, all.select(2, samples.positive))
                                       : members.front().objective->disagreement(all))}};
}

Json predict_masks(const std::list<Member>& members, const tasks::Samples& samples, const fs::path& folder,
                   c10::Device device) {
  const Member& first = members.front();
  const std::vector<std::string> stems = folds::mask_stems(samples);
  std::size_t row = 0;
  double share = 0;
  const std::function<void()> heartbeat = [&, reported = steady_seconds()]() mutable {
    if (steady_seconds() - reported < 10) return;
    reported = steady_seconds();
    log::info("predicted {:.0f}% of case {} of {}", 100 * share, row + 1, stems.size());
  };
  std::vector<WindowedNetwork> networks;
  std::vector<records::MaskInference> inferences;
  for (const Member& member : members) {
    networks.push_back({dynamic_cast<const PatchSampler&>(*member.sampler), member.settings,
                        member.inference.flips, [&](const Microbatch& windows, bool) {
                          heartbeat();
                          return member.forward(windows);
                        }});
    inferences.push_back(member.inference);
  }
  std::vector<double> values, disagreement;
  fs::create_directories(folder);
  for (; row < stems.size(); ++row) {
    share = 0;
    PredictedMask mask = segment(networks, samples, first.recipe, static_cast<int>(row), device,
                                 [&](double done) { share = done; });
    mask.keep_largest_components(samples, records::majority_of_components(inferences));
    const datasets::MaskFile file = first.sources.masks->encode(row, mask.classes);
    write_atomically(folder / (stems[row] + file.extension), file.bytes, Durability::unsynced);
    std::ranges::copy(mask.measure(samples, first.sources.masks->original(row), first.settings, heartbeat),
                      std::back_inserter(values));
    disagreement.push_back(mask.disagreement);
  }
  return {{"rows", folds::first_rows(stems.size())}, {"values", values}, {"disagreement", disagreement}};
}

}  // namespace

void predict_ensemble(const fs::path& request, const fs::path& trained) {
  const records::RunRecord record = records::RunRecord::read(request);
  const c10::Device device = open_backend(record.shared(), record.shared().run.device, 0);
  std::list<Member> members;
  for (const auto& [key, recipe] : record.amendments) {
    const records::FoldFiles files(trained, key);
    members.emplace_back(key, recipe, record.samples, FoldModel::read(files.model), device).thresholds =
        records::read_result(files).thresholds;
  }
  const at::NoGradGuard no_grad;
  const Json answer = members.front().sources.masks
                          ? predict_masks(members, record.samples, request / "masks", device)
                          : predict_samples(members, record.samples);
  check_memory_limits();
  write_atomically(request / "ensemble.json", json_line(answer), Durability::unsynced);
}

}  // namespace cleanfold::trainers
