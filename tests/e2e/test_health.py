"""The experiments under configs/health, and every other kind of incident."""

import math

import numpy as np
import pytest
import torch
from harness import CONFIGS, read_json
from torch import nn
from torch.nn import functional

ON_CPU = ("--set", "run.device=cpu", "--set", "run.threads=1")
RECOVER = ("--set", "health.on_failure=recover")


def example(lab, stem, *arguments, **options):
    return lab.run(CONFIGS / f"health/{stem}.toml", *ON_CPU, *arguments, **options)


def saved(run, kind, fold=0, arm="main"):
    return run.file(run.incidents(fold, arm)[kind]["saved"], fold, arm)


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Linear(6, 16)
        self.head = nn.Linear(16, 3)


class ReportedLosses(Base):
    def __init__(self):
        super().__init__()
        self.register_buffer("step", torch.zeros((), dtype=torch.long))
        self.register_buffer(
            "losses", torch.tensor([0.7] + [0.16] * 40 + [8, 22, 52, 415, 17203] + [math.nan] * 99)
        )

    def forward(self, x):
        if self.training:
            self.step.add_(1)
        return self.head(self.body(x))

    def loss(self, output, target):
        real = functional.cross_entropy(output, target)
        return real - real.detach() + self.losses[self.step - 1]


class Logarithm(Base):
    """NaN for a sample whose first feature is below -50."""

    def forward(self, x):
        return self.head(self.body(x)) + (x[:, :1] + 50).log()


class MaskedThenHuge(Base):
    """A minus infinity on purpose, before the real overflow."""

    def forward(self, x):
        attention = x.masked_fill(x < -1, -math.inf).clamp(max=9.0).exp()
        return self.head(self.body(attention * 300) * 3000) / 1e6


class UnderflowedRoot(Base):
    """The root's argument is 0 in fp16 only."""

    def forward(self, x):
        hidden = self.body(x)
        return self.head(hidden + ((hidden * 1e-6) * (hidden * 1e-6) + 1e-12).sqrt())


class MaskedNan(Base):
    """A NaN in the backward pass that a later operator drops."""

    def forward(self, x):
        hidden = self.body(x)
        return self.head(hidden + 0 * hidden.masked_fill(hidden < 100, 0.0).sqrt())


def set_first_feature(lab, row, value):
    lines = (lab.folder / "table.csv").read_text().splitlines()
    lines[row + 1] = str(value) + lines[row + 1][lines[row + 1].index(",") :]
    (lab.folder / "table.csv").write_text("\n".join(lines))


def test_a_fresh_scaler_overflows_and_all_folds_finish_healthy(lab):
    run = example(lab, "fresh-scaler")
    assert [fold["health"]["verdict"] for fold in run.folds()] == ["healthy"] * 5
    overflow = run.incidents(1)["scaler_overflow"]
    assert overflow["step"] == 0
    assert overflow["count"] == run.result(1)["health"]["skipped_steps"]
    assert overflow["where"].startswith(("stages.", "fc"))
    assert len(overflow["samples"]) == 16
    assert "scaler.init_scale" in overflow["advice"]

    unwatched = ["--set", "health.anomaly=off", "--set", "health.replays=0", "--set", "health.sample_steps=0"]
    plain = example(lab, "fresh-scaler", "--fold", 1, *unwatched, name="plain")
    assert plain.result(1)["health"]["replayed_steps"] == 0 < run.result(1)["health"]["replayed_steps"]
    assert plain.model(1) == run.model(1), "replays and anomaly mode must leave no trace"


def test_a_grown_scale_overflows_in_batchnorms_backward_and_is_skipped(lab):
    run = example(lab, "scale-growth")
    for fold in range(5):
        overflow = run.incidents(fold)["scaler_overflow"]
        assert run.result(fold)["health"]["verdict"] == "healthy"
        assert overflow["step"] >= 50
        assert (overflow["where"], overflow["backward_node"]) == ("norm", "NativeBatchNormBackward0")
        assert len(run.history(fold)) == 35


def test_replays_are_rationed(lab):
    settings = lab.table() | {"train.precision": "fp16", "scaler.init_scale": 2.0**28, "health.replays": 3}
    health = lab.run(settings, "--fold", 0).result()["health"]
    assert health["replayed_steps"] == 3 < health["skipped_steps"] == health["incidents"][0]["count"]


