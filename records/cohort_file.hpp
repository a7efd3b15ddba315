#pragma once

#include "base/files.hpp"
#include "tasks/attribute.hpp"

// RUN/cohort.json. It follows the last plan, and no result depends on it.
namespace cleanfold::records {

inline constexpr const char* cohort_file = "cohort.json";

void write_cohort(const fs::path& run, const tasks::Cohort& cohort);
/// Empty if there is no such file for this many samples.
tasks::Cohort read_cohort(const fs::path& run, std::size_t samples);

}  // namespace cleanfold::records
