"""Ends that Python does not see: a crash, an early exit, and a second request to stop while a kernel runs.

Python runs a signal handler only between bytecodes, so never in a kernel that has crashed or that loops. Our two
handlers are therefore machine code. They call only functions that are safe in a handler, and they are written in
LLVM's assembly because that compiles in milliseconds and needs no C compiler.
"""

import ctypes
import faulthandler
import functools
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

ERROR_PREFIX = "grape: error: "
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
_HANDLERS = """
@grape_crash_message = external global i8
@grape_crash_descriptor = external global i32
@grape_crash_pause = external global i32
@grape_former_actions = external global [256 x i8]
@grape_first_request = external global i64

declare i64 @strlen(ptr)
declare i64 @write(i32, ptr, i64)
declare i32 @sleep(i32)
declare i64 @times(ptr)
declare i32 @sigaction(i32, ptr, ptr)
declare ptr @signal(i32, ptr)
declare i32 @raise(i32)
declare i32 @PyErr_SetInterruptEx(i32)

; Write the message, pause, and hand the signal to whatever had it before.
define void @on_crash(i32 %number) {
  %descriptor = load i32, ptr @grape_crash_descriptor
  %length = call i64 @strlen(ptr @grape_crash_message)
  call i64 @write(i32 %descriptor, ptr @grape_crash_message, i64 %length)
  %seconds = load i32, ptr @grape_crash_pause
  call i32 @sleep(i32 %seconds)
  %former = getelementptr [256 x i8], ptr @grape_former_actions, i32 %number
  call i32 @sigaction(i32 %number, ptr %former, ptr null)
  call i32 @raise(i32 %number)
  ret void
}

; Pass the first request to Python's handler, and end the process at the second. One that follows within ten clock
; ticks (0.1 s) is the same request again: `timeout`, for one, signals both its child and its process group.
define void @on_stop_request(i32 %number) {
  %cpu_times = alloca [4 x i64]
  %now = call i64 @times(ptr %cpu_times)
  %first = load i64, ptr @grape_first_request
  %is_first = icmp eq i64 %first, 0
  br i1 %is_first, label %pass_to_python, label %repeated
pass_to_python:
  store i64 %now, ptr @grape_first_request
  call i32 @PyErr_SetInterruptEx(i32 %number)
  ret void
repeated:
  %ticks = sub i64 %now, %first
  %is_same_request = icmp slt i64 %ticks, 10
  br i1 %is_same_request, label %ignore, label %end_process
ignore:
  ret void
end_process:
  call ptr @signal(i32 %number, ptr null)  ; null is SIG_DFL
  call i32 @raise(i32 %number)
  ret void
}
"""

_Action = ctypes.c_char * 256  # room for any system's `struct sigaction`

# The handlers' variables.
_crash_message = ctypes.create_string_buffer(f"{ERROR_PREFIX}a rank crashed before any plugin had run\n".encode(), 1024)
_crash_descriptor = ctypes.c_int(2)
_crash_pause = ctypes.c_int(0)
_former_actions = (_Action * signal.NSIG)()
_first_request = ctypes.c_int64(0)  # in clock ticks; 0 before there is one

_libc = ctypes.CDLL(None)
_catching_crashes = threading.Lock()  # held while `on_crash` is installed


def note_plugin_call(doing: str) -> None:
    """Record that a plugin's code is about to run, for the message of a crash. `doing` is such as "in peval".

    The note stays when the call returns, since a stray write often shows only later, when its memory is freed.
    """
    _crash_message.value = _message_of_crash(doing)


@functools.lru_cache(256)
def _message_of_crash(doing: str) -> bytes:
    return (
        f"{ERROR_PREFIX}a rank crashed. When last seen, the plugin was {doing[:150]}. The usual cause is an index out "
        "of range in a kernel: run with --debug (in Python, debug=True), which checks every index\n"
    ).encode(errors="replace")


def report_crashes(descriptor: int = 2, pause_seconds: int = 0) -> bool:
    """From now on a crash writes its message to `descriptor`, and then pauses. False if that was arranged already."""
    if not _catching_crashes.acquire(blocking=False):
        return False
    _crash_descriptor.value, _crash_pause.value = descriptor, pause_seconds
    if not faulthandler.is_enabled():
        # This leaves a spare stack for signal handlers, which they need after an endless recursion.
        faulthandler.enable(descriptor)
        faulthandler.disable()
    for number in _CRASHES:
        _install("on_crash", number, _former_actions[number])
    return True


@contextmanager
def reporting_crashes() -> Iterator[None]:
    """As `report_crashes`, for one call within a program that is not ours."""
    is_outermost = report_crashes()
    try:
        yield
    finally:
        if is_outermost:
            for number in _CRASHES:
                _libc.sigaction(number, _former_actions[number], None)
            _catching_crashes.release()


@contextmanager
def refusing_early_exit() -> Iterator[None]:
    """Within the block, `os._exit(0)` is a failure. For ranks without a supervisor: mpirun would report success."""
    if not _is_main_thread():
        yield
        return
    real_exit, process = os._exit, os.getpid()

    def checked_exit(status: int) -> NoReturn:
        if status == 0 and os.getpid() == process and _is_main_thread():  # a forked child may end so
            os.write(2, f"{ERROR_PREFIX}a rank died before it had finished: its code called os._exit\n".encode())
            status = 1
        real_exit(status)

    os._exit = checked_exit
    try:
        yield
    finally:
        os._exit = real_exit


@contextmanager
def ended_by_second(number: int) -> Iterator[None]:
    """Within the block, the first such signal goes to its Python handler, if it has one. A second ends the process."""
    if not _is_main_thread() or not callable(signal.getsignal(number)):
        yield
        return
    former = _Action()
    _first_request.value = 0
    _install("on_stop_request", number, former)
    try:
        yield
    finally:
        _libc.sigaction(number, former, None)


@contextmanager
def deferring_sigterm() -> Iterator[Callable[[], bool]]:
    """Within the block, a first SIGTERM is only recorded, and a second ends the process.

    Gives a function that tells whether one has come. Outside the main thread, SIGTERM is left as it is.
    """
    received = threading.Event()
    if not _is_main_thread():
        yield received.is_set
        return
    former = signal.signal(signal.SIGTERM, lambda number, frame: received.set())
    try:
        with ended_by_second(signal.SIGTERM):
            yield received.is_set
    finally:
        signal.signal(signal.SIGTERM, former)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _install(handler: str, number: int, former: Any) -> None:
    """Also keeps the signal's present action in `former`."""
    _libc.sigaction(number, None, former)
    ctypes.pythonapi.PyOS_setsig(number, ctypes.c_void_p(_address_of(handler)))


@functools.cache
def _address_of(handler: str) -> int:
    return _machine_code().get_function_address(handler)


@functools.cache
def _machine_code() -> Any:
    from llvmlite import binding as llvm

    variables = {
        "grape_crash_message": _crash_message,
        "grape_crash_descriptor": _crash_descriptor,
        "grape_crash_pause": _crash_pause,
        "grape_former_actions": _former_actions,
        "grape_first_request": _first_request,
    }
    for name, variable in variables.items():
        llvm.add_symbol(name, ctypes.addressof(variable))
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_HANDLERS), target)
    engine.finalize_object()
    # Damaged memory often shows as Python shuts down, so none of this may ever be freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((engine, variables)))
    return engine
