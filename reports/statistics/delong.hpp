#pragma once

#include "tasks/ranking.hpp"

namespace cleanfold::reports {

struct DeLong {
  double auc_a;  // NaN unless both classes occur
  double auc_b;
  double z;  // NaN if a class has fewer than two samples, or the difference has no variance
  double p;  // two-sided
};

/// DeLong, DeLong and Clarke-Pearson's test of two AUCs on the same samples. It assumes independent samples.
/// Ties count half. Takes linear time.
DeLong delong_test(const std::vector<tasks::Ranked>& a, const std::vector<tasks::Ranked>& b);

}  // namespace cleanfold::reports
