"""report.html in a real browser, and the event files in TensorBoard's own reader."""

import base64
import io
import shutil
import signal
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from browser import Browser
from harness import CONFIGS, finish, read_csv, wait_for
from PIL import Image
from sklearn import metrics
from studies import save, slices
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

TITLES = "e.getAttribute('aria-label')"
# The texts that reach beyond their plot.
CLIPPED = """[...document.querySelectorAll('svg text')].filter(e => {
  const text = e.getBoundingClientRect(), plot = e.ownerSVGElement.getBoundingClientRect();
  return text.left < plot.left - 1 || text.right > plot.right + 1 || text.bottom > plot.bottom + 1;
}).map(e => e.textContent)"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def show(browser, run):
    """Opens the report, checks what holds for any, and returns the titles of its plots."""
    browser.open(run.folder / "report.html")
    browser.each("nav a", "e.click()")
    assert browser.value(CLIPPED) == []
    assert all(browser.each("img", "e.naturalWidth > 0"))
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    return set(browser.each("svg", TITLES))


def first_picture(browser):
    png = base64.b64decode(browser.each(".case img", "e.src")[0].split(",")[1])
    return np.asarray(Image.open(io.BytesIO(png)))


def test_a_run_ends_with_a_report_whose_figures_are_true_and_can_be_saved(lab, browser):
    arms = {"arms.slow.train.lr": 1e-5, "arms.fast.train.lr": 0.02, "train.select": "best", "train.epochs": 4}
    run = lab.run(lab.images() | arms, "-j", 2)
    assert show(browser, run) >= {
        *("Paired folds", "Differences", "Training loss", "Validation auc", "Gradient norm", "ROC: 1"),
        *("Precision-recall: 1", "Calibration: 1", "Confusion: fast", "Make-up of the folds", "Timeline"),
    }
    assert browser.each("h2")[0] == "Conclusion"
    assert browser.each(".verdict b")[0] in run.stdout.splitlines()[-1]
    scores = [f"{fold['metrics']['auc']:.3f}" for arm in ("slow", "fast") for fold in run.folds(arm)]
    assert browser.each(".cell b") == scores

    rows = read_csv(run.folder / "slow/predictions.csv")
    labels, p = [int(row["label"]) for row in rows], [float(row["p_1"]) for row in rows]
    texts = browser.each("svg text")
    assert f"slow, AUC {metrics.roc_auc_score(labels, p):.3f}" in texts
    assert f"slow, AP {metrics.average_precision_score(labels, p):.3f}" in texts
    confusion = metrics.confusion_matrix(labels, [int(row["prediction"]) for row in rows]).ravel()
    assert browser.each("[aria-label='Confusion: slow'] rect + text[fill]") == [str(n) for n in confusion]

    worst = int(np.argmax(np.abs(np.subtract(labels, p))))
    assert browser.each(".case b")[0] == rows[worst]["id"]
    assert np.array_equal(first_picture(browser), lab.x[worst, ..., 0])

    browser.value("document.querySelector('figure button').click()")
    saved = browser.downloads / "paired-folds.svg"
    wait_for(lambda: saved.exists() and saved.stat().st_size, "the saved plot")
    assert {"slow", "fast", "auc"} <= set(ElementTree.parse(saved).getroot().itertext())

    written = (run.folder / "report.html").read_bytes()
    assert lab("report", run.folder, "--out", "copy/a.html").stdout == "copy/a.html\n"
    assert (lab.folder / "copy/a.html").read_bytes() == written
    shutil.rmtree(run.folder / "cache")
    assert lab("report", run.folder).stdout == "runs/exp/report.html\n"
    show(browser, run)
    assert not browser.each("img")
    assert browser.each("#worst td")[0] == rows[worst]["id"]


def test_threats_come_first_and_the_rest_unfolds_on_a_phone_and_in_print(lab, browser):
    settings = slices(lab) | {"train.epochs": 2, "metrics.by": ["sex", "age"], "arms.slices": None}
    save(lab, lab.cases.assign(ward=lab.cases["label"].map({0: "A", 1: "B"})), "slices.csv")
    run = lab.run(settings | {"arms.bags.data.bags": True}, "-j", 2)
    unfolded = partial(browser.each, "section > details[open] h2")
    browser.open(run.folder / "report.html")
    assert unfolded() == ["Conclusion", "Scores"]
    assert any('the column "ward"' in threat for threat in browser.each("#conclusion .threats li"))

    browser.value(
        "addEventListener('beforeprint', () => "
        "window.folded = document.querySelector('section > :not([open])'))"
    )
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    assert browser.value("window.folded === null")

    assert browser.each("h2")[-1] == "CLAIM checklist"
    assert len(browser.each(".checklist li")) == 44
    assert all(
        browser.each(".checklist li", "!!e.querySelector('a') || e.textContent.includes('for the author')")
    )
    linked = browser.each(".checklist a", "(e.click(), e.textContent)")
    assert set(linked) == set(unfolded()) >= {"Subgroups", "Methods", "Worst cases"}

    browser.call(
        "Emulation.setDeviceMetricsOverride", width=360, height=700, deviceScaleFactor=1, mobile=False
    )
    try:
        assert {"Decision curve", "Confusion: bags"} <= {
            title.split(": 1")[0] for title in show(browser, run)
        }
    finally:
        browser.call("Emulation.clearDeviceMetricsOverride")


def test_failed_and_pending_folds_and_their_incidents_are_shown(lab, browser):
    run = lab.run(CONFIGS / "health/softmax.toml", "--fold", 0, status=1)
    show(browser, run)
    assert browser.each(".cell", "e.classList[1]")[:2] == ["failed", "pending"]
    assert browser.each(".state.failed")
    assert "forward_overflow" in browser.each("#training td")

    run = lab.run(CONFIGS / "health/fresh-scaler.toml", "--fold", 0, name="scaler")
    assert "Loss scale" in show(browser, run)
    step = run.incidents()["scaler_overflow"]["step"]
    assert f"main fold 0: scaler_overflow at step {step}" in browser.each("[aria-label='Loss scale'] title")


def test_overlays_show_the_worst_cases_with_their_true_masks(lab, browser):
    random = np.random.default_rng(0)
    masks = np.zeros((12, 16, 24), np.uint8)
    for number, mask in enumerate(masks):
        mask[3:10, number : number + 8] = 1
        Image.fromarray(mask).save(lab.folder / f"mask{number}.png")
        Image.fromarray(60 * mask + random.integers(0, 150, mask.shape, np.uint8)).save(
            lab.folder / f"{number}.png"
        )
    (lab.folder / "cases.csv").write_text(
        "image,label\n" + "".join(f"{n}.png,mask{n}.png\n" for n in range(12))
    )
    settings = {"data.path": "cases.csv", "data.task": "segmentation", "data.input": "image", "folds.k": 2}
    run = lab.run(settings | {"model.channels": [4, 8], "train.lr": 0.02}, "-j", 2)
    assert show(browser, run) >= {"Dice of each case", "Dice by size"}

    worst = min(read_csv(run.folder / "main/predictions.csv"), key=lambda row: float(row["dice_1"]))
    assert browser.each(".case")[0] == f"{worst['id']}Dice {float(worst['dice_1']):.3f}"
    truth = first_picture(browser)
    assert np.array_equal(truth[..., 0] != truth[..., 2], masks[int(worst["id"].split(".")[0])])


def test_users_text_stays_text(lab, browser):
    name = '<img src="x.png"></svg><b id="user">&amp;'
    settings = lab.table()
    table = lab.folder / "table.csv"
    quoted = '"' + name.replace('"', '""')
    lines = [line.replace(",p", f",{quoted}").rsplit(",", 1) for line in table.read_text().splitlines()[1:]]
    rows = [f'{start}",{quoted}{label}"' for start, label in lines]
    table.write_text("\n".join(["f0,f1,f2,f3,f4,f5,patient,label", *rows]))
    run = lab.run(settings, "-j", 2, name="<u>run")
    show(browser, run)
    assert not browser.each("img, #user, u")
    assert browser.each("h1") == ["<u>run"]
    assert name + "a" in browser.each("#predictions td")
    assert name + "a" in browser.each(".methods")[0]


def scalars(run):
    reader = EventMultiplexer(size_guidance={"scalars": 0}, purge_orphaned_data=False)
    reader.AddRunsFromDirectory(str(run.folder)).Reload()
    return {
        name: {
            tag: [(event.step, event.value) for event in reader.Scalars(name, tag)] for tag in tags["scalars"]
        }
        for name, tags in reader.Runs().items()
    }


def test_tensorboard_gets_each_epoch_once_however_a_fold_was_interrupted(lab):
    settings = lab.long_run() | {"train.epochs": 60}
    process, run = lab.start(settings, "-j", 1)
    run.wait_for_checkpoint()
    wait_for(lambda: run.file("metrics.jsonl").read_text().count("\n") > 1, "two epochs")
    lab("report", run.folder)
    assert "not finished" in (run.folder / "report.html").read_text()
    assert scalars(run)["main/fold-0"]["train/loss"][0][0] == 1
    process.send_signal(signal.SIGTERM)
    finish(process, 75)

    run = lab.run(settings, "-j", 2)
    runs = scalars(run)
    assert set(runs) == {"main/fold-0", "main/fold-1"}
    for fold in (0, 1):
        tags, history, result = runs[f"main/fold-{fold}"], run.history(fold), run.result(fold)
        assert tags["train/loss"] == [(line["epoch"], np.float32(line["train_loss"])) for line in history]
        assert tags["validation/auc"] == [
            (line["epoch"], np.float32(line["validation"]["auc"])) for line in history
        ]
        assert [step for step, _ in tags["train/loss_scale"]] == list(range(1, 61))
        assert tags["held_out/loss"] == [(result["scored_epoch"], np.float32(result["metrics"]["loss"]))]
