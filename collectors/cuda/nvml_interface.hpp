#pragma once

#include <array>
#include <cstdint>

/// The part of NVIDIA's management library that we use. tests/system/ checks it against nvml.h.
namespace accelstat::nvml {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kNotSupported = 3;
inline constexpr Status kNoPermission = 4;
inline constexpr Status kNotFound = 6;
inline constexpr Status kInsufficientSize = 7;
inline constexpr Status kNoDriver = 9;
inline constexpr Status kGpuLost = 15;
inline constexpr Status kBlocked = 17;
inline constexpr Status kOtherDriver = 18;

using Device = void*;

struct Pci {
  std::array<char, 16> unread_1;
  std::uint32_t domain;
  std::uint32_t bus;
  std::uint32_t device;
  std::array<char, 40> unread_2;
};

/// What one process did since the date that was asked for, in percent of that time.
struct ProcessSample {
  std::uint32_t pid;
  std::uint64_t date;  ///< of its last work, in microseconds since 1970
  std::uint32_t sm;
  std::uint32_t unread;
  std::uint32_t encoder;
  std::uint32_t decoder;
};

/// How busy one unit of the GPU was since the sample before.
struct DeviceSample {
  std::uint64_t date;
  std::uint32_t percent;
  std::uint32_t unread;
};
inline constexpr int kSmSamples = 1;
inline constexpr int kEncoderSamples = 3;
inline constexpr int kDecoderSamples = 4;
inline constexpr int kUnsignedValue = 1;

/// Of the latest sample.
struct Rates {
  std::uint32_t sm;
  std::uint32_t unread;
};

struct Api {
  Status (*init)();
  Status (*shutdown)();
  const char* (*error_string)(Status);
  Status (*get_count)(unsigned*);
  Status (*get_by_index)(unsigned, Device*);
  Status (*get_by_address)(const char*, Device*);
  Status (*get_pci)(Device, Pci*);
  Status (*get_name)(Device, char*, unsigned size);
  Status (*get_utilization)(Device, ProcessSample*, unsigned* count, std::uint64_t since);
  // These two may be null.
  Status (*get_samples)(Device, int unit, std::uint64_t since, int* value_type, unsigned* count,
                        DeviceSample*);
  Status (*get_rates)(Device, Rates*);
};

/// Calls `visit(member, symbol)` for each that is required. The plain names have older layouts.
constexpr void for_each_call(Api& api, auto visit) {
  visit(api.init, "nvmlInit_v2");
  visit(api.shutdown, "nvmlShutdown");
  visit(api.error_string, "nvmlErrorString");
  visit(api.get_count, "nvmlDeviceGetCount_v2");
  visit(api.get_by_index, "nvmlDeviceGetHandleByIndex_v2");
  visit(api.get_by_address, "nvmlDeviceGetHandleByPciBusId_v2");
  visit(api.get_pci, "nvmlDeviceGetPciInfo_v3");
  visit(api.get_name, "nvmlDeviceGetName");
  visit(api.get_utilization, "nvmlDeviceGetProcessUtilization");
}

}  // namespace accelstat::nvml
