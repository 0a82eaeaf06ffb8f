"""SVG plots of a measurement: its error against its input, and its histogram."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from mathlib.accuracy.results.measurement import Measurement
from mathlib.accuracy.results.tally import histogram_bin
from mathlib.core.formats import FORMATS, NARROW

WIDTH, HEIGHT = 440, 190
STYLE = """
.plot text { font: 11px system-ui, sans-serif; fill: var(--faint, #59636e); text-anchor: middle }
.plot .end { text-anchor: end }
.plot .start { text-anchor: start }
.plot tspan { font-size: 8.5px }
.plot .rule { stroke: var(--rule, #d8dee4); fill: none }
.plot .error { fill: var(--accent, #2f6fbf); fill-opacity: .3; stroke: var(--accent, #2f6fbf) }
.plot .ideal { stroke: var(--faint, #59636e); stroke-dasharray: 3 3 }
.plot .worst { fill: var(--bad, #c2362b) }
"""

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, WIDTH - 14, 18, HEIGHT - 24
_ZERO_GAP = 14
_LINEAR_UP_TO = 20
_LOG_FLOOR = 0.1
_MOST_BINS = 10


@dataclass(frozen=True)
class _InputAxis:
    """Both signs of 2^lowest to 2^highest. Exponents near 0 get most room, since most functions change there."""

    lowest: int
    highest: int
    signs: tuple[int, ...]

    def x(self, sign: int, exponent: float) -> float:
        low, at, high = (math.asinh(each / 4) for each in (self.lowest, exponent, self.highest))
        along = min(max((at - low) / (high - low), 0), 1)
        if len(self.signs) == 2:
            return (_LEFT + _RIGHT) / 2 + sign * (_ZERO_GAP + along * ((_RIGHT - _LEFT) / 2 - _ZERO_GAP))
        return _LEFT + (along if sign > 0 else 1 - along) * (_RIGHT - _LEFT)

    def ticks(self) -> Iterator[tuple[float, str]]:
        taken = [(_LEFT + _RIGHT) / 2] if len(self.signs) == 2 else []
        yield from ((x, "0") for x in taken)
        for exponent in (0, 8, -8, 64, -64, 4, -4, 16, -16, 512, -512, 2, -2, self.lowest, self.highest):
            places = [self.x(sign, exponent) for sign in self.signs]
            if self.lowest <= exponent <= self.highest and all(abs(places[0] - x) >= 32 for x in taken):
                taken += places
                power = f'2<tspan dy="-4">{exponent}</tspan>' if exponent else "1"
                yield from ((x, "-" * (sign < 0) + power) for x, sign in zip(places, self.signs, strict=True))


@dataclass(frozen=True)
class _ErrorAxis:
    top: float
    ticks: tuple[float, ...]

    @classmethod
    def reaching(cls, error: float) -> "_ErrorAxis":
        if error <= _LINEAR_UP_TO:
            step = next(step for step in (0.25, 0.5, 1, 2, 5) if error <= 4 * step)
            count = max(math.ceil(error / step), 3)
            return cls(count * step, tuple(step * index for index in range(count + 1)))
        decades = math.ceil(math.log10(min(error, 1e300)))
        return cls(10.0**decades, tuple(10.0**power for power in range(0, decades + 1, math.ceil(decades / 4))))

    def y(self, error: float) -> float:
        error = min(error, self.top)
        if self.top <= _LINEAR_UP_TO:
            return _BOTTOM - (_BOTTOM - _TOP) * error / self.top
        height = math.log(max(error, _LOG_FLOOR) / _LOG_FLOOR) / math.log(self.top / _LOG_FLOOR)
        return _BOTTOM - (_BOTTOM - _TOP) * height


def error_plot(result: Measurement, beside: Sequence[Measurement] = ()) -> str:
    """The largest error in each binade, on the same axes as the results `beside` it. Empty if none was recorded."""
    if not result.tally.binades:
        return ""
    across = _input_axis([result, *beside])
    up = _ErrorAxis.reaching(max(max((each.max_ulp, *each.tally.binades.values())) for each in (result, *beside)))
    parts = ['<text class="start" x="2" y="10">ULP</text>']
    for tick in up.ticks:
        label = f"{tick:g}" if tick < 1e4 else f"1e{math.log10(tick):.0f}"
        parts.append(f'<path class="rule" d="M{_LEFT} {up.y(tick):.1f}H{_RIGHT}"/>')
        parts.append(f'<text class="end" x="{_LEFT - 5}" y="{up.y(tick) + 4:.1f}">{label}</text>')
    for x, label in across.ticks():
        parts.append(
            f'<path class="rule" d="M{x:.1f} {_BOTTOM}v4"/><text x="{x:.1f}" y="{_BOTTOM + 17}">{label}</text>'
        )
    parts += [_outline(result, sign, across, up) for sign in across.signs]
    parts.append(f'<path class="ideal" d="M{_LEFT} {up.y(0.5):.1f}H{_RIGHT}"/>')
    parts.append(_worst_mark(result, across, up))
    return _svg("Largest error in ULP against the input", HEIGHT, parts)


def _by_exponent(result: Measurement, sign: int) -> dict[int, float]:
    bias = next((fmt.bias for fmt in (*FORMATS, *NARROW) if fmt.name == result.dtype), 1)
    binades = result.tally.binades.items()
    return {max(binade, -1 - binade) - bias: error for binade, error in binades if (binade < 0) == (sign < 0)}


def _input_axis(results: Sequence[Measurement]) -> _InputAxis:
    by_sign = {sign: [each for result in results for each in _by_exponent(result, sign)] for sign in (-1, 1)}
    exponents = by_sign[-1] + by_sign[1]
    return _InputAxis(min(exponents), max(exponents) + 1, tuple(sign for sign in by_sign if by_sign[sign]))


def _outline(result: Measurement, sign: int, across: _InputAxis, up: _ErrorAxis) -> str:
    """Where binades are narrower than a pixel, the worst of them is drawn."""
    errors = _by_exponent(result, sign)
    by_pixel = groupby(range(across.lowest, across.highest), key=lambda exponent: round(across.x(sign, exponent)))
    columns = [(x, round(up.y(max(errors.get(each, 0) for each in exponents)), 1)) for x, exponents in by_pixel]
    steps = "".join(f"H{next(level)[0]}V{y:g}" for y, level in groupby(columns, key=lambda column: column[1]))
    end = across.x(sign, across.highest)
    return f'<path class="error" d="M{columns[0][0]} {_BOTTOM}{steps}H{end:.0f}V{_BOTTOM}"/>'


def _worst_mark(result: Measurement, across: _InputAxis, up: _ErrorAxis) -> str:
    if result.worst is None:
        return ""
    typed = zip(result.setup.arg_types, result.worst.args, strict=False)
    argument = next((arg for dtype, arg in typed if dtype == result.dtype), math.nan)
    if math.isnan(argument):
        return ""
    x = across.x(int(math.copysign(1, argument)), math.log2(abs(argument)) if argument else across.lowest)
    return f'<circle class="worst" cx="{x:.1f}" cy="{up.y(result.max_ulp):.1f}" r="3"/>'


def histogram_plot(result: Measurement) -> str:
    """Inputs by steps from the correctly rounded result, on a log scale. Empty if the report holds only totals."""
    counts = list(result.tally.histogram)
    if not any(counts) or len(counts) <= histogram_bin(result.max_steps):
        return ""
    while not counts[-1]:
        counts.pop()
    labels = [_bin_label(index) for index in range(len(counts))]
    if len(counts) > _MOST_BINS:
        last = _MOST_BINS - 1
        counts[last:], labels[last:] = [sum(counts[last:])], [f"&gt; {2 ** (last - 2)}"]
    parts = ['<text class="start" x="2" y="10">steps</text>', f'<text class="end" x="{_RIGHT}" y="10">inputs</text>']
    for row, (label, count) in enumerate(zip(labels, counts, strict=True)):
        y, length = 16 + 15 * row, (_RIGHT - _LEFT - 120) * math.log1p(count) / math.log1p(max(counts))
        parts.append(f'<text class="end" x="{_LEFT - 5}" y="{y + 9}">{label}</text>')
        parts.append(f'<rect class="error" x="{_LEFT}" y="{y}" width="{length:.1f}" height="10"/>')
        parts.append(f'<text class="end" x="{_RIGHT}" y="{y + 9}">{count:,}</text>')
    return _svg("Histogram of steps from the correctly rounded result", 18 + 15 * len(counts), parts)


def _bin_label(index: int) -> str:
    return str(index) if index < 3 else f"{2 ** (index - 2) + 1}-{2 ** (index - 1)}"


def _svg(label: str, height: int, parts: Sequence[str]) -> str:
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    return f'<svg class="plot" role="img" aria-label="{label}" {size}>{"".join(parts)}</svg>'
