"""Finds numerical faults in other people's kernels by reading their source, and mends them.

`source` parses files and follows imports. `reading` turns a kernel into terms, and cuts out expressions. `judging`
finds where one fails, and what it equals. `survey` takes each file through those, then through `verdicts`, `cures` and
`wording`. `fixing` applies the cures.
"""

from mathlib.auditing.api import audit
from mathlib.auditing.findings import Audit, Finding, Skipped

__all__ = ["Audit", "Finding", "Skipped", "audit"]
