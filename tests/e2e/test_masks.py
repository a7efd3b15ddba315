"""What other programs make of the masks that cleanfold writes."""

import nibabel
import numpy as np
from PIL import Image

SETTINGS = {
    "data.path": "cases.csv",
    "data.task": "segmentation",
    "data.id": "id",
    "data.input": "image",
    "data.label": "mask",
    "folds.k": 2,
    "model.arch": "unet",
    "model.channels": [8, 8],
    "train.epochs": 60,
    "train.batch_size": 2,
    "train.lr": 0.02,
}


def predict(lab, image_end, mask_end):
    """Trains on cases 0 to 3, and returns the file of each one's prediction."""
    rows = [f"c{i},image-{i}.{image_end},mask-{i}.{mask_end}\n" for i in range(4)]
    (lab.folder / "cases.csv").write_text("id,image,mask\n" + "".join(rows))
    run = lab.run(SETTINGS, "-j", 2)
    return [next(run.folder.glob(f"main/fold-*/masks/c{i}.*")) for i in range(4)]


def test_nibabel_finds_predictions_on_the_masks(lab):
    affine = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.2, 0.1) * [1, 2, 3], [5, -7, 11])
    for i, turn in enumerate([[0, 1, 2], [2, 0, 1], [1, 0, 2], [2, 1, 0]]):
        labels = np.zeros((8 + i, 10, 12), np.float32)
        labels[1:5, i : i + 5, 6:11] = 300
        nibabel.Nifti1Image(labels + 7, affine).to_filename(lab.folder / f"image-{i}.nii")
        version = [nibabel.Nifti1Image, nibabel.Nifti2Image][i % 2]
        mask = version(labels, affine, version.header_class(endianness="<>"[i // 2]))
        mask = mask.as_reoriented(np.column_stack([turn, [1, -1, (-1) ** i]]))
        mask.to_filename(lab.folder / f"mask-{i}.nii")
    for i, file in enumerate(predict(lab, "nii", "nii")):
        predicted, mask = nibabel.load(file), nibabel.load(lab.folder / f"mask-{i}.nii")
        np.testing.assert_array_equal(predicted.affine, mask.affine)
        assert np.mean(predicted.get_fdata() == mask.get_fdata()) > 0.98


def test_pillow_finds_the_masks_palette_in_predictions(lab):
    palette = [0, 0, 0, 9, 9, 9, 200, 0, 50]
    for i in range(4):
        labels = np.zeros((16 + i, 20), np.uint8)
        labels[2:9, i : i + 9] = 2
        Image.fromarray(100 * labels).save(lab.folder / f"image-{i}.png")
        mask = Image.fromarray(labels)
        mask.putpalette(palette)
        mask.save(lab.folder / f"mask-{i}.png")
    for i, file in enumerate(predict(lab, "png", "png")):
        predicted = Image.open(file)
        assert predicted.getpalette()[:9] == palette
        assert np.mean(np.asarray(predicted) == np.asarray(Image.open(lab.folder / f"mask-{i}.png"))) > 0.98
