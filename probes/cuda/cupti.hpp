#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The part of NVIDIA's CUPTI and driver API that the probe uses. The records are the starts of the
/// real ones, which new versions have only added to. tests/system/ checks all this against
/// NVIDIA's headers.
namespace accelstat::cupti {

using Status = std::uint32_t;
inline constexpr Status kSuccess = 0;
/// Also what every call gives under Nsight or cuda-gdb.
inline constexpr Status kMultipleSubscribers = 39;

using Kind = std::uint32_t;
inline constexpr Kind kDriverCall = 4;
inline constexpr Kind kRuntimeCall = 5;
inline constexpr Kind kConcurrentKernel = 10;
inline constexpr Kind kInternalLaunch = 48;

inline constexpr std::uint32_t kSystemThreadIds = 1;
inline constexpr std::uint32_t kForcedFlush = 1;
inline constexpr std::uint32_t kDeviceBufferPoolLimit = 2;

/// The ids of the calls that launch kernels or graphs.
inline constexpr std::array<std::uint32_t, 12> kDriverLaunches{115, 116, 117, 307, 442, 477,
                                                               478, 480, 514, 515, 652, 653};
inline constexpr std::array<std::uint32_t, 13> kRuntimeLaunches{13,  211, 213, 214, 269, 270, 272,
                                                                311, 312, 430, 431, 505, 506};
inline constexpr std::uint32_t kDriverGetVersion = 2;

struct Call {
  Kind kind;
  std::uint32_t function;
  std::uint64_t start_ns;
  std::uint64_t end_ns;
  std::uint32_t process;
  std::uint32_t thread;
  std::uint32_t correlation;
};

struct Kernel {
  Kind kind;
  std::array<char, 12> unread_1;
  std::uint64_t start_ns;  ///< 0 if it could not be timed
  std::uint64_t end_ns;
  std::uint64_t unread_2;
  std::uint32_t device;
  std::array<char, 48> unread_3;
  std::uint32_t correlation;  ///< that of its launch, which a graph's kernels share
  std::uint64_t unread_4;
  const char* name;  ///< all records of a kernel share it
};

using OnRequest = void(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
using OnComplete = void(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                        std::size_t used);

struct Api {
  Status (*register_callbacks)(OnRequest*, OnComplete*);
  Status (*set_thread_id_type)(std::uint32_t);
  Status (*set_attribute)(std::uint32_t attribute, std::size_t* size, void* value);
  Status (*enable)(Kind);
  Status (*disable)(Kind);
  Status (*flush_all)(std::uint32_t flags);
  Status (*next_record)(std::uint8_t* buffer, std::size_t used, Kind** record);
  Status (*dropped_records)(void* context, std::uint32_t stream, std::size_t* count);
  Status (*get_timestamp)(std::uint64_t* time_ns);
  // Null in CUPTI 12.4 and before.
  Status (*enable_driver_call)(std::uint32_t function, std::uint8_t on);
  Status (*enable_runtime_call)(std::uint32_t function, std::uint8_t on);
};

struct Driver {
  Status (*get_version)(int* version);
  Status (*get_device)(int* device, int ordinal);
  Status (*get_pci_address)(char* text, int size, int device);
};

}  // namespace accelstat::cupti
