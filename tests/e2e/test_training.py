"""Training against Python PyTorch, and what may and may not reach a fold's weights."""

import math

import numpy as np
import pytest
import torch
from cleanfold.models.built_in import CNN
from harness import read_csv
from torch import nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn


def rate_factor(s, step):
    warmup = s.get("warmup_epochs", 0)
    if step < warmup:
        return (step + 1) / warmup
    done = (step - warmup) / (10 - warmup)
    factors = {
        "constant": 1,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "poly": (1 - done) ** 0.9,
        "step": 0.1 ** (step // 4),
    }
    return factors[s.get("schedule", "constant")]


@pytest.mark.parametrize(
    "s",
    [
        {"optimizer": "adamw"},
        {"optimizer": "adam", "weight_decay": 0.1, "betas": [0.8, 0.9], "eps": 1e-4},
        {"optimizer": "sgd"},
        {"optimizer": "sgd", "momentum": 0.9, "weight_decay": 0.01, "schedule": "poly", "clip_norm": 0.1},
        {
            "optimizer": "sgd",
            "momentum": 0.9,
            "nesterov": True,
            "schedule": "step",
            "step_epochs": 4,
            "backbone_lr": 0.001,
        },
        {
            "optimizer": "adamw",
            "schedule": "cosine",
            "warmup_epochs": 3,
            "class_weights": "balanced",
            "label_smoothing": 0.1,
        },
        {"optimizer": "adamw", "freeze": True, "class_weights": [3, 0.5]},
    ],
    ids=lambda s: "-".join(map(str, s)) + "-" + s["optimizer"],
)
def test_ten_steps_match_pytorch(lab, s):
    # One batch an epoch makes the order of the samples irrelevant.
    settings = lab.images(channels=3) | {
        "train.batch_size": 64,
        "train.lr": 0.02,
        "arms.start.train.epochs": 0,
        "arms.end": None,
    }
    run = lab.run(
        settings | {("model." if key == "freeze" else "train.") + key: value for key, value in s.items()},
        "--fold",
        0,
    )

    train = ~run.held_out()
    x = torch.tensor(lab.x).permute(0, 3, 1, 2).float()
    x = (x - x[train].mean((0, 2, 3), keepdim=True)) / x[train].std((0, 2, 3), keepdim=True, correction=0)
    y = torch.tensor(lab.y)
    weight = s.get("class_weights", [1, 1])
    weight = (
        len(y[train]) / (2 * y[train].bincount()) if weight == "balanced" else torch.tensor(weight).float()
    )
    model = CNN(2, 3, [4, 8], 2).to(memory_format=torch.channels_last)
    model.load_state_dict({name: torch.tensor(value) for name, value in run.weights(arm="start").items()})
    model.stages.requires_grad_(not s.get("freeze")).train(not s.get("freeze"))
    optimizer = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam, "sgd": torch.optim.SGD}[
        s["optimizer"]
    ](
        [
            {"params": model.stages.parameters(), "lr": s.get("backbone_lr", 0.02)},
            {"params": model.fc.parameters()},
        ],
        lr=0.02,
        **{key: s[key] for key in ("weight_decay", "betas", "eps", "momentum", "nesterov") if key in s},
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(s, step))
    losses = []
    for _ in range(10):
        optimizer.zero_grad()
        loss = functional.cross_entropy(
            model(x[train]), y[train], weight, label_smoothing=s.get("label_smoothing", 0.0)
        )
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), s.get("clip_norm", math.inf))
        optimizer.step()
        schedule.step()
        losses.append(loss.item())

    assert [epoch["train_loss"] for epoch in run.history(arm="end")] == pytest.approx(losses, abs=1e-5)
    if not s.get("freeze"):
        update_bn([x[train]], model)
        for stage in model.stages:
            stage.bn.num_batches_tracked.fill_(10)
    trained = run.weights(arm="end")
    for name, expected in model.state_dict().items():
        np.testing.assert_allclose(trained[name], expected, atol=2e-5, err_msg=name)
    predicted = [float(row["p_1"]) for row in read_csv(run.folder / "end/predictions.csv")]
    assert predicted == pytest.approx(model.eval()(x[~train]).softmax(1)[:, 1].tolist(), abs=2e-5)


def test_accumulation_keeps_the_batch(lab):
    settings = lab.table() | {
        "train.class_weights": [1, 2, 5],
        "train.batch_size": 27,
        "arms.whole": None,
        "arms.split.train.accumulate": 4,
    }
    run = lab.run(settings, "--fold", 0)
    for name, whole in run.weights(arm="whole").items():
        np.testing.assert_allclose(run.weights(arm="split")[name], whole, atol=1e-5)


