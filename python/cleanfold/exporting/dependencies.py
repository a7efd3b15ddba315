"""Finds all that an export depends on, so that the program can tell when it is stale."""

import os
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")


class Dependencies:
    """Watches this process from now on."""

    def __init__(self, own_code: Path | None) -> None:
        """Files and variables are watched only for the user's own code, in the folder `own_code`."""
        self.loaded_before = set(sys.modules)
        installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
        self.installed = [Path(folder).resolve() for folder in installed]
        self.package = Path(__file__).resolve().parents[1]
        self.own_code = own_code
        self.read: set[Path] = set()
        self.written: set[Path] = set()
        self.variables: set[str] = set()
        if own_code is not None:
            sys.addaudithook(self.note_file)
            self.watch_variables()

    def is_installed(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.installed)) or any(
            "-packages" in part for part in path.parts
        )

    def note_file(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            is_read = arguments[2] & os.O_ACCMODE == os.O_RDONLY
            (self.read if is_read else self.written).add(Path(arguments[0]).absolute())

    def watch_variables(self) -> None:
        environment: Any = type(os.environ)
        look_up = environment.__getitem__

        def noting(mapping: Any, name: Any) -> Any:
            frame = sys._getframe(1)
            while frame.f_globals.get("__name__") in ("os", "collections.abc") and frame.f_back:
                frame = frame.f_back
            caller = Path(frame.f_code.co_filename)
            if isinstance(name, str) and caller.is_absolute() and not self.is_installed(caller):
                self.variables.add(name)
            return look_up(mapping, name)

        environment.__getitem__ = noting

    def is_users_file(self, path: Path) -> bool:
        """Not a library's own file, and not one in a hidden folder, where programs keep their caches."""
        if not path.is_file() or path.suffix in (".py", ".pyc") or self.is_installed(path):
            return False
        if self.own_code is None:
            return True
        for folder in sys.prefix, *SYSTEM_FOLDERS:
            if path.is_relative_to(folder) and not self.own_code.is_relative_to(folder):
                return False
        shared = len(Path(os.path.commonpath([path, self.own_code])).parts)
        return not any(part.startswith(".") for part in path.parts[shared:-1])

    def found(self) -> dict[str, list[str]]:
        """The user's files and variables, and one file of each installed package."""
        sources = set(filter(self.is_users_file, (path.resolve() for path in self.read - self.written)))
        packages = set()
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not os.path.isabs(file) or not os.path.isfile(file):
                continue
            path = Path(file).resolve()
            if path.is_relative_to(self.package):
                packages.add(path)
            elif not self.is_installed(path) and name not in self.loaded_before and name != "__mp_main__":
                sources.add(path)
            elif "." not in name and name not in sys.stdlib_module_names:
                packages.add(path)
        return {
            "sources": sorted(map(str, sources)),
            "packages": sorted(map(str, packages)),
            "variables": sorted(self.variables),
        }
