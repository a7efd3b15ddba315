#include "reports/html/report.hpp"

#include "base/console.hpp"
#include "base/manifest.hpp"
#include "reports/publishing/publish.hpp"
#include "runner/commands/commands.hpp"

namespace cleanfold::runner {

int report_command(const fs::path& folder, const fs::path& out) {
  const records::RunRecord run = records::RunRecord::read(folder);
  const fs::path own = run.folder / "report.html";
  const fs::path file =
      out.empty() ? own : (fs::is_directory(out) || !out.has_filename() ? out / "report.html" : out);
  if (fs::weakly_canonical(fs::absolute(file)) == own) {
    const records::Lease lease = reports::lease_run(run.folder);
    const records::RunRecord now =
        records::RunRecord::read(folder);  // the run may have been restarted during the wait
    reports::write_report(now, reports::gather_results(now));
  } else {
    Manifest::beside(file, "report").write(file, reports::html_report(run, reports::gather_results(run)));
  }
  console::write_verbatim(display_path(file) + '\n');
  return exit_done;
}

}  // namespace cleanfold::runner
