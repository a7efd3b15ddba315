"""`cleanfold doctor` on the CPU, with MPI and in a SLURM job. The tests of a GPU try it there."""

import json

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def outcomes(done):
    found = {}
    for check in json.loads(done.stdout)["checks"]:
        found.setdefault(check["subject"], set()).add(check["outcome"])
    return found


def test_it_needs_no_data_and_prints_what_a_bug_report_needs(lab):
    text = lab("doctor", env=NO_GPU).stdout
    for expected in (
        "libtorch 2.",
        "Open MPI",
        "unet, segmentation, fp32",
        "connected 2 ranks",
        "checks passed",
    ):
        assert expected in text
    assert list(lab.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("broken", "subject"),
    [
        ({"CLEANFOLD_INJECT_DEVICE_FAULT": "4:1.01"}, "cpu"),
        ({"CLEANFOLD_MPIRUN": "/bin/false"}, "mpi"),
        ({"CLEANFOLD_WORKER": "/bin/false"}, "worker"),
    ],
)
def test_it_names_what_is_broken_and_nothing_else(lab, broken, subject):
    found = outcomes(lab("doctor", "--json", status=1, env=NO_GPU | broken))
    assert [name for name, kinds in found.items() if "failed" in kinds] == [subject]


def test_in_a_job_it_tries_the_launcher(lab, slurm):
    assert outcomes(lab("doctor", "--json", env=NO_GPU))["slurm"] == {"skipped"}
    done = lab("doctor", "--json", before=["salloc", "-Q", "-n", 3], env=NO_GPU)
    (check,) = [check for check in json.loads(done.stdout)["checks"] if check["subject"] == "slurm"]
    assert (check["outcome"], check["detail"]) == ("passed", "srun connected 3 ranks on 1 host")
