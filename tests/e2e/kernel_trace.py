"""kernel_trace.py TRACE.json.gz FOLDER reads a trace of Kineto or of rocprofv3.

It writes the kernels' symbols to FOLDER/names, and AMD's own short names, if the trace has any, to
FOLDER/truncated. It prints the script with which gpu_workload runs those kernels.
"""

import gzip
import json
import sys
from pathlib import Path


def read_kineto(trace):
    ids = {}
    runs = [
        (ids.setdefault(event["name"], len(ids) + 1), round(event["dur"] * 1000))
        for event in trace["traceEvents"]
        if event.get("cat", "").lower() == "kernel"
    ]
    return list(ids), [], runs


def read_rocprof(trace):
    tool = trace["rocprofiler-sdk-tool"][0]
    symbols = [symbol for symbol in tool["kernel_symbols"] if symbol["kernel_name"]]
    ids = {symbol["kernel_id"]: line for line, symbol in enumerate(symbols, 1)}
    runs = [
        (ids[run["dispatch_info"]["kernel_id"]], run["end_timestamp"] - run["start_timestamp"])
        for run in tool["buffer_records"]["kernel_dispatch"]
    ]
    names, truncated = (
        [symbol[key].removesuffix(".kd") for symbol in symbols]
        for key in ("kernel_name", "truncated_kernel_name")
    )
    return names, truncated, runs


def main():
    with gzip.open(sys.argv[1]) as file:
        trace = json.load(file)
    names, truncated, runs = (read_kineto if "traceEvents" in trace else read_rocprof)(trace)
    for name, lines in (("names", names), ("truncated", truncated)):
        Path(sys.argv[2], name).write_text("".join(f"{line}\n" for line in lines))
    for kernel, nanoseconds in runs:
        print(f"launch main 0 {kernel} {nanoseconds} 1 1")


main()
