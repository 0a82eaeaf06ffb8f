"""The store of proofs: a file for each function in proofs/, which only `python -m tools.prove` writes.

Everything is filed under the digest of a program, so a recipe that has changed has no proof and is never selected.
"""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path

from mathlib.algorithms.primitives.corrections import HardCases
from mathlib.core.request import Request

FOLDER = Path(__file__).parents[1] / "proofs"

EVERY_GPU = "every GPU"
"""Where a proof of IEEE operations holds. Others hold on a target, or by documented errors on a whole back end."""


PROVER = 2
"""The prover's version. Raise it with any mend that could change a verdict: that voids every stored proof."""


def scope_of(bound: Request) -> Request:
    """What a proof of this bound looks at: its measure, `atol` and range, whatever its figure."""
    return replace(bound.with_figure(math.inf), portable=False)


@dataclass(frozen=True)
class Proof:
    variant: str
    """Its format and name, for people."""
    digest: str
    holds_on: str
    bound: Request
    """With the largest error of any input in its range, rounded up."""
    worst_input: str = ""
    worst_result: str = ""
    """What a GPU gave there, if the proof was measured on one. With it, any machine can replay the proof."""
    ran_on: str = ""
    instructions: str = ""
    """A digest of the documented errors that it rests on, if any."""
    fails: bool = False
    """The proof stopped at an input beyond the variant's bound. `bound` then has only that input's error."""
    prover: int = PROVER

    @property
    def key(self) -> tuple[str, str, Request, str]:
        return self.digest, self.holds_on, scope_of(self.bound), self.instructions


@dataclass(frozen=True)
class Correction:
    variant: str
    digest: str
    """Of the program before it is corrected."""
    cases: HardCases


@dataclass
class Records:
    """All that is stored about one function."""

    proofs: dict[tuple[str, str, Request, str], Proof] = field(default_factory=dict)
    corrections: dict[str, Correction] = field(default_factory=dict)

    def add(self, record: Proof | Correction) -> None:
        if isinstance(record, Proof):
            self.proofs[record.key] = record
        else:
            self.corrections[record.digest] = record

    def text(self) -> str:
        return "".join(sorted([*map(_line, self.proofs.values()), *map(_line, self.corrections.values())]))


def path_of(function: str) -> Path:
    return FOLDER / f"{function}.jsonl"


@cache
def records(function: str) -> Records:
    found, path = Records(), path_of(function)
    for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
        record = _record(line)
        if isinstance(record, Correction) or record.prover == PROVER:
            found.add(record)
    return found


def _line(record: Proof | Correction) -> str:
    if isinstance(record, Proof):
        fields = vars(record) | {"bound": str(record.bound)}
    else:
        cases = {name: list(map(hex, v)) if isinstance(v, tuple) else v for name, v in asdict(record.cases).items()}
        fields = vars(record) | {"cases": {name: value for name, value in cases.items() if value}}
    return json.dumps({name: value for name, value in fields.items() if value not in ("", False)}) + "\n"


def _record(line: str) -> Proof | Correction:
    fields = json.loads(line)
    if "bound" in fields:
        return Proof(**{"prover": 0} | fields | {"bound": Request.parse(fields["bound"])})
    cases = fields["cases"]
    too_small, too_large = (tuple(int(bits, 16) for bits in cases.get(side, ())) for side in ("too_small", "too_large"))
    return Correction(**fields | {"cases": HardCases(too_small, too_large, cases.get("both_signs", False))})
