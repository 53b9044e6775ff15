"""For each JSON line [job, repeats] on standard input: CuPy's milliseconds for one run of that job."""

import json
import sys
import time

import cupy
import numpy

host = numpy.ones(64 * 2**20, "float32")
device = cupy.asarray(host)
a, b, c = (cupy.random.random((4096, 4096), "float32") for _ in range(3))

JOBS = {
    "up": lambda: device.set(host),
    "down": lambda: device.get(out=host),
    "down to new": device.get,
    "pool": lambda: cupy.empty(256, "float32"),
    "gemm": lambda: cupy.matmul(a, b, out=c),
}

small_bytes = cupy.asarray(numpy.random.default_rng(1).integers(0, 64, 256 * 2**20, "uint8"))


def reduction(call, dtype):
    method = getattr(small_bytes.view(dtype), call)
    return lambda: method().item()


for line in sys.stdin:
    name, repeats = json.loads(line)
    job = JOBS.get(name) or reduction(*name.split())
    start = time.perf_counter()
    for _ in range(repeats):
        job()
    cupy.cuda.runtime.deviceSynchronize()
    print(1e3 * (time.perf_counter() - start) / repeats, flush=True)
