"""Set up an environment in this clone, then run `mathlib ARGUMENTS...`, or with `test [ARGUMENTS...]` pytest."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def gpu_extras() -> list[str]:
    """The CuPy that suits this machine's driver, if it has one."""
    if shutil.which("nvidia-smi"):
        banner = subprocess.run(["nvidia-smi"], capture_output=True, text=True).stdout
        if found := re.search(r"CUDA (?:UMD )?Version: (\d+)", banner):
            return ["cuda12" if int(found[1]) < 13 else "cuda13"]
    return ["rocm"] if Path("/dev/kfd").exists() and shutil.which("hipcc") else []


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
        install = ["-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", project]
        if subprocess.call([python, *install], stdout=sys.stderr):
            sys.exit("pip could not install the dependencies. Check the network, then run this again.")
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
