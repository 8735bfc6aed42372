// libcuda. As with CUDA_VISIBLE_DEVICES=1,0, its GPU 0 is at 0000:1B:00.0 and its GPU 1 at
// 0000:1A:00.0.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "tests/stand_ins/cuda_hooks.hpp"

namespace {

constexpr int kInvalidDevice = 101;
const stand_in::CudaHooks* cupti;  // NOLINT(*-avoid-non-const-global-variables)

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
STAND_IN_EXPORT int cuDriverGetVersion(int* version) {
  if (cupti != nullptr) cupti->on_driver_call(2);
  *version = 13000;
  return 0;
}

STAND_IN_EXPORT int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal < 2 ? 0 : kInvalidDevice;
}

STAND_IN_EXPORT int cuDeviceGetPCIBusId(char* text, int size, int device) {
  return std::snprintf(text, size, "0000:%02X:00.0", 0x1B - device) < size ? 0 : 1;
}
// NOLINTEND(readability-identifier-naming)

void stand_in_hook(const stand_in::CudaHooks* hooks) { cupti = hooks; }

void stand_in_start() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? ::dlopen(path, RTLD_NOW) : nullptr;
  if (library != nullptr) reinterpret_cast<int (*)()>(::dlsym(library, "InitializeInjection"))();
}

void stand_in_launch(const stand_in::Work& work) {
  if (cupti != nullptr) cupti->on_launch(work);
}

int stand_in_state() { return cupti != nullptr && cupti->is_on() ? 1 : 0; }
