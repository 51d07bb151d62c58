"""The `kernel` decorator. Numba is imported at the first call, not before."""

import enum
import functools
import gc
import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast, overload
from weakref import WeakSet

from grape.errors import GrapeError
from grape.kernels.definition import Definition, is_shipped

F = TypeVar("F", bound=Callable[..., Any])
_changeable_in_use: "WeakSet[Kernel]" = WeakSet()


class Mode(enum.IntEnum):
    """How plugins' kernels run."""

    COMPILED = 0
    CHECKED = 1  # compiled, with bounds checks even for those that say boundscheck=False
    INTERPRETED = 2


class Kernel(Definition):
    """A function that is compiled for the types that it is called with."""

    mode = Mode.COMPILED
    seconds = 0.0  # spent by this process on compiling kernels, or on loading them
    compiling = 0  # how many compilations or loads are under way, one within another

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], of_engine: bool) -> None:
        functools.update_wrapper(self, function)
        super().__init__(function, options, of_engine)
        self._dispatchers: dict[Mode, Any] = {}  # those that are known to be up to date
        self._latest: dict[bool, Any] = {}  # that of `grape check`, and the ordinary one

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        dispatcher = self._dispatchers.get(Kernel.mode)
        if dispatcher is None:
            if Kernel.mode is Mode.INTERPRETED and self._runs_plugin_code():
                return self.function(*args, **keywords)
            dispatcher = self.dispatcher()
        result = dispatcher(*args, **keywords)
        if dispatcher.lets_slices_out:
            return dispatcher.secure(result, (*args, *keywords.values()))
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.options, self.of_engine)

    def __repr__(self) -> str:
        return f"<kernel {self.function.__qualname__}>"

    def dispatcher(self) -> Any:
        """The Numba function that serves the current mode."""
        is_interpreted = Kernel.mode is Mode.INTERPRETED and self._runs_plugin_code()
        mode = Mode.COMPILED if is_interpreted else Kernel.mode  # compiled code may still call it
        dispatcher = self._dispatchers.get(mode)
        if dispatcher is None:
            dispatcher = self._dispatchers[mode] = self._up_to_date()
            if self._is_changeable:
                _changeable_in_use.add(self)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """This lets one kernel call another."""
        return (self._up_to_date() if Kernel.compiling else self.dispatcher())._numba_type_

    def _up_to_date(self) -> Any:
        checks_all = Kernel.mode is Mode.CHECKED and not self.of_engine
        latest = self._latest.get(checks_all)
        if latest is None or (self._is_changeable and latest.is_outdated()):
            with timed():
                from grape.kernels.dispatcher import Dispatcher

                latest = self._latest[checks_all] = Dispatcher(self, checks_all, timed)
        return latest

    @functools.cached_property
    def _is_changeable(self) -> bool:
        """Whether it is a user's code, or encloses some."""
        if not is_shipped(self.function.__module__):
            return True
        enclosed = [value for value in self._enclosed() if callable(value)]
        return any(value._is_changeable if isinstance(value, Kernel) else True for value in enclosed)

    def _runs_plugin_code(self) -> bool:
        """Whether it is a plugin's kernel, or one that the engine made round a plugin's, such as a merge rule."""
        if not self.of_engine:
            return True
        return any(isinstance(value, Kernel) and value._runs_plugin_code() for value in self._enclosed())

    def _enclosed(self) -> list[Any]:
        return [cell.cell_contents for cell in self.function.__closure__ or () if cell.cell_contents is not self]


class Method(Kernel):
    """A kernel whose first argument is a `Struct`."""

    problem = ""  # what a failed check in it means, if not a bad vertex

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function with Numba, and keep the machine code for later runs.

    A kernel takes numbers, arrays, tuples, fragments and GRAPE's containers, and may call other kernels.

    Parameters
    ----------
    function
        The function to compile, at its first call with each new set of argument types.
    **options
        Numba's keywords, as in `@grape.kernel(fastmath=True)`. A bad index is an error, unless a tuned kernel says
        `boundscheck=False`. With `allocates=False`, a kernel that makes no array or list and returns none is spared
        all reference counting.

    Examples
    --------
    >>> @grape.kernel
    ... def total(values):
    ...     result = 0
    ...     for value in values:
    ...         result += value
    ...     return result
    >>> total(np.arange(5))
    10
    """
    if function is None:
        return functools.partial(kernel, **options)
    function = getattr(function, "py_func", function)  # if it is Numba's already
    code = function.__code__
    if code.co_argcount and code.co_varnames[0] == "self":
        raise GrapeError(f"{function.__qualname__}: a kernel cannot take `self`. Make it a function of g and arrays")
    if function.__kwdefaults__:
        raise GrapeError(f"{function.__qualname__}: Numba takes no default for a keyword-only argument. Remove the *")
    options.pop("cache", None)  # every kernel is cached
    if not options.pop("allocates", True):
        options["_nrt"] = False
    return Kernel(function, options, of_engine=False)


def compiled(function: F, allocates: bool = True) -> F:
    """A kernel of the engine's own. It is never checked, and is interpreted only if it encloses a plugin's kernel."""
    return cast(F, Kernel(function, {} if allocates else {"_nrt": False}, of_engine=True))


def method(*, inline: bool = False, returns_array: bool = False, problem: str = "") -> Callable[[F], F]:
    """A `Struct`'s method. It trusts its own indices, and calls `check_vertex` on each vertex that it is given.

    It raises nothing else: see `internals.call_method`.
    """
    options = {"boundscheck": False, "forceinline": inline, "_nrt": returns_array, "error_model": "numpy"}

    def decorate(function: F) -> F:
        made = Method(function, options, of_engine=False)
        made.problem = problem
        return cast(F, made)

    return decorate


def methods_of(owner: type) -> dict[str, Method]:
    return {name: value for name, value in vars(owner).items() if isinstance(value, Method)}


@functools.cache
def lends_arrays(owner: type) -> bool:
    """Whether any method of this `Struct` gives an array."""
    return any(method.options["_nrt"] for method in methods_of(owner).values())


def recheck_globals() -> None:
    """Have each of the user's kernels, at its next call, look whether anything that it reads has changed."""
    with suppress(KeyError):
        while True:
            _changeable_in_use.pop()._dispatchers.clear()


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    before, Kernel.mode = Kernel.mode, mode
    try:
        yield
    finally:
        Kernel.mode = before


@contextmanager
def timed() -> Iterator[None]:
    """Count the block in `Kernel.seconds`, once even where such blocks nest.

    The cycle collector pauses meanwhile. Importing Numba and compiling make a great many objects, nearly all to last.
    """
    began, before, collects = time.perf_counter(), Kernel.seconds, gc.isenabled()
    gc.disable()
    Kernel.compiling += 1
    try:
        yield
    finally:
        Kernel.compiling -= 1
        if collects:
            gc.enable()
        Kernel.seconds = before + time.perf_counter() - began
