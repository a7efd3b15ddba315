#include "reports/audit/audit.hpp"

#include "records/cohort_file.hpp"
#include "reports/audit/label_errors.hpp"
#include "reports/audit/shortcuts.hpp"
#include "reports/audit/subgroups.hpp"
#include "reports/comparison.hpp"

namespace cleanfold::reports {

void add_subgroups_and_audit(Summary& summary, const records::RunRecord& run,
                             const std::vector<FoldOutputs>& outputs) {
  constexpr std::size_t most_broken_down = 5;
  const tasks::Cohort cohort = records::read_cohort(run.folder, run.samples.size());
  summary.cohort = cohort_by_fold(run, summary, cohort.subgroups);
  summary.audit.attributes = cohort.audited.size();
  summary.audit.shortcuts = find_shortcuts(run.samples, cohort.audited, summary);
  if (summary.resamples == 0) return;  // the primary metric cannot be computed

  const std::span shortcuts(summary.audit.shortcuts);
  for (std::size_t i = 0; i < summary.arms.size(); ++i) {
    ArmSummary& arm = summary.arms[i];
    for (const tasks::Attribute& attribute : cohort.subgroups)
      arm.breakdowns.push_back(break_down(run, summary, arm, outputs[i], attribute));
    for (Shortcut& shortcut :
         shortcuts.first(i < few_arms ? std::min(shortcuts.size(), most_broken_down) : 0)) {
      const auto attribute = std::ranges::find(cohort.audited, shortcut.attribute, &tasks::Attribute::name);
      shortcut.within.push_back(break_down(run, summary, arm, outputs[i], *attribute));
    }
  }
  find_label_errors(run, outputs, summary);
}

}  // namespace cleanfold::reports