def test_the_reported_losses_are_a_divergence_before_the_nan(lab):
    run = lab.run(lab.table() | lab.export(ReportedLosses()) | {"train.epochs": 20}, "--fold", 0, status=1)
    (incident,) = run.result()["health"]["incidents"]
    assert (incident["kind"], incident["rise_began"], incident["step"]) == ("divergence", 41, 44)
    assert incident["losses"] == pytest.approx([8, 22, 52, 415])
    assert "train.lr" in incident["advice"]
    from safetensors.numpy import load_file

    assert (
        load_file(saved(run, "divergence") / "before-rise.safetensors")["step"] - 1
        == incident["kept_step"]
        < 41
    )


def test_a_real_divergence_stops_or_recovers(lab):
    stopped = example(lab, "divergence", "--arm", "runaway", status=1)
    for fold in range(5):
        assert list(stopped.incidents(fold, "runaway")) == ["divergence"]
        assert all(math.isfinite(loss) for loss in stopped.incidents(fold, "runaway")["divergence"]["losses"])

    run = example(lab, "divergence", "--arm", "runaway", "--fold", 0, *RECOVER, name="recovered")
    result = run.result(0, "runaway")
    assert (result["health"]["verdict"], result["health"]["recovered"]) == ("warning", True)
    assert result["metrics"]["accuracy"] > 0.8
    assert [epoch["epoch"] for epoch in run.history(0, "runaway")] == list(range(1, 21))
    assert "warning, recovered" in run.stdout
    assert "warning, recovered" in lab("status", run.folder).stdout


def test_recoveries_are_bounded(lab):
    settings = lab.table() | lab.export(ReportedLosses()) | {"train.epochs": 20, "health.recoveries": 2}
    health = lab.run(settings, "--fold", 0, *RECOVER, status=1).result()["health"]
    assert [incident["recovered"] for incident in health["incidents"]] == [True, True, False]


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_nan_born_in_a_distances_backward_names_operator_and_layer(lab, precision):
    run = example(
        lab,
        "divergence",
        "--arm",
        "zero-distance",
        "--fold",
        0,
        "--set",
        f"train.precision={precision}",
        status=1,
    )
    incident = run.incidents(0, "zero-distance")["backward_nan"]
    assert (incident["step"], incident["operator"], incident["where"]) == (0, "aten::sqrt", "distance")
    assert "returned nan values" in incident["anomaly_mode"]
    replayed = lab("replay", saved(run, "backward_nan", 0, "zero-distance"), "--precision", "fp64").stdout
    in_fp64 = next(line for line in replayed.splitlines() if "fp64 on cpu" in line)
    assert "from SqrtBackward0, the backward of aten::sqrt in distance" in in_fp64


@pytest.mark.parametrize(("fault", "kind"), [("7", "backward_nan"), ("7:-300", "divergence")])
def test_an_injected_device_fault_is_a_mismatch_with_the_cpu(lab, fault, kind):
    settings = lab.table() | {"train.optimizer": "sgd"}
    run = lab.run(settings, "--fold", 0, *RECOVER, status=1, env={"CLEANFOLD_INJECT_DEVICE_FAULT": fault})
    assert list(run.incidents()) == [kind, "device_mismatch"]
    assert "injected by CLEANFOLD_INJECT_DEVICE_FAULT" in run.incidents()["device_mismatch"]["detail"]
    assert "part in the backward pass" in lab("replay", saved(run, kind), "--device", "cpu").stdout


def test_a_change_of_versions_is_reported(lab):
    run = lab.run(lab.table(), "--fold", 0)
    file = run.folder / "environment.json"
    now = read_json(file)["versions"]["libtorch"]
    file.write_text(file.read_text().replace(f'"libtorch": "{now}"', '"libtorch": "2.9.0"'))
    run = lab.run(lab.table(), "--fold", 1)
    for text in (run.stderr, run.stdout, lab("status", run.folder).stdout):
        assert f'libtorch was "2.9.0", is now "{now}"' in text


def test_half_weights_are_promoted_and_the_per_pixel_loss_is_finite(lab):
    assert not functional.cross_entropy(
        torch.zeros(4, 2, 375, 620).half(), torch.zeros(4, 375, 620).long()
    ).isfinite()
    run = example(lab, "half-model", "--fold", 0)
    health = run.result()["health"]
    assert health["verdict"] == "healthy"
    assert 0 < health["loss"]["first"] < 2
    assert "promoted to fp32" in health["notes"][0]
    assert run.weights()["head.weight"].dtype == np.float32


