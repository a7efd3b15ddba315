"""The scores of masks against MONAI's and SciPy's, for classes and regions, and the largest component."""

import json

import nibabel
import numpy as np
import pytest
import torch
from harness import read_csv
from monai.metrics import compute_dice, compute_hausdorff_distance, compute_iou, compute_surface_dice
from PIL import Image
from scipy import ndimage
from test_mask_values import LIVER, TUMOUR, nrrd
from test_segmentation import TASK, Thresholds, write_cases, written

UNTRAINED = TASK | {"folds.k": 2, "train.epochs": 0}


def blobs(shape, random):
    """Several components of classes 1 and 2, as the truth and as a prediction that is somewhat off."""
    field, error = (ndimage.gaussian_filter(random.normal(size=shape), 1.5) for _ in range(2))
    return [np.digitize(f / f.std(), [0.6, 1.4]).astype(np.uint8) for f in (field, field + 0.6 * error)]


def save_cases(lab, cases, spacings):
    """Thresholds will predict the second mask of each case. Without a spacing, it is a picture."""
    names = [f"{i}.nii.gz" if spacing else f"{i}.png" for i, spacing in enumerate(spacings)]
    for name, (truth, predicted), spacing in zip(names, cases, spacings, strict=True):
        for file, values in (name, 100 * predicted), (f"mask-{name}", truth):
            if spacing:
                nibabel.Nifti1Image(values, np.diag([*spacing, 1])).to_filename(lab.folder / file)
            else:
                Image.fromarray(values).save(lab.folder / file)
    write_cases(lab, names)
    return UNTRAINED | lab.script(Thresholds())


def lesion_f1(predicted, truth, least_iou):
    (a, found), (b, real) = (ndimage.label(mask, np.ones([3] * mask.ndim)) for mask in (predicted, truth))
    pairs = {(i, j) for i, j in zip(a.ravel(), b.ravel(), strict=True) if i and j}
    ious = {(i, j): ((a == i) & (b == j)).sum() / ((a == i) | (b == j)).sum() for i, j in pairs}
    matched = []
    for i, j in sorted(ious, key=ious.get, reverse=True):
        if ious[i, j] > least_iou and all(i != p and j != t for p, t in matched):
            matched.append((i, j))
    return 2 * len(matched) / (found + real)


def reference(predicted, truth, spacing, tolerance=1, least_iou=0.1):
    pair = [torch.tensor(mask)[None, None] for mask in (predicted, truth)]
    options = {"include_background": True, "spacing": spacing}
    return {
        "dice": compute_dice(*pair).item(),
        "iou": compute_iou(*pair).item(),
        "hd95": compute_hausdorff_distance(*pair, percentile=95, **options).item(),
        "nsd": compute_surface_dice(*pair, [tolerance], **options).item(),
        "lesion_f1": lesion_f1(predicted, truth, least_iou),
    }


def assert_scores(row, name, expected):
    assert {metric: float(row[f"{metric}_{name}"]) for metric in expected} == pytest.approx(
        expected, rel=1e-5
    )


@pytest.mark.parametrize("axes", [2, 3])
def test_every_metric_of_every_case_and_class_is_the_references(lab, axes):
    random = np.random.default_rng(axes)
    cases = [blobs((30 + i, 41) if axes == 2 else (22, 19 + i, 12), random) for i in range(6)]
    spacings = [[0.75, 0.5 + i / 8, 2.5] if axes == 3 else None for i in range(6)]
    rules = {"metrics.tolerance": [1.1, 2.6], "metrics.lesion_iou": 0.3, "metrics.primary": "hd95"}
    run = lab.run(save_cases(lab, cases, spacings) | rules | {"train.patch": [16] * axes})
    rows = read_csv(run.folder / "main/predictions.csv")
    for row, (truth, predicted), spacing in zip(rows, cases, spacings, strict=True):
        for c, tolerance in (1, 1.1), (2, 2.6):
            assert_scores(row, c, reference(predicted == c, truth == c, spacing, tolerance, 0.3))
    for metric in "hd95", "nsd", "lesion_f1":
        own = [float(row[f"{metric}_{c}"]) for row in rows if row["fold"] == "0" for c in (1, 2)]
        assert run.result()["metrics"][metric] == pytest.approx(np.mean(own))
    assert run.summary["distance_unit"] == ("mm" if axes == 3 else "pixels")
    page = (run.folder / "report.html").read_text()
    for title in "HD95 of each case", "NSD of each case", "Lesion F1 of each case", "HD95 of class 2":
        assert f'aria-label="{title}' in page


def test_the_arm_with_the_shorter_distance_is_the_better(lab):
    class Wider(Thresholds):
        def forward(self, x):
            x = torch.max_pool2d(x, 7, 1, 3)
            return -torch.cat([x, x - 100, x - 200], 1).abs() * self.sharpness

    random = np.random.default_rng(0)
    settings = save_cases(lab, [[blobs((32, 32), random)[0]] * 2 for _ in range(10)], [None] * 10)
    arms = {"arms.exact": None, "arms.wide.model.file": lab.script(Wider(), "wide.pt")["model.file"]}
    run = lab.run(settings | arms | {"folds.k": 5, "metrics.primary": "hd95"}, "-j", 2)
    assert "wide is worse than exact" in run.stdout


