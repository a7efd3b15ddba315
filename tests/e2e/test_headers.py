"""What a header says of axes, orientation, units and transparency is honoured, or the file is refused."""

import nibabel
import numpy as np
import pytest
import tifffile
from one_file import dumped, refusal
from PIL import Image, ImageOps

RANDOM = np.random.default_rng(0)
LESIONS = {"data.classes.background": 0, "data.classes.lesion": [1, 255]}


def noise(*shape):
    return RANDOM.integers(0, 4000, shape).astype(np.uint16)


@pytest.mark.parametrize(("orientation", "behind_the_pixels"), [(3, False), (6, True), (5, False)])
def test_a_png_is_turned_as_pillow_turns_it(lab, orientation, behind_the_pixels):
    exif, file = Image.Exif(), lab.folder / "x.png"
    exif[274] = orientation
    Image.fromarray(noise(6, 9)).save(file, exif=exif)
    if behind_the_pixels:
        data = file.read_bytes()
        start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
        file.write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    np.testing.assert_equal(dumped(lab, file.name)[0], np.array(ImageOps.exif_transpose(Image.open(file))))


def write_nrrd(lab, values, step, units):
    directions = f"({step},0,0) (0,{step},0) (0,0,{step})"
    header = "NRRD0004\ntype: ushort\ndimension: 3\nspace: left-posterior-superior\nsizes: 4 4 4\n"
    header += f"endian: little\nencoding: raw\nspace directions: {directions}\nspace units: {units}\n\n"
    (lab.folder / "x.nrrd").write_bytes(header.encode() + values.tobytes())
    return "x.nrrd"


@pytest.mark.parametrize(("step", "unit"), [(500, "microns"), (500, "\u00b5m"), (0.05, "cm"), (0.5, "")])
def test_a_nrrd_files_units_become_millimetres(lab, step, unit):
    values = noise(4, 4, 4)
    file = write_nrrd(lab, values, step, " ".join([f'"{unit}"'] * 3))
    np.testing.assert_equal(dumped(lab, file, **{"preprocess.spacing": [0.5] * 3})[0], values)


def test_unknown_and_mixed_units_are_refused(lab):
    assert 'found "furlong"' in refusal(lab, write_nrrd(lab, noise(4, 4, 4), 1, '"furlong" "mm" "mm"'))
    assert "different units" in refusal(lab, write_nrrd(lab, noise(4, 4, 4), 1, '"um" "mm" "mm"'))


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("CYX", {"imagej": True}),
        ("ZCYX", {"imagej": True}),
        ("TCYX", {"imagej": True}),
        ("ZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("ZYX", {"imagej": True, "truncate": True}),
        ("CYX", {"ome": True}),
        ("CZYX", {"ome": True, "compression": "zlib"}),
        ("ZCYX", {"ome": True}),
        ("CTYX", {"ome": True}),
        ("ZYXS", {"ome": True, "photometric": "rgb"}),
        ("YXS", {"planarconfig": "contig", "extrasamples": ["unspecified"] * 2}),
        ("SYX", {"planarconfig": "separate", "extrasamples": ["unspecified"] * 2}),
    ],
    ids=str,
)
def test_a_tiff_files_axes_are_those_that_it_was_written_with(lab, axes, options):
    lengths = {"C": 2, "S": 3, "Z": 5, "T": 5, "Y": 6, "X": 7}
    values = noise(*(lengths[axis] for axis in axes))
    options = {"photometric": "minisblack", "metadata": {"axes": axes}} | options
    tifffile.imwrite(lab.folder / "x.tif", values, **options)
    expected = values.transpose([axes.index(axis) for axis in "CSZTYX" if axis in axes])
    np.testing.assert_equal(dumped(lab, "x.tif"), expected if set("CS") & set(axes) else expected[None])


