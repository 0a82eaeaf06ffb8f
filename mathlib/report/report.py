"""The measurements of one run, with where and how they were made."""

from dataclasses import dataclass

from mathlib.accuracy.results.measurement import Measurement


@dataclass(frozen=True)
class Report:
    environment: dict[str, str]
    """At least `mathlib`, `device` and `toolkit`."""
    results: tuple[Measurement, ...]
    command: str = ""

    @property
    def partial(self) -> bool:
        return any(result.partial for result in self.results)
