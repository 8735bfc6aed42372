// libnvidia-ml, with GPUs from 0000:1a:00.0 on. nvml_memory.cpp and nvml_sensors.cpp have the calls
// that an old driver lacks. These files of the folder $STAND_IN_NVML drive it:
//   gpus        their number, if it is not 2
//   work        lines of "GPU PID UNIT BEGIN END ON EVERY", as in NvmlModel::Work
//   exited      pids
//   refuse-WHAT a status with which to fail init, pci, samples, processes or usage (all three
//               kinds of utilisation)
// In "starts" it counts how often it took the driver, and "attached" lists the GPUs that it holds.

#include <strings.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <set>

#include "tests/stand_ins/nvml_state.hpp"

using namespace stand_in;  // NOLINT(google-build-using-namespace)

namespace {

std::string address_of(std::size_t index) {
  std::array<char, 32> text{};
  std::ignore = std::snprintf(text.data(), text.size(), "0000:%02zX:00.0", 0x1A + index);
  return text.data();
}

void publish(const std::string& name, const std::string& text) {
  std::ofstream{path_of(name + ".next")} << text;
  std::ignore = std::rename(path_of(name + ".next").c_str(), path_of(name).c_str());
}

void publish_state() {
  std::string attached = state.sessions > 0 ? "driver" : "";
  for (const std::size_t index : state.attached) attached += " " + address_of(index);
  publish("attached", attached);
  publish("starts", std::to_string(state.starts));
}

int attach(std::size_t index, Device* device) {
  const std::lock_guard lock{state.mutex};
  if (state.sessions == 0) return kUninitialized;
  state.attached.insert(index);
  publish_state();
  *device = (state.starts * 256UL) + index;
  return 0;
}

std::size_t gpu_count() {
  std::size_t count = 2;
  std::ifstream{path_of("gpus")} >> count;
  return count;
}

int check_usage(Device device) {
  if (const int status = check(device, "usage")) return status;
  return is_under_mig(device) ? kNotSupported : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int nvmlInit_v2() {
  const std::lock_guard lock{state.mutex};
  if (const int status = refusal_of("init")) return status;
  if (state.sessions++ == 0) {
    ++state.starts;
    state.control.open(path_of("nvidiactl"));
  }
  publish_state();
  return 0;
}

STAND_IN_EXPORT int nvmlShutdown() {
  const std::lock_guard lock{state.mutex};
  if (state.sessions == 0) return kUninitialized;
  if (--state.sessions == 0) {
    state.attached.clear();
    state.control.close();
  }
  publish_state();
  return 0;
}

STAND_IN_EXPORT const char* nvmlErrorString(int status) {
  return status == 3 ? "Not Supported" : "Unknown Error";
}

STAND_IN_EXPORT int nvmlDeviceGetCount_v2(unsigned* count) {
  const std::lock_guard lock{state.mutex};
  *count = gpu_count();
  return state.sessions > 0 ? 0 : kUninitialized;
}

STAND_IN_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return index < gpu_count() ? attach(index, device) : kBadArgument;
}

STAND_IN_EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  for (std::size_t index = 0; index < gpu_count(); ++index) {
    if (::strcasecmp(address_of(index).c_str(), address) == 0) return attach(index, device);
  }
  return kNotFound;
}

STAND_IN_EXPORT int nvmlDeviceGetPciInfo_v3(Device device, void* pci) {
  if (const int status = check(device, "pci")) return status;
  const auto bus = static_cast<unsigned>(0x1A + (device % 256));
  std::memcpy(pci, Struct<68>{}.put(20, bus).bytes.data(), 68);
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetName(Device device, char* name, unsigned size) {
  if (const int status = check(device, "name")) return status;
  return std::snprintf(name, size, "NVIDIA A100-SXM4-40GB") < static_cast<int>(size)
             ? 0
             : kInsufficientSize;
}

STAND_IN_EXPORT int nvmlDeviceGetUtilizationRates(Device device, unsigned* percents) {
  if (const int status = check_usage(device)) return status;
  percents[0] = model_of(device).latest_percent(date_now());
  percents[1] = 0;
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetSamples(Device device, int kind, std::uint64_t since, int* type,
                                         unsigned* count, Struct<16>* samples) {
  if (const int status = check_usage(device)) return status;
  if (const int status = refusal_of("samples")) return status;
  const std::map<int, int> units{
      {1, NvmlModel::sm}, {3, NvmlModel::encoder}, {4, NvmlModel::decoder}};
  if (!units.contains(kind) || *count == 0) return kBadArgument;
  const auto found = model_of(device).samples(units.at(kind), since, date_now());
  if (found.empty()) return kNotFound;
  *type = 1;  // an unsigned int, which fills only half of the union
  *count = std::min<std::size_t>(*count, found.size());
  for (unsigned index = 0; index < *count; ++index) {
    samples[index].put(0, found[index].date).put(8, found[index].percent).put(12, 0xDEADBEEF);
  }
  return 0;
}

STAND_IN_EXPORT int nvmlDeviceGetProcessUtilization(Device device, Struct<32>* samples,
                                                    unsigned* count, std::uint64_t since) {
  if (const int status = check_usage(device)) return status;
  if (const int status = refusal_of("processes")) return status;
  const auto rows = model_of(device).rows(since, date_now());
  if (rows.empty()) return kNotFound;
  const bool has_room = rows.size() <= *count;
  *count = rows.size();
  if (!has_room) return kInsufficientSize;
  for (const auto& [pid, row] : rows) {
    const auto percent = [&](int unit) { return static_cast<unsigned>(row.percents.at(unit)); };
    *samples++ = Struct<32>{}
                     .put(0, pid)
                     .put(8, row.date)
                     .put(16, percent(NvmlModel::sm))
                     .put(24, percent(NvmlModel::encoder))
                     .put(28, percent(NvmlModel::decoder));
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
