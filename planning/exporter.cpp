#include "planning/exporter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <set>

#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "planning/data_keys.hpp"
#include "settings/architectures.hpp"
#include "settings/grid.hpp"

namespace cleanfold::planning {
namespace {

std::string python_program() {
  return environment_variable("CLEANFOLD_PYTHON").value_or("python3");
}

fs::path exporter_script() {
  return executable_path().parent_path().parent_path() / "share/cleanfold/python/export_for_plan.py";
}

// One folder for each folder of the user's code, and for each Python as far as that can be told without
// starting it.
fs::path cache_of_exports(const settings::Settings& settings, const fs::path& code) {
  const fs::path home = environment_variable("HOME").value_or(fs::temp_directory_path());
  const fs::path users = environment_variable("XDG_CACHE_HOME").value_or(home / ".cache");
  const std::string python = python_program();
  Hasher hasher;
  hasher.add_field(code.string()).add_field(python).add_field(exporter_script().string());
  hasher.add_field(environment_variable("PYTHONPATH").value_or(""));
  if (python.find('/') == std::string::npos) hasher.add_field(environment_variable("PATH").value_or(""));
  return cache_folder(settings, users / "cleanfold") / "exports" / hasher.hex().substr(0, 16);
}

// A folder that is removed at the end of its scope.
struct DraftFolder {
  explicit DraftFolder(const fs::path& parent) : path(parent / ("draft-" + unique_token())) {
    std::error_code failure;
    if (fs::create_directories(path, failure)) return;
    throw InputError(
        fmt::format("its export cannot be written to {} ({}); name another folder in run.cache_dir",
                    display_path(parent), failure.message()));
  }
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

// python/cleanfold/exporting/answer.py is the other side.
Json ask_python(const Json& request, const fs::path& folder) {
  write_atomically(folder / "request.json", json_line(request), Durability::unsynced);
  Captured run;
  try {
    run = run_command({{python_program(), exporter_script(), folder}});
  } catch (const std::system_error& error) {
    throw InputError(fmt::format(
        "Python exports this network once for each run, and \"{}\" cannot be started ({}). Install Python "
        "with "
        "PyTorch 2.10 or later, as with `pip install torch numpy`, or name one in CLEANFOLD_PYTHON",
        python_program(), error.code().message()));
  }
  const std::optional<Json> answer = read_json_if_present(folder / "answer.json");
  if (!answer && run.exit.signal == SIGKILL) {
    throw InputError(fmt::format(
        "{} was killed during the export, as happens when memory runs out. The export's check trains on up "
        "to three "
        "samples on the CPU: give this command more memory, as in an interactive job, or use a smaller input",
        python_program()));
  }
  if (!answer) {
    const std::vector<std::string> lines = split(trim(run.errors), '\n');
    const auto last_lines = std::span(lines).last(std::min<std::size_t>(lines.size(), 8));
    throw InputError(fmt::format("{} ended with {} before the export was done{}{}", python_program(),
                                 run.exit.describe(), run.errors.empty() ? "" : ":\n  ",
                                 fmt::join(last_lines, "\n  ")));
  }
  if (answer->contains("error")) throw InputError(answer->at("error").get<std::string>());
  return *answer;
}

Json blueprint_of(const settings::Settings& s, const std::vector<std::int64_t>& shape, std::size_t outputs) {
  const auto function = settings::python_function(s.model.file);
  const std::size_t colon = s.model.arch.find(':');
  return {{"library", function ? "python" : s.model.arch.substr(0, colon)},
          {"name", function ? function->name : s.model.arch.substr(colon + 1)},
          {"input_shape", settings::network_input_shape(s, shape)},
          {"outputs", outputs},
          {"gives_masks", s.data.task->has_masks},
          {"args", Json::parse(s.model.args.json)}};
}

// The modes in which the arm's candidates are trained.
std::set<std::string> training_modes(const settings::Arm& arm) {
  std::set<std::string> modes;
  for (const settings::Arm& candidate : settings::candidates_of(arm)) {
    modes.insert(candidate.settings.model.freeze ? "frozen" : "training");
    if (candidate.settings.train.patch != arm.settings.train.patch)
      throw InputError(
          "it is exported for one size of input, so train.patch cannot be in [tune]; use [sweep]");
  }
  return modes;
}

// Of the function's name and of all the user's files that it depends on.
std::string hash_of_code(const std::string& function, const Json& sources) {
  std::multiset<std::string> hashes;
  for (const std::string hash : sources) hashes.insert(hash);
  return hash_bytes(fmt::format("{} {}", function, hashes));
}

}  // namespace

// `whereabouts` are the paths in the request. They may change without making it another request.
StoredExport Exporter::find_or_make(const settings::Settings& settings, Json request,
                                    const Json& whereabouts) const {
  const std::string id = hash_bytes(json_line(request));
  const auto function = settings::python_function(settings.model.file);
  const fs::path code = function ? function->file.parent_path() : fs::path();
  // `submit` has already exported anew for a job that starts over.
  const bool renews = options_.starts_over() && options_.job_folder.empty();
  const ExportStore kept(plan_.record.folder / records::exports_folder);
  if (auto found = renews ? std::nullopt : kept.find(id, code)) return *found;
  const ExportStore cache(cache_of_exports(settings, code));
  if (auto found = cache.find(id, code);
      found && has_same_environment(*found) && found->answer.value("is_cacheable", true))
    return *found;

  const bool converts = request.contains("weights");
  const double began = steady_seconds();
  if (!converts) log::info("exporting {} with {}", settings::network_name(settings), python_program());
  request.merge_patch(whereabouts);
  const DraftFolder draft(cache.folder());
  StoredExport made =
      cache.add(id, ask_python(request, draft.path), draft.path / "result", converts ? ".pth" : ".pt2", code);
  if (!converts) log::info("exported and checked in {}", format_seconds(steady_seconds() - began));
  return made;
}

StoredExport Exporter::obtain(const settings::Settings& settings, const Json& request,
                              const Json& whereabouts) {
  const std::string key = json_line(request) + json_line(whereabouts);
  if (failures_.contains(key)) throw InputError(failures_.at(key));
  try {
    if (!obtained_.contains(key))
      obtained_[key] = plan_.exports.emplace_back(find_or_make(settings, request, whereabouts));
  } catch (const InputError& error) {
    failures_[key] = error.what();
    throw;
  }
  return obtained_.at(key);
}

void Exporter::add(const settings::Arm& arm, const std::vector<std::int64_t>& shape,
                   records::Recipe& recipe) {
  const settings::Settings& s = arm.settings;
  const auto function = settings::python_function(s.model.file);
  Json network = blueprint_of(s, shape, settings::network_outputs(s, plan_.record.samples.classes.size()));
  const Json place = {{"place", function ? function->file.string() : ""}};
  const std::set<std::string> modes = training_modes(arm);
  const bool freezes = modes.contains("frozen");
  const StoredExport graphs = obtain(s,
                                     {{"network", network},
                                      {"code", function ? hash_file(function->file) : ""},
                                      {"modes", modes},
                                      {"backbone", freezes ? s.model.backbone : ""},
                                      {"head", freezes ? s.model.head : ""},
                                      {"is_graph", s.is_graph()},
                                      {"has_class_numbers", s.data.task->is_exclusive}},
                                     {{"network", place}});
  records::ModelExport exported = graphs.answer;
  exported.graphs = graphs.file;
  if (function) {
    recipe.hashes["model.file"] = hash_of_code(function->name, graphs.answer.at("sources"));
  } else if (!recipe.weights.empty()) {
    exported.weights = obtain(s, {{"network", network}, {"weights", recipe.hashes.at("model.pretrained")}},
                              {{"network", place}, {"weights", recipe.weights.string()}})
                           .file;
  }
  network.update(place);
  exported.network = std::move(network);
  recipe.exported = std::move(exported);
}

void keep_exports(const Plan& plan) {
  const ExportStore kept(plan.record.folder / records::exports_folder);
  for (const StoredExport& exported : plan.exports) kept.keep(exported);
}

void use_kept_exports(records::RunRecord& record) {
  const auto redirect = [&](records::Recipe& recipe) {
    if (!recipe.exported) return;
    for (fs::path* file : {&recipe.exported->graphs, &recipe.exported->weights}) {
      if (!file->empty()) *file = record.folder / records::exports_folder / file->filename();
    }
  };
  for (records::ArmRecord& arm : record.arms) redirect(arm.recipe);
  for (auto& [key, recipe] : record.amendments) redirect(recipe);
}

}  // namespace cleanfold::planning
