"""The source folders keep the one-way order of docs/architecture.md."""

import re

from harness import CONFIGS

ROOT = CONFIGS.parent
# The rows of the table of folders, from the top.
ORDER = re.findall(r"^\| `([\w/]+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def sources():
    for top in {folder.split("/")[0] for folder in ORDER}:
        yield from (file for file in (ROOT / top).rglob("*") if file.suffix in (".cpp", ".hpp", ".cu"))


def folder_of(file):
    return file.parent.relative_to(ROOT).as_posix()


def test_the_table_has_each_folder_of_the_program_once():
    assert sorted(ORDER) == sorted({folder_of(file) for file in sources()})
    built = set(re.findall(r"add_subdirectory\((\w+)", (ROOT / "CMakeLists.txt").read_text()))
    assert built - {"bench", "tests"} == {folder.split("/")[0] for folder in ORDER}


def test_a_folder_includes_only_those_below_it():
    upwards = [
        f"{file.relative_to(ROOT)} includes {header}"
        for file in sources()
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
        if ORDER.index(folder_of(ROOT / header)) < ORDER.index(folder_of(file))
    ]
    assert upwards == []


def test_no_code_tests_the_name_of_a_task_or_a_network():
    names = "classification|multilabel|regression|segmentation|ordinal|mlp|cnn|resnet\\d*|unet|gcn"
    test = re.compile(rf'([=!]= |(starts_with|task_named|find_task|find_architecture)\()"({names})"')
    assert [str(file.relative_to(ROOT)) for file in sources() if test.search(file.read_text())] == []
