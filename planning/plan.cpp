#include "planning/plan.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/groups/clues.hpp"
#include "datasets/loading/load.hpp"
#include "folds/leakage.hpp"
#include "folds/thresholds.hpp"
#include "planning/data_keys.hpp"
#include "planning/defaults.hpp"
#include "planning/exporter.hpp"
#include "planning/independence.hpp"
#include "planning/memory.hpp"
#include "planning/pretrained_weights.hpp"
#include "planning/resolve.hpp"
#include "planning/splitter.hpp"
#include "planning/worker_program.hpp"
#include "records/tuning.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"

namespace cleanfold::planning {
namespace {

// A MONAI datalist supplies folds even if no setting asks for them.
void take_supplied_folds(settings::Settings& settings, const datasets::Dataset& data) {
  if (!data.supplied_folds.empty() && settings.folds.column.empty() && settings.folds.file.empty())
    settings.folds.column = "fold";
}

// A column is audited if some arm with images is not given it. Among tables, only if no arm is.
tasks::Cohort joint_cohort(const std::vector<const datasets::Dataset*>& of_arms) {
  const auto has_images = [](const datasets::Dataset* data) { return data->features.empty(); };
  const bool any_has_images = std::ranges::any_of(of_arms, has_images);
  std::set<std::string> seen;
  for (const datasets::Dataset* data : of_arms) {
    for (const tasks::Feature& feature : data->features) {
      if (!any_has_images) seen.insert(feature.name);
    }
  }
  tasks::Cohort cohort;
  for (const datasets::Dataset* data : of_arms) {
    if (cohort.subgroups.size() < data->cohort.subgroups.size()) cohort.subgroups = data->cohort.subgroups;
    if (has_images(data) != any_has_images) continue;
    for (const tasks::Attribute& attribute : data->cohort.audited) {
      if (seen.insert(attribute.name).second) cohort.audited.push_back(attribute);
    }
  }
  return cohort;
}

// With each category counted as an input. A fold has fewer if its training part lacks one.
std::int64_t coded_inputs(const std::vector<tasks::Feature>& features) {
  std::int64_t inputs = 0;
  for (const tasks::Feature& feature : features)
    inputs += std::max<std::int64_t>(1, std::ssize(feature.categories));
  return inputs;
}

class Planner {
 public:
  Planner(const RunOptions& options, const PlanOptions& planning, Problems& problems)
      : options_(options),
        planning_(planning),
        problems_(problems),
        experiment_(settings::load_experiment(options.experiment, options.overrides)) {
    plan_.record.folder = options.run_folder();
    plan_.ranks = planning.ranks;
    if (!options.starts_over()) earlier_ = records::RunRecord::read_if_present(plan_.record.folder);
  }

  Plan make() {
    check_arm_names();
    for (settings::Arm& arm : experiment_.arms) add_arm(arm);
    problems_.throw_if_errors();
    plan_.cohort = joint_cohort(data_of_arm_);
    for (const std::string& name : plan_.record.shared().metrics.by) {
      if (std::ranges::count(plan_.cohort.subgroups, name, &tasks::Attribute::name) > 0) continue;
      problems_.error(fmt::format(
          R"(metrics.by: there is no column "{}", and no files to read it from; remove it)", name));
    }
    for (std::size_t i = 0; i < experiment_.arms.size(); ++i) add_network(i);
    problems_.throw_if_errors();
    plan_.leaks = splitter_.report_leaks(plan_.record, problems_);

    const records::Inspection inspection = inspect_models();
    plan_.versions = inspection.versions;
    choose_folds();
    for (std::size_t i = 0; i < experiment_.arms.size(); ++i) check_weights(i);
    plan_.warnings = problems_.warnings();
    if (planning_.depth == datasets::Depth::decode && planning_.for_this_machine && !plan_.chosen.empty())
      resolve_hardware(plan_, earlier_, options_.jobs, inspection.gpus, problems_, inspection.driver_fault);
    problems_.throw_if_errors();
    check_memory(plan_, data_of_arm_, options_.restart, problems_);
    problems_.throw_if_errors();
    for (std::size_t i = 0; i < experiment_.arms.size(); ++i)
      experiment_.arms[i].settings = plan_.record.arms[i].recipe.settings;
    settings::warn_about_settings(experiment_, problems_);
    return std::move(plan_);
  }

