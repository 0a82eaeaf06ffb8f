"""Set up an environment in this clone, then run `mathlib ARGUMENTS...`, or with `test [ARGUMENTS...]` pytest."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
AMD_DEVICE = Path("/dev/kfd")
CUPY_WHEELS = {"cuda12": "cupy-cuda12x", "cuda13": "cupy-cuda13x", "rocm": "cupy-rocm-7-0"}


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout if shutil.which(command[0]) else ""


def gpu_extras() -> list[str]:
    """The CuPy that suits this machine's GPU and driver, if it has one."""
    if driver := re.search(r"CUDA (?:UMD )?Version: (\d+)", output_of("nvidia-smi")):
        if int(driver[1]) < 12:
            return without_gpu(f"its driver supports CUDA {driver[1]}, and CuPy needs 12 or 13. Update the driver.")
        listed = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        # CUDA 13 cannot compile for a GPU before Turing, such as a V100, although its driver runs one.
        is_old = any(float(each) < 7.5 for each in re.findall(r"^\s*(\d+\.\d)\s*$", listed, re.MULTILINE))
        return ["cuda12" if is_old or int(driver[1]) < 13 else "cuda13"]
    if not AMD_DEVICE.exists():
        return []
    hip = re.search(r"HIP version: (\d+)", output_of("hipcc", "--version"))
    if hip and hip[1] == "7":
        return ["rocm"]
    found = f"this machine has ROCm {hip[1]}" if hip else "no working hipcc is on the PATH"
    return without_gpu(f"CuPy's wheel needs ROCm 7, and {found}. Install ROCm 7, or build CuPy from source in .venv.")


def without_gpu(reason: str) -> list[str]:
    print(f"No CuPy is installed for the GPU: {reason}", file=sys.stderr)
    return []


def environment(name: str, extras: list[str]) -> Path:
    """The Python of a virtual environment, which is filled once for each state of pyproject.toml."""
    folder, project = ROOT / name, f"{ROOT}[{','.join(extras)}]"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + project.encode()).hexdigest()
    stamp = folder / f"installed-{digest[:16]}"
    if not stamp.exists():
        print(f"Installing into {folder}. This happens once.", file=sys.stderr)
        if not python.exists() and subprocess.call([sys.executable, "-m", "venv", folder]):
            shutil.rmtree(folder, ignore_errors=True)
            sys.exit("Python could not make a virtual environment. On Debian or Ubuntu, install python3-venv.")
        if CUPY_WHEELS.keys() & extras:  # Two builds of CuPy would overwrite each other.
            others = [wheel for extra, wheel in CUPY_WHEELS.items() if extra not in extras]
            subprocess.run([python, "-m", "pip", "uninstall", "-y", *others], capture_output=True)
        install = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", project]
        if subprocess.call([python, *install], stdout=sys.stderr):
            sys.exit("pip could not install the dependencies. Check the network, then run this again.")
        for stale in folder.glob("installed-*"):
            stale.unlink()
        stamp.touch()
    return python


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mathlib needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        python, module = environment(".venv-test", ["dev"]), ["pytest", "-q", "-n", "auto", *arguments[1:]]
    else:
        python, module = environment(".venv", ["triton", *gpu_extras()]), ["mathlib", *arguments]
    # After a pull, the C++ header is out of date. If it is not, this takes a tenth of a second.
    if subprocess.call([python, ROOT / "tools" / "gen_bindings.py", "--header"], stdout=subprocess.DEVNULL):
        sys.exit("tools/gen_bindings.py could not write the C++ header.")
    os.execv(python, [str(python), "-m", *module])


if __name__ == "__main__":
    main(sys.argv[1:])