def test_empty_masks_are_counted_and_never_raise_a_score(lab):
    one, none = np.pad(np.ones((3, 4), np.uint8), 3), np.zeros((9, 10), np.uint8)
    cases = [
        (one, one),
        (one + one, none),
        (none, one[::-1] * np.tri(9, 10, dtype=np.uint8)),
        (none, 0 * one),
    ]
    run = lab.run(save_cases(lab, cases, [None] * 4))
    rows = read_csv(run.folder / "main/predictions.csv")
    assert [row["nsd_1"] for row in rows] == ["1", "", "0", ""]
    assert float(rows[1]["hd95_2"]) == float(rows[2]["hd95_1"]) == pytest.approx(np.hypot(9, 10))
    assert 'only one case has the class "1", "2"' in run.stderr
    assert run.summary["arms"]["main"]["empty_masks"] == {"missed": 1, "spurious": 1, "absent": 5, "all": 8}


def test_nnunets_regions_are_scored_and_its_labels_are_written(lab):
    random = np.random.default_rng(0)
    cases = [blobs((14, 15, 16), random) for _ in range(4)]
    for folder in "imagesTr", "labelsTr":
        (lab.folder / "set" / folder).mkdir(parents=True)
    for i, (truth, predicted) in enumerate(cases):
        for name, values in (f"imagesTr/c{i}_0000", 100 * predicted), (f"labelsTr/c{i}", truth):
            nibabel.Nifti1Image(values, np.eye(4)).to_filename(lab.folder / f"set/{name}.nii.gz")
    description = {"channel_names": {"0": "T1"}, "file_ending": ".nii.gz", "numTraining": 4}
    labels = {"labels": {"background": 0, "whole": [1, 2], "core": 2}, "regions_class_order": [1, 2]}
    (lab.folder / "set/dataset.json").write_text(json.dumps(description | labels))
    settings = {"data.path": "set", "data.task": "segmentation", "folds.k": 2, "train.epochs": 0}
    run = lab.run(settings | lab.script(Thresholds()))
    lab("predict", run.folder, "set", "--out", "again")
    assert run.summary["regions"] == ["whole", "core"]
    for file in run.folder / "main/predictions.csv", lab.folder / "again/predictions.csv":
        for row, (truth, predicted) in zip(read_csv(file), cases, strict=True):
            assert_scores(row, "whole", reference(predicted > 0, truth > 0, None))
            assert_scores(row, "core", reference(predicted == 2, truth == 2, None))
    np.testing.assert_equal(nibabel.load(written(run, "c0.nii.gz")).get_fdata(), cases[0][1])
    assert "lists 7, which is the name or value of no" in lab.refused(settings | {"data.regions.a": [1, 7]})


def test_inits_plan_learns_slicers_overlapping_segments_whole(lab):
    random = np.random.default_rng(0)
    for i in range(4):
        liver, tumour = np.roll(LIVER, i % 2, 1), np.roll(TUMOUR, i // 2, 2)
        nrrd(lab, f"{i}.nrrd", 60 * liver + 120 * tumour + random.integers(0, 20, liver.shape))
        nrrd(lab, f"{i}.seg.nrrd", np.stack([tumour, liver], -1), [("tumour", 1, 0), ("liver", 1, 1)])
    rows = "".join(f"{i}.nrrd,{i}.seg.nrrd\n" for i in range(4))
    (lab.folder / "cases.csv").write_text("image,mask\n" + rows)
    assert "overlapping = true" in lab("init", "cases.csv").stdout
    small = {"model.channels": [8], "train.steps": 150, "train.batch_size": 2, "train.lr": 0.02, "folds.k": 4}
    run = lab.run(TASK | small | {"data.overlapping": True}, "--fold", 0)
    assert sorted(run.summary["regions"]) == ["liver", "tumour"]
    assert run.result()["metrics"]["dice"] > 0.95
    counts = np.reshape(json.loads(run.file("predictions.json").read_text())["regions"], (2, -1))
    assert sorted(counts[:, 2]) == [TUMOUR.sum(), LIVER.sum()]


def test_the_largest_component_is_chosen_for_each_class_without_the_held_out_fold(lab):
    """Class 1 has a false speck, and class 2 a true one. In fold 0's own cases it is the other way round."""
    cases = []
    for i in range(12):
        predicted = np.zeros((20, 20 + i), np.uint8)
        predicted[2:8, 2:8], predicted[18, 1], predicted[10:16, 10:16], predicted[1, 18] = 1, 1, 2, 2
        truth = predicted.copy()
        truth[(1, 18) if i < 2 else (18, 1)] = 0
        cases.append((truth, predicted))
    settings = save_cases(lab, cases, [None] * 12) | {"predict.largest_component": "auto"}
    rows = "".join(f"{i}.png,mask-{i}.png,{0 if i < 2 else 1 + i % 2}\n" for i in range(12))
    (lab.folder / "cases.csv").write_text("image,mask,fold\n" + rows)
    del settings["folds.k"]
    run = lab.run(settings | {"folds.column": "fold", "folds.validation_fraction": 0.5, "folds.final": True})
    assert run.result(0)["inference"]["largest_component"] == [0]
    lab("predict", run.folder, "cases.csv", "--out", "folds")
    lab("predict", run.folder, "cases.csv", "--final", "--out", "final")
    for file in written(run, "0.png"), lab.folder / "folds/0.png", lab.folder / "final/0.png":
        mask = np.array(Image.open(file))
        assert (mask[18, 1], mask[1, 18], mask[3, 3]) == (0, 2, 1)
