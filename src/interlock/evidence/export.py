"""A run as one file, to hand to someone else."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from interlock.errors import InputError
from interlock.evidence.verify import Archive, Report, verify
from interlock.evidence.verify.archive import READ_ERRORS


def export(run: Path, out: Path, keys: Collection[bytes] | None = None) -> Report:
    """Write the run's record and signed files to a new ZIP, and return the ZIP's own verification.

    A damaged run is exported as it is: the damage is evidence too.
    """
    if os.path.lexists(out):
        raise InputError(f"{out} exists; choose another name with --out")
    left_out = {name for name in verify(run, keys).unsigned if not name.startswith("record/")}
    try:
        with Archive(run) as archive, tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            draft = Path(scratch, out.name)
            # MCAP is compressed already. Fixed dates make the same run give the same ZIP.
            with zipfile.ZipFile(draft, "w") as packed:
                for name in sorted(archive.sizes.keys() - left_out):
                    member = zipfile.ZipInfo(name)
                    member.file_size, member.external_attr = archive.sizes[name], 0o100644 << 16
                    with archive.open(name) as source, packed.open(member, "w") as copy:
                        shutil.copyfileobj(source, copy, 1 << 20)
            report = verify(draft, keys)
            draft.rename(out)
    except InputError:
        raise
    except READ_ERRORS as error:
        raise InputError(
            f"{out}: cannot export: {getattr(error, 'strerror', 0) or error}"
        ) from None
    return replace(report, run=str(out))
