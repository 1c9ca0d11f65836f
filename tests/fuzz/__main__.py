"""Fuzzes each decoder and native entry point for a bounded time."""

import argparse
import subprocess
import sys
from pathlib import Path

import atheris
from support import builds

TARGETS = {
    "records": "wire",
    "nodes": "wire",
    "updates": "geometry",
    "calls": "geometry",
    "trees": "sensors",
    "images": "sensors",
    "dashboard": "ur",
    "rtde": "ur",
    "tampered": "runs",
    "signed": "runs",
}
"""Each is a function in that module, which takes bytes and may refuse them with `InputError`."""
NATIVE = ("updates", "calls", "trees")


def _sanitizing(out):
    env = builds.sanitizing()
    # ASan has empty hooks for coverage, which would hide libFuzzer's.
    archive, fuzzer = Path(atheris.path(), "libclang_rt.fuzzer_no_main.a"), out.resolve() / "lib.so"
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"
    builds.run("c++", "-shared", *whole, "-o", fuzzer)
    env["LD_PRELOAD"] = f"{fuzzer} {env['LD_PRELOAD']}"
    # octomap-python frees each iterator as its base class, which glibc does not mind.
    env["ASAN_OPTIONS"] += ":verify_asan_link_order=0:new_delete_type_mismatch=0"
    return env


def main():
    parser = argparse.ArgumentParser("make fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--out", type=Path, default=builds.ROOT / "build" / "fuzz")
    parser.add_argument(
        "--build", type=Path, help="the folder of a sanitized build to use as it is"
    )
    parser.add_argument("--again", type=Path, help="run just this input, such as a finding")
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"no such target: {', '.join(unknown)}")
    failed = False
    for name in options.targets or TARGETS:
        folder = options.out / name
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        build, env = "", None
        if name in NATIVE:
            build, env = options.build or builds.sanitized(), _sanitizing(options.out)
        worker = [sys.executable, "-m", "fuzz.worker", TARGETS[name], name, folder, build]
        if options.again:
            failed |= bool(subprocess.call([*worker, options.again], env=env))
            continue
        limits = [f"-max_total_time={options.seconds}", "-timeout=30", "-rss_limit_mb=3000"]
        with (folder / "log").open("w") as log:
            flags = [*limits, "-len_control=0", f"-artifact_prefix={folder}/", folder / "corpus"]
            code = subprocess.call([*worker, *flags], env=env, stderr=log)
        lines = (folder / "log").read_text(errors="replace").splitlines()
        found = [line for line in lines if line.startswith(("FOUND", "SUMMARY"))]
        failed |= bool(code or found)
        ending = f"crashed; see {folder / 'log'}" if code else lines[-1]
        print(f"{name}: {ending}", *found, sep="\n  ", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
