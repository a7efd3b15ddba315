"""Answers the program's request for an export. planning/exporter.cpp is the other side."""

import importlib.metadata
import json
import platform
import random
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

OLDEST_TORCH = (2, 10)
LIBRARIES = ("torch", "timm", "torchvision", "monai", "transformers")
MOST_THREADS = 8  # a login node is shared
LOADED_AT_START = set(sys.modules)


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


def files_used(opened: set[Path]) -> dict[str, list[str]]:
    """The user's files, and one file of each installed package, whose change makes the export stale."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    roots = [Path(folder).resolve() for folder in installed]
    own = Path(__file__).resolve().parents[2]
    sources, packages = set(opened), set()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if (
            not isinstance(file, str)
            or not (path := Path(file).resolve()).is_file()
            or not Path(file).is_absolute()
        ):
            continue
        is_installed = any(map(path.is_relative_to, roots)) or any("-packages" in part for part in path.parts)
        if name.partition(".")[0] in ("cleanfold", "__main__", "__mp_main__") and path.is_relative_to(own):
            packages.add(path)
        elif not is_installed and name not in LOADED_AT_START:
            sources.add(path)
        elif "." not in name and name not in sys.stdlib_module_names:
            packages.add(path)
    return {"sources": sorted(map(str, sources)), "packages": sorted(map(str, packages))}


def watch_files_beside(code: Path) -> set[Path]:
    """Collects the settings files that the user's code reads, which decide the network as much as it does."""
    opened: set[Path] = set()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str) and arguments[1] == "r":
            path = Path(arguments[0]).absolute()
            is_ours = path.is_relative_to(code.parent) and not path.is_relative_to(sys.prefix)
            if is_ours and path.suffix in (".json", ".yaml", ".yml", ".toml", ".ini") and path.is_file():
                opened.add(path)

    sys.addaudithook(note)
    return opened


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
    opened = watch_files_beside(Path(blueprint.place)) if blueprint.library == "python" else set()
    try:
        with isolated():
            if "weights" in request:
                convert_weights(blueprint, Path(request["weights"]), folder / "result")
                facts: dict[str, Any] = {}
            else:
                facts = export_blueprint(blueprint, request, folder / "result")
    except ExportError as error:
        return {"error": str(error)}
    versions = {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules}
    return facts | files_used(opened) | {"versions": {"python": platform.python_version(), **versions}}


def answer_request(folder: Path) -> None:
    """Reads request.json, and writes answer.json and the file `result`, all in `folder`."""
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    sys.argv[1:] = []  # the user's file may parse them
    (folder / "answer.json").write_text(json.dumps(serve(request, folder)), encoding="utf-8")
