// The part of CUDA's runtime that tests/hardware/workload.cu uses, over the stand-in driver. A
// kernel takes as many nanoseconds as its first argument says, and at least 20 us. CUPTI hears of
// it at once, and NVML at the next synchronisation.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <thread>

#include "tests/stand_ins/runtime.hpp"

#define __global__

using cudaError_t = int;
enum { cudaSuccess, cudaStreamCaptureModeGlobal, cudaMemcpyDeviceToDevice };
using dim3 = unsigned;
using cudaGraph_t = std::uint32_t;  ///< its kernels
using cudaGraphExec_t = cudaGraph_t;
using cudaEvent_t = std::uint64_t*;

struct StandInStream {
  std::uint64_t began = 0;  ///< its work that NVML has not heard of, in microseconds since 1970
  std::uint64_t ends = 0;
  bool is_captured = false;
  std::uint32_t captured = 0;
};
using cudaStream_t = StandInStream*;

extern "C" int cuDeviceGetPCIBusId(char* text, int size, int device);

namespace stand_in {

inline std::uint64_t date() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
}

inline void tell_nvml(const std::string& file, const std::string& line) {
  std::ofstream{variable("STAND_IN_NVML") + "/" + file, std::ios::app} << line + "\n";
}

inline constexpr std::size_t kContextBytes = std::size_t{500} << 20;

inline void hold(std::size_t bytes) {
  tell_nvml("holders", "1 C " + std::to_string(::getpid()) + " -1 " + std::to_string(bytes));
}

inline int start_runtime() {
  static std::once_flag once;
  std::call_once(once, [] {
    stand_in_start();
    hold(kContextBytes);
    std::atexit([] { tell_nvml("exited", std::to_string(::getpid())); });
  });
  return cudaSuccess;
}

inline std::uint64_t end_of(cudaStream_t stream) {
  if (stream->began == 0) stream->began = stream->ends = date();
  return stream->ends;
}

inline int run(cudaStream_t stream, std::uint64_t nanoseconds, std::uint32_t kernels) {
  nanoseconds = std::max<std::uint64_t>(nanoseconds, 20'000);
  stream->ends = end_of(stream) + (nanoseconds / 1000 * kernels);
  stand_in_launch({0, 1, nanoseconds, kernels});
  return cudaSuccess;
}

}  // namespace stand_in

inline const char* cudaGetErrorString(cudaError_t) { return "an error"; }
inline int cudaFree(void*) { return stand_in::start_runtime(); }
inline int cudaMalloc(void** memory, std::size_t size) {
  stand_in::hold(size);
  return (*memory = std::malloc(size)) == nullptr;
}
inline int cudaMemsetAsync(void*, int, std::size_t, cudaStream_t) { return cudaSuccess; }

/// In a graph, a small copy runs as a kernel, such as memcpy32_post.
inline int cudaMemcpyAsync(void*, void*, std::size_t, int, cudaStream_t stream) {
  if (stream->is_captured) ++stream->captured;
  return cudaSuccess;
}

inline int cudaDeviceGetPCIBusId(char* text, int size, int device) {
  return cuDeviceGetPCIBusId(text, size, device);
}

inline int cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = std::size_t{40} << 30;
  *free = *total - stand_in_tool_bytes();
  return cudaSuccess;
}

inline int cudaStreamCreate(cudaStream_t* stream) {
  *stream = new StandInStream;
  return stand_in::start_runtime();
}

inline int cudaStreamSynchronize(cudaStream_t stream) {
  const std::uint64_t ends = stand_in::end_of(stream);
  // The driver's GPU 0 is NVML's GPU 1.
  stand_in::tell_nvml("work", "1 " + std::to_string(::getpid()) + " 0 " +
                                  std::to_string(stream->began) + " " + std::to_string(ends) +
                                  " 1 1");
  stream->began = 0;
  std::this_thread::sleep_until(
      std::chrono::system_clock::time_point{std::chrono::microseconds{ends}});
  return cudaSuccess;
}

inline int cudaEventCreate(cudaEvent_t* event) { return (*event = new std::uint64_t) == nullptr; }

inline int cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = stand_in::end_of(stream);
  return cudaSuccess;
}

inline int cudaEventElapsedTime(float* milliseconds, cudaEvent_t begin, cudaEvent_t end) {
  *milliseconds = static_cast<float>(*end - *begin) / 1000;
  return cudaSuccess;
}

inline int cudaLaunchKernel(void*, dim3, dim3, void** arguments, std::size_t, cudaStream_t stream) {
  if (stream->is_captured) return ++stream->captured == 0;
  return stand_in::run(stream, *static_cast<unsigned long long*>(arguments[0]), 1);
}

inline int cudaStreamBeginCapture(cudaStream_t stream, int) {
  stream->is_captured = true;
  return cudaSuccess;
}

inline int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  stream->is_captured = false;
  *graph = stream->captured;
  return cudaSuccess;
}

inline int cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph, int) {
  *runnable = graph;
  return cudaSuccess;
}

inline int cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  return stand_in::run(stream, 0, graph);
}
