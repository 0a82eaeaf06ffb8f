"""Run the LLVM IR of a `Batch` on the CPU, through the emulator."""

from mathlib.core.floats import Array
from mathlib.hip.emulator import as_first_lane, linker
from mathlib.ir import codegen

_LOOP = """
define void @apply(ptr %records, i64 %stride, i64 %count) {
start:
  br label %body
body:
  %i = phi i64 [0, %start], [%next, %body]
  %offset = mul i64 %i, %stride
  %record = getelementptr i8, ptr %records, i64 %offset
  call void @_kernel(ptr %record, ptr null, ptr null)
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %body, label %done
done:
  ret void
}"""


class Kernel:
    """Call it with a matrix that has a lane's record in each row. Each lane is lane 0 of its own launch."""

    def __init__(self, llir: str, ftz: bool = False) -> None:
        linked = linker.link("_kernel", [linker.Assembly(as_first_lane(llir), "Triton's LLVM IR")], "gfx942", ftz)
        self._function = codegen.NativeFunction(linked.complete() + _LOOP, "apply", optimised=False)

    def __call__(self, records: Array) -> None:
        self._function(records.ctypes.data, records.strides[0], len(records))