def test_a_final_softmax_is_flagged_and_its_overflow_ends_the_fold(lab):
    assert "scaler.growth_factor = 100" in lab("check", CONFIGS / "health/softmax.toml", *ON_CPU).stderr
    run = example(lab, "softmax", "--fold", 0, status=1)
    incidents = run.incidents()
    assert incidents["probabilities_as_logits"]["step"] == 0
    assert incidents["forward_overflow"]["where"] == "conv2"
    assert incidents["forward_overflow"]["largest_activation"] > 65504
    assert run.result()["health"]["steps"] == incidents["forward_overflow"]["step"] + 1 > 70

    replayed = lab("replay", saved(run, "forward_overflow")).stdout
    assert "The runs part in conv2 (aten::linear): its largest value is inf in the first" in replayed
    assert "do not part" in lab("replay", saved(run, "forward_overflow"), "--precision", "fp16").stdout
    assert "forward_overflow-step-" in lab("replay", run.folder, status=2).stderr

    recovered = example(lab, "softmax", "--fold", 0, *RECOVER, name="recovered").result()
    assert (recovered["precision"], recovered["epochs"], recovered["health"]["recovered"]) == (
        "bf16",
        150,
        True,
    )


def test_a_forward_nan_names_its_sample_in_training_and_in_evaluation(lab):
    settings = lab.table() | lab.export(Logarithm()) | {"train.precision": "bf16"}
    set_first_feature(lab, 17, -60)
    run = lab.run(settings, *RECOVER, status=1)
    for fold in range(3):
        incident = run.incidents(fold)["forward_nan"]
        assert (incident["operator"], incident["where"], incident["suspects"]) == (
            "aten::log",
            "after head",
            ["17"],
        )
        assert incident.get("phase") == ("evaluation" if run.held_out(fold)[17] else None)
        assert "for samples 17" in lab("replay", saved(run, "forward_nan", fold)).stdout


def test_one_fold_fails_and_the_others_go_on(lab):
    settings = lab.table() | {"train.precision": "fp16", "scaler.init_scale": 256}
    set_first_feature(lab, 17, 1e7)  # in training it is scaled by a deviation that it makes large
    run = lab.run(settings, status=1)
    (bad,) = [fold for fold in range(3) if run.held_out(fold)[17]]
    assert [fold["status"] for fold in run.folds()] == [
        "failed" if fold == bad else "done" for fold in range(3)
    ]
    assert run.incidents(bad)["forward_overflow"]["where"] == "hidden.0"
    assert run.result(bad)["attempts"] == 1
    assert "(2 of 3 folds)" in run.stdout


def test_a_deliberate_infinity_is_not_blamed(lab):
    run = lab.run(
        lab.table() | lab.export(MaskedThenHuge()) | {"train.precision": "fp16"}, "--fold", 0, status=1
    )
    incident = run.incidents()["forward_overflow"]
    assert (incident["operator"], incident["where"]) == ("aten::mul", "after body")


def test_the_scale_collapses_instead_of_spinning(lab):
    settings = lab.table() | lab.export(UnderflowedRoot()) | {"train.precision": "fp16", "train.epochs": 50}
    run = lab.run(settings, "--fold", 0, status=1)
    assert (run.incidents()["scale_collapse"]["step"], run.incidents()["scale_collapse"]["operator"]) == (
        30,
        "aten::sqrt",
    )
    assert lab.run(settings, "--fold", 0, *RECOVER, name="recovered").result()["metrics"]["accuracy"] > 0.8


def test_anomaly_mode_alone_never_stops_a_fold(lab):
    settings = (
        lab.table() | lab.export(MaskedNan()) | {"arms.auto": None, "arms.always.health.anomaly": "always"}
    )
    run = lab.run(settings, "--fold", 0)
    assert run.model(arm="always") == run.model(arm="auto")
    assert "no NaN reached a gradient" in run.result(arm="always")["health"]["notes"][0]


