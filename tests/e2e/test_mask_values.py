"""A mask's classes are those that were drawn, whatever its numbering and whatever blurred it."""

import gzip

import nibabel
import numpy as np
import pytest
from harness import read_csv
from one_file import checked, listed
from PIL import Image

RANDOM = np.random.default_rng(0)
LIVER, TUMOUR = np.zeros((2, 8, 8, 8), bool)
LIVER[1:6, 2:7, :5], TUMOUR[4:7, 3:5, 3:6] = True, True
BOTH = np.where(TUMOUR, 2, LIVER)


def nrrd(lab, name, values, segments=()):
    """`segments` has a name, a value and a layer for each; layers are the last axis of `values`."""
    layered = values.ndim == 4
    lines = ["NRRD0004", "type: uchar", f"dimension: {values.ndim}", "space: left-posterior-superior"]
    lines += [f"sizes: {' '.join(map(str, values.shape[3:] + values.shape[2::-1]))}", "encoding: raw"]
    lines += [f"space directions: {'none ' * layered}(1,0,0) (0,1,0) (0,0,1)"]
    lines += [f"kinds: {'list ' * layered}domain domain domain"]
    for i, (segment, value, layer) in enumerate(segments):
        lines += [
            f"Segment{i}_Name:={segment}",
            f"Segment{i}_LabelValue:={value}",
            f"Segment{i}_Layer:={layer}",
        ]
    (lab.folder / name).write_bytes("\n".join([*lines, "\n"]).encode() + values.astype(np.uint8).tobytes())
    return name


@pytest.fixture
def drawn(lab):
    """Three scans, whose masks number the same two organs in three ways."""
    images = [nrrd(lab, f"{i}.nrrd", 90 * BOTH + RANDOM.integers(0, 40, BOTH.shape)) for i in range(3)]
    layers = np.stack([TUMOUR, LIVER, 0 * LIVER], -1)
    return images, [
        nrrd(lab, "0.seg.nrrd", BOTH, [("liver", 1, 0), ("tumour", 2, 0)]),
        nrrd(lab, "1.seg.nrrd", np.array([0, 2, 1])[BOTH], [("Tumour", 1, 0), ("liver", 2, 0)]),
        nrrd(lab, "2.seg.nrrd", layers, [("tumour", 1, 0), ("liver", 1, 1)]),
    ]


@pytest.mark.parametrize(
    ("classes", "numbers"),
    [
        ({}, [0, 1, 2]),
        ({"background": 0, "tumour": 1, "liver": 2}, [0, 2, 1]),
        ({"background": 0, "organ": ["liver", "tumour"]}, [0, 1, 1]),
        ({"background": [0, "liver"], "lesion": "tumour"}, [0, 0, 1]),
    ],
    ids=["found", "named alike", "joined", "left out"],
)
def test_classes_follow_the_names_of_segments(lab, drawn, classes, numbers):
    settings = {f"data.classes.{name}": value for name, value in classes.items()}
    for mask in checked(lab, *drawn, **settings)[1]:
        np.testing.assert_equal(mask, np.array(numbers)[BOTH])


def test_values_place_segments_only_where_the_files_agree_on_them(lab, drawn):
    settings = {"data.classes.background": 0, "data.classes.a": 2, "data.classes.b": 1}
    images, masks = drawn
    np.testing.assert_equal(checked(lab, images[:1], masks[:1], **settings)[1][0], np.array([0, 2, 1])[BOTH])
    message = lab.refused(listed(lab, images, masks) | settings, command="check")
    assert 'no class has the segment "liver" of "0.seg.nrrd"' in message


def test_plain_masks_do_not_borrow_the_numbers_of_named_ones(lab, drawn):
    images, masks = drawn[0][:2], [drawn[1][1], nrrd(lab, "plain.nrrd", BOTH)]
    assert '"plain.nrrd" has only numbers' in lab.refused(listed(lab, images, masks), command="check")
    classes = {"data.classes.background": 0, "data.classes.liver": 1, "data.classes.tumour": 2}
    np.testing.assert_equal(checked(lab, images, masks, **classes)[1], [BOTH, BOTH])


def test_names_that_differ_in_a_sign_are_two_classes_and_an_ignored_one_hides_both(lab, drawn):
    mask = nrrd(
        lab,
        "x.seg.nrrd",
        np.stack([BOTH, X[:8, :8] < 4 + 0 * BOTH], -1),
        [("CD8", 1, 0), ("CD8-", 2, 0), ("fold", 1, 1)],
    )
    found = checked(lab, drawn[0][:1], [mask], **{"data.ignore_label": "fold"})[1][0]
    np.testing.assert_equal(found, np.where(X[:8, :8] < 4, 255, BOTH))


def test_a_segmentation_may_be_cropped_to_one_slice(lab, drawn):
    mask = nrrd(lab, "x.seg.nrrd", LIVER[1:2], [("liver", 1, 0)])
    np.testing.assert_equal(
        checked(lab, drawn[0][:1], [mask])[1][0], np.pad(LIVER[1:2], [(0, 7), (0, 0), (0, 0)])
    )


def test_new_masks_are_scored_by_the_names_of_the_run(lab, drawn):
    images, masks = drawn
    run = lab.run(listed(lab, images[:2], masks[:2]) | {"train.epochs": 2, "train.batch_size": 1})
    listed(lab, [images[0]] * 3, masks)
    lab("predict", run.folder, "t.csv", "--out", "new")
    rows = read_csv(lab.folder / "new/predictions.csv")
    assert len({(row["dice_liver"], row["dice_tumour"]) for row in rows}) == 1
    assert {nibabel.load(file).shape for file in lab.folder.glob("new/**/*.nii.gz")} == {BOTH.shape}


