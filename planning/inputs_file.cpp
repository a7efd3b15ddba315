#include "planning/inputs_file.hpp"

#include <fmt/format.h>

namespace cleanfold::planning {
namespace {

constexpr const char* file_name = "inputs.json";

}  // namespace

void record_inputs(const Plan& plan, const records::RunRecord& record) {
  Json known = read_json_if_present(record.folder / file_name).value_or(Json::object());
  for (std::size_t i = 0; i < plan.facts.size(); ++i)
    known[plan.record.arms[i].recipe.hashes.at("data")] = datasets::inputs_to_json(*plan.facts[i].inputs);
  Json needed = Json::object();
  for (const records::FoldKey& key : record.keys_with_finals()) {
    const std::string& hash = record.recipe_of(key).hashes.at("data");
    if (known.contains(hash) && !needed.contains(hash)) needed[hash] = std::move(known[hash]);
  }
  write_atomically(record.folder / file_name, json_line(needed) + '\n');
}

datasets::TrainedInputs read_inputs(const records::RunRecord& run, const records::Recipe& recipe) {
  const fs::path file = run.folder / file_name;
  try {
    return datasets::inputs_from_json(
        read_json_if_present(file).value_or(Json::object()).at(recipe.hashes.at("data")));
  } catch (const Json::exception&) {
    throw InputError(
        fmt::format("{} is gone, or does not describe the run's data; put it back, or run the experiment "
                    "again, which writes it and trains no finished fold twice",
                    display_path(file)));
  }
}

}  // namespace cleanfold::planning
