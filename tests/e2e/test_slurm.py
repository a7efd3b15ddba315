"""Jobs on a real SLURM: they stop, come back, and end with the bytes of an undisturbed run."""

import json
import re
import shutil
import sys

import pytest
import tomllib
from cluster import Job
from harness import ROOT, Lab, Run, wait_for
from pausing import paused, slow_experiment

STOPPING = "the running folds write their checkpoints"


@pytest.fixture(scope="module")
def undisturbed(request, tmp_path_factory):
    lab = Lab(request.config.getoption("--build").resolve(), tmp_path_factory.mktemp("undisturbed"))
    return lab.run(slow_experiment(lab), "--set", "run.checkpoint_seconds=300", "-j", 1).outputs()


@pytest.mark.parametrize(
    ("launcher", "signal"), [("srun", ["--batch", "--signal=USR1"]), ("mpirun", ["--signal=USR1"])]
)
def test_a_signalled_job_requeues_and_ends_with_the_same_bytes(lab, slurm, undisturbed, launcher, signal):
    job = Job(lab, slow_experiment(lab) | {"slurm.launcher": launcher}, "-j", 2, "--restart")
    lab.experiment({"train.lr": "edited after the submission"})
    with paused(job, 0, 1):
        assert f"SLURM job {job.id}: running" in lab("status", job.folder).stdout
        wait_for(lambda: slurm("squeue", "-h", "--steps", f"--jobs={job.id}").count("\n") > 0, "a step")
        slurm("scancel", *signal, job.id)
        job.wait_for_log(STOPPING)
    assert slurm.wait(job.id) == ("COMPLETED", 0, 1), job.log()
    # A second --restart would have discarded the first attempts.
    assert [job.outcomes(fold) for fold in range(3)] == [["stopped", "done"], ["stopped", "done"], ["done"]]
    assert "resuming from the checkpoint" in job.file("log.txt").read_text()
    assert job.outputs() == undisturbed
    assert re.findall(r", go (\d)", job.log()) == ["1", "2"]
    assert "no arm uses" not in job.log()
    assert f"SLURM job {job.id}: ended" in lab("status", job.folder).stdout


def test_an_array_restarts_once_requeues_one_task_and_ends_with_the_same_bytes(lab, slurm, undisturbed):
    settings = slow_experiment(lab)
    lab.run(settings | {"train.epochs": 0}, "--fold", 0)
    job = Job(lab, settings, "--array", "--restart")
    with paused(job, 2):  # the last task, whose job id is the whole array's
        slurm("scancel", "--batch", "--signal=USR1", f"{job.id}_2")
        job.wait_for_log(STOPPING, "task-2.log")
    assert slurm.wait(job.later[0]) == ("COMPLETED", 0, 0), job.log()
    assert [job.outcomes(fold) for fold in range(3)] == [["done"], ["done"], ["stopped", "done"]]
    assert [job.log(f"task-{task}.log").count(", go ") for task in range(3)] == [1, 1, 2]
    assert job.outputs() == undisturbed
    assert job.log() == lab("summarize", job.folder).stdout
    assert "No job is needed" in lab("submit", "exp.toml", "--array").stderr


def test_a_final_model_that_needs_its_folds_follows_them_in_a_second_array(lab, slurm):
    settings = lab.table() | {
        "folds.k": 2,
        "folds.final": True,
        "arms.a": None,
        "arms.b.train.select": "best",
    }
    job = Job(lab, settings, "--array", "--restart")
    assert slurm.wait(job.later[0]) == ("COMPLETED", 0, 0), job.log()
    assert "a/0/final" in job.log("job.sbatch")
    assert "b/0/final" not in job.log("job.sbatch")
    assert "b final: done" in job.log("final-0.log")
    assert job.outputs() == lab.run(settings, name="local").outputs()
    assert "No job is needed" in lab("submit", "exp.toml", "--array").stderr


