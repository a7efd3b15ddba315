#pragma once

#include "reports/summary.hpp"
#include "tasks/attribute.hpp"

namespace cleanfold::reports {

/// The attributes that predict the label by themselves, the strongest first, without their `within`.
///
/// Each sample is ranked by the share of positives that its level has in the other four of five folds. That
/// is a shortcut if, for some class, label or half of a target's range, its AUC is at least 0.65, and is
/// above chance at the 1% level after Bonferroni's correction, with each group counted once. Where the
/// scores count groups, their labels are tried too.
std::vector<Shortcut> find_shortcuts(const tasks::Samples& samples,
                                     const std::vector<tasks::Attribute>& attributes, const Summary& summary);

}  // namespace cleanfold::reports