@pytest.mark.parametrize("weights", ["balanced", [1, 5000]], ids=str)
def test_class_weights_act_alike_at_every_batch_size(lab, weights):
    # With so small a rate, an epoch of SGD adds up the gradients at the start, whatever its batches.
    y = (np.arange(600) % 300 == 0).astype(int)
    x = np.random.default_rng(0).normal(size=(600, 2)).astype(np.float32)
    np.savez(lab.folder / "rows.npz", x=x, y=y, fold=np.arange(600) // 300)
    model = nn.Linear(2, 2)
    for parameter in model.parameters():
        nn.init.zeros_(parameter)
    settings = {"data.path": "rows.npz", "folds.column": "fold", "preprocess.normalize": "none"}
    settings |= {"train.epochs": 1, "train.optimizer": "sgd", "train.class_weights": weights}
    for size in (1, 2, 30):
        settings |= {f"arms.of{size}.train.batch_size": size, f"arms.of{size}.train.lr": 1e-7 * size}
    run = lab.run(settings | lab.export(model) | {"health.divergence_factor": 5}, "--fold", 0)

    weight = torch.tensor([1.0, 299] if weights == "balanced" else weights).float()
    loss = functional.cross_entropy(model(torch.tensor(x[300:])), torch.tensor(y[300:]), weight)
    loss.backward()
    for arm in ("of1", "of2", "of30"):
        np.testing.assert_allclose(run.weights(arm=arm)["weight"], -300e-7 * model.weight.grad, rtol=2e-3)
        assert run.history(arm=arm)[0]["train_loss"] == pytest.approx(loss.item(), rel=1e-3)
        assert not run.incidents(arm=arm)


def test_a_lone_last_sample_trains_and_every_sample_is_scored(lab):
    # ResNet's last maps are 1x1 here, so a batch of one has a single value for each channel.
    settings = lab.images(rows=18) | {
        "folds.k": 2,
        "model.arch": "resnet18",
        "train.epochs": 1,
        "train.lr": 1e-4,
    }
    run = lab.run(settings | {"train.batch_size": 8}, "--fold", 0)
    assert all(np.isfinite(values).all() for values in run.weights().values())
    assert len(read_csv(run.folder / "main/predictions.csv")) == 9


def test_a_skipped_step_changes_nothing(lab):
    settings = lab.images() | {
        "train.precision": "fp16",
        "train.batch_size": 64,
        "train.schedule": "cosine",
        "scaler.init_scale": 1e30,
    }
    run = lab.run(settings | {"arms.start.train.epochs": 0, "arms.skipped.train.epochs": 4}, "--fold", 0)
    health = run.result(arm="skipped")["health"]
    assert (health["steps"], health["skipped_steps"], health["verdict"]) == (4, 4, "warning")
    assert health["loss_scale"]["min"] == pytest.approx(1e30 / 8)
    assert run.model(arm="skipped") == run.model(arm="start")
    assert {epoch["lr"] for epoch in run.history(arm="skipped")} == {1e-3}


def test_mixed_precision_stays_near_fp32(lab):
    run = lab.run(
        lab.images()
        | {f"arms.{p}.train.precision": p for p in ("fp32", "bf16", "fp16")}
        | {"scaler.init_scale": 1024},
        "--fold",
        0,
    )
    losses = {p: run.history(arm=p)[-1]["train_loss"] for p in ("fp32", "bf16", "fp16")}
    assert len(set(losses.values())) == 3
    assert list(losses.values()) == pytest.approx([losses["fp32"]] * 3, abs=0.02)
    assert run.weights(arm="fp16")["fc.weight"].dtype == np.float32


def test_nothing_of_the_held_out_samples_reaches_the_weights(lab):
    settings = lab.images(rows=90) | {
        "folds.column": "fold",
        "train.class_weights": "balanced",
        "train.patience": 2,
    }
    folds = np.arange(90) // 30
    np.savez(lab.folder / "images.npz", x=lab.x[..., 0], y=lab.y, fold=folds)
    honest = lab.run(settings, "--fold", 0, name="honest")
    lab.x[:30] //= 3
    lab.y[:30] = 1 - lab.y[:30]
    np.savez(lab.folder / "images.npz", x=lab.x[..., 0], y=lab.y, fold=folds)
    changed = lab.run(settings, "--fold", 0, name="changed")
    assert changed.model() == honest.model()
    assert changed.history() == honest.history()
    assert changed.result()["metrics"] != honest.result()["metrics"]


def test_early_stopping_scores_the_best_epoch(lab):
    settings = lab.table() | {"model.hidden": [64], "train.lr": 0.05}
    run = lab.run(settings | {"train.epochs": 500, "train.patience": 3}, "--fold", 0)
    losses = [epoch["validation"]["loss"] for epoch in run.history()]
    best = int(np.argmin(losses)) + 1
    assert (run.result()["scored_epoch"], len(losses)) == (best, best + 3)
    assert run.result()["samples"] == {"train": 64, "validation": 16, "held_out": 40}
    cut = lab.run(
        settings | {"train.epochs": best, "train.patience": 100, "train.select": "last"},
        "--fold",
        0,
        name="cut",
    )
    assert cut.model() == run.model()


def test_each_sample_can_be_scaled_by_itself(lab):
    settings = lab.images() | {"preprocess.normalize": "sample", "train.epochs": 2}
    plain = lab.run(settings, "--fold", 0)
    np.savez(lab.folder / "images.npz", x=lab.x[..., 0] * np.arange(1.0, 61)[:, None, None] + 7, y=lab.y)
    stretched = lab.run(settings, "--fold", 0, name="stretched")
    assert stretched.result()["metrics"]["loss"] == pytest.approx(plain.result()["metrics"]["loss"], abs=1e-4)