 private:
  void check_arm_names() {
    std::vector<std::string> names;
    for (const settings::Arm& arm : experiment_.arms) names.push_back(arm.name);
    for (const std::string& name : options_.arms) {
      if (std::ranges::count(names, name) > 0) continue;
      throw InputError(fmt::format("--arm {}: no such arm{}; the experiment has {}", name,
                                   did_you_mean(name, names), list_some(names)));
    }
  }

  std::size_t arms_with_bags() const {
    return std::ranges::count_if(experiment_.arms,
                                 [](const settings::Arm& arm) { return arm.settings.data.bags; });
  }

  void add_arm(settings::Arm& arm) {
    const std::optional<datasets::Dataset>& data = dataset_of(arm.settings);
    records::Recipe recipe;
    add_model_files(arm, recipe);
    if (!data) return;
    take_supplied_folds(arm.settings, *data);
    unscaled_.push_back(arm.settings.preprocess.normalize.all == "auto");
    if (arms_with_bags() > 0 && arms_with_bags() < experiment_.arms.size())
      resolve(arm.settings.metrics.primary,
              "group_" + data->samples.task->default_metric(data->samples.classes.size()));
    resolve_from_data(arm, *data, problems_);
    data_of_arm_.push_back(&*data);
    check_inner_splits(arm.settings);
    recipe.tune = arm.tune;
    recipe.settings = arm.settings;
    recipe.cache = data->cache;
    recipe.masks = data->masks;
    recipe.edges = data->edges;
    recipe.features = data->features;
    recipe.covariates = data->covariates;
    recipe.spacings = data->spacings;
    if (planning_.depth == datasets::Depth::decode) {
      Hasher hasher;
      for (const std::string& hash : data->content_hashes) hasher.add(hash);
      for (const std::string& hash : data->other_hashes) hasher.add(hash);
      recipe.hashes["data"] = hasher.hex();
    }
    plan_.record.arms.push_back({arm.name, std::move(recipe)});
    plan_.facts.push_back({data->layout, data->notes});
    add_inputs(arm.settings, *data, plan_.facts.back());
    if (!data->features.empty()) plan_.facts.back().layout.shape[0] = coded_inputs(data->features);
  }

  void add_inputs(const settings::Settings& settings, const datasets::Dataset& data, ArmFacts& facts) {
    const auto [entry, is_new] = inputs_.try_emplace(&data);
    if (is_new) entry->second = std::make_shared<datasets::TrainedInputs>(datasets::inputs_of(data));
    if (is_new) std::ranges::copy(data.files, std::back_inserter(plan_.data_files));
    facts.inputs = entry->second;
    if (!is_new || settings.data.test.empty()) return;
    const auto test = check_test_data(
        {settings, data.samples, data.features, *facts.inputs, data.covariates.features}, data.cache,
        cache_folder(settings, planning_.default_cache), planning_.depth, problems_);
    if (!test) return;
    plan_.test_samples = test->data.samples.size();
    plan_.test_hashes.insert(test->hash());
    std::ranges::copy(test->data.files, std::back_inserter(plan_.data_files));
    std::ranges::copy(test->data.notes, std::back_inserter(facts.notes));
  }

  const std::optional<datasets::Dataset>& dataset_of(settings::Settings& settings) {
    const auto [entry, is_new] = datasets_.try_emplace(data_key(settings));
    std::optional<datasets::Dataset>& data = entry->second;
    if (!is_new) return data;
    data = datasets::load_dataset(settings, cache_folder(settings, planning_.default_cache), planning_.depth,
                                  problems_);
    if (!data) return data;
    records::RunRecord& record = plan_.record;
    take_supplied_folds(settings, *data);
    settings::Settings of_all_arms = settings;
    of_all_arms.data.bags = arms_with_bags() == experiment_.arms.size();
    splitter_.add(*data, of_all_arms, earlier_, record, problems_);
    // Beside images, a few columns are often equal for different patients.
    const bool any_has_files = std::ranges::any_of(
        experiment_.arms, [](const settings::Arm& arm) { return !arm.settings.data.input.empty(); });
    if (!record.splits.empty() && !data->content_hashes.empty() && data->layout.shape.size() == 1 &&
        (data->features.empty() || !any_has_files)) {
      folds::report_identical_samples(record.samples, data->content_hashes, record.splits, problems_,
                                      data->chance_pairs);
    }
    datasets::report_subject_clues(*data, record.samples, settings, earlier_ && earlier_->first_format == 1,
                                   problems_);
    return data;
  }

