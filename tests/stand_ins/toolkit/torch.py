"""The part of PyTorch that tests/hardware/pytorch.py uses, over the stand-in driver."""

import atexit
import ctypes
import os
import struct
import time
from types import SimpleNamespace

KERNEL_MICROSECONDS = 2000

driver = ctypes.CDLL("libcuda.so.1")
cupti = ctypes.CDLL("libcupti.so.13")
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
stream = SimpleNamespace(began=0, ends=0, kernels=0)


def tell_nvml(file, line):
    with open(os.path.join(os.environ["STAND_IN_NVML"], file), "a") as lines:
        print(line, file=lines)


def end_of_stream():
    if stream.began == 0:
        stream.began = stream.ends = time.time_ns() // 1000
    return stream.ends


def launch(microseconds):
    stream.ends = end_of_stream() + microseconds
    stream.kernels += 1
    driver.stand_in_launch(struct.pack("IQQI?3x", 0, 1, microseconds * 1000, 1, True))


def synchronize():
    ends = end_of_stream()
    tell_nvml("work", f"1 {os.getpid()} 0 {stream.began} {ends} 1 1")
    stream.began = 0
    time.sleep(max(ends / 1e6 - time.time(), 0))


class Tensor:
    def neg_(self):
        launch(20)


class Event:
    def __init__(self, enable_timing):
        self.date = 0

    def record(self):
        self.date = end_of_stream()

    def synchronize(self):
        synchronize()

    def elapsed_time(self, end):
        return (end.date - self.date) / 1000


@ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_size_t),
                  ctypes.c_void_p)
def on_request(buffer, size, most_records):
    size[0] = 65536
    buffer[0] = libc.malloc(size[0])


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t,
                  ctypes.c_size_t)
def on_complete(context, stream_id, buffer, size, used):
    libc.free(ctypes.c_void_p(buffer))


class Profile:
    """Takes CUPTI's callbacks from whoever had them, as PyTorch's profiler does."""

    def __init__(self, activities):
        self.kernels_before = stream.kernels

    def __enter__(self):
        cupti.cuptiActivityRegisterCallbacks(on_request, on_complete)
        return self

    def __exit__(self, *error):
        pass

    def events(self):
        return [SimpleNamespace(device_type="cuda")] * (stream.kernels - self.kernels_before)


def randn(*shape, device):
    driver.stand_in_start()
    atexit.register(tell_nvml, "exited", os.getpid())
    return Tensor()


def mm(left, right):
    launch(KERNEL_MICROSECONDS)


version = SimpleNamespace(cuda="13.0")
cuda = SimpleNamespace(Event=Event, synchronize=synchronize)
autograd = SimpleNamespace(DeviceType=SimpleNamespace(CUDA="cuda"))
profiler = SimpleNamespace(profile=Profile, ProfilerActivity=SimpleNamespace(CUDA="cuda"))
