"""A copy of a training image counts as seen, in data.test and in the data given to predict."""

import re
import shutil

import numpy as np
import pytest
from harness import read_csv, read_json
from PIL import Image
from sklearn.datasets import load_digits
from test_copies import QUICK, archive, texture

NOT_LOOKED_FOR = "copies are not looked for"


def write_table(lab, name, paths):
    lines = [f"{path},{row % 2}\n" for row, path in enumerate(paths)]
    (lab.folder / name).write_text("image,label\n" + "".join(lines))


def study(lab, images):
    """Trains on train/N.png. new.csv has copies of the first four."""
    (lab.folder / "train").mkdir()
    for row, image in enumerate(images):
        image.save(lab.folder / f"train/{row}.png")
    write_table(lab, "train.csv", [f"train/{row}.png" for row in range(len(images))])

    def scaled(image, factor):
        return image.resize((round(factor * image.width), round(factor * image.height)))

    images[0].save(lab.folder / "0.jpg", quality=50)
    scaled(images[1], 0.6).save(lab.folder / "1.png")
    scaled(images[2], 1.5).save(lab.folder / "2.png")
    scaled(images[3], 0.7).save(lab.folder / "3.jpg", quality=70)
    copies = {name: f"train/{name[0]}.png" for name in ("0.jpg", "1.png", "2.png", "3.jpg")}
    write_table(lab, "new.csv", copies)
    settings = {"data.path": "train.csv", "data.input": "image", "data.group": False}
    return QUICK | settings | {"preprocess.size": [64, 64]}, copies


def textures(count=24, seed=0):
    random = np.random.default_rng(seed)
    return [Image.fromarray(texture(random, (80, 80))) for _ in range(count)]


def named(log):
    return dict(re.findall(r"([\w./]+) looks like ([\w./]+)", log))


def predict(lab, data="new.csv", run="runs/exp", **options):
    return lab("predict", run, data, "--out", "predicted.csv", **options).stderr


def public_images(data, name):
    """Images to train on, and similar ones that are no copies of those."""
    if name == "flowers":
        files = sorted((data / "flowers/images").glob("*/*"))[:120]  # all of one species
        return files[::2], files[1::2]
    rows = read_csv(data / "chest-xray/metadata.csv")
    patients = sorted({row["patient_id"] for row in rows})
    return [
        [data / name / row["path"] for row in rows if row["patient_id"] in patients[half::2]]
        for half in (0, 1)
    ]


@pytest.mark.parametrize("name", ["chest-xray", "flowers"])
def test_copies_are_named_with_their_originals_and_similar_images_are_not(lab, data, name):
    files, others = public_images(data, name)
    settings, copies = study(lab, [Image.open(file) for file in files])
    write_table(lab, "new.csv", [*others, *copies])
    settings["data.test"] = "new.csv"

    warning = lab("check", lab.experiment(settings)).stderr
    assert "new.csv shares 4 copied images (" in warning
    assert named(warning) == copies
    run = lab.run(settings)
    assert read_json(run.folder / "main/test.json")["trained_on"] == list(copies)
    assert "its scores on data.test are not independent" in run.stdout
    warning = predict(lab)
    assert "so the results for 4 samples are no independent test" in warning
    assert named(warning) == copies
    assert named(predict(lab, "3.jpg")) == {"3.jpg": "train/3.png"}


def test_only_what_a_fold_or_its_pretraining_has_seen_counts(lab):
    settings, copies = study(lab, textures())
    held_out = lab.run(settings, "--fold", 0).held_out()
    assert 0 < held_out[:4].sum() < 4
    seen = {name: original for name, original in copies.items() if not held_out[int(name[0])]}
    assert named(predict(lab)) == seen

    other = archive(lab, np.stack(textures(seed=1))) | {"preprocess.size": [64, 64]}
    lab.run(other | {"model.pretrained": "runs/exp/main/fold-0"}, "--fold", 0, name="second")
    assert named(predict(lab, run="runs/second")) == seen
    assert "looks like" not in predict(lab, "train.csv"), "an identical sample is listed once"


def test_predict_uses_what_is_left_of_the_cache_and_the_data(lab):
    settings, copies = study(lab, textures())
    lab.run(settings)
    run = (lab.folder / "runs/exp").rename(lab.folder / "moved")

    def log(**options):
        before = set(run.rglob("*"))
        text = predict(lab, run=run, **options)
        assert set(run.rglob("*")) == before
        return text

    (lab.folder / "train").rename(lab.folder / "away")
    assert named(log()) == copies
    (run / "cache").rename(lab.folder / "cache")
    assert named(log(env={"CLEANFOLD_CACHE": "cache"})) == copies
    assert f"{NOT_LOOKED_FOR} among 24 of the 24 training images" in log()

    (lab.folder / "away").rename(lab.folder / "train")
    (lab.folder / "cache").rename(run / "cache")
    for file in (run / "cache").glob("*.samples"):
        file.write_bytes(file.read_bytes()[:1000])
    text = log()
    assert (named(text), NOT_LOOKED_FOR in text) == (copies, False)

    shutil.rmtree(run / "cache")
    (lab.folder / "train/0.png").unlink()
    Image.open(lab.folder / "2.png").save(lab.folder / "train/2.png")  # no longer what the folds saw
    text = log()
    assert named(text) == {"1.png": "train/1.png", "3.jpg": "train/3.png"}
    assert f"{NOT_LOOKED_FOR} among 2 of the 24" in text
    (lab.folder / "train.csv").unlink()
    assert NOT_LOOKED_FOR in log()


@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"preprocess.size": [64, 64]},
        {"preprocess.size": [16, 16], "preprocess.fit": "crop_pad"},
        {"preprocess.window": [100, 160]},
    ],
)
def test_preprocessing_makes_no_copies_of_other_digits(lab, steps):
    x = np.uint8(15 * load_digits().images)
    np.savez(lab.folder / "new.npz", x=[*x[1:1000:2], x[4] + 1], y=np.arange(501) % 2)
    settings = archive(lab, x[:1000:2]) | steps | {"data.test": "new.npz"}
    assert named(lab("check", lab.experiment(settings)).stderr) == {"500": "2"}


def test_an_image_that_many_patients_have_is_no_copy(lab):
    x = np.stack(textures(50))
    x[::5] = x[0]
    np.savez(lab.folder / "new.npz", x=x[:2] + 1, y=[0, 1])
    settings = archive(lab, x, patient=np.arange(50) // 5) | {"data.group": "patient", "data.test": "new.npz"}
    assert named(lab("check", lab.experiment(settings)).stderr) == {"1": "1"}


def test_copies_are_found_through_a_window_with_or_without_the_training_files(lab):
    settings, copies = study(lab, textures())
    lab.run(settings | {"preprocess.window": [40, 200]})
    assert named(predict(lab)) == copies
    shutil.rmtree(lab.folder / "train")
    assert named(predict(lab)) == copies


def test_a_copy_of_a_volume_is_named(lab):
    random = np.random.default_rng(0)
    x = np.stack([texture(random, (1, 20, 28, 30), 1.5) for _ in range(14)]).astype(np.int16)
    np.savez(lab.folder / "new.npz", x=[x[12], x[13], x[5] + 7], y=[0, 1, 0])
    settings = archive(lab, x[:12]) | {"data.test": "new.npz"}
    assert named(lab("check", lab.experiment(settings)).stderr) == {"2": "5"}
