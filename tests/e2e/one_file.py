"""What `cleanfold check` makes of one image or scan, and of its mask."""

import numpy as np

SMALL = {"data.path": "t.csv", "data.input": "image", "data.group": False, "folds.column": "fold"}
MASKED = {"data.task": "segmentation", "model.channels": [2, 4]}


def listed(lab, images, masks=None):
    """The settings for these files. A single one is listed twice."""
    pairs = list(zip(images, masks or [None] * len(images), strict=True))
    pairs *= 2 if len(pairs) == 1 else 1
    rows = [f"{i},{image},{mask or i % 2},{i % 2}\n" for i, (image, mask) in enumerate(pairs)]
    (lab.folder / "t.csv").write_text("id,image,label,fold\n" + "".join(rows))
    return SMALL | {"data.id": "id"} | (MASKED if masks else {"model.arch": "mlp", "model.hidden": [1]})


def checked(lab, images, masks=None, **settings):
    """All that it prints, and each sample or else its mask."""
    done = lab("check", lab.experiment(listed(lab, images, masks) | settings), "--dump", "dump")
    ending = "mask.npy" if masks else "npy"
    return done.stdout + done.stderr, [np.load(lab.folder / f"dump/{i}.{ending}") for i in range(len(images))]


def dumped(lab, image, mask=None, **settings):
    return checked(lab, [image], mask and [mask], **settings)[1][0]


def refusal(lab, image, mask=None, **settings):
    return lab.refused(listed(lab, [image], mask and [mask]) | settings, command="check")
