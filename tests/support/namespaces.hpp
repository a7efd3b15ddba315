#pragma once

// Tests use the names of every folder without their namespaces.

namespace cleanfold {

namespace tasks {}
namespace settings {}
namespace folds {}
namespace records {}
namespace datasets {}
namespace checkpoints {}
namespace trainers {}
namespace reports {}
namespace planning {}
namespace runner {}

namespace test {
using namespace tasks;
using namespace settings;
using namespace folds;
using namespace records;
using namespace datasets;
using namespace checkpoints;
using namespace trainers;
using namespace reports;
using namespace planning;
using namespace runner;
}  // namespace test

}  // namespace cleanfold