def test_a_preempted_job_comes_back(lab, slurm, undisturbed):
    job = Job(lab, slow_experiment(lab), "--fold", 0)
    with paused(job, 0):
        slurm("sbatch", "--partition=urgent", "--ntasks=4", "--output=/dev/null", "--wrap=true")
        job.wait_for_log(STOPPING)
    assert slurm.wait(job.id) == ("COMPLETED", 0, 1), job.log()
    assert job.outcomes() == ["stopped", "done"]
    assert job.model() == undisturbed["main/fold-0/model.safetensors"]


def test_a_job_that_gets_no_signal_watches_its_deadline(lab, slurm, undisturbed):
    silent = {"slurm.time": "1", "slurm.options": ["--signal=B:CONT@1"]}
    job = Job(lab, slow_experiment(lab) | silent, "--fold", 0)
    with paused(job, 0):
        job.wait_for_log("the time limit is near")
    assert slurm.wait(job.id)[:2] == ("COMPLETED", 0), job.log()
    assert job.outcomes()[0] == "stopped"
    assert job.model() == undisturbed["main/fold-0/model.safetensors"]


def test_a_job_that_makes_no_progress_ends(lab, slurm):
    job = Job(lab, lab.table() | {"slurm.setup": ['export SLURM_JOB_END_TIME="$(date +%s)"']})
    assert slurm.wait(job.id) == ("FAILED", 75, 0)
    assert "made no progress" in job.log()


def test_a_cancelled_job_stays_cancelled(lab, slurm):
    job = Job(lab, slow_experiment(lab) | {"slurm.launcher": "mpirun"})
    with paused(job, 0):
        slurm("scancel", job.id)
        job.wait_for_log("CANCELLED")
    state, _, requeues = slurm.wait(job.id)
    assert (state, requeues) == ("CANCELLED", 0)
    assert "does not requeue itself" in job.log()


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_ends_with_the_status_of_its_run(lab, slurm, launcher):
    settings = lab.table() | {"slurm.launcher": launcher, "train.lr": 1e30}
    job = Job(lab, settings, "-j", 2, "--fold", 0)
    assert slurm.wait(job.id) == ("FAILED", 1, 0), job.log()
    assert job.result()["status"] == "failed"


@pytest.mark.parametrize("asking", [{"slurm.gpus": 1}, {"slurm.options": ["--gres=gpu:1"]}])
def test_a_job_that_asked_for_gpus_does_not_train_on_the_cpu(lab, slurm, asking):
    hidden = {"run.device": "auto", "slurm.setup": ["export CUDA_VISIBLE_DEVICES="]}
    job = Job(lab, lab.table() | hidden | asking | {"slurm.launcher": "mpirun"})
    assert slurm.wait(job.id) == ("FAILED", 2, 0), job.log()
    assert 'asked for "cuda"' in job.log()


def test_user_text_is_never_taken_for_syntax(lab, slurm):
    text = """a b'c"d $(touch x) `touch x` 100%j #hetjob;"""
    settings = lab.table(name=f"{text}\n.csv") | {
        "slurm.options": [f"--comment={text}\\"],
        "slurm.setup": ['echo "set up in $SLURM_JOB_NAME"'],
    }
    job = Job(lab, settings, "--fold", 0, out=text)
    assert slurm.wait(job.id) == ("COMPLETED", 0, 0), job.log()
    assert slurm.show(job.id, "comment") == text + "\\"
    assert f"set up in {text}\n" in job.log()
    assert job.result()["status"] == "done"
    assert not (lab.folder / "x").exists()


