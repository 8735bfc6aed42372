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
inline constexpr Status kTimeout = 10;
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

inline constexpr unsigned kUuidSize = 96;

struct MemoryInfo {
  std::uint32_t version = 0x02000028;
  std::uint64_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t free = 0;
  std::uint64_t unread = 0;
};

struct ProcessInfo {
  std::uint32_t pid;
  std::uint64_t bytes;
  std::uint32_t instance;
  std::uint32_t unread;
};
inline constexpr std::uint64_t kNotAvailable = ~std::uint64_t{0};
inline constexpr std::uint32_t kNoInstance = 0xFFFFFFFF;
using ListProcesses = Status (*)(Device, unsigned* count, ProcessInfo*);

inline constexpr unsigned kMigEnabled = 1;
using GpuInstance = void*;

/// Of a MIG device, which is a compute instance.
struct Attributes {
  std::uint32_t multiprocessors;
  std::array<std::uint32_t, 5> unread_1;
  std::uint32_t instance_slices;  ///< of its GPU instance
  std::uint32_t slices;
  std::uint64_t unread_2;
};

/// A GPU instance's kind and place.
struct Placement {
  std::uint32_t profile;
  std::uint32_t start;
};

struct InstanceInfo {
  Device unread_1;
  std::uint32_t unread_2;
  Placement placement;
  std::uint32_t unread_3;
};

/// A kind of GPU instance.
struct Profile {
  std::array<std::uint32_t, 4> unread_1;
  std::uint32_t multiprocessors;
  std::array<std::uint32_t, 5> unread_2;
  std::uint64_t unread_3;
};
/// The kinds below this number have every size. The later ones are variants of the small ones.
inline constexpr unsigned kPlainProfiles = 7;

using GpmSample = void*;

struct GpmSupport {
  std::uint32_t version = 1;
  std::uint32_t is_supported = 0;
};

struct GpmMetric {
  std::uint32_t id;
  Status status;
  double percent;
  std::array<const char*, 3> unread;
};
inline constexpr std::uint32_t kGpmAnyWork = 1;
inline constexpr std::uint32_t kGpmMultiprocessors = 2;
inline constexpr std::uint32_t kGpmTensor = 5;

struct GpmRequest {
  std::uint32_t version = 1;
  std::uint32_t count = 0;
  GpmSample older = nullptr;
  GpmSample newer = nullptr;
  /// It has grown under the same version. This is its size in CUDA 13.2.
  std::array<GpmMetric, 333> metrics{};
};

inline constexpr int kGpuSensor = 0;
inline constexpr int kSmClock = 1;

struct FieldValue {
  std::uint32_t id;
  std::array<std::uint32_t, 5> unread;
  int type;
  Status status;
  std::uint64_t value;  ///< a narrower type fills only its low half
};
inline constexpr int kUnsignedLongValue = 2;
inline constexpr int kUnsignedLongLongValue = 3;
inline constexpr std::uint32_t kCorrectedErrors = 3;
inline constexpr std::uint32_t kUncorrectedErrors = 4;
// In nanoseconds. The later fields of throttling have had two sets of ids.
inline constexpr std::uint32_t kTimeAtPowerLimit = 74;
inline constexpr std::uint32_t kTimeAtThermalLimit = 75;

using EventSet = void*;
inline constexpr std::uint64_t kXidEvents = 8;

