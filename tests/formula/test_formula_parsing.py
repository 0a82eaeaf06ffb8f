"""Formulas as people type them give the same tree, or a message that names the cure."""

import functools
import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mathlib.core.errors import UsageError
from mathlib.formula import Call, Number, Variable, parse


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("2*x^2+1", "2*(x**2)+1"),
        ("  np.exp(\N{MINUS SIGN}X)\n", "exp(-x)"),
        ("torch.special.expit(x) * math.pi", "sigmoid(x)*\N{GREEK SMALL LETTER PI}"),
        ("ln(x) + arctan(x)", "log(x) + atan(x)"),
        ("where(x > 0, x, y)", "x if 0 < x else y"),
        ("(x > 0)*x", "(1 if x > 0 else 0)*x"),
        ("1 if 0 < x <= 2 else 0", "1 if (x > 0) & (2 >= x) else 0"),
        ("relu(x) + clamp(x, 0, 6)", "maximum(x, 0) + min(max(x, 0), 6)"),
        ("\N{ZERO WIDTH NO-BREAK SPACE}x  # a ^ (b\r\n + 1 \\\n + y # last", "x + 1 + y"),
        ("F.gelu(x, approximate='tanh') + gelu(x, approximate='none')", "gelu_tanh(x) + gelu(x)"),
        ("softplus(x, beta=2)", "softplus(2*x)/2"),
        ("torch.clamp(x, max=3) + np.clip(x, 1, None)", "min(x, 3) + max(x, 1)"),
        ("1_000.0 + 1e-3", "1000 + .001"),
    ],
)
def test_spellings(typed, plain):
    assert parse(typed).root == parse(plain).root


def test_numbers_are_taken_as_written():
    assert parse("0.1*y").root == Call("mul", (Number(Fraction(1, 10)), Variable(1)))
    assert parse("0.1 + 0.2 - 0.3").value((0,)) == 0
    assert parse("0x1.8p-3").value((0,)) == 3 / 16


def test_arity_and_pickling():
    assert [parse(text).arity for text in ("pi", "x", "y", "x + w")] == [1, 1, 2, 4]
    assert pickle.loads(pickle.dumps(parse("exp(x)*y"))) == parse("exp(x)*y")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (" ", "is empty"),
        ("2x", r"product with \*"),
        ("x(1 + x)", r"product with \*"),
        ("0.5f*x", "Drop the f"),
        ("x > 0 ? x : 0", "a if x > 0 else b"),
        ("f(x) = x", "right-hand side"),
        ("lambda x: x", "right-hand side"),
        ("|x|", r"abs\(x\)"),
        ("exp(x", "never closed"),
        ("tahn(x)", "Did you mean .*tanh"),
        ("alpha*x", "unknown name 'alpha'"),
        ("exp + 1", r"as in exp\(x\)"),
        ("log(x, 2)", "takes 1 argument"),
        ("exp(x, out=y)", "no keywords"),
        ("F.gelu(x, approximate='sigmoid')", '"none" or "tanh"'),
        ("F.softplus(x, alpha=2)", "takes .x, beta=None, threshold=20."),
        ("round(x)", "rint for ties to even.*ml.round"),
        ("remainder(x, 2)", "mod for the sign.*ml.remainder"),
        ("roundf(x) + np.max(x, 0)", "cannot call numpy.max"),
        ("torch.max(x, 0)", "dimension"),
        ("tl.max(x, y)", "Did you mean .*maximum"),
        ("mp.psi(x)", "cannot call mpmath.psi"),
        ("np.round(x, 2)", "takes 1 argument"),
        ("np.maximum(x, y, z)", "takes 2 arguments"),
        ("np.random.gamma(x)", "cannot hold"),
        ("np.x", "unknown name"),
        ("as_ieee(x > 0)", "unknown function"),
        ("nextafter(x, y)", "over real numbers"),
        ("1 if x else 0", "Compare it"),
        ("_erf(x)", "unknown function"),
        ("x[0] + 1j", "cannot hold"),
        ("x.exp()", "Call functions by name"),
        ("1e999999999*x", "the limit"),
        ("x+" * 1000 + "x", "2000 characters"),
        ("-" * 1900 + "x", "nest at most|does not parse"),
        ("+".join(f"sin({k}*x)*cos(x/{k})" for k in range(2, 30)), "100 distinct operations"),
        ("tgamma(" * 30 + "x" + ")" * 30, "too large"),
    ],
    ids=lambda parameter: parameter[:20],
)
def test_a_bad_formula_is_refused_with_its_cure(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse(text)


def test_a_function_of_many_pieces_gives_code_of_modest_size():
    pieces = " else ".join(f"x*{k} if {k} < x < {k}.5" for k in range(1, 19))
    assert len(parse(f"{pieces} else 0").traced(1).lines) < 2000


def test_a_comment_ends_with_its_line():
    formula = pickle.loads(pickle.dumps(parse("x # the input\n + 1")))
    assert (formula.text, formula.value((2,))) == ("x + 1", 3)


@pytest.mark.parametrize("step", ["sign({})", "atan2(x, {})", "np.fmax({}, x)", "xlogy({}, x)"])
def test_nested_calls_give_code_in_proportion(step):
    def lines(depth):
        return len(parse(functools.reduce(lambda inner, _: step.format(inner), range(depth), "x")).traced(1).lines)

    assert lines(10) < 3 * lines(5)


def test_nothing_is_run(tmp_path):
    with pytest.raises(UsageError):
        parse(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.sampled_from([*"xy()+-*/^<,.09e ", "exp(", "max(", " if ", " else ", "**", "not "]), max_size=12))
def test_any_text_parses_or_is_refused(pieces):
    try:
        assert 1 <= parse("".join(pieces)).arity <= 2
    except UsageError as error:
        assert str(error).endswith((".", "?"))
