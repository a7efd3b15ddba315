#include "runner/exit_status.hpp"

#include "base/console.hpp"
#include "base/log.hpp"
#include "base/problems.hpp"
#include "records/fold_files.hpp"

namespace cleanfold::runner {

int report_errors(const std::function<int()>& command) {
  try {
    const int status = command();
    return status == exit_done && console::output_failed() ? exit_failed : status;
  } catch (const InputError& error) {
    log::error("{}", error.what());
    return exit_bad_input;
  } catch (const std::exception& error) {
    log::error("{}", records::is_disk_full(error) ? records::disk_full_message(error.what()) : error.what());
    return exit_failed;
  }
}

}  // namespace cleanfold::runner
