#pragma once

#include "trainers/device/link.hpp"

namespace cleanfold {

/// Does the job that the supervisor sends, and returns the report for it: an "outcome" (done, failed,
/// stopped or crashed), a "message", and the "findings" for result.json.
Json train_fold(Link& link);

}  // namespace cleanfold
