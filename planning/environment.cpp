#include "planning/environment.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "settings/schema.hpp"

namespace cleanfold::planning {
namespace {

void add_once(Json& list, const Json& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

}  // namespace

void record_environment(const Plan& plan, const records::RunRecord& run, const std::string& mpi_version) {
  Json versions = {{"cleanfold", version()}, {"compiler", __VERSION__}, {"mpi", mpi_version}};
  versions.update(plan.versions);

  const fs::path file = run.folder / "environment.json";
  Json environment = read_json_if_present(file).value_or(Json{{"format", records::results_format},
                                                              {"versions", versions},
                                                              {"driver", versions.value("driver", Json())},
                                                              {"devices", Json::array()},
                                                              {"hosts", Json::array()},
                                                              {"changes", Json::array()}});
  for (const auto& [name, now] : versions.items()) {
    const Json was = environment.at("versions").value(name, Json());
    if (was == now || was.is_null()) continue;
    const std::string change =
        fmt::format("{} was {}, is now {}", name, settings::toml_value(was), settings::toml_value(now));
    log::warn(
        "the environment changed since the run began: {}. Folds from before and after may differ in their "
        "numerics; --restart runs them all alike",
        change);
    add_once(environment["changes"], change);
  }
  for (std::size_t rank = 0; rank < plan.ranks.size(); ++rank) {
    const RankInfo& info = plan.ranks[rank];
    add_once(environment["hosts"], info.host);
    add_once(environment["devices"], run.shared().run.device == "cuda" ? info.gpus.at(plan.gpu_of_rank[rank])
                                                                       : Json{{"name", processor_name()}});
  }
  environment["warnings"] = plan.warnings;
  environment["leaks"] = plan.leaks;
  environment["data_hash"] = run.arms.front().recipe.hashes.at("data");
  for (const records::ArmRecord& arm : run.arms) environment["hashes"][arm.name] = arm.recipe.hashes;
  write_atomically(file, json_document(environment));
}

}  // namespace cleanfold::planning
