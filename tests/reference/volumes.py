"""The part of datasets.py that writes scans. Each case names a file, an .npy file of the values that it
must give, and the settings to read it with."""

import gzip
import io
import itertools
import json
import shutil
import struct
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pydicom
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from PIL import Image
from pydicom import Dataset, uid

RANDOM = np.random.default_rng(1)
# In LPS, along z, y, x. Every generated format stores this one scan.
SCAN = RANDOM.integers(-1000, 2000, (4, 5, 6)).astype(np.int16)
SPACING = [3.0, 2.0, 0.5]
# Each way to store it: for the stored z, y and x, the axis of SCAN and the direction along it.
ORDERS = list(itertools.product(itertools.permutations(range(3)), itertools.product([1, -1], repeat=3)))
# A rotation of 20 degrees about an oblique axis.
TILT = nibabel.quaternions.angle_axis2mat(0.35, [1, 2, 3])


def stored(order, values=SCAN, tilt=False):
    """The array as a file holds it, and the LPS vectors between neighbours along its x, y and z."""
    axes, signs = order
    steps = np.array([np.eye(3)[2 - a] * SPACING[a] * s for a, s in zip(axes, signs, strict=True)])[::-1]
    return values.transpose(axes)[:: signs[0], :: signs[1], :: signs[2]], steps @ TILT.T if tilt else steps


def in_lps(image):
    turned = image.as_reoriented(ornt_transform(io_orientation(image.affine), axcodes2ornt("LPS")))
    return turned.get_fdata().reshape(*turned.shape[:3], -1).T


def resized(values, size):
    """Pillow's antialiased BILINEAR along each axis of a volume."""
    for axis, length in enumerate(size):
        moved = np.moveaxis(values, axis, -1).astype(np.float32)
        lines = Image.fromarray(moved.reshape(-1, moved.shape[-1]))
        lines = np.asarray(lines.resize((length, lines.height), Image.Resampling.BILINEAR))
        values = np.moveaxis(lines.reshape(*moved.shape[:-1], length), -1, axis)
    return values


class Cases:
    def __init__(self, out):
        self.out = out
        self.lists = {}

    def add(self, kind, file, expected=SCAN[None], **settings):
        cases = self.lists.setdefault(kind, [])
        answer = self.out / f"{kind}-{len(cases)}.expected.npy"
        np.save(answer, np.ascontiguousarray(expected, np.float32))
        cases.append({"file": str(self.out / file), "expected": str(answer), **settings})


def nifti_image(order=ORDERS[0], values=SCAN, version=nibabel.Nifti1Image, tilt=False, endian="<"):
    array, steps = stored(order, values, tilt)
    affine = np.eye(4)
    affine[:3, :3] = (steps * [-1, -1, 1]).T
    image = version(array.T, affine, version.header_class(endianness=endian))
    image.set_data_dtype(values.dtype)
    return image


