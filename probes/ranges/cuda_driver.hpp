#pragma once

#include <cstddef>

namespace accelstat::ranges {

/// The part of CUDA's driver API that ranges use. tests/system/ checks it against NVIDIA's header.
struct CudaDriver {
  using Status = unsigned;
  static constexpr Status kSuccess = 0;
  static constexpr Status kNotReady = 600;
  static constexpr int kRelaxedCapture = 2;

  /// Null until the program has loaded the driver.
  static const CudaDriver* find();

  Status (*create_event)(void** event, unsigned flags);
  Status (*record_event)(void* event, void* stream);
  Status (*query_event)(void* event);
  Status (*time_between)(float* milliseconds, void* begin, void* end);
  Status (*destroy_event)(void* event);
  Status (*is_capturing)(void* stream, int* status);
  Status (*exchange_capture_mode)(int* mode);
  Status (*get_context)(void** context);
  Status (*push_context)(void* context);
  Status (*pop_context)(void** context);
  Status (*get_device)(int* device);
  Status (*get_memory)(std::size_t* free, std::size_t* total);
};

}  // namespace accelstat::ranges
