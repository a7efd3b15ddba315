"""model.reuse_features: a frozen body's features are computed once."""

import re

import numpy as np
import pytest
from harness import finish, read_csv
from safetensors.numpy import save_file

ANEW = {"model.reuse_features": False}


def frozen(lab, factor=1):
    """A frozen CNN, with pretrained weights whose second convolution is `factor` times as large."""
    settings = lab.images(rows=150, channels=3) | {"model.dropout": 0.2, "train.epochs": 3, "train.lr": 0.01}
    weights = lab.run(settings, "--fold", 0, name="pretraining").weights()
    weights["stages.1.conv.weight"] = weights["stages.1.conv.weight"] * np.float32(factor)
    save_file(weights, lab.folder / "weights.safetensors")
    return settings | {"model.pretrained": "weights.safetensors", "model.freeze": True}


def computed(run):
    """The samples that went through the body, in all folds and arms."""
    logs = "".join(file.read_text() for file in run.folder.glob("*/fold-*/log.txt"))
    return sum(map(int, re.findall(r"frozen features in \w+: computed (\d+)", logs)))


def feature_files(run):
    return [file.name for file in (run.folder / "cache").iterdir() if "features" in file.name]


def probabilities(run):
    return [float(row["p_1"]) for row in read_csv(run.folder / "main/predictions.csv")]


@pytest.mark.parametrize(
    ("change", "samples", "files"),
    [
        ({}, 150, 1),
        ({"train.select": "best", "train.accumulate": 2}, 150, 1),
        ({"preprocess.normalize": "train"}, 3 * 150, 0),
        ({"augment.flip": ["x"]}, 0, 0),
        ({"model.backbone": "stages.0", "model.pretrained": ""}, 0, 0),
    ],
)
def test_reused_features_train_like_features_that_are_computed_anew(lab, change, samples, files):
    settings = {key: value for key, value in (frozen(lab) | change).items() if value != ""}
    reused, anew = lab.run(settings, "-j", 1), lab.run(settings | ANEW, "-j", 1, name="anew")
    assert (computed(reused), len(feature_files(reused)), computed(anew)) == (samples, files, 0)
    assert probabilities(reused) == pytest.approx(probabilities(anew), abs=1e-5)
    assert reused.weights().keys() == anew.weights().keys()
    for name, values in anew.weights().items():
        np.testing.assert_allclose(reused.weights()[name], values, atol=1e-5)
    tables = [run.result()["health"]["layers"] for run in (reused, anew)]
    for ours, theirs in zip(*tables, strict=True):
        assert ours["layer"] == theirs["layer"]
        assert ours["largest_activation"] == pytest.approx(theirs["largest_activation"], rel=0.5)
        assert ours["gradient_norm"] == pytest.approx(theirs["gradient_norm"], rel=1e-3)


def test_arms_and_workers_share_the_features_and_it_does_not_matter_who_computed_them(lab):
    settings = frozen(lab) | {"arms.small.train.batch_size": 7, "arms.main": None}
    together = lab.run(settings, "-j", 2)
    assert computed(together) in (150, 150 + 32)  # one that joins at the very end may make a batch in vain
    assert len(feature_files(together)) == 1
    alone = lab.run(settings, "--arm", "small", "--fold", 2, name="alone")
    assert alone.model(2, "small") == together.model(2, "small")


def test_other_weights_scaling_or_precision_get_other_features(lab):
    arms = {
        "arms.main": None,
        "arms.scaled.preprocess.normalize": "none",
        "arms.narrow.train.precision": "bf16",
        "arms.other.model.pretrained": "runs/pretraining/main/fold-0/model.safetensors",
    }
    run = lab.run(frozen(lab, 2) | arms | {"preprocess.normalize": "imagenet"}, "--fold", 0, "-j", 1)
    assert (computed(run), len(feature_files(run))) == (4 * 150, 4)


def test_an_overflow_in_the_body_is_located_replayed_and_recovered_from(lab):
    settings = frozen(lab, 1e6) | {"train.precision": "fp16", "train.lr": 1e-9}
    run = lab.run(settings, "--fold", 0, status=1)
    incident = run.incidents()["forward_overflow"]
    assert incident["where"] == "stages.1.conv"
    assert "stages.1.conv" in lab("replay", run.file(incident["saved"])).stdout

    recovered = lab.run(settings | {"health.on_failure": "recover"}, "--fold", 0, name="recovered")
    assert recovered.result()["precision"] == "bf16"
    assert len(feature_files(recovered)) == 2


def test_a_stopped_fold_goes_on_with_the_same_bytes_when_the_features_are_gone(lab):
    settings = frozen(lab) | {"train.epochs": 60, "train.select": "best", "run.checkpoint_seconds": 0}
    process, run = lab.start(settings, "--fold", 0)
    run.wait_for_checkpoint(count=2)
    process.terminate()
    finish(process, 75)
    (run.folder / "cache" / feature_files(run)[0]).unlink()
    assert lab.run(settings, "--fold", 0).result()["resumed_from_step"] > 0
    undisturbed = lab.run(settings | {"run.checkpoint_seconds": 300}, "--fold", 0, name="undisturbed")
    assert run.outputs() == undisturbed.outputs()
