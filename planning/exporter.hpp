#pragma once

#include "planning/export_store.hpp"
#include "planning/plan.hpp"
#include "settings/experiment.hpp"

namespace cleanfold::planning {

/// Has the user's Python export the networks that need it. Python is started only for an export that neither
/// the run nor the user's cache holds.
class Exporter {
 public:
  Exporter(const RunOptions& options, Plan& plan) : options_(options), plan_(plan) {}

  /// Fills in Recipe::exported, for samples of `shape`. The arm's settings must be resolved, and its
  /// pretrained weights fetched. Throws InputError with the reason alone.
  void add(const settings::Arm& arm, const std::vector<std::int64_t>& shape, records::Recipe& recipe);

 private:
  StoredExport obtain(const settings::Settings& settings, const Json& request, const Json& whereabouts);
  StoredExport find_or_make(const settings::Settings& settings, Json request, const Json& whereabouts) const;

  const RunOptions& options_;
  Plan& plan_;
  // By request, so that arms with one network start Python once.
  std::map<std::string, StoredExport> obtained_;
  std::map<std::string, std::string> failures_;
};

/// Copies the plan's exports into its run directory, where compute nodes find them without Python.
void keep_exports(const Plan& plan);
/// Makes the recipes name those copies.
void use_kept_exports(records::RunRecord& record);

}  // namespace cleanfold::planning
