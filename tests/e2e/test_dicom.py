"""DICOM files give pydicom's values, in their modality's units and place, or are refused with the cause."""

import shutil
import struct
import warnings
from pathlib import Path

import numpy as np
import pydicom
import pytest
from harness import read_csv
from one_file import checked, dumped, listed, refusal
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

RANDOM = np.random.default_rng(0)
SHIPPED = Path(pydicom.__file__).parent / "data/test_files"
AXIAL = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [1, 1]}
DAMAGED = {"MR_truncated.dcm", "badVR.dcm", "JPEG2000-embedded-sequence-delimiter.dcm"}
BEYOND_GDCM = {"JLSL_08_07_0_1F.dcm"}
BEYOND_PYDICOM = {"JPEG-lossy.dcm"}


def items(*all_attributes):
    found = [Dataset() for _ in all_attributes]
    for item, attributes in zip(found, all_attributes, strict=True):
        item.update(attributes)
    return found


def write(lab, name, pixels, modality="CT", colours="MONOCHROME2", bits=16, **attributes):
    file = Dataset()
    file.SOPClassUID, file.SeriesInstanceUID, file.Modality = uid.CTImageStorage, "1.2.3", modality
    file.set_pixel_data(np.ascontiguousarray(pixels, np.uint16 if bits > 8 else np.uint8), colours, bits)
    file.update(attributes)
    (lab.folder / name).parent.mkdir(exist_ok=True)
    file.save_as(lab.folder / name, enforce_file_format=True)
    return name


def noise(*shape, top=1000):
    return RANDOM.integers(0, top, shape)


def as_pydicom_reads(file):
    """Channels first, in the order of the file."""
    values = file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        return np.moveaxis(apply_color_lut(values, file), -1, 0)
    if file.SamplesPerPixel == 3:
        return np.moveaxis(values, -1, 0)
    if file.PhotometricInterpretation == "MONOCHROME1":
        values = 2**file.BitsStored - 1 - values
    return apply_modality_lut(values, file)[None] * float(file.get("DoseGridScaling", 1))


def expect_pydicoms_values(lab, path):
    file = pydicom.dcmread(path, force=True)
    found = dumped(lab, path, **{"preprocess.window": [-1e10, 1e10]})
    # Lossy JPEG leaves the rounding, and how colours are interpolated, to the decoder.
    lossy = file.file_meta.TransferSyntaxUID in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000)
    np.testing.assert_allclose(found, as_pydicom_reads(file), rtol=1e-6, atol=3 * lossy, err_msg=path.name)


def with_pictures(folder):
    with warnings.catch_warnings(action="ignore"):
        paths = [
            path
            for path in sorted(folder.glob("*.dcm"))
            if path.name not in DAMAGED | BEYOND_GDCM | BEYOND_PYDICOM
        ]
        return [path for path in paths if "Rows" in pydicom.dcmread(path, force=True)]


@pytest.mark.parametrize("path", with_pictures(SHIPPED), ids=lambda path: path.stem)
def test_pydicoms_own_files_give_its_values(lab, path):
    expect_pydicoms_values(lab, path)


def test_public_files_give_pydicoms_values(lab, data):
    paths = [
        path for path in with_pictures(data / "formats/dicom") if not path.name.startswith(("seg_", "liver_"))
    ]
    assert len(paths) == 12
    for path in paths:
        expect_pydicoms_values(lab, path)


def test_the_other_files_are_refused(lab, data):
    for path in [
        *(SHIPPED / name for name in DAMAGED),
        *(data / "formats/dicom" / name for name in BEYOND_GDCM),
    ]:
        assert f'{path.name}": ' in refusal(lab, path)


def test_colours_of_8_and_16_bits_come_in_one_range(lab):
    colours = noise(6, 7, 3, top=256)
    files = [
        write(lab, f"{bits}.dcm", colours * scale, "US", "RGB", bits) for bits, scale in [(8, 1), (16, 257)]
    ]
    np.testing.assert_equal(*checked(lab, files)[1])

    others = [write(lab, f"{i}.dcm", noise(6, 7, 3, top=256), "US", "RGB", 8) for i in range(4)]
    run = lab.run(listed(lab, others) | {"train.epochs": 1, "model.hidden": [8]})
    for name in files:
        lab("predict", run.folder, name, "--out", f"{name}.csv")
    assert len({read_csv(lab.folder / f"{name}.csv")[0]["p_1"] for name in files}) == 1


