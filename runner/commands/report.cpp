#include "reports/html/report.hpp"

#include "base/console.hpp"
#include "base/manifest.hpp"
#include "reports/publishing/publish.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold {

int report_command(const fs::path& folder, const fs::path& out) {
  const RunRecord run = RunRecord::read(folder);
  const fs::path own = run.folder / "report.html";
  const fs::path file =
      out.empty() ? own : (fs::is_directory(out) || !out.has_filename() ? out / "report.html" : out);
  if (fs::weakly_canonical(fs::absolute(file)) == own) {
    const Lease lease = lease_run(run.folder);
    const RunRecord now = RunRecord::read(folder);  // the run may have been restarted during the wait
    write_report(now, gather_results(now));
  } else {
    Manifest::beside(file, "report").write(file, html_report(run, gather_results(run)));
  }
  console::write_verbatim(display_path(file) + '\n');
  return exit_done;
}

}  // namespace cleanfold
