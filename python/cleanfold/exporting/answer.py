"""Answers the program's request for an export. planning/exporter.cpp is the other side."""

import importlib.metadata
import json
import platform
import random
import sys
from pathlib import Path
from typing import Any

from cleanfold.exporting.dependencies import Dependencies

OLDEST_TORCH = (2, 10)
LIBRARIES = ("torch", "timm", "torchvision", "monai", "transformers")
MOST_THREADS = 8  # a login node is shared


def unfit_python() -> str | None:
    try:
        version = importlib.metadata.version("torch")
        importlib.metadata.version("numpy")
    except importlib.metadata.PackageNotFoundError as error:
        problem = f'has no package "{error.name}"'
    else:
        if tuple(map(int, version.split(".")[:2])) >= OLDEST_TORCH:
            return None
        problem = f"has PyTorch {version}, and the export needs 2.10 or later"
    return (
        f"{sys.executable} {problem}. Run `{sys.executable} -m pip install 'torch>=2.10' numpy`, or name "
        "another Python in CLEANFOLD_PYTHON"
    )


def serve(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    if problem := unfit_python():
        return {"error": problem}
    import numpy as np
    import torch

    from cleanfold.errors import ExportError
    from cleanfold.exporting.conversion import convert_weights
    from cleanfold.exporting.exporter import isolated
    from cleanfold.exporting.from_blueprint import export_blueprint
    from cleanfold.exporting.libraries import Blueprint

    random.seed(0)  # a constructor may draw from these, and an export must be repeatable
    np.random.seed(0)
    torch.set_num_threads(min(torch.get_num_threads(), MOST_THREADS))
    blueprint = Blueprint(**request["network"])
    code = Path(blueprint.place).parent if blueprint.library == "python" else None
    dependencies = Dependencies(code)
    if code is not None:
        sys.path.insert(0, str(code))  # for good, as forward() may import too
    if blueprint.library == "transformers":
        dependencies.read.add(Path("/", blueprint.name, "config.json"))  # if it names a folder
    try:
        with isolated():
            if "weights" in request:
                convert_weights(blueprint, Path(request["weights"]), folder / "result")
                facts: dict[str, Any] = {}
            else:
                facts = export_blueprint(blueprint, request, folder / "result")
    except ExportError as error:
        return {"error": str(error)}
    except SystemExit:
        return {
            "error": "it ends Python when it is imported. Put the code that parses arguments or trains under "
            '`if __name__ == "__main__":`'
        }
    versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    return facts | dependencies.found() | {"versions": {"python": platform.python_version(), **versions}}


def answer_request(folder: Path) -> None:
    """Reads request.json, and writes answer.json and the file `result`, all in `folder`."""
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    sys.argv[1:] = []  # the user's file may parse them
    (folder / "answer.json").write_text(json.dumps(serve(request, folder)), encoding="utf-8")
