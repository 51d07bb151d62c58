"""The `kernel` decorator. Numba is imported at the first call, not before."""

import enum
import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast, overload

from grape.errors import GrapeError

F = TypeVar("F", bound=Callable[..., Any])


class Mode(enum.IntEnum):
    """How plugins' kernels run."""

    COMPILED = 0
    CHECKED = 1  # compiled, with bounds checks
    INTERPRETED = 2


class Kernel:
    """A function that is compiled for the types that it is called with."""

    mode = Mode.COMPILED
    seconds = 0.0  # spent by this process on compiling kernels, or on loading them

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], of_engine: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options, self.of_engine = function, options, of_engine
        self._runners: list[Any] = [None, None, None if of_engine else function]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return (self._runners[Kernel.mode] or self.dispatcher())(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.function, self.options, self.of_engine)

    def dispatcher(self) -> Any:
        """The Numba function that serves the current mode."""
        mode = Mode.CHECKED if Kernel.mode is Mode.CHECKED and not self.of_engine else Mode.COMPILED
        if self._runners[mode] is None:
            with timed():
                from grape.compiling.cache import CachedDispatcher

                self._runners[mode] = CachedDispatcher.of(self, checked=mode is Mode.CHECKED)
        if self.of_engine:
            self._runners = [self._runners[mode]] * len(Mode)
        return self._runners[mode]


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function with Numba, and keep the machine code for later runs.

    A kernel takes numbers, arrays and fragments, and may call other kernels. Keywords go to Numba,
    as in `@grape.kernel(fastmath=True)`. With `allocates=False`, a kernel that makes no array or list
    and returns none is spared all reference counting.
    """
    if function is None:
        return functools.partial(kernel, **options)
    function = getattr(function, "py_func", function)  # if it is Numba's already
    if function.__code__.co_varnames[: function.__code__.co_argcount][:1] == ("self",):
        raise GrapeError(f"{function.__qualname__}: a kernel cannot take `self`. Make it a function of g and arrays")
    if function.__kwdefaults__:
        raise GrapeError(f"{function.__qualname__}: Numba takes no default for a keyword-only argument. Remove the *")
    options.pop("cache", None)  # every kernel is cached
    if not options.pop("allocates", True):
        options["_nrt"] = False
    return Kernel(function, options, of_engine=False)


def compiled(function: F, allocates: bool = True) -> F:
    """A kernel of the engine's own, which stays compiled and unchecked in every mode."""
    return cast(F, Kernel(function, {} if allocates else {"_nrt": False}, of_engine=True))


@contextmanager
def running(mode: Mode) -> Iterator[None]:
    before, Kernel.mode = Kernel.mode, mode
    try:
        yield
    finally:
        Kernel.mode = before


@contextmanager
def timed() -> Iterator[None]:
    """Count the block in `Kernel.seconds`, once even where such blocks nest."""
    began, before = time.perf_counter(), Kernel.seconds
    try:
        yield
    finally:
        Kernel.seconds = before + time.perf_counter() - began
