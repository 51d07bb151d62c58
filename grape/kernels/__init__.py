"""Compiling kernels with Numba, once per machine, and the containers that they can take.

`kernel` has the decorators, and `dispatcher` compiles a kernel or loads it from the `cache`, where its `fingerprint`
names it. `native`, `struct_types`, `heaps` and `intrinsics` teach Numba our types and functions through its extension
API. Only `dispatcher`, `internals` and `lowering` use parts of Numba that are not public.
"""
