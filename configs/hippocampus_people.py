"""Prints a table of the Decathlon's hippocampus scans, with a column `person`.

Cases 2k-1 and 2k seem to be the two sides of one person: their volumes correlate at 0.72, and those of other
neighbours at 0.06. So they belong in one fold.

usage: python configs/hippocampus_people.py FOLDER > cases.csv
"""

import csv
import sys
from pathlib import Path

folder = Path(sys.argv[1]).resolve()
images, masks = ("imagesTr", "labelsTr") if (folder / "imagesTr").is_dir() else ("images", "labels")
table = csv.writer(sys.stdout, lineterminator="\n")
table.writerow(["image", "mask", "case", "person"])
for image in sorted((folder / images).glob("hippocampus_*.nii*")):
    case = image.name.partition(".")[0]
    number = int(case.partition("_")[2])
    table.writerow([image, folder / masks / image.name, case, f"person_{(number + 1) // 2:03}"])
