#pragma once

#include "trainers/device/link.hpp"

namespace cleanfold::trainers {

/// Does the job that the supervisor sends.
records::AttemptReport train_fold(Link& link);

}  // namespace cleanfold::trainers
