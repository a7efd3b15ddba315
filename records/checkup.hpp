#pragma once

#include <functional>

#include "base/machine.hpp"
#include "records/fields.hpp"

namespace cleanfold::records {

/// The result of one check of `cleanfold doctor`.
struct Checkup {
  std::string subject;  // "cpu", "cuda:0", "nccl", "mpi" or "slurm"
  std::string name;
  std::string outcome;  // "passed", "failed" or "skipped"
  std::string detail;
  double seconds = 0;
  CLEANFOLD_JSON_FIELDS(Checkup, subject, name, outcome, detail, seconds)

  /// Runs and times `attempt`, which returns the detail text on success and throws on failure.
  static Checkup of(std::string subject, std::string name, const std::function<std::string()>& attempt) {
    Checkup checkup{std::move(subject), std::move(name), "passed"};
    const double began = steady_seconds();
    try {
      checkup.detail = attempt();
    } catch (const std::exception& error) {
      const std::string_view message = error.what();
      checkup.outcome = "failed";
      checkup.detail = message.substr(0, message.find('\n'));
    }
    checkup.seconds = steady_seconds() - began;
    return checkup;
  }
};

}  // namespace cleanfold::records
