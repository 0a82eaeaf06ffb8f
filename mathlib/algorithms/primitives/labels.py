"""Names for the values inside a recipe, by which its error analysis refers to them. They leave no trace in the code."""

from mathlib.ir import Ops, Value, Var


class LabellingOps(Ops):
    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[str, list[Var]] = {}


def label(name: str, value: Value) -> Value:
    if isinstance(value.ops, LabellingOps):
        value.ops.labels.setdefault(name, []).append(value.var)
    return value
