"""Numba's compiler, with a few changes to the step that makes LLVM code. It is imported only to compile.

- An index is checked by one comparison, where Numba makes two.
- A failed check has the kernel's name and line in its traceback. Any other error leaves them in `failed_at`.
- Arguments are not reference counted, since the caller holds them. Numba counts each array on each call, which made a
  search that relaxes its edges in a second kernel twenty times as slow, and it loses those references on an error.
"""

import json
from typing import Any

import llvmlite.ir
from numba.core import callconv, cgutils, compiler, compiler_machinery, cpu, ir, lowering, typed_passes, types

from grape.kernels.definition import FAILED_AT

_PROCEDURE = llvmlite.ir.FunctionType(llvmlite.ir.VoidType(), [])


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        ours = {typed_passes.NativeLowering: _LoweringPass}
        pipeline.passes = [(ours.get(step, step), description) for step, description in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.BaseNativeLowering):
    _name = "grape_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lowering


class _Lowering(lowering.Lower):
    def init(self) -> None:
        super().init()
        self.context.__class__ = _Context  # it is a copy that serves this function alone
        self.context.error_model = type(self.context.error_model)(self.context.call_conv)  # for a division by zero
        self._values: dict[str, list[Any]] = {}  # that each variable is assigned
        for block in self.blocks.values():
            for assignment in block.find_insts(ir.Assign):
                self._values.setdefault(assignment.target.name, []).append(assignment.value)
        updates = (update for block in self.blocks.values() for update in block.find_exprs("inplace_binop"))
        self._totals = [value for update in updates for value in self._values.get(update.lhs.name, ())]
        self._borrowed = set(filter(self._is_borrowed, self._values))

    def lower(self) -> None:
        """Numba's lock is held, so no other thread compiles while its check is replaced."""
        numbas_check, cgutils.do_boundscheck = cgutils.do_boundscheck, _check_index
        try:
            super().lower()
        finally:
            cgutils.do_boundscheck = numbas_check

    def lower_inst(self, instruction: Any) -> None:
        self.builder.place_in_kernel = self.loc, self.func_ir.func_id.code.co_name
        value: Any = instruction.value if isinstance(instruction, ir.Assign) else None
        is_call = isinstance(value, ir.Expr) and value.op == "call"
        self.builder.calls_kernel = is_call and isinstance(self.typeof(value.func.name), types.Dispatcher)
        counts = self.context.enable_nrt
        self.context.enable_nrt = counts and _variable_changed_by(instruction) not in self._borrowed
        super().lower_inst(instruction)
        self.context.enable_nrt = counts

    def lower_getitem(self, kind: Any, expression: Any, *others: Any) -> Any:
        """In `total[u] += x[v]`, LLVM would move the load of total[u] behind the check of v, and could then not keep it
        in a register throughout a loop, which was three times as slow. A mark that makes no code holds the load."""
        item = super().lower_getitem(kind, expression, *others)
        if self.context.enable_boundscheck and any(expression is total for total in self._totals):
            self.builder.call(self.module.declare_intrinsic("llvm.sideeffect", fnty=_PROCEDURE), [])
        return item

    def _is_borrowed(self, variable: str) -> bool:
        """Whether it only ever holds an argument, or a bound method of one. A generator outlives its caller's hold."""
        if self.generator_info or len(self._values.get(variable, ())) != 1:
            return False
        value = self._values[variable][0]
        if isinstance(value, ir.Expr) and value.op == "getattr":
            return isinstance(self.typeof(variable), types.BoundFunction) and self._is_borrowed(value.value.name)
        return isinstance(value, ir.Arg) or (isinstance(value, ir.Var) and self._is_borrowed(value.name))


def _variable_changed_by(instruction: Any) -> str | None:
    if isinstance(instruction, ir.Assign):
        return instruction.target.name
    return instruction.value if isinstance(instruction, ir.Del) else None


def _check_index(context: Any, builder: Any, at: Any, length: Any, axis: Any = None) -> None:
    """A negative index has had the length added. One that is still negative is, without its sign, a huge one."""
    with builder.if_then(builder.icmp_unsigned(">=", at, length), likely=False):
        context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))


class _Context(cpu.CPUContext):
    @property
    def call_conv(self) -> Any:
        return _LocatingErrors(self)


class _LocatingErrors(callconv.CPUCallConv):
    def set_static_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        if loc is None:  # a helper of Numba's, which other kernels may share, has a builder of its own and no place
            loc, func_name = getattr(builder, "place_in_kernel", (None, None))
        super().set_static_user_exc(builder, exc, exc_args, loc, func_name)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        """Such an error is made already, so it cannot be given the place. Another kernel has noted its own."""
        if self.context.enable_boundscheck and not getattr(builder, "calls_kernel", True):
            (loc, name), module = builder.place_in_kernel, builder.module
            noted = module.globals.get(FAILED_AT) or llvmlite.ir.GlobalVariable(module, cgutils.voidptr_t, FAILED_AT)
            builder.store(self.context.insert_const_string(module, json.dumps([loc.filename, loc.line, name])), noted)
        super().return_status_propagate(builder, status)