def test_a_palette_in_segments_is_expanded(lab):
    tables = {}
    for colour, end in [("Red", 65535), ("Green", 9000), ("Blue", 300)]:
        tables[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        tables[f"Segmented{colour}PaletteColorLookupTableData"] = struct.pack(
            "<7H", 0, 2, 7, 300, 1, 254, end
        )
    name = write(lab, "x.dcm", noise(9, 9, top=256), "US", "PALETTE COLOR", 8, **tables)
    expect_pydicoms_values(lab, lab.folder / name)


TABLE = np.rint(np.linspace(0, 1, 700) ** 0.5 * 4095).astype("<u2")


@pytest.mark.parametrize("colours", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    "voi",
    [
        {},
        {"WindowCenter": [400, 10], "WindowWidth": [600, 5]},
        {"WindowCenter": 400, "WindowWidth": 600, "VOILUTFunction": "SIGMOID"},
        {"VOILUTSequence": items({"LUTDescriptor": [700, 100, 12], "LUTData": TABLE.tobytes()})},
    ],
    ids=["none", "windows", "sigmoid", "table"],
)
def test_a_radiograph_is_read_as_a_viewer_shows_it(lab, colours, voi):
    pixels = noise(8, 9, top=1024)
    file = pydicom.dcmread(lab.folder / write(lab, "x.dcm", pixels, "DX", colours, 10, **voi))
    shown = apply_voi_lut(file.pixel_array, file) / (4095 if "VOILUTSequence" in voi else 1023)
    output, (found,) = checked(lab, ["x.dcm"])
    np.testing.assert_allclose(found[0], 65535 * (shown if colours == "MONOCHROME2" else 1 - shown), atol=0.6)
    assert "by its own window" in output


def test_radiographs_of_different_depths_come_in_one_range(lab):
    shares = RANDOM.random((8, 8))
    stored = {bits: np.rint(shares * (2**bits - 1)) for bits in (10, 15)}
    files = [write(lab, f"{bits}.dcm", values, "CR", bits=bits) for bits, values in stored.items()]
    for found, (bits, values) in zip(checked(lab, files)[1], stored.items(), strict=True):
        np.testing.assert_allclose(found[0], 65535 * values / (2**bits - 1), rtol=0, atol=0.51)
    capture = write(lab, "capture.dcm", 255 * shares, "OT", bits=8)
    assert '"capture.dcm" as it is stored' in lab.refused(listed(lab, [*files, capture]), command="check")


@pytest.mark.parametrize(
    ("tags", "stored"),
    [
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, -1], "ImagePositionPatient": [0, 0, 0]}, np.asarray),
        ({"PatientOrientation": ["R", "F"]}, np.asarray),
        ({"PatientOrientation": ["A", "R"]}, np.asarray),
        ({"PatientOrientation": ["R", "H"]}, np.flip),
        ({"PatientOrientation": ["H", "L"]}, lambda upright: np.rot90(upright, -1)),
    ],
    ids=["coronal", "mirrored", "mammogram", "upside down", "on its side"],
)
def test_a_radiograph_is_the_same_way_up_with_and_without_an_orientation(lab, tags, stored):
    upright = noise(6, 9)
    files = [write(lab, "plain.dcm", upright, "CR"), write(lab, "tagged.dcm", stored(upright), "CR", **tags)]
    np.testing.assert_equal(*checked(lab, files)[1])


def pet(lab, name, pixels, start="093000", **changes):
    tracer = {
        "RadionuclideTotalDose": 3e8,
        "RadionuclideHalfLife": 6000,
        "RadiopharmaceuticalStartTime": start,
    }
    tags = {"Units": "BQML", "DecayCorrection": "START", "PatientWeight": 60, "RescaleSlope": 2.5}
    tags |= {"SeriesTime": "111000", "AcquisitionTime": "111500.25", "RescaleIntercept": 0}
    return write(
        lab, name, pixels, "PT", RadiopharmaceuticalInformationSequence=items(tracer), **tags | changes
    )


@pytest.mark.parametrize(
    ("changes", "dose_left"),
    [
        ({}, 0.5),
        ({"DecayCorrection": "ADMIN"}, 1),
        ({"start": "233000", "SeriesTime": "025000", "AcquisitionTime": "025000"}, 0.25),
        ({"SeriesTime": "150000", "FrameReferenceTime": 360250, "ActualFrameDuration": 120000}, 0.5),
    ],
    ids=["usual", "at injection", "over midnight", "made later"],
)
def test_pet_comes_in_suv(lab, changes, dose_left):
    pixels = noise(5, 6)
    output, (found,) = checked(lab, [pet(lab, "x.dcm", pixels, **changes)])
    np.testing.assert_allclose(found[0], 2.5 * pixels * 60_000 / (3e8 * dose_left), rtol=1e-6)
    assert "SUV by body weight" in output


