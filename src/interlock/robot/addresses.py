"""Finds the files that descriptions name."""

import sysconfig
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from interlock.errors import InputError

_HINT = "; source its workspace, or give its folder under `packages:` in a robot file"


@dataclass(frozen=True)
class Finder:
    """Resolves `package://`, `model://` and `file://` addresses, and bare paths."""

    folder: Path = Path()
    """That of the file in which the address stands."""
    packages: Mapping[str, Path] = field(default_factory=dict)

    def __call__(self, address: str) -> Path:
        try:
            for path in self._candidates(address.strip().replace("\\", "/")):
                if path.is_file():
                    return path.absolute()
        except OSError as error:
            raise InputError(f"cannot read {address!r:.200}: {error.strerror}") from None
        raise InputError(f"cannot find {address!r}{_HINT * address.startswith('package://')}")

    def package(self, name: str) -> Path:
        """The folder of a package."""
        for folder in self._in_package(name, ""):
            if folder.is_dir():
                return folder
        raise InputError(f"cannot find the package {name!r}{_HINT}")

    @property
    def _above(self) -> list[Path]:
        folder = self.folder.resolve()
        return [folder, *folder.parents]

    def _in_package(self, package: str, inside: str) -> Iterator[Path]:
        if package in self.packages:
            yield self.packages[package] / inside
            return
        # The copy that holds the description comes before any installed one.
        yield from (folder / inside for folder in self._above if _package_name(folder) == package)
        yield from _installed(f"{package}/{inside}")
        yield from (folder / package / inside for folder in self._above)

    def _candidates(self, address: str) -> Iterator[Path]:
        scheme, _, rest = address.partition("://")
        near = self._above[:2]
        if not rest:
            # Exporters write paths from the description's folder, or from its package's.
            yield from (folder / address for folder in near)
        elif scheme == "file":
            yield from (self.folder / rest, self.folder / unquote(rest.removeprefix("localhost")))
        elif scheme in ("package", "model"):
            package, _, inside = rest.lstrip("/").partition("/")
            yield from self._in_package(package, inside)
            # A download with no package.xml is often in a folder of another name.
            yield from (folder / inside for folder in near if not _package_name(folder, ""))
        else:
            raise InputError(f"{address!r} is not a package://, model:// or file:// address")


def _package_name(folder: Path, default: str | None = None) -> str:
    """The name in the folder's package.xml; without one, `default` or the folder's own."""
    from xml.etree import ElementTree

    try:
        return (ElementTree.parse(folder / "package.xml").findtext("name") or "").strip()
    except (OSError, ElementTree.ParseError):
        return folder.name if default is None else default


def _installed(inside: str) -> Iterator[Path]:
    # Wheels such as example-robot-data install into a prefix of their own.
    yield Path(sysconfig.get_path("purelib"), "cmeel.prefix/share", inside)
    from resolve_robotics_uri_py import resolve_robotics_uri

    try:
        # It warns when overlaid workspaces both hold the file, and takes the first as ROS does.
        with warnings.catch_warnings(action="ignore"):
            path = resolve_robotics_uri(f"package://{inside}")
    except FileNotFoundError:
        return
    yield path
