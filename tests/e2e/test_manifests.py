"""Tables as they are saved and published: encodings, workbooks, and paths that have to be put together."""

import zipfile

import numpy as np
import openpyxl
import pytest
import tomllib
from harness import read_csv
from PIL import Image

QUICK = {"folds.k": 2, "train.epochs": 1}


def labels_of(run):
    return [
        (row["id"], row["label"])
        for row in sorted(read_csv(run.folder / "main/predictions.csv"), key=lambda row: row["id"])
    ]


@pytest.mark.parametrize(
    ("encoding", "names"), [("windows-1251", ["норма", "опухоль"]), ("gbk", ["正常", "肿瘤"])]
)
def test_another_encoding_is_refused_until_it_is_named_and_may_change_within_a_run(lab, encoding, names):
    text = "x,label\n" + "".join(f"{i},{names[i % 2]}\n" for i in range(8))
    (lab.folder / "t.csv").write_text(text, encoding)
    settings = QUICK | {"data.path": "t.csv"}
    message = lab.refused(settings)
    assert "t.csv:2:" in message
    assert "data.encoding" in message
    first = lab.run(settings | {"data.encoding": encoding}, "--fold", 0).model()
    (lab.folder / "t.csv").write_text(text, "utf-16")
    run = lab.run(settings)
    assert labels_of(run) == [(str(i), names[i % 2]) for i in range(8)]
    assert run.model() == first


def workbook(lab, rows, **others):
    book = openpyxl.Workbook()
    book.active.title = "cohort"
    for sheet, lines in [
        (book.active, rows),
        *((book.create_sheet(name), lines) for name, lines in others.items()),
    ]:
        for line in lines:
            sheet.append(line)
    book.save(lab.folder / "t.xlsx")
    return book


def test_a_workbook_trains_as_its_csv_does(lab):
    rows = [[f"00{i}", i / 8, 1000 * i, i % 3 == 0, "ab"[i % 2]] for i in range(10)]
    header = ["id", "dose", "count", "smoker", "label"]
    (lab.folder / "t.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    typed = [[row[0], str(row[1]) if i % 2 else row[1], *row[2:]] for i, row in enumerate(rows)]
    workbook(lab, [["Cohort of May"], [], header, *typed[:4], [], *typed[4:]], empty=[])
    runs = [
        lab.run(QUICK | {"data.path": f"t.{kind}", "data.id": "id"}, name=kind) for kind in ("csv", "xlsx")
    ]
    assert runs[0].outputs() == runs[1].outputs() != {}
    lab("predict", runs[0].folder, "t.xlsx", "--out", "new.csv")
    assert [row["id"] for row in read_csv(lab.folder / "new.csv")] == [row[0] for row in rows]


def test_one_of_several_sheets_has_to_be_named(lab):
    workbook(lab, [["x", "label"], *([i / 3, "ab"[i % 2]] for i in range(20))], notes=[["From the clinic"]])
    assert 'set data.sheet to one of "cohort", "notes"' in lab.refused({"data.path": "t.xlsx"})
    assert 'did you mean "cohort"' in lab.refused({"data.path": "t.xlsx", "data.sheet": "cohorts"})
    (lab.folder / "e.toml").write_text(lab("init", ".").stdout)
    assert "20 samples" in lab("check", "e.toml").stdout


def test_formulas_give_their_results_and_merged_cells_their_value(lab):
    book = workbook(
        lab,
        [["x", "label"], *([i, '=IF(A2<4,"a","b")' if i == 0 else "b" if i > 3 else None] for i in range(8))],
    )
    book.active.merge_cells("B2:B5")
    book.save(lab.folder / "raw.xlsx")
    assert "the formula in B2 has never been computed" in lab.refused({"data.path": "raw.xlsx"})
    with (
        zipfile.ZipFile(lab.folder / "raw.xlsx") as raw,
        zipfile.ZipFile(lab.folder / "t.xlsx", "w") as computed,
    ):
        for name in raw.namelist():
            part = raw.read(name).replace(b'<c r="B2">', b'<c r="B2" t="str">')
            computed.writestr(name, part.replace(b"<v />", b"<v>a</v>").replace(b"<v></v>", b"<v>a</v>"))
    assert labels_of(lab.run(QUICK | {"data.path": "t.xlsx"})) == [(str(i), "ab"[i // 4]) for i in range(8)]


@pytest.mark.parametrize(
    ("column", "cell", "file", "pattern"),
    [
        ("file", "s{0}.png", "images/s{0}.png", "images/{file}"),
        ("id", "{0}", "head_ct/head_ct/{0:03}.png", "head_ct/head_ct/{id:03}.png"),
        ("name", "s{0}", "{1}/s{0}.png", "{label}/{name}.png"),
    ],
)
def test_init_finds_the_files_that_a_column_names_in_part(lab, column, cell, file, pattern):
    pixels = np.random.default_rng(0).integers(0, 256, (12, 64, 64), np.uint8)
    for i, image in enumerate(pixels):
        path = lab.folder / file.format(i, "ab"[i % 2])
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    rows = [f"{cell.format(i)},{'ab'[i % 2]}\n" for i in range(12)]
    (lab.folder / "t.csv").write_text(f"{column},label\n" + "".join(rows))
    guess = tomllib.loads(lab("init", "t.csv").stdout)["data"]
    assert (guess["input"], guess.get("label", "label")) == (pattern, "label")
    lab("check", lab.experiment({"data.path": "t.csv", "data.input": pattern}), "--dump", "dump")
    np.testing.assert_equal([np.load(lab.folder / f"dump/{i}.npy")[0] for i in range(12)], pixels)
    assert '"cas"' in lab.refused({"data.path": "t.csv", "data.input": "{cas}.png"})