def test_pet_that_cannot_be_in_suv_says_why_and_is_not_mixed_with_suv(lab):
    pixels = noise(5, 6)
    output, (found,) = checked(lab, [pet(lab, "x.dcm", pixels, PatientWeight=None)])
    np.testing.assert_equal(found[0], 2.5 * pixels)
    assert "not as SUV, since it lacks a plausible PatientWeight" in output
    both = listed(lab, [pet(lab, "whole.dcm", pixels), "x.dcm"])
    assert '"whole.dcm" is read as SUV by body weight, but "x.dcm"' in lab.refused(both, command="check")
    for start in ("000000", "114000"):
        assert "not as SUV" in checked(lab, [pet(lab, "odd.dcm", pixels, start)])[0]

    run = lab.run(listed(lab, [pet(lab, f"{i}.dcm", noise(5, 6)) for i in range(4)]) | {"train.epochs": 1})
    assert "trained on PET in SUV" in lab("predict", run.folder, "x.dcm", "--out", "new.csv", status=2).stderr


def test_spect_and_dose_grids_lie_where_their_headers_say(lab):
    volume, own = noise(4, 5, 6), {"preprocess.spacing": [3, 1, 1]}
    detector = items({"ImageOrientationPatient": [-1, 0, 0, 0, -1, 0], "ImagePositionPatient": [0, 0, 0]})
    spect = {"ImageType": ["ORIGINAL", "PRIMARY", "RECON TOMO", "EMISSION"], "PixelSpacing": [1, 1]}
    spect |= {"DetectorInformationSequence": detector, "SpacingBetweenSlices": -3}
    np.testing.assert_equal(
        dumped(lab, write(lab, "x.dcm", np.flip(volume), "NM", **spect), **own)[0], volume
    )

    dose = AXIAL | {"ImagePositionPatient": [0, 0, 50], "DoseGridScaling": 0.25}
    for offsets in ([0, -3, -6, -9], [50, 47, 44, 41]):
        name = write(lab, "x.dcm", volume[::-1], "RTDOSE", GridFrameOffsetVector=offsets, **dose)
        np.testing.assert_equal(dumped(lab, name, **own)[0], volume / 4)
    assert "uneven" in refusal(
        lab, write(lab, "x.dcm", volume, "RTDOSE", GridFrameOffsetVector=[0, 3, 6, 12], **dose)
    )


def test_a_cine_loop_keeps_its_order(lab):
    loop = noise(4, 5, 6)
    tags = {
        "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
        "ImagePositionPatient": [0, 0, 0],
        "FrameTime": 30,
    }
    np.testing.assert_equal(dumped(lab, write(lab, "x.dcm", loop, "US", **tags))[0], loop)