  void check_inner_splits(settings::Settings settings) {
    if (settings.tuned) settings.train.select = "best";
    if (!settings.has_validation_split() && settings.folds.train_fraction == 1) return;
    for (int repeat = 0; repeat < std::ssize(plan_.record.splits); ++repeat) {
      const folds::Split& split = plan_.record.splits[repeat];
      for (int fold = 0, folds = folds::fold_count(split); fold < folds; ++fold) {
        try {
          const tasks::Samples& samples = plan_.record.samples;
          const folds::FoldRows rows =
              folds::rows_of_fold(samples, split, settings, {settings.seed, repeat, fold});
          if (settings.metrics.threshold.needs_validation())
            folds::warn_of_few_cases(samples, folds::scored_rows(samples, settings, rows), problems_);
        } catch (const InputError& error) {
          problems_.error(error.what());
          return;
        }
      }
    }
  }

  void add_model_files(const settings::Arm& arm, records::Recipe& recipe) {
    const settings::Settings::Model& model = arm.settings.model;
    const auto function = settings::python_function(model.file);
    const fs::path& file = function ? function->file : model.file;
    if (fs::is_regular_file(file)) {
      recipe.hashes["model.file"] = hash_file(file);
    } else if (!file.empty()) {
      problems_.error(arm.where("model.file") + ": " + no_such_file(file, display_path(file)));
    }
    if (model.pretrained.empty()) return;
    try {
      pretrained_.fetch(model.pretrained, recipe);
    } catch (const InputError& error) {
      problems_.error(fmt::format("{}: {}", arm.where("model.pretrained"), error.what()));
    }
  }

  // After all other checks of the arms, as an export takes many seconds.
  void add_network(std::size_t i) {
    const settings::Arm& arm = experiment_.arms[i];
    records::Recipe& recipe = plan_.record.arms[i].recipe;
    try {
      if (settings::architecture_of(arm.settings).needs_export)
        exporter_.add(arm, plan_.facts[i].layout.shape, recipe);
    } catch (const InputError& error) {
      problems_.error(fmt::format("{}: {}: {}", arm.where(settings::network_key(arm.settings)),
                                  settings::network_name(arm.settings), error.what()));
    }
    if (unscaled_[i] && recipe.brings_weights())
      require_known_scale(arm, *data_of_arm_[i], begun_recipes(earlier_, options_, arm.name), recipe,
                          problems_);
  }

  void check_weights(std::size_t i) {
    const settings::Arm& arm = experiment_.arms[i];
    pretrained_.configure(arm, unscaled_[i], begun_recipes(earlier_, options_, arm.name),
                          plan_.record.arms[i].recipe, plan_.facts[i], problems_);
    check_pretraining(plan_, i, *data_of_arm_[i], arm.where("model.pretrained"), problems_);
  }

  // Whether the arm continues a run of format 1 with the same model and batch settings.
  bool goes_on_from_format_1(const records::ArmRecord& arm) const {
    const auto passes = [](const records::Recipe& recipe) {
      const settings::Settings& s = recipe.settings;
      return std::tie(s.train.batch_size, s.train.accumulate, s.model.arch, s.model.freeze, recipe.tune);
    };
    return earlier_ && earlier_->first_format == 1 &&
           std::ranges::any_of(
               begun_recipes(earlier_, options_, arm.name),
               [&](const records::Recipe* begun) { return passes(*begun) == passes(arm.recipe); });
  }

