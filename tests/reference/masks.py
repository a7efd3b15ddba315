"""Writes images with masks, and the classes that they must give. Usage: masks.py OUT_DIR DATA_DIR"""

import json
import shutil
import sys
from pathlib import Path

import nibabel
import numpy as np
from nibabel.processing import resample_from_to
from PIL import Image
from volumes import ORDERS, SCAN, SPACING, TILT, decimals, dicom_file, save, stored, write_text_format

OUT = Path(sys.argv[1]).resolve()
RANDOM = np.random.default_rng(2)
LABELS = RANDOM.integers(0, 3, SCAN.shape).astype(np.uint8)
FLAT = RANDOM.integers(0, 3, (7, 10)).astype(np.uint8)
COLOURS = np.array([[0, 0, 0], [128, 64, 128], [128, 128, 128]], np.uint8)
CORNER = np.array([-31.5, 12.25, 140])  # of the first voxel in LPS
CASES: dict[str, list] = {}


def add(kind, image, mask, original=LABELS, prepared=None, classes=("0", "1", "2"), **settings):
    cases = CASES.setdefault(kind, [])
    prepared = original if prepared is None else prepared
    grids = {"original": original.ravel().tolist(), "prepared": prepared.ravel().tolist()}
    cases.append(
        {"image": image, "mask": mask, "classes": classes, "shape": prepared.shape} | grids | settings
    )


def placed(order, values, tilt):
    """As stored(), with the position of the first stored voxel."""
    first = np.zeros(3)
    for axis, sign in zip(*order, strict=True):
        first[2 - axis] = (sign < 0) * (values.shape[axis] - 1) * SPACING[axis]
    return *stored(order, values, tilt), CORNER + (TILT @ first if tilt else first)


def nifti(name, values, order=ORDERS[0], tilt=False, version=nibabel.Nifti1Image, endian="<", qform=False):
    array, steps, origin = placed(order, values, tilt)
    affine = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(steps.T, origin)
    image = version(array.T, affine, version.header_class(endianness=endian), dtype=values.dtype)
    if qform:
        image.set_qform(affine, 1)
        image.set_sform(None, 0)
    return write(name, image)


def write(name, image):
    image.to_filename(OUT / name)
    return name


def nrrd(name, values, order):
    array, steps, origin = placed(order, values, tilt=True)
    vectors = [f"({','.join(decimals(vector))})" for vector in (*steps, origin)]
    lines = ["NRRD0004", "type: uchar", "dimension: 3", "space: LPS", "encoding: raw"]
    lines += [f"sizes: {' '.join(map(str, array.shape[::-1]))}", f"space directions: {' '.join(vectors[:3])}"]
    write_text_format(OUT / name, [*lines, f"space origin: {vectors[3]}", ""], array.tobytes())
    return name


def metaimage(name, values, order):
    array, steps, origin = placed(order, values, tilt=True)
    lengths = np.linalg.norm(steps, axis=1)
    fields = {
        "ElementSpacing": lengths,
        "TransformMatrix": (steps / lengths[:, None]).ravel(),
        "Offset": origin,
    }
    lines = ["ObjectType = Image", "NDims = 3", "BinaryData = True"]
    lines += [f"{key} = {' '.join(decimals(numbers))}" for key, numbers in fields.items()]
    lines += [f"DimSize = {' '.join(map(str, array.shape[::-1]))}", "ElementType = MET_UCHAR"]
    write_text_format(OUT / name, [*lines, "ElementDataFile = LOCAL"], array.tobytes())
    return name


def array(name, values):
    np.save(OUT / name, values)
    return name


def picture(name, values, palette=None, **options):
    pages = [Image.fromarray(page) for page in (values if options.get("save_all") else [values])]
    for page in pages if palette is not None else []:
        page.putpalette(palette.tobytes())
    pages[0].save(OUT / name, append_images=pages[1:], **options)
    return name


