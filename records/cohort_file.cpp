#include "records/cohort_file.hpp"

#include "records/fields.hpp"
#include "records/outputs.hpp"

// In the namespace of Attribute, where nlohmann::json looks for them.
namespace cleanfold::tasks {

void to_json(Json& json, const Attribute& value) {
  CLEANFOLD_WRITE_FIELDS(name, is_of_files, levels, codes)
}
void from_json(const Json& json, Attribute& value) {
  CLEANFOLD_READ_FIELDS(name, is_of_files, levels, codes)
}

}  // namespace cleanfold::tasks

namespace cleanfold::records {

void write_cohort(const fs::path& run, const tasks::Cohort& cohort) {
  run_manifest(run).write(run / cohort_file,
                          json_line({{"subgroups", cohort.subgroups}, {"audited", cohort.audited}}) + '\n');
}

tasks::Cohort read_cohort(const fs::path& run, std::size_t samples) {
  const Json json = read_json_if_present(run / cohort_file).value_or(Json::object());
  const auto attributes = [&](const char* key) {
    auto all = json.value(key, std::vector<tasks::Attribute>());
    std::erase_if(all, [&](const tasks::Attribute& one) { return one.codes.size() != samples; });
    return all;
  };
  return {attributes("subgroups"), attributes("audited")};
}

}  // namespace cleanfold::records
