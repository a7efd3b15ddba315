#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <span>
#include <sstream>

#include "base/console.hpp"
#include "base/environment.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "base/machine.hpp"
#include "reports/formats/formats.hpp"
#include "runner/commands/commands.hpp"
#include "runner/job/job_attempt.hpp"
#include "runner/ranks/launch.hpp"
#include "settings/write.hpp"

namespace cleanfold::runner {
namespace {

constexpr const char* exit_statuses =
    "Exit status: 0 done; 1 a fold or a write failed; 2 bad settings or data; 75 stopped early, run again to "
    "continue.";

void add_experiment_options(CLI::App& command, planning::RunOptions& options) {
  command.add_option("EXP", options.experiment, "The experiment's TOML file")->required()->type_name("");
  command
      .add_option("-j,--jobs", options.jobs, "Ranks to start (default: one for each GPU, or for each core)")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  command.add_option("--out", options.out, "The run directory (default: runs/ and the file's stem)")
      ->type_name("DIR");
  command.add_option("--set", options.overrides, "Override a setting in every arm; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--arm", options.arms, "Only this arm; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--fold", options.folds, "Only this fold, from 0, or `final`; may be repeated")
      ->transform([](const std::string& text) {
        constexpr int number = records::FoldKey::final_fold;
        return text == records::fold_label(number) ? std::to_string(number) : text;
      })
      ->type_name("I")
      ->allow_extra_args(false);
  auto* restart = command.add_flag("--restart", options.restart,
                                   "Discard the chosen arms and folds, and start them over");
  command
      .add_flag("--amend", options.amend,
                "Run the chosen folds (default: the failed ones) again with changed settings")
      ->excludes(restart);
}

void add_job_options(CLI::App& command, planning::RunOptions& options) {
  add_experiment_options(command, options);
  command.add_option("--folder", options.job_folder)->group("");
  command.add_option("--only", options.only)->group("");
}

int dispatch(int argc, char** argv) {
  CLI::App app("Cross-validation of deep networks, each fold in a clean process.", "cleanfold");
  app.set_version_flag("--version", "cleanfold " + version());
  app.footer(exit_statuses);
  app.require_subcommand(0, 1);
  int status = exit_done;

  InitOptions guessing;
  CLI::App* init = app.add_subcommand("init", "Look at the data and print an experiment file for it");
  init->add_option("DATA", guessing.data, "A table, an archive or a folder")->required()->type_name("");
  init->add_option("--minutes", guessing.minutes, "How long each fold may take")
      ->check(CLI::Range(0.01, 1e6).description(""))
      ->type_name("M");
  init->add_option("--gpu-gb", guessing.gpu_gb, "Plan for a GPU with this much memory, or with 0 for the CPU")
      ->check(CLI::Range(0.0, 1e4).description(""))
      ->type_name("GB");
  init->callback([&] { status = init_command(guessing); });

  planning::RunOptions options;
  fs::path dump;
  bool as_json = false;
  CLI::App* check = app.add_subcommand("check", "Validate the settings, data and models, and print the plan");
  add_experiment_options(*check, options);
  check->add_option("--dump", dump, "Write each sample, preprocessed but in its file's units, to DIR/ROW.npy")
      ->type_name("DIR");
  check->add_flag("--json", as_json, "Print the plan and every problem as JSON");
  check->callback([&] { status = (as_json ? check_json_command : check_command)(options, dump); });

  CLI::App* run = app.add_subcommand("run", "Run the folds that are not finished yet");
  add_experiment_options(*run, options);
  run->callback([&] { status = run_folds_command(options); });

  SubmitOptions submitting;
  CLI::App* submit = app.add_subcommand("submit", "Run them as a SLURM job that requeues itself");
  add_experiment_options(*submit, options);
  submit->get_option("--jobs")->description("The job's ranks (default: one for each GPU, or for each node)");
  submit->add_flag("--dry-run", submitting.dry_run, "Print the batch script, and submit nothing");
  submit->add_flag("--array", submitting.array, "One task for each fold, and a last job for the summary");
  submit->callback([&] { status = submit_command(options, submitting); });

  CLI::App* job = app.add_subcommand("job", "In a batch script: run them on the job's tasks, and requeue it");
  add_job_options(*job, options);
  job->get_option("--jobs")->description("Ranks to start (default: the job's tasks)");
  job->callback([&] { status = job_command(options); });

  fs::path folder;
  CLI::App* job_rank = app.add_subcommand(job_rank_command)->group("");
  add_job_options(*job_rank, options);
  job_rank->add_option("--attempt", options.attempt_folder)->required();
  job_rank->callback([&] { status = serve_as_job_rank(options); });

  CLI::App* summarize = app.add_subcommand("summarize")->group("");
  summarize->add_option("RUN", folder)->required();
  summarize->callback([&] { status = summarize_command(folder); });

  CLI::App* show = app.add_subcommand("status", "Show a run, finished or not");
  show->add_option("RUN", folder, "The run directory")->required()->type_name("");
  show->add_flag("--json", as_json, "Print the summary as JSON");
  show->callback([&] { status = status_command(folder, as_json); });

  std::vector<fs::path> runs;
  std::string metric;
  std::string reference;
  std::string format = "text";
  CLI::App* compare = app.add_subcommand("compare", "Compare the arms of one or more runs, fold by fold");
  compare->add_option("RUN", runs, "Run directories with the same samples and splits")
      ->required()
      ->type_name("");
  compare->add_option("--metric", metric, "Default: the first run's metrics.primary")->type_name("NAME");
  compare->add_option("--reference", reference, "Compare every arm with this one; RUN/ARM for several runs")
      ->type_name("ARM");
  compare->add_option("--format", format, "Default: text")->check(CLI::IsMember(reports::summary_formats()));
  compare->callback([&] { status = compare_command(runs, metric, reference, format); });

  fs::path page;
  CLI::App* report = app.add_subcommand("report", "Write report.html and the TensorBoard files of a run");
  report->add_option("RUN", folder, "The run directory")->required()->type_name("");
  report->add_option("--out", page, "Write only the report, to this file")->type_name("FILE");
  report->callback([&] { status = report_command(folder, page); });

  std::string device;
  std::string precision;
  CLI::App* replay =
      app.add_subcommand("replay", "Run a saved bad step again, and show where two runs of it part");
  replay->add_option("INCIDENT", folder, "A folder under RUN/ARM/fold-I/incidents")
      ->required()
      ->type_name("");
  replay->add_option("--device", device, "Default: as recorded")->check(CLI::IsMember({"cpu", "cuda"}));
  replay->add_option("--precision", precision, "Default: a wider one, or as recorded if --device is given")
      ->check(CLI::IsMember({"fp16", "bf16", "fp32", "fp64"}));
  replay->callback([&] { status = replay_command(folder, device, precision); });

  std::string arm;
  bool final = false;
  fs::path data;
  CLI::App* predict = app.add_subcommand("predict", "Apply the ensemble of an arm's folds to new data");
  predict->add_option("RUN", folder, "The run directory")->required()->type_name("");
  predict->add_option("DATA", data, "A table, an archive, a folder, or one image or scan")
      ->required()
      ->type_name("");
  predict->add_option("--out", options.out, "The CSV file to write; for segmentation, a folder")
      ->required()
      ->type_name("PATH");
  predict->add_option("--arm", arm, "Needed if the run has several")->type_name("NAME");
  predict->add_flag("--final", final, "Use the arm's final model (folds.final) instead of its folds");
  bool by_group = false;
  predict->add_flag("--groups", by_group,
                    "Write a row for each group, such as a patient, not for each sample");
  predict->callback([&] { status = predict_command(folder, data, options.out, arm, final, by_group); });

  CLI::App* doctor = app.add_subcommand("doctor", "Try this machine's devices, MPI and SLURM; needs no data");
  doctor->add_flag("--json", as_json, "Print the findings as JSON");
  doctor->callback([&] { status = doctor_command(as_json); });
  app.add_subcommand(doctor_rank_command)->group("")->callback([&] { status = serve_as_doctor_rank(); });

  app.add_subcommand("settings", "Print the reference of all settings")->callback([] {
    console::write(settings::settings_reference());
  });
  // For the Python package, which compares files with the hashes in a run.
  std::vector<fs::path> files;
  CLI::App* hash = app.add_subcommand("hash")->group("");
  hash->add_option("FILE", files)->required();
  hash->callback([&] {
    for (const fs::path& file : files) console::print("{}\n", hash_file(file));
  });
  app.add_subcommand(launched_rank_command)->group("")->callback([&] { status = serve_as_launched_rank(); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    std::ostringstream complaint;
    const bool asked_for = app.exit(error, help, complaint) == 0;
    if (asked_for) console::write(help.str());
    // Parsing may have stopped before the flag.
    if (!asked_for && check->parsed() &&
        std::ranges::count(std::span(argv, argc), std::string_view("--json")) > 0)
      print_usage_error_as_json(error.what());
    std::fputs(console::printable(complaint.str()).c_str(), stderr);
    return asked_for ? exit_done : exit_bad_input;
  }
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return exit_bad_input;
}

}  // namespace
}  // namespace cleanfold::runner

int main(int argc, char** argv) {
  using namespace cleanfold;
  using namespace cleanfold::runner;
  console::reserve_standard_streams();
  supply_login_variables();
  log::start(log::Style::console);
  std::signal(SIGXFSZ, SIG_IGN);  // exceeding a file size limit is then reported like a full disk
  return report_errors([&] { return dispatch(argc, argv); });
}
