"""What `cleanfold init` prints, saved elsewhere and given to `check` and `run`."""

import subprocess
import sys

import numpy as np
import pytest
import tomllib
from harness import CONFIGS
from studies import save, slices


def propose(lab, path):
    file = lab.folder / "elsewhere/guess.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(lab("init", path).stdout)
    return file, tomllib.loads(file.read_text())


def check(lab, file):
    """Without the hub. No setting may be idle, and no patient column overlooked."""
    done = lab("check", file, "--set", "model.pretrained=")
    assert "no arm uses" not in done.stderr
    assert "data.group is not set" not in done.stderr


def test_the_proposal_for_a_table_learns(lab):
    lab.table()
    file, guess = propose(lab, "table.csv")
    assert guess["data"]["group"] == "patient"
    assert lab.run(file, "--fold", 0).result()["metrics"]["accuracy"] > 0.7


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("flowers", {"input": "path", "label": "label"}),
        ("flowers/images", {}),
        ("chest-xray", {"input": "path", "label": "projection", "group": "patient_id"}),
        ("hippocampus", {"task": "segmentation", "input": "image", "label": "mask", "id": "case"}),
        ("blood-cells", {"task": "segmentation", "input": "image", "label": "mask"}),
        ("medmnist", {"task": "classification"}),
        ("cora", {"label": "label", "id": "id", "edges": "cora/edges.csv"}),
        ("parkinsons", {"label": "status", "group": "subject"}),
        ("tables/digits.csv", {"label": "label"}),
        ("tables/breast_cancer.csv", {"label": "label"}),
    ],
)
def test_public_data(lab, data, path, expected):
    file, guess = propose(lab, data / path)
    for key in ("path", "positive"):
        guess["data"].pop(key, None)
    assert {key: value.removeprefix(f"{data}/") for key, value in guess["data"].items()} == expected
    check(lab, file)


def test_ct_gets_a_spacing_a_size_and_a_window(lab):
    subprocess.run([sys.executable, CONFIGS / "phantoms/make_phantoms.py", lab.folder / "ct"], check=True)
    file, guess = propose(lab, "ct")
    assert (guess["data"]["label"], guess["data"]["group"]) == ("finding", "patient")
    assert guess["preprocess"]["window"] == [-1000, 400]
    assert len(guess["preprocess"]["spacing"]) == len(guess["preprocess"]["size"]) == 3
    assert list(guess["arms"]) == ["scratch", "pretrained", "frozen"]
    assert set(guess["augment"]) == {"rotate", "scale", "shift"}  # Hounsfield units and sides are kept
    assert guess["metrics"]["by"] == ["age", "sex", "site"]
    check(lab, file)


@pytest.mark.parametrize(
    ("count", "share", "stops_early", "threshold"),
    [(100, 0.5, False, None), (100, 0.2, False, "prevalence"), (1000, 0.2, True, "youden")],
)
def test_the_recipe_spares_a_validation_split_only_from_enough_data(
    lab, count, share, stops_early, threshold
):
    images = np.random.default_rng(0).integers(0, 255, (count, 28, 28), dtype=np.uint8)
    np.savez(lab.folder / "images.npz", x=images, y=(np.arange(count) < share * count) * 1)
    file, guess = propose(lab, "images.npz")
    assert ("patience" in guess["train"]) == ("validation_fraction" in guess["folds"]) == stops_early
    assert guess["metrics"].get("threshold") == threshold
    assert guess["augment"]["contrast"] > 0
    assert not any(guess["arms"]["frozen"]["augment"].values())
    assert guess["arms"]["pretrained"]["train"]["epochs"] < guess["train"]["epochs"]
    check(lab, file)


def test_images_keep_their_size_if_the_time_allows(lab):
    images = np.random.default_rng(0).integers(0, 255, (40, 224, 224), dtype=np.uint8)
    np.savez(lab.folder / "images.npz", x=images, y=np.arange(40) % 2)

    def size(*options):
        return (
            tomllib.loads(lab("init", "images.npz", *options).stdout)
            .get("preprocess", {})
            .get("size", [224, 224])
        )

    assert size("--minutes", 0.1, "--gpu-gb", 0) == [64, 64]
    assert size("--gpu-gb", 40) == [224, 224]


@pytest.mark.parametrize(
    ("labels", "task"),
    [(np.arange(40) / 7, "regression"), (np.arange(120).reshape(40, 3) % 2, "multilabel")],
)
def test_an_archives_task_follows_its_labels(lab, labels, task):
    rows = np.random.default_rng(0).normal(size=(40, 5))
    np.savez(lab.folder / "rows.npz", x=rows, y=labels, patient=np.arange(40) // 2)
    file, guess = propose(lab, "rows.npz")
    assert (guess["data"]["task"], guess["data"]["group"]) == (task, "patient")
    check(lab, file)


def test_what_is_no_data_is_refused(lab):
    (lab.folder / "cases.xlsx").write_bytes(b"PK")
    assert "not a whole .xlsx workbook" in lab("init", "cases.xlsx", status=2).stderr
    assert 'did you mean "cases.xlsx"' in lab("init", "cases.xls", status=2).stderr
    (lab.folder / "cases.xlsx").unlink()
    assert "expected a folder of images" in lab("init", ".", status=2).stderr


@pytest.mark.parametrize(("label", "line"), [("label", "# bags = true"), ("spot", '# group_label = "any"')])
def test_a_study_of_slices_is_told_of_its_clinical_inputs(lab, label, line):
    slices(lab)
    cases = lab.cases.assign(label=lab.cases[label]).drop(columns="spot")
    save(
        lab,
        cases[(cases.groupby("patient")["label"].transform("max") == 1) | (cases["age"] < 60)],
        "slices.csv",
    )
    text = lab("init", "slices.csv").stdout
    assert line in text
    assert '# features = ["age", "sex"]' in text