struct Event {
  std::array<std::uint64_t, 2> unread_1;
  std::uint64_t xid;
  std::uint64_t unread_2;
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
  // The rest may be null.
  Status (*get_samples)(Device, int unit, std::uint64_t since, int* value_type, unsigned* count,
                        DeviceSample*);
  Status (*get_rates)(Device, Rates*);
  Status (*get_uuid)(Device, char*, unsigned size);
  Status (*get_minor)(Device, unsigned*);
  Status (*get_memory)(Device, MemoryInfo*);
  ListProcesses list_compute;
  ListProcesses list_graphics;
  ListProcesses list_mps;
  Status (*get_mig_mode)(Device, unsigned* current, unsigned* pending);
  Status (*get_most_mig_devices)(Device, unsigned*);
  Status (*get_mig_device)(Device, unsigned index, Device*);
  Status (*get_instance_id)(Device, unsigned*);
  Status (*get_attributes)(Device, Attributes*);
  Status (*get_instance)(Device, unsigned id, GpuInstance*);
  Status (*get_instance_info)(GpuInstance, InstanceInfo*);
  Status (*get_profile)(Device, unsigned kind, Profile*);
  Status (*gpm_query_support)(Device, GpmSupport*);
  Status (*gpm_allocate)(GpmSample*);
  Status (*gpm_free)(GpmSample);
  Status (*gpm_sample)(Device, GpmSample);
  Status (*gpm_sample_mig)(Device, unsigned instance, GpmSample);
  Status (*gpm_get_metrics)(GpmRequest*);
  Status (*get_energy)(Device, std::uint64_t* millijoules);
  Status (*get_power)(Device, unsigned* milliwatts);
  Status (*get_temperature)(Device, int sensor, unsigned* degrees);
  Status (*get_clock)(Device, int clock, unsigned* megahertz);
  Status (*get_fields)(Device, int count, FieldValue*);
  Status (*make_event_set)(EventSet*);
  Status (*register_events)(Device, std::uint64_t kinds, EventSet);
  Status (*wait_for_event)(EventSet, Event*, unsigned milliseconds);
  Status (*free_event_set)(EventSet);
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

/// The same for the others.
constexpr void for_each_optional_call(Api& api, auto visit) {
  visit(api.get_samples, "nvmlDeviceGetSamples");
  visit(api.get_rates, "nvmlDeviceGetUtilizationRates");
  visit(api.get_uuid, "nvmlDeviceGetUUID");
  visit(api.get_minor, "nvmlDeviceGetMinorNumber");
  visit(api.get_memory, "nvmlDeviceGetMemoryInfo_v2");
  visit(api.list_compute, "nvmlDeviceGetComputeRunningProcesses_v3");
  visit(api.list_graphics, "nvmlDeviceGetGraphicsRunningProcesses_v3");
  visit(api.list_mps, "nvmlDeviceGetMPSComputeRunningProcesses_v3");
  visit(api.get_mig_mode, "nvmlDeviceGetMigMode");
  visit(api.get_most_mig_devices, "nvmlDeviceGetMaxMigDeviceCount");
  visit(api.get_mig_device, "nvmlDeviceGetMigDeviceHandleByIndex");
  visit(api.get_instance_id, "nvmlDeviceGetGpuInstanceId");
  visit(api.get_attributes, "nvmlDeviceGetAttributes_v2");
  visit(api.get_instance, "nvmlDeviceGetGpuInstanceById");
  visit(api.get_instance_info, "nvmlGpuInstanceGetInfo");
  visit(api.get_profile, "nvmlDeviceGetGpuInstanceProfileInfo");
  visit(api.gpm_query_support, "nvmlGpmQueryDeviceSupport");
  visit(api.gpm_allocate, "nvmlGpmSampleAlloc");
  visit(api.gpm_free, "nvmlGpmSampleFree");
  visit(api.gpm_sample, "nvmlGpmSampleGet");
  visit(api.gpm_sample_mig, "nvmlGpmMigSampleGet");
  visit(api.gpm_get_metrics, "nvmlGpmMetricsGet");
  visit(api.get_energy, "nvmlDeviceGetTotalEnergyConsumption");
  visit(api.get_power, "nvmlDeviceGetPowerUsage");
  visit(api.get_temperature, "nvmlDeviceGetTemperature");
  visit(api.get_clock, "nvmlDeviceGetClockInfo");
  visit(api.get_fields, "nvmlDeviceGetFieldValues");
  visit(api.make_event_set, "nvmlEventSetCreate");
  visit(api.register_events, "nvmlDeviceRegisterEvents");
  visit(api.wait_for_event, "nvmlEventSetWait_v2");
  visit(api.free_event_set, "nvmlEventSetFree");
}

}  // namespace accelstat::nvml
