#include "tests/hardware/nvml_log.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstring>
#include <fstream>
#include <vector>

#include "tests/support/eventually.hpp"

namespace accelstat::test {
namespace {

using Handle = void*;

std::uint64_t microseconds_now() {
  return std::chrono::system_clock::now().time_since_epoch() / 1us;
}

/// Zeros, with room for any answer.
struct Buffer {
  template <class Value>
  Buffer& put(std::size_t offset, Value value) {
    std::memcpy(&bytes.at(offset), static_cast<const void*>(&value), sizeof value);
    return *this;
  }

  template <class Value>
  [[nodiscard]] Value first() const {
    Value value{};
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    return value;
  }

  void* data() { return bytes.data(); }

  [[nodiscard]] std::string in_hex() const {
    auto end = bytes.end();
    while (end != bytes.begin() + 1 && end[-1] == 0) --end;
    return fmt::format("{:02x}", fmt::join(bytes.begin(), end, ""));
  }

  std::vector<unsigned char> bytes = std::vector<unsigned char>(16384);
  unsigned count = 0;
};

class Logger {
 public:
  explicit Logger(const std::filesystem::path& file) : out_(file) {}

  void run(const std::string& address, const std::stop_token& stop) {
    if (log("nvmlInit_v2", "0", Buffer{}) != 0) return;
    Buffer handle;
    if (log("nvmlDeviceGetHandleByPciBusId_v2", "0", handle, address.c_str(), handle.data()) == 0) {
      gpu_ = handle.first<Handle>();
      describe();
      describe_mig();
      for (since_ = microseconds_now(); !stop.stop_requested();) {
        std::this_thread::sleep_for(1s);
        poll_usage();
        poll_vitals();
        poll_gpm();
      }
    }
    log("nvmlShutdown", "0", Buffer{});
  }

 private:
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* function = library_ != nullptr ? ::dlsym(library_, name) : nullptr;
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : -1;
  }

  /// `answer` is where the arguments point.
  template <class... Arguments>
  int log(const char* name, const std::string& argument, const Buffer& answer,
          Arguments... arguments) {
    const int status = call(name, arguments...);
    out_ << fmt::format("{} {} {} {} {} {}\n", microseconds_now(), name, argument, status,
                        answer.count, answer.in_hex())
         << std::flush;
    return status;
  }

  /// For the calls that take a handle and fill one buffer.
  Buffer get(const char* name, Handle device, Buffer answer = {}, const std::string& which = "0") {
    log(name, which, answer, device, answer.data());
    return answer;
  }

  void get_text(const char* name, Handle device, const std::string& which = "0") {
    Buffer text;
    log(name, which, text, device, text.data(), 96U);
  }

  void get_by_kind(const char* name, int kind) {
    Buffer answer;
    log(name, std::to_string(kind), answer, gpu_, kind, answer.data());
  }

  void get_pair(const char* name) {
    Buffer answer;
    log(name, "0", answer, gpu_, answer.data(), &answer.count);
  }

  static Buffer memory_request() { return Buffer{}.put(0, 0x02000028U); }

  void describe() {
    Buffer version;
    log("nvmlSystemGetDriverVersion", "0", version, version.data(), 80U);
    get_text("nvmlDeviceGetName", gpu_);
    get_text("nvmlDeviceGetUUID", gpu_);
    for (const char* name : {"nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetIndex",
                             "nvmlDeviceGetMinorNumber", "nvmlDeviceGetMemoryInfo",
                             "nvmlDeviceGetSupportedEventTypes", "nvmlDeviceGetAttributes_v2"}) {
      get(name, gpu_);
    }
    const Buffer support = get("nvmlGpmQueryDeviceSupport", gpu_, Buffer{}.put(0, 1U));
    if (support.bytes.at(4) == 0) return;
    for (Handle& sample : gpm_samples_) call("nvmlGpmSampleAlloc", &sample);
    log("nvmlGpmSampleGet", "0", Buffer{}, gpu_, gpm_samples_[1]);
  }

