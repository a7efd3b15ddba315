"""Writes images, arrays and scans, and the values they must give. Usage: datasets.py OUT_DIR DATA_DIR"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from volumes import write_volumes

OUT, DATA = Path(sys.argv[1]), Path(sys.argv[2])
RANDOM = np.random.default_rng(0)


def noise(*shape, dtype=np.uint8):
    return RANDOM.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def channels_first(image):
    values = np.asarray(image)
    return values[None] if values.ndim == 2 else values.transpose(2, 0, 1)


def expect(values, **case):
    return {"shape": values.shape, "values": values.ravel().tolist(), **case}


def decoded(path, grey):
    image = ImageOps.exif_transpose(Image.open(path))
    deep = image.mode.startswith("I")
    values = channels_first(image if deep else image.convert("L" if grey else "RGB"))
    return expect(values, file=str(path), bits=16 if deep else 8)


def generated_images():
    rgb = Image.fromarray(noise(21, 34, 3))
    grey_palette = Image.fromarray(noise(21, 34)).convert("P")
    cmyk = Image.frombytes("CMYK", (34, 21), noise(21, 34, 4).tobytes())
    files = {f"{mode}.png": (rgb.convert(mode), {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")}
    files |= {
        "L-palette.png": (grey_palette, {}),
        "P-transparent.png": (rgb.convert("P"), {"transparency": 0}),
        "L-16.png": (Image.fromarray(noise(21, 34, dtype=np.uint16)), {}),
        "L.jpg": (rgb.convert("L"), {}),
        "RGB.jpg": (rgb, {}),
        "progressive.jpg": (rgb, {"progressive": True}),
        "CMYK.jpg": (cmyk, {}),
    }
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x112] = orientation
        files[f"turned-{orientation}.jpg"] = (rgb, {"exif": exif})
    for name, (image, options) in files.items():
        image.save(OUT / name, **options)
    return [decoded(OUT / name, grey=name[0] in "1L") for name in files]


def public_images():
    files = sorted(DATA.glob("formats/png/*.png")) + sorted(DATA.glob("formats/exif/*.jpg"))
    return [decoded(path, grey=path.suffix == ".png" and path.name[4] in "04") for path in files]


def resized_images():
    cases = []
    for name, mode in [("RGB.png", "RGB"), ("RGB.png", "L"), ("L.png", "RGB"), ("L-16.png", "I")]:
        for size in [(34, 21), (8, 8), (64, 50), (5, 40), (34, 7), (1, 1)]:
            image = Image.open(OUT / name).convert(mode).resize(size, Image.Resampling.BILINEAR)
            cases.append(expect(channels_first(image), file=str(OUT / name)))
    return cases


def archives():
    cases = []
    labels = np.array([0, 1, 0, 1, 1])

    def add(name, x, expected, save=np.savez):
        save(OUT / name, x=x, y=labels)
        cases.append(expect(expected.astype(np.float32), file=str(OUT / name)))

    for code in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]:
        for order, word in ["<l", ">b"]:
            x = RANDOM.uniform(-120 if code[0] in "if" else 0, 120, (5, 7)).astype(order + code)
            add(f"{code}-{word}.npz", x, x)
    images = noise(5, 6, 7, 3)
    planar = images.transpose(0, 3, 1, 2)
    add("grey.npz", images[..., 0], planar[:, :1])
    add("last.npz", images, planar, np.savez_compressed)
    add("first.npz", np.ascontiguousarray(planar), planar)
    add("fortran.npz", np.asfortranarray(images / 7), planar / 7, np.savez_compressed)

    parts = {"test": 1, "train": 3, "val": 2}
    arrays = {f"{part}_images": np.full((rows, 5, 5), rows, np.uint8) for part, rows in parts.items()}
    arrays |= {f"{part}_labels": np.full((rows, 1), rows % 2) for part, rows in parts.items()}
    np.savez_compressed(OUT / "medmnist.npz", **arrays)

    x = np.arange(10.0).reshape(5, 2)
    objects = np.array([{}, 1, 2, 3, 4], dtype=object)
    texts = np.array(["é", "b", "é", "b", "b"])
    ids = np.array([b"007", b"7", b"c", b"d", b"e"])
    np.savez(
        OUT / "named.npz", x=x, y=texts, patient=[4, 4, 5, 6, 6], case=ids, fold=labels / 1, meta=objects
    )
    np.savez(OUT / "objects.npz", x=objects, y=labels)
    np.savez(OUT / "short.npz", x=x, y=labels[:4])
    np.savez(OUT / "volumes.npz", x=noise(5, 6, 6, 6), y=labels)
    x[1, 1], x[3, 0] = np.nan, 1e300
    np.savez(OUT / "nan.npz", x=x, y=labels)
    np.save(OUT / "plain.npy", np.arange(6, dtype=np.float32).reshape(2, 3))
    return cases


OUT.mkdir(parents=True, exist_ok=True)
for make in (generated_images, public_images, resized_images, archives):
    (OUT / f"{make.__name__}.json").write_text(json.dumps(make()))
write_volumes(OUT / "volumes", DATA)
