"""Calls, gathered by their argument types, since most of a compiler's time goes on each compilation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mathlib.catalog import FUNCTIONS, Signature
from mathlib.core.codes import Decoding, Encoding, every_conversion
from mathlib.core.formats import F32, U32, DType
from mathlib.core.request import Request
from mathlib.core.targets import Target
from mathlib.dispatch.requests.selection import ladder

_CALLS_IN_A_BATCH = 16


@dataclass(frozen=True)
class WrittenCall:
    text: str
    """With the arguments a0, a1 and so on. It is the same in every language."""
    signature: Signature
    kind: str
    """plain or conversion; or for a request, portable, libdevice or hardware."""
    request: Request | None = None

    @property
    def name(self) -> str:
        return self.text.removeprefix("ml.").partition("(")[0]


@dataclass(frozen=True)
class CallBatch:
    calls: tuple[WrittenCall, ...]

    @property
    def signature(self) -> Signature:
        results = tuple(dtype for call in self.calls for dtype in call.signature.results)
        return Signature(self.calls[0].signature.args, results)

    def source(self, name: str) -> str:
        """A function from the arguments to a flat tuple of all the results."""
        names = [[f"r{k}_{i}" for i in range(len(call.signature.results))] for k, call in enumerate(self.calls)]
        steps = [f"    {', '.join(results)} = {call.text}\n" for results, call in zip(names, self.calls, strict=True)]
        returned = "".join(f"{result}, " for results in names for result in results)
        return f"def {name}({_arguments(self.signature)}):\n{''.join(steps)}    return {returned}\n"


def batched(calls: Iterable[WrittenCall]) -> list[CallBatch]:
    alike: dict[tuple[DType, ...], list[WrittenCall]] = defaultdict(list)
    for call in calls:
        alike[call.signature.args].append(call)
    return [
        CallBatch(tuple(group[start : start + _CALLS_IN_A_BATCH]))
        for group in alike.values()
        for start in range(0, len(group), _CALLS_IN_A_BATCH)
    ]


def _arguments(signature: Signature) -> str:
    return ", ".join(f"a{position}" for position in range(len(signature.args)))


def plain_calls() -> Iterator[WrittenCall]:
    for name, function in FUNCTIONS.items():
        for signature in function.signatures:
            yield WrittenCall(f"ml.{name}({_arguments(signature)})", signature, "plain")


def conversions() -> Iterator[WrittenCall]:
    for each in every_conversion():
        args: tuple[DType, ...] = (each.format.storage if isinstance(each, Decoding) else F32,)
        if isinstance(each, Encoding):
            options = f", {each.rounding!r}, {each.saturate}"
            if each.rounding == "stochastic":
                args, options = (F32, U32), f"{options}, a1"
        else:
            options = "" if isinstance(each, Decoding) else f", {each.rule!r}"
        text = f"ml.{each.function}(a0, {each.format.name!r}{options})"
        yield WrittenCall(text, Signature(args, (each.result,)), "conversion")


def requests(target: Target) -> Iterator[WrittenCall]:
    """A request for each implementation that one can select on the target, with `portable` and without."""
    for name, function in FUNCTIONS.items():
        for signature in () if function.exact else function.signatures:
            seen = set()
            for portable in (True, False):
                for offer in ladder(function, signature, target, portable):
                    if offer.name not in seen:
                        seen.add(offer.name)
                        request = replace(offer.guarantees[0].bound, portable=portable)
                        text = f"ml.{name}({_arguments(signature)}, {_keywords(request)})"
                        kind = "libdevice" if offer.binding.program.symbols else "hardware"
                        yield WrittenCall(text, signature, "portable" if offer.portable else kind, request)


def _keywords(request: Request) -> str:
    text = ", ".join(f"{key}={value!r}" for key, value in request.keywords.items())
    return text.replace("-inf", "None").replace("inf", "None")
