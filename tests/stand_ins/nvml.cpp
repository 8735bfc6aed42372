// libnvidia-ml, with GPUs at 0000:1a:00.0 and 0000:1b:00.0. In the folder $STAND_IN_NVML, "use" has
// a pid and a percentage for each process on the first, and "status" is one to fail with. It keeps
// the number of sessions in "sessions".

#include <strings.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <vector>

#include "tests/stand_ins/runtime.hpp"

namespace {

constexpr int kUninitialized = 1;
constexpr int kNotFound = 6;
constexpr int kInsufficientSize = 7;
constexpr std::array<const char*, 2> kAddresses{"0000:1A:00.0", "0000:1B:00.0"};
constexpr std::uint64_t kPeriodMicroseconds = 50'000;
using Device = const char* const*;

std::string path_of(const char* name) {
  const char* folder = std::getenv("STAND_IN_NVML");
  return std::string{folder != nullptr ? folder : "/nonexistent"} + "/" + name;
}

int change_sessions(int by) {
  static std::mutex mutex;
  static int sessions = 0;
  const std::lock_guard lock{mutex};
  if (by != 0) std::ofstream{path_of("sessions")} << (sessions += by);
  return sessions;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int nvmlInit_v2() { return change_sessions(1) > 0 ? 0 : kUninitialized; }
STAND_IN_EXPORT int nvmlShutdown() { return change_sessions(-1) >= 0 ? 0 : kUninitialized; }
STAND_IN_EXPORT const char* nvmlErrorString(int status) {
  return status == 3 ? "Not Supported" : "Unknown Error";
}

STAND_IN_EXPORT int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = kAddresses.size();
  return change_sessions(0) > 0 ? 0 : kUninitialized;
}

STAND_IN_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  *device = &kAddresses.at(index);
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  for (const char* const& known : kAddresses) {
    if (::strcasecmp(known, address) != 0) continue;
    *device = &known;
    return 0;
  }
  return kNotFound;
}

STAND_IN_EXPORT int nvmlDeviceGetPciInfo_v3(Device device, void* pci) {
  const auto bus = static_cast<unsigned>(0x1A + (device - kAddresses.data()));
  std::memcpy(pci, stand_in::Struct<68>{}.put(20, bus).bytes.data(), 68);
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetName(Device /*device*/, char* name, unsigned size) {
  return std::snprintf(name, size, "NVIDIA A100-SXM4-40GB") < static_cast<int>(size)
             ? 0
             : kInsufficientSize;
}

STAND_IN_EXPORT int nvmlDeviceGetProcessUtilization(Device device, stand_in::Struct<32>* samples,
                                                    unsigned* count, std::uint64_t since) {
  if (change_sessions(0) == 0) return kUninitialized;
  if (int status = 0; std::ifstream{path_of("status")} >> status) return status;
  const std::uint64_t now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
  const std::uint64_t sampled = now - (now % kPeriodMicroseconds);
  std::vector<stand_in::Struct<32>> found;
  std::ifstream use{path_of("use")};
  for (unsigned pid = 0, percent = 0; use >> pid >> percent;) {
    found.emplace_back().put(0, pid).put(8, sampled).put(16, percent);
  }
  if (found.empty() || sampled <= since || device != kAddresses.data()) return kNotFound;
  const bool has_room = found.size() <= *count;
  *count = found.size();
  if (has_room) std::ranges::copy(found, samples);
  return has_room ? 0 : kInsufficientSize;
}
// NOLINTEND(readability-identifier-naming)