  // Inspects each arm's model, then the models of [tune] candidates that change the model or the microbatch
  // size.
  records::Inspection inspect_models() {
    std::vector<records::ArmRecord>& arms = plan_.record.arms;
    std::vector<records::ModelRequest> requests;
    std::vector<std::size_t> arm_of_request;
    const auto ask = [&](std::size_t arm, const settings::Settings& settings) {
      arm_of_request.push_back(arm);
      const records::Recipe& recipe = arms[arm].recipe;
      requests.push_back({settings::settings_to_json(settings), plan_.facts[arm].layout.shape,
                          plan_.record.samples.classes.size(), recipe.model_file(),
                          recipe.converted_weights(), recipe.standardizes_targets(),
                          goes_on_from_format_1(arms[arm]), leaves_stages_open(experiment_.arms[arm]),
                          coded_inputs(recipe.covariates.features)});
    };
    for (std::size_t i = 0; i < arms.size(); ++i) ask(i, arms[i].recipe.settings);
    for (std::size_t i = 0; i < arms.size(); ++i) {
      std::set<Json> tried;
      for (const Json& candidate : arms[i].recipe.tune) {
        Json changes;
        for (const auto& [key, value] : candidate.items()) {
          if (key.starts_with("model.") || key == "train.batch_size" || key == "train.accumulate")
            changes[key] = value;
        }
        if (tried.insert(changes).second && tried.size() > 1)
          ask(i, records::with_candidate(arms[i].recipe.settings, candidate));
      }
    }
    records::Inspection answer = inspect_with_worker(requests, planning_.workers);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const records::ModelFacts& model = answer.models.at(i);
      records::ArmRecord& arm = arms[arm_of_request[i]];
      if (model.error) {
        const std::string error =
            *model.error +
            (model.mismatch_remedy ? pretrained_.remedy(arm.recipe.settings, *model.mismatch_remedy) : "");
        problems_.error(arms.size() == 1 ? error : fmt::format("arm \"{}\": {}", arm.name, error));
        continue;
      }
      if (!model.warning.empty()) problems_.warn(fmt::format("arm \"{}\": {}", arm.name, model.warning));
      if (i < arms.size()) {
        for (const auto& [key, value] : model.from_weights.items())
          settings::find_declaration(key)->field.set(arm.recipe.settings, value);
        refuse_nnunets_own_data(experiment_.arms[i], model.nnunet_dataset, problems_);
        plan_.facts[i].activation_bytes = model.activation_bytes;
        plan_.facts[i].parameters = model.parameters;
        plan_.facts[i].trainable = model.trainable;
        plan_.facts[i].has_3d_weights = model.has_3d_weights;
        for (const std::string& note : model.notes) plan_.facts[i].notes.push_back(arm.name + ": " + note);
      }
    }
    warn_of_unlike_unets(experiment_.arms, arms, problems_);
    return answer;
  }

  void choose_folds() {
    const int folds = folds::fold_count(plan_.record.splits.front());
    for (const int fold : options_.folds) {
      if (fold == records::FoldKey::final_fold) {
        if (!plan_.record.shared().folds.final)
          problems_.error("--fold final: the experiment has no final models; set folds.final = true");
      } else if (fold < 0 || fold >= folds) {
        problems_.error(fmt::format("--fold {}: the folds are numbered 0 to {}", fold, folds - 1));
      }
    }
    const auto picks = [](const auto& list, const auto& value) {
      return list.empty() || std::ranges::count(list, value) > 0;
    };
    for (const records::FoldKey& key : plan_.record.keys_with_finals()) {
      if (picks(options_.arms, key.arm) && picks(options_.folds, key.fold)) plan_.chosen.push_back(key);
    }
  }

  const RunOptions& options_;
  const PlanOptions& planning_;
  Problems& problems_;
  settings::Experiment experiment_;
  std::optional<records::RunRecord> earlier_;  // the run that this plan continues
  std::map<std::string, std::optional<datasets::Dataset>> datasets_;
  std::map<const datasets::Dataset*, std::shared_ptr<const datasets::TrainedInputs>> inputs_;
  Splitter splitter_;
  std::vector<const datasets::Dataset*> data_of_arm_;
  PretrainedWeights pretrained_;
  std::vector<bool> unscaled_;  // for each arm, whether it leaves preprocess.normalize to cleanfold
  Plan plan_;
  Exporter exporter_{options_, plan_};
};

}  // namespace

Plan make_plan(const RunOptions& options, const PlanOptions& planning) {
  Problems problems;
  const auto log_warnings = [&] {
    for (const std::string& warning : problems.warnings()) log::warn("{}", warning);
  };
  try {
    Plan plan = Planner(options, planning, problems).make();
    log_warnings();
    return plan;
  } catch (const std::system_error& error) {
    if (records::is_disk_full(error)) throw;
    throw InputError(error.what());  // an unreadable input, or a folder that cannot be made
  } catch (const InputError&) {
    log_warnings();
    throw;
  }
}

}  // namespace cleanfold::planning