def test_layer_figures_match_pytorch(lab):
    model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3))
    model[2].weight.data *= 1e-2
    run = lab.run(
        lab.table() | lab.export(model) | {"train.batch_size": 120, "train.epochs": 1, "train.lr": 0},
        "--fold",
        0,
    )
    x = torch.tensor(
        np.loadtxt(lab.folder / "table.csv", delimiter=",", skiprows=1, usecols=range(6))
    ).float()
    train = ~run.held_out()
    functional.cross_entropy(model(x[train]), (torch.arange(120) // 4 % 3)[train]).backward()
    given, first = run.result()["health"]["layers"][:2]
    assert (given["layer"], given["largest_activation"]) == ("input", pytest.approx(x.abs().max().item()))
    gradients = torch.cat([p.grad.flatten() for p in model[0].parameters()]).abs()
    assert first["layer"] == "0"
    assert first["gradient_norm"] == pytest.approx(gradients.norm().item(), rel=1e-4)
    assert first["underflow_share"] == pytest.approx(
        (gradients[gradients > 0] < 2**-14).float().mean().item()
    )
    assert first["largest_activation"] == pytest.approx(model[0](x).abs().max().item(), rel=1e-5)
    tightest = max(given, first, key=lambda layer: layer["largest_activation"])
    headroom = pytest.approx(65504 / tightest["largest_activation"])
    assert run.result()["health"]["fp16"] == {"layer": tightest["layer"], "headroom": headroom}


def test_a_fold_that_never_beats_the_majority_is_flagged(lab):
    settings = lab.images()
    np.savez(lab.folder / "images.npz", x=np.ones((60, 8, 8), np.uint8), y=lab.y)
    run = lab.run(settings, "--fold", 0)
    assert run.result()["health"]["verdict"] == "warning"
    assert "never clearly beat the majority class" in run.stdout


class Forgetful(Base):
    def __init__(self):
        super().__init__()
        self.steps = 0

    def forward(self, x):
        self.steps += int(self.training)
        return self.head(self.body(x)) * float(self.steps < 20)


def test_a_fold_that_falls_back_to_guessing_is_flagged(lab):
    run = lab.run(lab.table() | lab.script(Forgetful()), "--fold", 0)
    assert [flag["kind"] for flag in run.result()["health"]["flags"]] == ["collapsed"]


def test_a_fold_that_ends_in_a_spike_is_flagged(lab):
    model = ReportedLosses()
    model.losses[29] = 400
    run = lab.run(lab.table() | lab.export(model), "--fold", 0)
    assert [flag["kind"] for flag in run.result()["health"]["flags"]] == ["ended_high"]


class RulesOut(Base):
    """Minus infinity for a class that the sample cannot be."""

    def forward(self, x):
        return self.head(self.body(x)).masked_fill(x[:, :3] < -2, -math.inf)


def test_a_class_masked_with_minus_infinity_is_no_fault(lab):
    assert (
        lab.run(lab.table() | lab.export(RulesOut()), "--fold", 0).result()["health"]["verdict"] == "healthy"
    )


class HalfByHand(Base):
    def forward(self, x):
        return self.head(self.body(x.half()))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_half_model_that_casts_its_input_trains(lab, precision):
    run = lab.run(lab.table() | lab.export(HalfByHand().half()) | {"train.precision": precision}, "--fold", 0)
    assert run.result()["metrics"]["accuracy"] > 0.8


class ReshapedSigmoid(Base):
    def forward(self, x):
        return self.head(self.body(x)).sigmoid().view(-1, 3)


class SoftmaxIntoNll(Base):
    def forward(self, x):
        return self.head(self.body(x)).softmax(1)

    def loss(self, output, target):
        return functional.nll_loss(output, target)


class SoftmaxOnPurpose(SoftmaxIntoNll):
    def loss(self, output, target):
        return functional.nll_loss(output.log(), target)


@pytest.mark.parametrize(
    ("model", "raised"), [(ReshapedSigmoid, True), (SoftmaxIntoNll, True), (SoftmaxOnPurpose, False)]
)
def test_probabilities_are_flagged_where_the_loss_expects_logits(lab, model, raised):
    run = lab.run(lab.table() | lab.export(model()), "--fold", 0)
    assert ("probabilities_as_logits" in run.incidents()) == raised


class OnlyInHalf(Base):
    def forward(self, x):
        hidden = self.body(x)
        if x.size(0) > 8 and hidden.dtype != torch.float16:
            raise ValueError("only in half")
        return self.head(hidden * 1e5)


def test_a_replay_that_cannot_run_still_leaves_an_incident(lab):
    run = lab.run(lab.table() | lab.script(OnlyInHalf()) | {"train.precision": "fp16"}, "--fold", 0, status=1)
    assert "only in half" in run.incidents()["forward_overflow"]["detail"]
    assert run.result()["attempts"] == 1


def test_a_fold_unlike_its_siblings_is_flagged(lab):
    settings = lab.table() | lab.export(nn.Linear(6, 3)) | {"train.lr": 1e-6}
    set_first_feature(lab, 16, -1e4)  # one patient's rows: only the fold that holds them out is spared
    set_first_feature(lab, 17, 1e4)
    run = lab.run(settings | {"train.batch_size": 120})
    flagged = [
        any(flag["kind"] == "unlike_siblings" for flag in fold["health"]["flags"]) for fold in run.folds()
    ]
    assert flagged == [run.held_out(fold)[17] for fold in range(3)]
