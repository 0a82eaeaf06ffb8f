"""Wall time and peak host memory of `mathlib report`, with a cold cache and then a warm one.

The peer is the import of what the command needs. Arguments go to the command.
"""

import os
import subprocess
import sys
import tempfile
import time


def timed(*arguments: str) -> tuple[float, float]:
    """Seconds, and GiB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20


def main() -> None:
    imports, _ = timed("-c", "import mathlib.accuracy.planning.plan, mathlib.report")
    print(f"mathlib report {' '.join(sys.argv[1:])}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"MATHLIB_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
        for state in ("cold", "warm"):
            seconds, memory = timed("-m", "mathlib", "report", *sys.argv[1:])
            print(f"{state}: {seconds:5.1f} s, {seconds / imports:.0f}x its imports; {memory:.2f} GiB")


if __name__ == "__main__":
    main()
