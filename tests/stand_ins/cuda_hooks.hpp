#pragma once

#include "tests/stand_ins/runtime.hpp"

namespace stand_in {

/// How CUPTI hears from the driver, once something has loaded it.
struct CudaHooks {
  void (*on_driver_call)(std::uint32_t function);
  void (*on_launch)(const Work& work);
  int (*state)();
  std::uint64_t (*device_bytes)();
};

}  // namespace stand_in

STAND_IN_EXPORT void stand_in_hook(const stand_in::CudaHooks* hooks);