@pytest.mark.parametrize(("kinds", "channels"), [(["unspecified"], 2), (["unspecified", "unassalpha"], 2)])
def test_a_tiff_files_extra_samples_are_channels_unless_they_are_alpha(lab, kinds, channels):
    values = noise(6, 7, 1 + len(kinds))
    options = {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": kinds}
    tifffile.imwrite(lab.folder / "x.tif", values, **options)
    np.testing.assert_equal(dumped(lab, "x.tif"), values.transpose(2, 0, 1)[:channels])


def test_a_tiff_stack_is_turned_and_has_its_spacing(lab):
    file, values = lab.folder / "x.tif", noise(5, 6, 8)
    tifffile.imwrite(file, values, extratags=[(274, "H", 1, 6, False)])
    np.testing.assert_equal(dumped(lab, "x.tif")[0], np.rot90(values, -1, (1, 2)))

    halved = {"preprocess.spacing": [0.002, 0.001, 0.0005]}
    imagej = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(file, values, imagej=True, resolution=(4, 2), metadata=imagej)
    assert dumped(lab, "x.tif", **halved).shape == (1, 5, 3, 4)
    ome = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    tifffile.imwrite(file, values, ome=True, metadata={"axes": "ZYX"} | ome)
    assert dumped(lab, "x.tif", **halved).shape == (1, 5, 3, 4)


def test_a_tiff_file_that_is_not_one_volume_is_refused(lab):
    file = lab.folder / "x.tif"
    tifffile.imwrite(file, noise(2, 5, 6, 7), imagej=True, metadata={"axes": "TZYX"})
    assert "2 points in time of 5 slices" in refusal(lab, "x.tif")
    with tifffile.TiffWriter(file, ome=True) as writer:
        writer.write(noise(6, 7))
        writer.write(noise(6, 7))
    assert "one image in its OME description, found 2" in refusal(lab, "x.tif")
    tifffile.imwrite(file, noise(5, 60, 70), imagej=True, truncate=True, metadata={"axes": "ZYX"})
    file.write_bytes(file.read_bytes()[:-9000])
    assert "which the file cannot hold" in refusal(lab, "x.tif")


def test_a_page_that_was_taken_out_of_a_stack_is_an_image(lab):
    values = noise(60, 70)
    tifffile.imwrite(
        lab.folder / "x.tif", values, description="ImageJ=1.5\nimages=9\nslices=9\n", metadata=None
    )
    np.testing.assert_equal(dumped(lab, "x.tif")[0], values)


def test_a_mask_is_refused_if_it_may_follow_either_of_a_scans_two_transforms(lab):
    lesion = np.zeros((8, 8, 8), np.uint8)
    lesion[1:3, 2:5, 3:7] = 1
    flipped = np.array([[-1.0, 0, 0, 7], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

    def save(name, qform, sform):
        scan = nibabel.Nifti1Image(lesion, None)
        scan.set_qform(qform, 1)
        scan.set_sform(sform, 2)
        nibabel.save(scan, lab.folder / name)
        return name

    image = save("x.nii", flipped, np.eye(4))
    assert "the qform and the sform of its image" in refusal(lab, image, save("m.nii", flipped, flipped))
    mask = dumped(lab, image, save("m.nii", np.eye(4), np.eye(4)))
    np.testing.assert_equal(mask, np.load(lab.folder / "dump/0.npy")[0])
    assert mask.sum() == lesion.sum()


LESION = np.hypot(*np.mgrid[-5:11, -9:7]) < 4


@pytest.mark.parametrize(
    ("name", "colour", "alpha"),
    [
        ("m.png", 255, 255 * LESION),
        ("m.tif", 255, 255 * LESION),
        ("m.png", 0, 255 * LESION),
        ("m.png", 255, np.where(LESION, 200, 40 * np.eye(16))),
        ("m.png", 255 * LESION, 255),
        ("m.png", 1 * LESION, 0),
        ("m.png", 1 * LESION, 1 * LESION),
    ],
    ids=["white", "tiff", "black", "soft", "opaque", "no alpha", "in all channels"],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_a_mask_is_what_its_transparency_shows(lab, name, colour, alpha, channels):
    Image.fromarray(noise(16, 16)).save(lab.folder / "x.png")
    planes = np.broadcast_arrays(*[colour] * channels, alpha, LESION)[:-1]
    Image.fromarray(np.dstack(planes).astype(np.uint8)).save(lab.folder / name)
    np.testing.assert_equal(dumped(lab, "x.png", name, **LESIONS), LESION)