  void describe_mig() {
    get_pair("nvmlDeviceGetMigMode");
    const auto most = get("nvmlDeviceGetMaxMigDeviceCount", gpu_).first<unsigned>();
    for (unsigned index = 0; index < std::min(most, 64U); ++index) {
      const std::string which = fmt::format("mig{}", index);
      Buffer found;
      if (log("nvmlDeviceGetMigDeviceHandleByIndex", which, found, gpu_, index, found.data()) != 0)
        continue;
      auto* const instance = found.first<Handle>();
      get_text("nvmlDeviceGetUUID", instance, which);
      get("nvmlDeviceGetGpuInstanceId", instance, {}, which);
      get("nvmlDeviceGetAttributes_v2", instance, {}, which);
      get("nvmlDeviceGetMemoryInfo_v2", instance, memory_request(), which);
    }
  }

  /// As the daemon asks: since the newest sample that it has seen.
  void poll_usage() {
    const std::uint64_t since = since_;
    for (const int unit : {1, 3, 4}) {
      Buffer samples{.count = 256};
      int type = 0;
      const int status = log("nvmlDeviceGetSamples", fmt::format("{},{}", unit, since), samples,
                             gpu_, unit, since, &type, &samples.count, samples.data());
      if (unit != 1) continue;
      if (status != 0) since_ = microseconds_now();
      if (status == 0 && samples.count > 0 && samples.count <= 256)
        std::memcpy(&since_, &samples.bytes.at((samples.count - 1) * 16UL), sizeof since_);
    }
    Buffer processes{.count = 128};
    log("nvmlDeviceGetProcessUtilization", std::to_string(since), processes, gpu_, processes.data(),
        &processes.count, since);
    get("nvmlDeviceGetUtilizationRates", gpu_);
    get_pair("nvmlDeviceGetEncoderUtilization");
    get_pair("nvmlDeviceGetDecoderUtilization");
  }

  void poll_vitals() {
    for (const char* name :
         {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v3",
          "nvmlDeviceGetMPSComputeRunningProcesses_v3"}) {
      Buffer list{.count = 128};
      log(name, "0", list, gpu_, &list.count, list.data());
    }
    get("nvmlDeviceGetMemoryInfo_v2", gpu_, memory_request());
    get("nvmlDeviceGetTotalEnergyConsumption", gpu_);
    get("nvmlDeviceGetPowerUsage", gpu_);
    get_by_kind("nvmlDeviceGetTemperature", 0);
    get_by_kind("nvmlDeviceGetClockInfo", 1);
    // ECC errors, and the time at the power and the thermal limit.
    Buffer fields;
    fields.put(0, 3U).put(40, 4U).put(80, 74U).put(120, 75U);
    log("nvmlDeviceGetFieldValues", "3,4,74,75", fields, gpu_, 4, fields.data());
  }

  /// Any work, the share of multiprocessors, and tensor work.
  void poll_gpm() {
    if (gpm_samples_[0] == nullptr) return;
    std::swap(gpm_samples_[0], gpm_samples_[1]);
    if (log("nvmlGpmSampleGet", "0", Buffer{}, gpu_, gpm_samples_[1]) != 0) return;
    Buffer request;
    request.put(0, 1U).put(4, 3U).put(8, gpm_samples_).put(24, 1U).put(64, 2U).put(104, 5U);
    log("nvmlGpmMetricsGet", "1,2,5", request, request.data());
  }

  std::ofstream out_;
  void* library_ = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);
  Handle gpu_ = nullptr;
  std::uint64_t since_ = 0;
  std::array<Handle, 2> gpm_samples_{};
};

}  // namespace

NvmlLog::NvmlLog(const std::string& address, const std::filesystem::path& file)
    : thread_([=](const std::stop_token& stop) { Logger{file}.run(address, stop); }) {}

}  // namespace accelstat::test
