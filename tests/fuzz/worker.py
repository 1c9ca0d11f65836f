"""One target under libFuzzer. It goes on after an exception, and keeps one input for each kind."""

import importlib
import sys
import traceback
import warnings
from pathlib import Path

import atheris
from support import builds


def main(module, name, folder, build, *flags):
    # An overflow on wild numbers is no finding in itself.
    warnings.simplefilter("ignore")
    with atheris.instrument_imports(include=["interlock", "fuzz"], enable_loader_override=False):
        if build:
            builds.use(build)
        targets = importlib.import_module(f"fuzz.{module}")
    from interlock.errors import InputError

    target, folder, seen = getattr(targets, name), Path(folder), set()
    for number, seed in enumerate(getattr(targets, "SEEDS", {}).get(name, ())):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)

    def attempt(data):
        # A sanitizer ends the process before libFuzzer can save the input.
        if build:
            (folder / "last").write_bytes(data)
        try:
            target(data)
        except InputError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [one for one in frames if "/interlock/" in one.filename] or frames
            kind = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
            if kind not in seen:
                seen.add(kind)
                (folder / kind).write_bytes(data)
                traceback.print_exc()
                print(f"FOUND {folder / kind}: {error!r:.150}", file=sys.stderr)

    if len(flags) == 1:
        return target(Path(flags[0]).read_bytes())
    atheris.Setup([name, *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