def nearest(values, size):
    for axis, length in enumerate(size):
        values = values.take((2 * np.arange(length) + 1) * values.shape[axis] // (2 * length), axis)
    return values


def crop_pad(values, size):
    margins = [(extra // 2, extra - extra // 2) for extra in np.maximum(np.subtract(size, values.shape), 0)]
    values = np.pad(values, margins, constant_values=255)
    starts = np.subtract(values.shape, size) // 2
    return values[tuple(map(slice, starts, starts + size))]


def scans():
    for i, order in enumerate(ORDERS):
        image = nifti(f"image-{i}.nii", SCAN, ORDERS[(7 * i + 3) % 48], tilt=True)
        version = [nibabel.Nifti1Image, nibabel.Nifti2Image][i % 2]
        values = LABELS.astype(["u1", "i2", "f4", "f8", "i4"][i % 5])
        add(
            "scans",
            image,
            nifti(f"mask-{i}.nii.gz", values, order, True, version, "<>"[i // 2 % 2], i % 3 == 0),
        )
        if i % 4 == 0:
            add("itk", image, nrrd(f"mask-{i}.nrrd", LABELS, order))
            add("itk", image, metaimage(f"mask-{i}.mha", LABELS, ORDERS[i + 1]))

    image = nifti("image.nii", SCAN, ORDERS[29])
    as_stored = stored(ORDERS[29], LABELS)[0]
    mask = nibabel.load(OUT / nifti("mask.nii", LABELS))
    add("scans", image, write("scaled.nii", nibabel.Nifti1Image(LABELS.T / 1, mask.affine, dtype="i2")))
    add("scans", image, write("4d.nii", nibabel.Nifti1Image(LABELS.T[..., None], mask.affine)))
    add("scans", image, nifti("wide.nii", np.int32([-5, 7, 70000])[LABELS]), classes=["-5", "7", "70000"])
    add("scans", image, write("nowhere.nii", nibabel.Nifti1Image(as_stored.T, None)), note="voxel by voxel")
    add("scans", image, array("itk-order.npy", as_stored), note="voxel by voxel")
    add("scans", image, array("nibabel-order.npy", as_stored.T.astype("f4")), note="voxel by voxel")
    stack = picture("stack.tif", LABELS * 9, save_all=True)
    add("scans", stack, picture("indices.tif", LABELS, COLOURS, save_all=True))

    fine = nibabel.Nifti1Image(
        LABELS.T.repeat(3, 0)[::-1],
        mask.affine @ nibabel.affines.from_matvec(np.diag([-1 / 3, 1, 1]), [16 / 3, 0, 0]),
    )
    coarse = nibabel.Nifti1Image(
        LABELS.T[::2, :, ::2], mask.affine @ nibabel.affines.from_matvec(np.diag([2.0, 1, 2]), [0.5, 0, 0.5])
    )
    for name, other, mode in [
        ("fine.nii", fine, "nearest"),
        ("coarse.nii", coarse, "nearest"),
        ("part.nii", mask.slicer[1:5, 2:, 1:3], "grid-constant"),
    ]:
        expected = np.asarray(resample_from_to(other, mask, order=0, mode=mode).dataobj).T
        add("scans", image, write(name, other), expected, note="not the image's")

    # A gantry tilted so far that each slice is a row further back than the last.
    for z, pixels in enumerate(SCAN):
        position = decimals(CORNER + np.array([0, 2 * z, 3 * z]))
        geometry = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": SPACING[1:]}
        save(dicom_file(pixels, ImagePositionPatient=position, **geometry), OUT / f"series/{9 - z}.dcm")
    sheared = mask.affine.copy()
    sheared[1, 2] = -2
    add("scans", "series", write("sheared.nii", nibabel.Nifti1Image(LABELS.T, sheared)))
    add("scans", "series/9.dcm", picture("slice.png", LABELS[0]), LABELS[0], note="voxel by voxel")

    write("identity.nii", nibabel.Nifti1Image(as_stored.T, np.eye(4)))
    far = mask.affine + nibabel.affines.from_matvec(np.zeros((3, 3)), [2, 0, 0])
    write("beside.nii", nibabel.Nifti1Image(LABELS.T[1:], far))
    nifti("soft.nii", LABELS / 4)
    nifti("negated.nii", -SCAN, ORDERS[7])
    write("one-hot.nii", nibabel.Nifti1Image(np.eye(3, dtype="u1")[LABELS.T], mask.affine))
    nifti("cube.nii", SCAN[:, :4, :4])
    array("cube.npy", LABELS[:, :4, :4])
    array("labels.npy", LABELS)
    nifti("small.nii", SCAN[1:, :, 2:], ORDERS[11])
    nifti("small-mask.nii", LABELS[1:, :, 2:])


def pictures():
    image = picture("image.png", RANDOM.integers(0, 256, (*FLAT.shape, 3), np.uint8))
    greys = np.uint8([0, 128, 255])[FLAT]
    grey_names = ["0", "128", "255"]
    colour_names = ["#000000", "#804080", "#808080"]
    for end in ("png", "tif"):
        add("pictures", image, picture(f"grey.{end}", greys), FLAT, classes=grey_names)
        add("pictures", image, picture(f"as-rgb.{end}", np.dstack([greys] * 3)), FLAT, classes=grey_names)
        add(
            "pictures",
            image,
            picture(f"deep.{end}", np.uint16([0, 1, 999])[FLAT]),
            FLAT,
            classes=["0", "1", "999"],
        )
        add("pictures", image, picture(f"palette.{end}", FLAT, COLOURS[::-1]), FLAT)
        add("pictures", image, picture(f"colours.{end}", COLOURS[FLAT]), FLAT, classes=colour_names)
        add("pictures", image, picture(f"bits.{end}", FLAT > 0), np.uint8(FLAT > 0), classes=["0", "255"])
    rgba = np.dstack([COLOURS[FLAT], np.full_like(FLAT, 255)])
    add("pictures", image, picture("rgba.png", rgba), FLAT, classes=colour_names)
    add("pictures", image, picture("floats.tif", FLAT.astype("f4")), FLAT)
    add("pictures", image, array("flat.npy", FLAT.astype("i8")[..., None]), FLAT)
    add("pictures", image, array("colours.npy", COLOURS[FLAT]), FLAT, classes=colour_names)

    tags = Image.Exif()
    tags[0x112] = 3  # upside down
    add("pictures", picture("exif.jpg", greys, exif=tags), "palette.png", FLAT, note="EXIF orientation")

    picture("mask.jpg", greys)
    picture("turned.png", greys.T)
    picture("blank.png", 0 * FLAT)
    picture("void.png", np.uint8([0, 1, 255])[FLAT])
    picture("blurred.png", np.arange(0, 210, 3, np.uint8).reshape(FLAT.shape))
    picture("other-palette.png", FLAT, COLOURS)
    picture("photo.png", RANDOM.integers(0, 256, (20, 20, 3), np.uint8))
    picture("sparse.png", np.uint8(np.arange(400).reshape(20, 20) < 3))


def preprocessing():
    def scan(prepared, **settings):
        add("preprocessing", "image.nii", "mask.nii", prepared=prepared, **settings)

    scan(nearest(LABELS, [3, 9, 3]), size=[3, 9, 3])
    scan(crop_pad(LABELS, [7, 2, 5]), size=[7, 2, 5], fit="crop_pad")
    scan(nearest(LABELS, [12, 10, 3]), spacing=[1, 1, 1])
    scan(crop_pad(nearest(LABELS, [12, 10, 3]), [9, 10, 6]), spacing=[1, 1, 1], size=[9, 10, 6])
    scan(nearest(LABELS, [5, 5, 5]), spacing=[1, 1, 1], size=[5, 5, 5], fit="resize")
    add("preprocessing", "image.png", "palette.png", FLAT, nearest(FLAT, [16, 5]), size=[16, 5])
    add(
        "preprocessing",
        "image.png",
        "palette.png",
        FLAT,
        crop_pad(FLAT, [4, 13]),
        size=[4, 13],
        fit="crop_pad",
    )


shutil.rmtree(OUT, ignore_errors=True)
OUT.mkdir(parents=True)
scans()
pictures()
preprocessing()
(OUT / "cases.json").write_text(json.dumps(CASES))
