#include "trainers/predict.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include <list>
#include <numeric>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/memory_limit.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/feed/samplers.hpp"
#include "trainers/loop/batches.hpp"
#include "trainers/loop/fold_model.hpp"
#include "trainers/loop/sliding_window.hpp"
#include "trainers/objectives/log_odds.hpp"

namespace cleanfold::trainers {
namespace {

// One fold's network, with that fold's preprocessing of the new samples.
struct Member {
  Member(const records::FoldKey& fold, const records::Recipe& recipe, const tasks::Samples& all,
         const FoldModel& saved, c10::Device device)
      : key(fold),
        settings(recipe.settings),
        samples(all),
        sources(recipe),
        reader(sources.cache, recipe.features, saved.columns),
        sampler(make_sampler({settings, samples, sources, reader, saved.scaling, device})),
        model(build_model(model_spec(settings, reader.shape(), samples.classes.size(), recipe.model_file()),
                          device)),
        objective(make_objective(settings, saved.objective, device)) {
    model->load_state(saved.weights);
    model->set_training(false);
  }

  std::size_t pass_size() const { return microbatch_size(sampler->batching(samples.size())); }

  at::Tensor forward(const Microbatch& microbatch) const {
    at::Tensor outputs = forward_pass(*model, microbatch, {}).logits;
    const at::Tensor bad = objective->predictions(outputs).isfinite().all(1).logical_not().nonzero();
    if (bad.numel() == 0) return outputs;
    throw InputError(fmt::format(R"({} gives NaN or infinity for sample "{}"; look for extreme values in it)",
                                 key.name(), samples.ids[microbatch.rows[bad[0][0].item<std::int64_t>()]]));
  }

  records::FoldKey key;
  const settings::Settings& settings;
  const tasks::Samples& samples;
  Sources sources;
  Reader reader;
  std::unique_ptr<Sampler> sampler;
  std::unique_ptr<Model> model;
  std::unique_ptr<Objective> objective;
};

Json predict_samples(const std::list<Member>& members, const tasks::Samples& samples) {
  std::vector<int> rows(samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<at::Tensor> of_folds, log_odds_of_folds;
  for (const Member& member : members) {
    std::vector<at::Tensor> microbatches, log_odds;
    for (std::size_t first = 0; first < rows.size(); first += member.pass_size()) {
      const Microbatch microbatch = member.sampler->whole(
          std::span(rows).subspan(first, std::min(member.pass_size(), rows.size() - first)));
      const at::Tensor outputs = member.forward(microbatch).to(at::kDouble);
      microbatches.push_back(member.objective->predictions(outputs));
      log_odds.push_back(member.objective->log_odds(outputs));
    }
    of_folds.push_back(at::cat(microbatches));
    log_odds_of_folds.push_back(at::cat(log_odds));
  }
  const at::Tensor all = at::stack(of_folds);
  return {{"values", values_of(all.mean(0))},
          {"log_odds", values_of(mean_log_odds(at::stack(log_odds_of_folds), 0))},
          {"disagreement", values_of(members.front().objective->disagreement(all))}};
}

// The folds are averaged on the original grid, the only grid that amended folds are sure to share.
Json predict_masks(const std::list<Member>& members, const tasks::Samples& samples, const fs::path& folder,
                   c10::Device device) {
  const datasets::MaskCache& masks = *members.front().sources.masks;
  const std::vector<std::string> stems = folds::mask_stems(samples);
  const std::size_t classes = samples.classes.size();
  std::vector<double> values, disagreement;
  fs::create_directories(folder);
  double reported = steady_seconds();
  for (int row = 0; row < std::ssize(stems); ++row) {
    std::vector<std::int64_t> shape = masks.placement(row).original;
    shape.insert(shape.begin(), std::ssize(samples.classes));
    at::Tensor sums;  // on the device of the first fold's probabilities
    std::vector<at::Tensor> opinions;
    for (const Member& member : members) {
      SlidingWindow sliding_window(shape[0], member.sampler->grid_of(row),
                                   member.sources.masks->placement(row), member.settings, device);
      dynamic_cast<const PatchSampler&>(*member.sampler)
          .slide_over(row, member.pass_size(), [&](auto windows, const Microbatch& microbatch) {
            sliding_window.add(windows, member.forward(microbatch));
          });
      opinions.push_back(
          sliding_window.on_original_grid([&](std::int64_t c, const at::Tensor& probabilities) {
            if (!sums.defined()) sums = probabilities.new_zeros(shape);
            sums[c].add_(probabilities.to(sums.device()));
          }));
    }
    const at::Tensor mask = sums.argmax(0).to(at::kByte).cpu();
    const datasets::MaskFile file = masks.encode(row, bytes_of(mask));
    write_atomically(folder / (stems[row] + file.extension), file.bytes, Durability::unsynced);
    std::ranges::copy(overlap_counts(mask, masks.original(row), classes), std::back_inserter(values));
    double agreement = 0;
    for (const at::Tensor& opinion : opinions)
      agreement += mean_dice(overlap_counts(opinion, bytes_of(mask), classes));
    disagreement.push_back(1 - agreement / static_cast<double>(opinions.size()));
    if (steady_seconds() - reported < 10) continue;
    reported = steady_seconds();
    log::info("predicted {} of {} cases", row + 1, stems.size());
  }
  return {{"values", values}, {"disagreement", disagreement}};
}

}  // namespace

void predict_ensemble(const fs::path& request, const fs::path& trained) {
  const records::RunRecord record = records::RunRecord::read(request);
  const c10::Device device = open_backend(record.shared(), record.shared().run.device, 0);
  std::list<Member> members;
  for (const auto& [key, recipe] : record.amendments)
    members.emplace_back(key, recipe, record.samples, FoldModel::read(records::FoldFiles(trained, key).model),
                         device);
  const at::NoGradGuard no_grad;
  const Json answer = members.front().sources.masks
                          ? predict_masks(members, record.samples, request / "masks", device)
                          : predict_samples(members, record.samples);
  check_memory_limits();
  write_atomically(request / "ensemble.json", json_line(answer), Durability::unsynced);
}

}  // namespace cleanfold::trainers
