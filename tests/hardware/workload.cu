// A CUDA program that knows its own busy time, from events around its kernels.
//
//   workload address
//   workload bursts SECONDS ON-MS EVERY-MS OFFSET-MS LINGER-MS
//   workload hold SECONDS MEBIBYTES    that much more memory, and no work
//   workload threads SECONDS    four threads that take turns
//   workload graphs SECONDS     graphs of 500 short kernels, and a few copies
//   workload launches SECONDS   short kernels, as fast as they can be launched
//
// It prints "NAME VALUE" lines, and "burst BEGIN END" in microseconds since 1970.

#include <cuda_runtime.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

__global__ void spin(unsigned long long nanoseconds) {
#ifdef __CUDA_ARCH__
  unsigned long long begin = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(begin));
  for (unsigned long long now = begin; now - begin < nanoseconds;) {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  }
#endif
}

namespace {

using Date = std::chrono::system_clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::_Exit(1);
}

long long in_microseconds(Date::time_point date) {
  return date.time_since_epoch() / microseconds(1);
}

class Stream {
 public:
  Stream() {
    check(cudaStreamCreate(&stream_));
    check(cudaEventCreate(&begin_));
    check(cudaEventCreate(&end_));
    launch(0);  // loads the kernel
    check(cudaStreamSynchronize(stream_));
  }

  void launch(unsigned long long nanoseconds) {
    void* arguments[] = {&nanoseconds};
    check(
        cudaLaunchKernel(reinterpret_cast<void*>(spin), dim3(1), dim3(32), arguments, 0, stream_));
    ++kernels;
  }

  /// Keeps the GPU busy for so long, with kernels of at most 10 ms.
  void burst(int length_ms) {
    const Date::time_point begin = Date::now();
    check(cudaEventRecord(begin_, stream_));
    for (int left = length_ms; left > 0; left -= 10) launch(std::min(left, 10) * 1000000ULL);
    check(cudaEventRecord(end_, stream_));
    check(cudaStreamSynchronize(stream_));
    float elapsed_ms = 0;
    check(cudaEventElapsedTime(&elapsed_ms, begin_, end_));
    seconds += elapsed_ms / 1000;
    std::printf("burst %lld %lld\n", in_microseconds(begin), in_microseconds(Date::now()));
  }

  cudaStream_t get() const { return stream_; }

  long long kernels = 0;
  double seconds = 0;

 private:
  cudaStream_t stream_;
  cudaEvent_t begin_;
  cudaEvent_t end_;
};

void report(long long kernels, double busy_seconds, Date::time_point began) {
  const std::chrono::duration<double> elapsed = Date::now() - began;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  std::printf("kernels %lld\nbusy %.6f\nelapsed %.6f\nmebibytes %zu\n", kernels, busy_seconds,
              elapsed.count(), (total_bytes - free_bytes) >> 20);
}

void bursts(milliseconds length, int on_ms, milliseconds every, milliseconds offset) {
  Stream stream;
  const Date::time_point began = Date::now();
  while (Date::now() < began + length) {
    if (every.count() > on_ms) {
      std::this_thread::sleep_for(every - ((Date::now().time_since_epoch() - offset) % every));
    }
    stream.burst(on_ms);
  }
  report(stream.kernels, stream.seconds, began);
}

void threads(milliseconds length) {
  std::mutex gpu;
  long long kernels = 0;
  double seconds = 0;
  std::vector<std::thread> workers;
  check(cudaFree(nullptr));
  const Date::time_point began = Date::now();
  for (int number = 1; number <= 4; ++number) {
    workers.emplace_back([&, number] {
      const std::string name = "worker" + std::to_string(number);
      prctl(PR_SET_NAME, name.c_str());
      std::unique_lock<std::mutex> turn(gpu);
      Stream stream;
      while (Date::now() < began + length) {
        stream.burst(10 * number);
        turn.unlock();
        std::this_thread::sleep_for(milliseconds(100));
        turn.lock();
      }
      std::printf("%s %lld\n", name.c_str(), stream.kernels);
      kernels += stream.kernels;
      seconds += stream.seconds;
      turn.unlock();
      // The daemon names a thread only while it lives.
      std::this_thread::sleep_for(milliseconds(1500));
    });
  }
  for (std::thread& worker : workers) worker.join();
  report(kernels, seconds, began);
}

/// An inference server's graphs have copies among their kernels.
cudaGraphExec_t make_graph(Stream& stream, int kernels) {
  char* memory = nullptr;
  check(cudaMalloc(reinterpret_cast<void**>(&memory), 128));
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  for (int node = 0; node < kernels; ++node) {
    stream.launch(0);
    if (node % 100 != 50) continue;
    check(cudaMemsetAsync(memory, 0, 64, stream.get()));
    check(cudaMemcpyAsync(memory + 64, memory, 64, cudaMemcpyDeviceToDevice, stream.get()));
  }
  stream.kernels -= kernels;  // they have not run
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  check(cudaStreamEndCapture(stream.get(), &graph));
  check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  return runnable;
}

/// These kernels are mostly gaps, so their busy time is not known.
void short_kernels(milliseconds length, bool in_graphs) {
  const int batch = 500;
  Stream stream;
  const cudaGraphExec_t graph = in_graphs ? make_graph(stream, batch) : cudaGraphExec_t();
  long long copies = 0;
  const Date::time_point began = Date::now();
  while (Date::now() < began + length) {
    if (in_graphs) {
      check(cudaGraphLaunch(graph, stream.get()));
      stream.kernels += batch;
      copies += batch / 100 * 2;
    } else {
      for (int kernel = 0; kernel < batch; ++kernel) stream.launch(0);
    }
    check(cudaStreamSynchronize(stream.get()));
  }
  std::printf("copies %lld\n", copies);
  report(stream.kernels, 0, began);
}

}  // namespace

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  const auto number = [&](int index) { return index < count ? std::atoi(words[index]) : 0; };
  const milliseconds length(number(2) * 1000);
  if (mode == "address") {
    char address[32] = {};
    check(cudaDeviceGetPCIBusId(address, sizeof address, 0));
    std::puts(address);
  } else if (mode == "bursts") {
    bursts(length, number(3), milliseconds(number(4)), milliseconds(number(5)));
    std::this_thread::sleep_for(milliseconds(number(6)));
  } else if (mode == "hold") {
    void* memory = nullptr;
    check(cudaFree(nullptr));
    check(cudaMalloc(&memory, static_cast<std::size_t>(number(3)) << 20));
    std::this_thread::sleep_for(length);
  } else if (mode == "threads") {
    threads(length);
  } else if (mode == "graphs" || mode == "launches") {
    short_kernels(length, mode == "graphs");
  } else {
    return 2;
  }
}
