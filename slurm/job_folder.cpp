#include "slurm/job_folder.hpp"

#include <algorithm>

#include "base/lookup.hpp"
#include "base/machine.hpp"
#include "records/run_record.hpp"

namespace cleanfold::slurm {
namespace {

constexpr const char* folder_name = ".slurm";  // an arm's name cannot begin with a dot

}  // namespace

JobFolder JobFolder::next(const fs::path& run) {
  long last = 0;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(run / folder_name, absent))
    last = std::max(last, std::strtol(entry.path().filename().c_str(), nullptr, 10));
  return {run / folder_name / std::to_string(last + 1)};
}

JobFolder JobFolder::of_own_script(const fs::path& run, const std::string& id) {
  return {run / folder_name / ("job-" + id)};
}

std::vector<JobFolder> JobFolder::all(const fs::path& run) {
  std::vector<std::pair<double, fs::path>> found;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(run / folder_name, absent)) {
    if (const fs::path record = JobFolder{entry.path()}.record; exists_now(record))
      found.emplace_back(read_json(record).value("submitted", 0.0), entry.path());
  }
  std::ranges::sort(found);
  std::vector<JobFolder> folders;
  for (const auto& [submitted, path] : found) folders.push_back({path});
  return folders;
}

Jobs JobFolder::jobs() const {
  const Json json = read_json(record);
  return {json.at("ids").get<std::vector<std::string>>(), json.value("cluster", "")};
}

void JobFolder::record_jobs(const Jobs& jobs) const {
  Json json = {{"format", records::results_format}, {"ids", jobs.ids}, {"submitted", unix_seconds()}};
  if (!jobs.cluster.empty()) json["cluster"] = jobs.cluster;
  write_atomically(record, json_document(json));
}

std::vector<Jobs> jobs_by_cluster(const std::vector<JobFolder>& folders) {
  std::vector<Jobs> clusters;
  for (const JobFolder& folder : folders) {
    const Jobs jobs = folder.jobs();
    const auto same = std::ranges::find(clusters, jobs.cluster, &Jobs::cluster);
    if (same == clusters.end()) {
      clusters.push_back(jobs);
    } else {
      same->ids.insert(same->ids.end(), jobs.ids.begin(), jobs.ids.end());
    }
  }
  return clusters;
}

}  // namespace cleanfold::slurm
