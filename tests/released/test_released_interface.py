"""Every name, parameter and flag of a release keeps working, unless the changelog retires it. Additions are free."""

import ast

import pytest
from released import interface

import mathlib

RELEASES = interface.releases()
RETIRED = {"tier", "--tier", "meets", "proves"}
NEW_DEFAULTS = {"saturate"}
every_release = pytest.mark.parametrize("release", RELEASES.values(), ids=RELEASES)


def _parsed(parameters):
    """The positional parameters, then the keyword-only ones, each with its default or None."""
    args = ast.parse(f"lambda {parameters}: 0", mode="eval").body.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    return [
        [(arg.arg, default and ast.unparse(default)) for arg, default in zip(*side, strict=True)]
        for side in ((positional, defaults), (args.kwonlyargs, args.kw_defaults))
    ] + [args.kwarg is not None]


def accepts_old_calls(old, new):
    (old_positional, old_named, old_open), (positional, named, is_open) = _parsed(old), _parsed(new)
    was, now = dict(old_positional + old_named), dict(positional + named)
    in_order = [name for name, _ in old_positional] == [name for name, _ in positional[: len(old_positional)]]
    kept = all(
        name in now and (default in (None, now[name]) or name in NEW_DEFAULTS)
        for name, default in was.items()
        if name not in RETIRED
    )
    additions_optional = all(default is not None for name, default in now.items() if name not in was)
    return in_order and kept and additions_optional and is_open >= old_open


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("x, y=1, z=2, *, u=None, v=0", True),
        ("x=0, y=1, u=None", True),
        ("y=1, x=0, *, u=None", False),
        ("x, *, y=1, u=None", False),
        ("x, y=2, *, u=None", False),
        ("x, y=1", False),
        ("x, y=1, *, u=None, v", False),
    ],
)
def test_what_counts_as_compatible(new, accepted):
    assert accepts_old_calls("x, y=1, *, u=None", new) == accepted


@every_release
@pytest.mark.parametrize("module", [f"mathlib{module}" for module in interface.MODULES])
def test_python_names_and_parameters(release, module):
    if language := {"mathlib.triton": "triton", "mathlib.numba": "numba.cuda"}.get(module):
        pytest.importorskip(language)
    today = interface.python_names(module)
    assert release[module].keys() <= today.keys()
    for name, old in release[module].items():
        if isinstance(old, str):
            assert accepts_old_calls(old, today[name]), f"{name}({old}) became {name}({today[name]})"
        elif old:
            assert set(old) - RETIRED <= set(today[name]), name


@every_release
@pytest.mark.parametrize("command", interface.COMMANDS)
def test_flags(release, command):
    kept = {flag: count for flag, count in release.get(f"mathlib {command}", {}).items() if flag not in RETIRED}
    assert kept.items() <= interface.flags(command).items()


@every_release
def test_overloads(release):
    today = interface.overloads()
    assert not [(name, each) for name, old in release["overloads"].items() for each in old if each not in today[name]]


@every_release
def test_the_parts_of_a_measurement(release):
    measurement = mathlib.measure("exp", dtype="float16", target="cpu", samples=10)
    for part, names in release["attributes"].items():
        assert [name for name in names if not hasattr(getattr(measurement, part), name)] == []