def test_slicers_own_files_give_their_segments(lab, data):
    folder = data / "formats/slicer"
    plain, layered = folder / "Segmentation.seg.nrrd", folder / "SegmentationOverlapping.seg.nrrd"
    stored = np.frombuffer(gzip.decompress(plain.read_bytes().split(b"\n\n", 1)[1]), np.uint8)
    output, (found,) = checked(lab, [folder / "CTChest4.nrrd"], [plain])
    np.testing.assert_equal(found, stored.reshape(34, 128, 128)[:, ::-1, ::-1])
    assert "ribs = 1" in output
    stored = np.frombuffer(gzip.decompress(layered.read_bytes().split(b"\n\n", 1)[1]), np.uint8)
    found = checked(lab, [folder / "CTChest4.nrrd"], [layered])[1][0]
    np.testing.assert_equal(found > 0, stored.reshape(34, 128, 128, 2).any(-1)[:, ::-1, ::-1])


Y, X = np.mgrid[:64, :64]
CELLS = [(np.hypot(Y - 20 - i, X - 18) < 11) + 2 * (np.hypot(Y - 44, X - 40 - i) < 13) for i in range(4)]
GREYS, COLOURS = [0, 128, 255], [[0, 0, 0], [255, 0, 0], [0, 255, 0]]


def pictures(lab, masks, name, change=lambda image: image, **options):
    for i, mask in enumerate(masks):
        Image.fromarray(RANDOM.integers(0, 256, (64, 64), np.uint8)).save(lab.folder / f"{i}.png")
        change(Image.fromarray(mask.astype(np.uint8))).save(lab.folder / name.format(i), **options)
    return [f"{i}.png" for i in range(len(masks))], [name.format(i) for i in range(len(masks))]


def resized(image):
    return image.resize((97, 97), Image.Resampling.NEAREST).resize((64, 64), Image.Resampling.BILINEAR)


@pytest.mark.parametrize(
    ("paints", "name", "options", "wrong"),
    [
        (GREYS, "m{}.jpg", {"quality": 95}, 0),
        (GREYS, "m{}.jpg", {"quality": 75}, 0),
        (GREYS, "m{}.png", {"change": resized}, 0.002),
        (COLOURS, "m{}.jpg", {"quality": 90}, 0.01),
    ],
    ids=["good JPEG", "usual JPEG", "anti-aliased", "colours"],
)
def test_blurred_masks_are_brought_to_their_true_values(lab, paints, name, options, wrong):
    files = pictures(lab, [np.array(paints)[cells] for cells in CELLS], name, **options)
    output, masks = checked(lab, *files)
    assert "The masks are blurred" in output
    expected = np.array([0, 2, 1] if paints is COLOURS else [0, 1, 2])[np.array(CELLS)]
    assert np.mean(masks != expected) <= wrong


def test_blurred_masks_are_brought_to_the_classes_that_are_given(lab):
    files = pictures(lab, [np.array(GREYS)[cells] for cells in CELLS], "m{}.jpg", quality=90)
    classes = {"data.classes.background": 0, "data.classes.big": 255}
    assert "areas of about 128" in lab.refused(listed(lab, *files) | classes, command="check")
    masks = checked(lab, *files, **classes | {"data.ignore_label": 128})[1]
    np.testing.assert_equal(masks, np.array([0, 255, 1])[np.array(CELLS)])


def test_a_thin_class_is_not_taken_for_blur(lab):
    layers = np.clip(Y - 30, 0, 4)
    line = np.where(Y // 2 == 2, 1, 2 * (CELLS[0] > 0))
    for classes, paints, name in [(layers, [0, 64, 128, 191, 255], "m{}.png"), (line, GREYS, "m{}.jpg")]:
        files = pictures(lab, [np.array(paints)[classes]], name, quality=95)
        assert "list those in data.classes" in lab.refused(listed(lab, *files), command="check")
        listing = {f"data.classes.c{i}": paint for i, paint in enumerate(paints)}
        np.testing.assert_equal(checked(lab, *files, **listing)[1][0], classes)


def test_thin_vessels_survive_jpeg(lab):
    vessels = [(X + Y // 3 + i) % 16 < 2 for i in range(4)]
    masks = checked(lab, *pictures(lab, [255 * mask for mask in vessels], "m{}.jpg", quality=90))[1]
    np.testing.assert_equal(masks, vessels)


def test_clean_masks_of_thin_or_near_classes_stay_as_they_are(lab):
    lines = np.where(Y % 12 == 5, Y // 12 + 1, 0)
    blocks = Y // 16 * 4 + X // 16
    for classes, paints in [(lines, 50 * lines), (blocks, np.where(blocks == 15, 255, blocks))]:
        output, (found,) = checked(lab, *pictures(lab, [paints], "m{}.png"))
        np.testing.assert_equal(found, classes)
        assert "blurred" not in output


PROBABILITIES = 255 * np.exp(-((Y - 30) ** 2 + (X - 30) ** 2) / 900)


@pytest.mark.parametrize(
    ("mask", "name", "reason"),
    [
        (CELLS[0], "m{}.jpg", "cannot be told"),
        (PROBABILITIES, "m{}.jpg", "cannot be told"),
        (PROBABILITIES, "m{}.png", "too many to be taken for classes"),
    ],
)
def test_masks_whose_true_values_are_in_doubt_are_refused(lab, mask, name, reason):
    assert reason in lab.refused(listed(lab, *pictures(lab, [mask], name)), command="check")