def test_status_shows_a_waiting_job_and_does_without_squeue(lab, slurm):
    job = Job(lab, lab.table() | {"slurm.options": ["--hold"], "run.device": "auto"})
    frozen = tomllib.loads((job.files / "experiment.toml").read_text())
    assert (frozen["run"]["device"], frozen["train"]["precision"]) == ("auto", "auto")
    assert f"SLURM job {job.id}: pending (JobHeldUser)" in lab("status", job.folder).stdout
    assert json.loads(lab("status", job.folder, "--json").stdout)["jobs"][0]["state"] == "pending"

    nothing = {"PATH": str(lab.folder)}
    assert "unknown (squeue is not on PATH)" in lab("status", job.folder, env=nothing).stdout
    (lab.folder / "squeue").write_text(f"#!{sys.executable}\nimport signal\nsignal.pause()\n")
    (lab.folder / "squeue").chmod(0o755)
    assert "squeue gave no answer" in lab("status", job.folder, env=nothing).stdout


def test_what_slurm_refuses_is_passed_on(lab, slurm):
    assert "invalid partition" in lab.refused(lab.table() | {"slurm.partition": "none"}, command="submit")


def test_the_script_to_copy_runs_as_it_is(lab, slurm):
    lab.env["PATH"] = f"{lab.program.parent}:{lab.env['PATH']}"
    shutil.copy(ROOT / "slurm/example.sbatch", lab.folder)
    lab.experiment(lab.table())
    script = "sbatch --parsable --wait example.sbatch exp.toml --set train.epochs=1"
    job = lab(before=["sh", "-c", script]).stdout.strip()
    assert {fold["rank"] for fold in Run(lab.folder / "runs/exp").folds()} == {0, 1}
    assert f"SLURM job {job}:" in lab("status", "runs/exp").stdout


@pytest.mark.parametrize("allocation", [["salloc", "-n1"], ["srun", "-n1", "--mpi=pmix"]])
def test_run_starts_its_own_ranks_in_an_allocation_of_one_task(lab, slurm, allocation):
    run = lab.run(lab.table(), "-j", 2, before=allocation)
    assert {fold["rank"] for fold in run.folds()} == {0, 1}


def test_a_worker_that_the_launcher_pins_too_tightly_is_warned_of(lab):
    pinning = [lab.mpirun, "-n", 1, "--bind-to", "hwthread"]
    run = lab.run(lab.table() | {"run.threads": 2, "train.epochs": 0}, "--fold", 0, before=pinning)
    assert "is pinned to 1 core but has 2 threads" in run.stderr


def test_a_login_node_needs_no_gpu_and_a_dry_run_no_slurm(lab):
    cluster = {"run.device": "cuda", "slurm.nodes": 2, "slurm.gpus": 4, "slurm.account": "my lab"}
    file = lab.experiment(lab.table() | cluster | {"train.momentum": 0.9})
    bare = {"PATH": str(lab.folder), "CUDA_VISIBLE_DEVICES": ""}
    assert "left for the SLURM job" in lab("check", file, env=bare).stderr
    done = lab("submit", file, "--dry-run", env=bare)
    assert done.stdout.startswith("#!/bin/bash\n")
    assert {'#SBATCH --account="my lab"', "#SBATCH --ntasks=8"} <= set(done.stdout.splitlines())
    assert "no arm uses train.momentum" in done.stderr
    assert not (lab.folder / "runs").exists()
    assert "sbatch is not on PATH" in lab("submit", file, env=bare, status=2).stderr


def test_a_conflict_with_the_run_is_refused_before_the_queue(lab):
    settings = lab.table() | {"run.device": "auto"}
    lab.run(settings, "--fold", 0, "--set", "run.device=cpu")
    changed = settings | {"train.lr": 0.5}
    assert "train.lr: was 0.02, is now 0.5" in lab.refused(changed, "--dry-run", command="submit")
    assert "run.device: was" in lab.refused(settings | {"slurm.gpus": 1}, "--dry-run", command="submit")

    def tasks(settings, *arguments):
        script = lab("submit", lab.experiment(settings), "--dry-run", "--array", *arguments).stdout
        return re.findall(r"\]=main/0/(\d)", script)

    assert tasks(settings | {"slurm.time": "5"}) == ["1", "2"]
    assert tasks(changed, "--amend", "--fold", 0) == ["0"]
    assert tasks(changed, "--restart") == ["0", "1", "2"]
