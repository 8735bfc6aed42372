"""Matrix products that know their own busy time: pytorch.py SECONDS [profile]

It prints "NAME VALUE" lines, as workload.cu does.
"""

import sys
import time

import torch


def multiply(matrix: torch.Tensor, count: int) -> float:
    """Returns the seconds that the products took on the GPU."""
    begin = torch.cuda.Event(enable_timing=True)
    end = torch.cuda.Event(enable_timing=True)
    begin.record()
    for _ in range(count):
        torch.mm(matrix, matrix)
    end.record()
    end.synchronize()
    return begin.elapsed_time(end) / 1000


def profiled_kernels(matrix: torch.Tensor, count: int) -> int:
    """Returns how many of `count` kernels PyTorch's profiler saw."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(count):
            matrix.neg_()
        torch.cuda.synchronize()
    return sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profile.events())


def main() -> None:
    matrix = torch.randn(4096, 4096, device="cuda")
    torch.mm(matrix, matrix)  # loads the library
    torch.cuda.synchronize()
    busy = 0.0
    deadline = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < deadline:
        busy += multiply(matrix, 50)
    print("busy", busy)
    if "profile" in sys.argv:
        print("launched", 2000)
        print("profiled", profiled_kernels(matrix, 2000))
        time.sleep(2.5)  # for the probe to notice the profiler


main()
