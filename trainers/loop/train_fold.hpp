#pragma once

#include "trainers/device/link.hpp"

namespace cleanfold {

/// Does the job that the supervisor sends.
AttemptReport train_fold(Link& link);

}  // namespace cleanfold