def test_mosaics_and_time_series_are_refused_with_a_converter(lab):
    mosaic = write(lab, "x.dcm", noise(8, 8), "MR", ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"])
    for i in range(4):
        write(lab, f"series/{i}.dcm", noise(8, 8), "MR", ImagePositionPatient=[0, 0, i % 2], **AXIAL)
    for name, cause in [(mosaic, "mosaic"), ("series", "time series")]:
        message = refusal(lab, name)
        assert cause in message
        assert "dcm2niix" in message


@pytest.mark.parametrize("name", ["CT_small", "image_dfl", "MR_small_RLE", "JPEG2000", "SC_rgb_jpeg_dcmtk"])
def test_a_file_that_is_cut_short_is_refused(lab, name):
    whole = (SHIPPED / f"{name}.dcm").read_bytes()
    for length in (400, len(whole) - 60):
        (lab.folder / "x.dcm").write_bytes(whole[:length])
        assert 'cannot read "x.dcm"' in refusal(lab, "x.dcm")


def test_a_length_that_lies_is_refused_under_a_cap_on_memory(lab):
    file = lab.folder / write(lab, "x.dcm", noise(8, 8), ICCProfile=b"colours!")
    file.write_bytes(file.read_bytes().replace(b"\x08\0\0\0colours!", b"\0\0\0\xf0colours!"))
    assert "damaged DICOM file" in refusal(lab, "x.dcm")


def test_a_crash_of_the_decoder_names_the_file(lab):
    (lab.folder / "bin").mkdir()
    for program in ("cleanfold", "cleanfold-worker"):
        shutil.copy(lab.program.with_name(program), lab.folder / "bin")
    lab.program = lab.folder / "bin/cleanfold"
    decoder = lab.program.with_name("cleanfold-dicom")
    decoder.write_text("#!/bin/sh\nkill -SEGV $$\n")
    decoder.chmod(0o755)
    assert 'cannot read "x.dcm": the DICOM decoder ended with signal 11' in refusal(
        lab, write(lab, "x.dcm", noise(8, 8))
    )


def test_an_older_run_gets_its_own_kind_of_values_or_refuses(lab):
    files = [write(lab, f"{i}.dcm", noise(8, 8), "CR", bits=10) for i in range(4)]
    for i in range(4):
        pixels = pydicom.dcmread(lab.folder / files[i]).pixel_array
        write(lab, f"other/{i}.dcm", pixels, "OT", bits=10)
    run = lab.run(listed(lab, [f"other/{name}" for name in files]) | {"train.epochs": 1, "model.hidden": [8]})
    lab("predict", run.folder, "t.csv", "--out", "now.csv")
    listed(lab, files)
    inputs = run.folder / "inputs.json"
    inputs.write_text(inputs.read_text().replace('"readers"', '"unknown"'))
    lab("predict", run.folder, "t.csv", "--out", "then.csv")
    then, now = ([row["p_1"] for row in read_csv(lab.folder / name)] for name in ("then.csv", "now.csv"))
    assert then == now
    write(lab, "3.dcm", noise(8, 8), "CR", bits=10, PatientOrientation=["L", "H"])
    assert (
        "of modality CR differently" in lab("predict", run.folder, "t.csv", "--out", "x.csv", status=2).stderr
    )


def segmentation(lab, planes, labels, z_of, **changes):
    """`planes` has a frame for each (segment, slice), mirrored against the image."""
    file = Dataset()
    file.SOPClassUID, file.SeriesInstanceUID, file.Modality = uid.SegmentationStorage, "1.2.9", "SEG"
    frames = np.stack([plane[:, ::-1] for plane in planes.values()]).astype(np.uint8)
    file.set_pixel_data(frames, "MONOCHROME2", 8)
    file.update(
        {"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0, "PixelData": pydicom.pixels.pack_bits(frames)}
    )
    file.SegmentSequence = items(
        *({"SegmentNumber": i + 1, "SegmentLabel": name} for i, name in enumerate(labels))
    )
    shared = {
        "PlaneOrientationSequence": items({"ImageOrientationPatient": [-1, 0, 0, 0, 1, 0]}),
        "PixelMeasuresSequence": items({"PixelSpacing": [1, 1]} | changes),
    }
    file.SharedFunctionalGroupsSequence = items(shared)
    file.PerFrameFunctionalGroupsSequence = items(
        *(
            {
                "PlanePositionSequence": items({"ImagePositionPatient": [frames.shape[2] - 1, 0, z_of(z)]}),
                "SegmentIdentificationSequence": items({"ReferencedSegmentNumber": labels.index(name) + 1}),
            }
            for name, z in planes
        )
    )
    file.save_as(lab.folder / "series/seg.dcm", enforce_file_format=True)
    return "series/seg.dcm"


def test_a_segmentation_is_laid_on_the_slices_of_its_series(lab):
    for z in range(8):
        write(lab, f"series/{z}.dcm", noise(5, 7), ImagePositionPatient=[0, 0, 2.5 * z], **AXIAL)
    liver, tumour = np.zeros((2, 8, 5, 7), bool)
    liver[[1, 6], 1:, :5], tumour[6, 2:4, 3:6] = True, True
    planes = {("tumour", 6): tumour[6], ("liver", 6): liver[6], ("liver", 1): liver[1]}
    mask = segmentation(lab, planes, ["tumour", "liver"], lambda z: 2.5 * z)
    output, (found,) = checked(lab, ["series"], [mask])
    np.testing.assert_equal(found, np.where(tumour, 1, 2 * liver))
    assert "tumour = 1" in output
    assert "name it in data.label" in refusal(lab, mask)
    for z_of, changes, cause in [
        (lambda z: 2.5 * z + 1.2, {}, "between the voxels"),
        (lambda z: 2.5 * z + 100, {}, "outside its image"),
        (lambda z: 2.5 * z, {"PixelSpacing": [2, 2]}, "another size"),
    ]:
        assert cause in refusal(
            lab, "series", segmentation(lab, planes, ["tumour", "liver"], z_of, **changes)
        )


def test_a_public_segmentation_gives_pydicoms_frames(lab, data):
    slices = sorted((SHIPPED / "dicomdirtests/77654033/CT2").iterdir())
    heights = {float(pydicom.dcmread(path).ImagePositionPatient[2]): path for path in slices}
    even = sorted(heights)[1:]
    (lab.folder / "series").mkdir()
    for height in even:
        shutil.copy(heights[height], lab.folder / "series")
    path = data / "formats/dicom/seg_image_ct_binary.dcm"
    file, expected = pydicom.dcmread(path), np.zeros((3, 16, 16))
    for frame, groups in zip(file.pixel_array, file.PerFrameFunctionalGroupsSequence, strict=True):
        if (height := float(groups.PlanePositionSequence[0].ImagePositionPatient[2])) in even:
            expected[even.index(height)] = frame
    assert expected.any()
    np.testing.assert_equal(dumped(lab, "series", path), expected)