def nifti(cases, out):
    # Asking for the scan's own spacing changes nothing, unless the file's spacing is misread.
    for i, order in enumerate(ORDERS):
        for form in ("sform", "qform"):
            version = [nibabel.Nifti1Image, nibabel.Nifti2Image][i % 2]
            image = nifti_image(order, version=version, tilt=i % 5 > 0, endian="<>"[i // 2 % 2])
            if form == "qform":
                image.set_qform(image.affine, 1)
                image.set_sform(None, 0)
            name = f"{form}-{i}.nii{'.gz' * (i // 4 % 2)}"
            image.to_filename(out / name)
            cases.add("nifti", name, spacing=SPACING, type="int16")
    kept = {"u1": "uint8", "i1": "int16", "u2": "uint16"}
    for code in ["u1", "i1", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]:
        values = (SCAN % 250 - (0 if code[0] == "u" else 125)).astype(code)
        nifti_image(values=values).to_filename(out / f"{code}.nii")
        cases.add("nifti", f"{code}.nii", values[None], type=kept.get(code, "float32"))

    scaled = nifti_image(values=SCAN / 7)
    scaled.set_data_dtype(np.int16)
    affine = nifti_image(ORDERS[21]).affine
    metres = nibabel.Nifti1Image(SCAN.T, nifti_image().affine * [0.001, 0.001, 0.001, 1])
    metres.header.set_xyzt_units("meter")
    channels = nibabel.Nifti1Image(RANDOM.random((3, 4, 5, 2), np.float32), affine)
    for name, image in [("scaled.nii", scaled), ("channels.nii.gz", channels), ("metres.nii", metres)]:
        image.to_filename(out / name)
        cases.add("nifti", name, in_lps(nibabel.load(out / name)), spacing=SPACING * (image is metres))
    nibabel.Nifti1Image(SCAN.T, None).to_filename(out / "unoriented.nii")
    cases.add("nifti", "unoriented.nii")
    nibabel.Nifti1Image(SCAN[0].T, np.eye(4)).to_filename(out / "slice.nii")
    cases.add("nifti", "slice.nii", SCAN[:1, ::-1, ::-1], spacing=[1, 1])
    colours = RANDOM.integers(0, 256, (4, 5, 6, 3), np.uint8)
    packed = colours.view([(name, "u1") for name in "RGB"])[..., 0]
    nifti_image(ORDERS[13], packed).to_filename(out / "rgb.nii")
    cases.add("nifti", "rgb.nii", np.moveaxis(colours, -1, 0), type="uint8")
    nifti_image().to_filename(out / "scan.nii")
    whole = (out / "scan.nii").read_bytes()
    (out / "members.nii.gz").write_bytes(gzip.compress(whole[:100]) + gzip.compress(whole[100:]))
    cases.add("nifti", "members.nii.gz")

    (out / "lying.nii.gz").write_bytes(gzip.compress(whole[:42] + struct.pack("<h", 600) + whole[44:]))
    nifti_image(values=np.where(np.arange(120).reshape(SCAN.shape) == 7, np.nan, SCAN)).to_filename(
        out / "nan.nii"
    )
    nifti_image(values=SCAN[1:, :, 2:]).to_filename(out / "small.nii")


def preprocessing(cases):
    def add(expected, **settings):
        cases.add("preprocessing", "sform-29.nii.gz", expected[None], tolerance=1e-3, **settings)

    add(resized(SCAN, [3, 9, 2]), size=[3, 9, 2], type="float32")
    add(SCAN.clip(0, 255), window=[0, 255], type="uint8")
    add(SCAN.clip(-0.5, 300), window=[-0.5, 300], type="float32")
    add(resized(SCAN.clip(0, 500), [2, 2, 2]), window=[0, 500], size=[2, 2, 2])
    even = resized(SCAN, [12, 10, 3])
    add(even, spacing=[1, 1, 1], type="float32")
    steps = {"spacing": [1, 1, 1], "window": [100, 900], "size": [7, 10, 6]}
    add(np.pad(even.clip(100, 900)[2:9], [(0, 0), (0, 0), (1, 2)], constant_values=100), **steps)
    add(resized(even.clip(100, 900), steps["size"]), fit="resize", **steps)
    corners = np.sort(SCAN[::3, ::4, ::5], axis=None)
    padded = np.pad(SCAN[:, :, 1:4], [(1, 1), (0, 1), (0, 0)], constant_values=corners[3])
    add(padded, size=[6, 6, 3], fit="crop_pad", type="int16")


def dicom_file(pixels, syntax=uid.ExplicitVRLittleEndian, colours="MONOCHROME2", bits=12, **attributes):
    file = Dataset()
    file.SOPClassUID, file.SeriesInstanceUID, file.PatientID = uid.CTImageStorage, "1.2.3", "P7"
    file.set_pixel_data(np.ascontiguousarray(pixels), colours, bits)
    file.update(attributes)
    # A thumbnail, whose size and pixels are not the file's.
    icon = Dataset()
    icon.set_pixel_data(np.ones((1, 2), np.uint8), "MONOCHROME2", 8, generate_instance_uid=False)
    icon.is_undefined_length_sequence_item = True
    file.IconImageSequence = [icon]
    file["IconImageSequence"].is_undefined_length = True
    if syntax == uid.JPEG2000Lossless:
        stream = io.BytesIO()
        Image.fromarray(pixels).save(stream, "JPEG2000", no_jp2=True)
        file.PixelData = pydicom.encaps.encapsulate([stream.getvalue()], fragments_per_frame=2)
    elif syntax.is_compressed:
        file.compress(syntax)
    elif not syntax.is_little_endian:
        file.PixelData = pixels.byteswap().tobytes()
    file.file_meta.TransferSyntaxUID = syntax
    return file


def save(file, path):
    path.parent.mkdir(exist_ok=True)
    pydicom.dcmwrite(path, file, enforce_file_format=True)


def decimals(numbers):
    return [f"{number:.6f}" for number in numbers]


def dicom_series(folder, order=ORDERS[0], syntax=uid.ExplicitVRLittleEndian, tilt=False):
    array, steps = stored(order, tilt=tilt)
    lengths = np.linalg.norm(steps, axis=1)
    for z, name in enumerate(RANDOM.permutation(len(array))):
        file = dicom_file(
            (array[z] + 1024 + z).astype(np.uint16),
            syntax,
            RescaleSlope=1,
            RescaleIntercept=-1024 - z,
            InstanceNumber=name,
            SliceThickness=9,
            ImagePositionPatient=decimals(z * steps[2] - 4),
            ImageOrientationPatient=decimals((steps[:2] / lengths[:2, None]).ravel()),
            PixelSpacing=decimals(lengths[1::-1]),
        )
        save(file, folder / (f"z{z}.dcm" if order == ORDERS[0] else f"IM{name}"))


def sequence(**attributes):
    item = Dataset()
    item.update(attributes)
    return [item]


def dicom(cases, out):
    syntaxes = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian]
    for i, order in enumerate(ORDERS):
        dicom_series(out / f"series-{i}", order, syntaxes[i % 3], tilt=i % 2 == 1)
        cases.add("dicom", f"series-{i}", spacing=SPACING, type="int16")
    dicom_series(out / "rle", syntax=uid.RLELossless)
    cases.add("dicom", "rle")
    save(dicom_file(SCAN // 900, uid.RLELossless), out / "rle-frames.dcm")
    cases.add("dicom", "rle-frames.dcm", SCAN[None] // 900)
    dicom_series(out / "jpeg2000", syntax=uid.JPEG2000Lossless)
    cases.add("compressed_dicom", "jpeg2000")

    frames = [2, 0, 3, 1]
    enhanced = dicom_file(SCAN[frames], bits=16, SOPClassUID=uid.EnhancedCTImageStorage)
    enhanced.SharedFunctionalGroupsSequence = sequence(
        PixelMeasuresSequence=sequence(PixelSpacing=SPACING[1:]),
        PlaneOrientationSequence=sequence(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
    )
    enhanced.PerFrameFunctionalGroupsSequence = [
        sequence(
            PlanePositionSequence=sequence(ImagePositionPatient=[0, 0, 3 * z]),
            PixelValueTransformationSequence=sequence(RescaleSlope=0.5, RescaleIntercept=z),
        )[0]
        for z in frames
    ]
    save(enhanced, out / "enhanced.dcm")
    cases.add("dicom", "enhanced.dcm", SCAN[None] / 2 + np.arange(4)[:, None, None], spacing=SPACING)

    plane = (SCAN[:1] + 1000).astype(np.uint16)
    save(dicom_file(plane[0], colours="MONOCHROME1"), out / "inverted.dcm")
    cases.add("dicom", "inverted.dcm", 4095 - plane, type="uint16")
    overlaid = dicom_file(SCAN[0])
    overlaid.PixelData = (SCAN[0] & 0x0FFF | 0x4000).tobytes()
    save(overlaid, out / "overlaid.dcm")
    cases.add("dicom", "overlaid.dcm", SCAN[:1])

    # Files from scanners and other writers, which pydicom ships.
    shipped = Path(pydicom.__file__).parent / "data/test_files"
    for name in ["CT_small", "MR_small", "MR_small_implicit", "MR_small_bigendian", "MR_small_RLE"]:
        file = pydicom.dcmread(shipped / f"{name}.dcm")
        cases.add(
            "dicom", shipped / f"{name}.dcm", pydicom.pixels.apply_rescale(file.pixel_array, file)[None]
        )
    for name in ["jpeg_ls_lossless", "jp2klossless"]:
        expected = pydicom.dcmread(shipped / "MR_small.dcm").pixel_array[None]
        cases.add("compressed_dicom", shipped / f"MR_small_{name}.dcm", expected)
    for name in [
        "rtplan.dcm",
        "MR_truncated.dcm",
        "MR_small_jp2klossless.dcm",
        "MR_small_jpeg_ls_lossless.dcm",
    ]:
        shutil.copy(shipped / name, out)
    save(dicom_file(SCAN[0], SeriesInstanceUID="1.2.4", SeriesDescription="Scout"), out / "scout.dcm")


def write_text_format(path, lines, payload, data_file=None):
    if data_file:
        path.with_name(data_file).write_bytes(payload)
    path.write_bytes("\n".join([*lines, ""]).encode() + (b"" if data_file else payload))


def nrrd_and_metaimage(cases, out):
    for i, order in enumerate(ORDERS):
        array, steps = stored(order, tilt=i % 5 > 0)
        big, packed, detached, ras = i % 2, i // 2 % 2, i // 4 % 2, i % 3 == 1
        raw = array.astype("<>"[big] + "i2").tobytes()
        sizes = " ".join(map(str, array.shape[::-1]))
        vectors = " ".join(f"({','.join(decimals(step))})" for step in steps * ([-1, -1, 1] if ras else 1))
        data = f"nrrd-{i}.raw{'.gz' * packed}" if detached else None
        lines = ["NRRD0004", "type: short", "dimension: 3", f"space: {'RAS' if ras else 'LPS'}"]
        lines += [f"sizes: {sizes}", f"space directions: {vectors}", f"endian: {['little', 'big'][big]}"]
        lines += [f"encoding: {['raw', 'gzip'][packed]}", f"data file: {data}" if detached else ""]
        name = f"nrrd-{i}.{['nrrd', 'nhdr'][detached]}"
        write_text_format(out / name, lines, gzip.compress(raw) if packed else raw, data)
        cases.add("itk", name, spacing=SPACING, type="int16")

        lengths = np.linalg.norm(steps, axis=1)
        data = f"meta-{i}.{'z' * packed}raw" if detached else None
        lines = [
            "ObjectType = Image",
            "NDims = 3",
            "BinaryData = True",
            f"BinaryDataByteOrderMSB = {big == 1}",
        ]
        lines += [f"CompressedData = {packed == 1}", f"ElementSpacing = {' '.join(decimals(lengths))}"]
        lines += [f"TransformMatrix = {' '.join(decimals((steps / lengths[:, None]).ravel()))}"]
        lines += [f"DimSize = {sizes}", "ElementType = MET_SHORT", f"ElementDataFile = {data or 'LOCAL'}"]
        name = f"meta-{i}.{['mha', 'mhd'][detached]}"
        write_text_format(out / name, lines, zlib.compress(raw) if packed else raw, data)
        cases.add("itk", name, spacing=SPACING, type="int16")

    both = np.stack([SCAN, -SCAN]).astype("<f4")
    for name, array, kinds in [
        ("first", both, "domain " * 3 + "list"),
        ("last", np.moveaxis(both, 0, -1), "vector" + " domain" * 3),
    ]:
        lines = ["NRRD0004", "type: float", "dimension: 4", f"sizes: {' '.join(map(str, array.shape[::-1]))}"]
        lines += [f"kinds: {kinds}", "endian: little", "encoding: raw", ""]
        write_text_format(out / f"{name}.nrrd", lines, array.tobytes())
        cases.add("itk", f"{name}.nrrd", both)


def arrays(cases, out):
    big = RANDOM.integers(0, 120, (5, 6, 7, 3))
    planar = np.moveaxis(big, -1, 0)
    for code, order in itertools.product(["b1", "u1", "<i2", ">i2", ">u2", "<i8", "<f2", ">f4", "<f8"], "CF"):
        name = f"{code.replace('<', 'l').replace('>', 'b')}-{order}.npy"
        np.save(out / name, big.astype(code, order=order))
        cases.add("npy", name, planar.astype(code))
    shapes = [(planar, planar), (planar[0], planar[:1]), (big[0], planar[:, 0]), (planar[:, 0], planar[:, 0])]
    shapes += [(planar[0, 0], planar[:1, 0]), (big[0, 0, 0], big[0, 0, 0])]
    for i, (array, expected) in enumerate(shapes):
        np.save(out / f"shape-{i}.npy", array)
        cases.add("npy", f"shape-{i}.npy", expected)
    np.save(out / "thin.npy", SCAN)
    cases.add("npy", "thin.npy", size=SCAN.shape, type="int16")
    np.save(out / "rows-C.npy", np.arange(24, dtype=">i2").reshape(2, 3, 4))
    np.save(out / "rows-F.npy", np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)))
    np.save(out / "rows-nan.npy", [[1, 2], [np.nan, 1e300]])
    np.savez(out / "colour-volumes.npz", x=np.stack([big, big + 1]).astype(np.uint8), y=[0, 1])
    np.save(out / "colour-volumes.npy", np.stack([planar, planar + 1]).astype(np.float32))


def tiled_tiff(values, side=16):
    """Big-endian 16-bit RGB, in tiles, with a plane for each colour: Pillow writes none of these."""
    _, height, width = values.shape
    padded = np.pad(values, [(0, 0), (0, -height % side), (0, -width % side)]).astype(">u2")
    corners = list(itertools.product(range(3), range(0, height, side), range(0, width, side)))
    tiles = b"".join(padded[c, y : y + side, x : x + side].tobytes() for c, y, x in corners)
    count, size = len(corners), 2 * side * side
    tables = struct.pack(f">{2 * count}I", *range(8, 8 + len(tiles), size), *[size] * count)
    tags = {256: width, 257: height, 258: 16, 262: 2, 277: 3, 284: 2, 322: side, 323: side}
    entries = [struct.pack(">HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items()]
    entries += [struct.pack(">HHII", 324 + i, 4, count, 8 + len(tiles) + 4 * count * i) for i in range(2)]
    start = b"MM\0*" + struct.pack(">I", 8 + len(tiles) + len(tables))
    return start + tiles + tables + struct.pack(">H", len(entries)) + b"".join(entries) + bytes(4)


def tiff(cases, out):
    rgb = Image.fromarray(RANDOM.integers(0, 256, (21, 34, 3), np.uint8))
    options = [("1", "group4"), ("L", "raw"), ("LA", "packbits"), ("P", "tiff_lzw"), ("CMYK", "raw")]
    for mode, compression in [*options, ("RGB", "tiff_adobe_deflate"), ("RGBA", "tiff_lzw")]:
        rgb.convert(mode).save(out / f"{mode}.tif", compression=compression, strip_size=300)
        expected = np.asarray(Image.open(out / f"{mode}.tif").convert("L" if mode[0] in "1L" else "RGB"))
        cases.add(
            "tiff", f"{mode}.tif", np.moveaxis(np.atleast_3d(expected), -1, 0), tolerance=int(mode == "CMYK")
        )
    rgb.save(out / "turned.tif", tiffinfo={274: 6})
    cases.add("tiff", "turned.tif", np.moveaxis(np.rot90(rgb, -1), -1, 0))
    deep = RANDOM.integers(0, 65536, (3, 21, 34), np.uint16)
    (out / "tiled.tif").write_bytes(tiled_tiff(deep))
    cases.add("tiff", "tiled.tif", deep, type="uint16")
    Image.fromarray(SCAN[0].astype(np.float32) / 4).save(out / "float.tif")
    cases.add("tiff", "float.tif", SCAN[:1] / 4)
    pages = [Image.fromarray(page) for page in deep]
    pages[0].save(out / "stack.tif", save_all=True, append_images=pages[1:], compression="tiff_lzw")
    cases.add("tiff", "stack.tif", deep[None], type="uint16")
    rgb.save(out / "uneven.tif", save_all=True, append_images=[rgb.resize((5, 5))])


def bmp(cases, out):
    rgb = Image.fromarray(RANDOM.integers(0, 256, (21, 35, 3), np.uint8))
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        rgb.convert(mode).save(out / f"{mode}.bmp")
        expected = np.asarray(Image.open(out / f"{mode}.bmp").convert("L" if mode in "1L" else "RGB"))
        cases.add("bmp", f"{mode}.bmp", np.moveaxis(np.atleast_3d(expected), -1, 0), type="uint8")
    whole = (out / "L.bmp").read_bytes()
    (out / "downwards.bmp").write_bytes(whole[:22] + struct.pack("<i", -21) + whole[26:])
    cases.add("bmp", "downwards.bmp", np.asarray(Image.open(out / "downwards.bmp"))[None])


def pairs(cases, out):
    for i, (kind, name) in enumerate([(nibabel.Nifti1Pair, "one.hdr"), (nibabel.Nifti2Pair, "two.img.gz")]):
        nifti_image(ORDERS[11 + i], version=kind, endian="<>"[i]).to_filename(out / name)
        cases.add("pairs", name, spacing=SPACING, type="int16")
    analyze = nibabel.Spm2AnalyzeImage(SCAN.T, np.diag([*SPACING[::-1], 1]))
    analyze.header["origin"] = [3, 2, 2, 0, 0]
    analyze.to_filename(out / "analyze.img")
    cases.add("pairs", "analyze.img", spacing=SPACING)


def write_volumes(out, data):
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    cases = Cases(out)
    for write in (nifti, dicom, nrrd_and_metaimage, arrays, tiff, bmp, pairs):
        write(cases, out)
    preprocessing(cases)
    for file in sorted(data.glob("formats/nifti/*.nii*")):
        values = in_lps(nibabel.load(file))
        cases.add("public", file, values, nans=int(np.isnan(values).sum()))
    (out / "cases.json").write_text(json.dumps(cases.lists))
