"""Subgroups, shortcuts, wrong labels and saliency."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from studies import CNN, clinic, pictures, save, slices, table_of
from torch import nn


def findings(run, kind):
    return {finding["where"]: finding for finding in run.summary["audit"] if finding["kind"] == kind}


def auc(rows):
    return metrics.roc_auc_score(rows["label"] == "ill", rows["p_ill"])


def test_subgroups_are_added_to_a_finished_run_without_training(lab):
    settings = clinic(lab)
    lab.cases.loc[:39, "site"] = None
    lab.cases.loc[40:79, "site"] = lab.cases["site"].str.upper() + " "
    save(lab, lab.cases, "clinic.csv")
    before = lab.run(settings).outputs()
    run = lab.run(settings | {"metrics.by": ["site", "age"]})
    assert "finished already" in run.stderr
    assert run.outputs() == before

    rows = table_of(run.folder / "main/predictions.csv").join(lab.cases[["site", "age"]])
    rows["site"] = rows["site"].str.strip().str.lower().fillna("missing")
    by = run.summary["arms"]["main"]["subgroups"]
    assert list(by["site"]) == ["east", "north", "south", "missing"]
    assert len(by["age"]) == 4
    parts = [(by["site"][site], own) for site, own in rows.groupby("site")]
    parts += [
        (found, rows[rows["age"].between(*map(int, band.split(" to ")))]) for band, found in by["age"].items()
    ]
    for found, own in parts:
        assert found["n"] == len(own)
        assert found["ci95"][0] <= found["value"] == pytest.approx(auc(own))
        assert found["small"] == (
            own["group"].nunique() < 30 or own["group"][own["label"] == "ill"].nunique() < 10
        )
    assert sum(found["n"] for found in by["age"].values()) == 600
    assert (
        run.summary["cohort"]["site"]["north"] == np.bincount(rows["fold"][rows["site"] == "north"]).tolist()
    )
    assert "(small)" in run.stdout
    assert 'no column "scanner"' in lab.refused(settings | {"metrics.by": ["scanner"]})
    assert "site: north" in lab("compare", run.folder, "--format", "markdown").stdout
    assert 'did you mean "site"' in lab.refused(settings | {"metrics.by": ["sites"]})


def test_a_source_with_only_negatives_is_scored_against_all_positives(lab):
    settings = clinic(lab, share=0.4)
    cases = lab.cases
    cases["source"] = np.where(
        cases["label"] == "ill", "ward", np.where(cases["age"] > 55, "screening", "clinic")
    )
    cases.loc[cases["source"] == "screening", "marker"] -= 2
    save(lab, cases, "clinic.csv")
    run = lab.run(settings | {"metrics.by": ["source"]})
    rows = table_of(run.folder / "main/predictions.csv").join(cases["source"])
    for source in "clinic", "screening":
        found = run.summary["arms"]["main"]["subgroups"]["source"][source]
        assert found["value"] is None
        assert found["against_other_class"]["value"] == pytest.approx(
            auc(rows[rows["source"].isin([source, "ward"])])
        )
    assert "its auc differs by source" in run.stdout
    assert findings(run, "shortcut")["source"]["auc"] == 1


def test_patients_of_a_control_site_are_scored_against_all_slices_of_the_positive_ones(lab):
    settings = slices(lab) | {"data.label": "spot", "data.group_label": "any", "train.epochs": 1}
    cases = lab.cases.assign(
        site=np.where((lab.cases["label"] == 0) & (lab.cases["age"] > 50), "control", "ward")
    )
    save(lab, cases, "slices.csv")
    run = lab.run(settings | {"metrics.primary": "group_auc", "metrics.by": ["site"]})
    rows = table_of(run.folder / "main/group-predictions.csv")
    rows = rows[rows["group"].isin(cases["patient"][cases["site"] == "control"]) | (rows["label"] == "1")]
    found = run.summary["arms"]["main"]["subgroups"]["site"]["control"]["against_other_class"]
    assert found["value"] == pytest.approx(metrics.roc_auc_score(rows["label"], rows["p_1"]))


def test_record_numbers_are_not_audited_and_a_column_that_only_another_arm_has_is(lab):
    settings = slices(lab) | {"train.epochs": 0, "model.dropout": 0.2, "arms.images.model.dropout": 0.3}
    cases = lab.cases.sort_values(["label", "patient"])
    number = pd.factorize(cases["patient"])[0]
    save(
        lab,
        cases.assign(record=88120000 + 7 * number, study_id=3 * number, ward=cases["label"]),
        "slices.csv",
    )
    columns = {"arms.columns.data.input": False, "arms.columns.data.features": ["ward"]}
    run = lab.run(settings | columns | {"audit.ignore": ["spots"], "metrics.by": ["image size"]})
    assert list(run.summary["arms"]["columns"]["subgroups"]["image size"]) == ["16x16"]
    assert set(findings(run, "shortcut")) == {"ward"}
    assert "88120" not in (run.folder / "cohort.json").read_text()
    assert 'did you mean "spot"' in run.stderr
    assert run.summary["differences"]["settings"]["model.dropout"] == {"images": 0.3, "columns": 0}


def test_a_column_that_every_arm_is_given_is_no_shortcut(lab):
    settings = slices(lab) | {"train.epochs": 0, "data.features": ["given"]}
    save(lab, lab.cases.assign(given=lab.cases["label"], hidden=lab.cases["label"]), "slices.csv")
    assert set(findings(lab.run(settings), "shortcut")) == {"hidden"}


def test_a_site_is_a_shortcut_even_if_each_fold_is_one_site(lab):
    settings = clinic(lab, share=0.4)
    ill = lab.cases["label"] == "ill"
    sites = np.where(ill ^ (lab.cases["age"] > 80), 0, 1 + lab.cases["age"] % 2)
    save(lab, lab.cases.assign(fold=sites, site=sites), "clinic.csv")
    run = lab.run(settings | {"folds.column": "fold", "train.epochs": 0})
    assert findings(run, "shortcut")["site"]["auc"] > 0.8


def test_wrong_labels_are_listed_once_for_each_patient_if_the_scores_count_patients(lab):
    settings = clinic(lab, rows=300, share=0.5, gap=6)
    wrong = lab.cases["patient"].isin(["0-3", "0-77"])
    lab.cases.loc[wrong, "label"] = lab.cases["label"].map({"ill": "well", "well": "ill"})
    save(lab, lab.cases, "clinic.csv")
    run = lab.run(settings | {"arms.visits": None, "arms.patients.data.bags": True})
    assert sorted(pd.read_csv(run.folder / "label-errors.csv")["id"]) == ["0-3", "0-77"]


def test_one_wrong_visit_is_listed_though_the_scores_count_patients(lab):
    settings = clinic(lab, rows=300, share=0.5, gap=6) | {"metrics.primary": "group_auc", "data.id": "visit"}
    cases = lab.cases.assign(visit=[f"v{row}" for row in range(300)])
    cases.loc[7, "label"] = {"ill": "well", "well": "ill"}[cases["label"][7]]
    save(lab, cases, "clinic.csv")
    assert set(findings(lab.run(settings), "label_error")) == {"v7"}


def test_shortcuts_to_a_patients_label_are_found_when_few_slices_have_it(lab):
    rows = [
        (patient, int(patient % 2 and i == 0), patient % 2 ^ (patient < 6), np.sin(99 * patient + i))
        for patient in range(60)
        for i in range(8 + 4 * (patient % 2))
    ]
    settings = save(lab, pd.DataFrame(rows, columns=["patient", "label", "site", "x"]), "slices.csv")
    settings |= {
        "data.group": "patient",
        "data.group_label": "any",
        "data.features": ["x"],
        "train.epochs": 0,
    }
    run = lab.run(settings | {"metrics.primary": "group_auc", "metrics.group_prediction": "max"})
    found = {name: finding["auc"] for name, finding in findings(run, "shortcut").items()}
    assert found == pytest.approx({"site": 0.9, "bag size": 1})


def planted(lab, rows=240):
    """A site and an image size that follow the label, and six wrong labels."""
    random = np.random.default_rng(0)
    ill = np.arange(rows) < rows // 2
    follows = lambda: ill ^ (random.random(rows) < 0.15)  # noqa: E731
    frame = pd.DataFrame({"number": np.arange(rows), "site": np.where(follows(), "A", "B")})
    frame["image"] = pictures(lab, ill, "images", sizes=np.where(follows(), 20, 16))
    lab.wrong = set(frame["image"][::40])
    frame["label"] = np.where(ill ^ frame["image"].isin(lab.wrong), "ill", "well")
    frame["remark"] = frame["label"] + " on admission"
    frame["name"] = [f"Surname{i}" for i in range(rows)]
    frame["weight"] = random.normal(70, 9, rows).round(1)
    frame["ward"] = random.choice(list("uvwxyz"), rows)
    return save(lab, frame, "cases.csv") | CNN | {"preprocess.size": [16, 16], "data.positive": "ill"}


def test_planted_shortcuts_and_wrong_labels_are_found_and_change_no_score(lab):
    settings = planted(lab)
    run = lab.run(settings, "-j", 2)
    shortcuts = findings(run, "shortcut")
    assert set(shortcuts) == {"site", "image size"}
    rows = table_of(run.folder / "main/predictions.csv").join(lab.cases["site"])
    assert shortcuts["site"]["auc"] == pytest.approx(auc(rows.assign(p_ill=rows["site"] == "A")), abs=1e-9)
    assert shortcuts["site"]["within"]["main"]["B"]["value"] == pytest.approx(auc(rows[rows["site"] == "B"]))
    assert 'Possible shortcut: the column "site"' in run.stdout
    assert "Surname" not in (run.folder / "cohort.json").read_text()

    doubted = pd.read_csv(run.folder / "label-errors.csv")
    assert set(doubted["id"]) == set(findings(run, "label_error")) == lab.wrong
    assert doubted["probability"].is_monotonic_increasing

    quiet = lab.run(settings | {"audit.ignore": ["site"], "audit.saliency": False}, "-j", 2, name="quiet")
    assert set(findings(quiet, "shortcut")) == {"image size"}
    assert not quiet.file("previews.json").exists()
    assert quiet.outputs() == run.outputs()


def test_a_dicom_scanner_and_its_bit_depth_are_shortcuts(lab):
    import pydicom
    from pydicom.data import get_testdata_file

    random = np.random.default_rng(0)
    for i in range(60):
        file = pydicom.dcmread(get_testdata_file("MR_small.dcm"))
        file.PatientID, file.ManufacturerModelName = f"p{i}", f"Model {i % 2}"
        file.BitsStored, file.HighBit = (12, 11) if i % 2 else (16, 15)
        file.PixelData = random.integers(0, 1000, (64, 64), dtype=np.int16).tobytes()
        (lab.folder / "scans" / f"class{i % 2}").mkdir(parents=True, exist_ok=True)
        file.save_as(lab.folder / f"scans/class{i % 2}/{random.integers(10**9)}.dcm")
    settings = {"data.path": "scans", "model.arch": "mlp", "train.epochs": 0, "metrics.by": ["scanner"]}
    run = lab.run(settings)
    assert set(findings(run, "shortcut")) == {"scanner", "bit depth"}
    assert list(run.summary["cohort"]["scanner"]) == ["TOSHIBA_MEC Model 0", "TOSHIBA_MEC Model 1"]


@pytest.mark.parametrize("kind", ["built-in", "frozen", "exported", "volumes"])
def test_saliency_is_highest_on_what_makes_the_class(lab, kind):
    random = np.random.default_rng(0)
    y = np.arange(90) % 2
    x = random.normal(size=(90, 1, 8, 16, 16) if kind == "volumes" else (90, 1, 16, 16)).astype(np.float32)
    x[
        (y == 1, 0, slice(5, 7), slice(2, 6), slice(10, 14))
        if kind == "volumes"
        else np.s_[y == 1, 0, 2:6, 10:14]
    ] += 4
    np.savez(lab.folder / "data.npz", x=x, y=y)
    settings = {
        "data.path": "data.npz",
        "folds.k": 3,
        "train.lr": 0.01,
        "train.epochs": 15,
        "train.batch_size": 16,
    }
    if kind == "exported":
        layers = (
            nn.Conv2d(1, 4, 3),
            nn.ReLU(inplace=True),
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
            nn.Linear(4, 2),
        )
        settings |= lab.export(nn.Sequential(*layers), (1, 16, 16))
    else:
        settings |= {"model.arch": "cnn", "model.channels": [8, 8], "model.freeze": kind == "frozen"}
    run = lab.run(settings, "--fold", 0)
    maps = json.loads(run.file("previews.json").read_text())
    assert len(maps) == 12
    of_positives = [one for one in maps if y[one["row"]] == 1]
    heat = np.mean([np.reshape(one["heat"], (16, 16)) for one in of_positives], 0)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert 1 <= row <= 6
    assert 9 <= column <= 14
    assert all(one["slice"] in ((4, 5, 6, 7) if kind == "volumes" else (0,)) for one in of_positives)
    assert (run.folder / "report.html").read_text().count('alt="its saliency map"') == 12
