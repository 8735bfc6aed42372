#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/library.hpp"

/// The NVIDIA GPUs of --demo, behind NVML's own calls. All that they answer follows from the time.
namespace accelstat::simulated::nvidia {

/// A whole GPU or a MIG instance, with the one process that has it.
struct Part {
  const char* uuid;
  std::uint32_t instance;  ///< nvml::kNoInstance for a whole GPU
  std::uint32_t slices;    ///< of 7
  std::uint32_t pid;
  std::uint64_t held_mebibytes;
  double percent;  ///< busy, on average
  double swing;    ///< how far that rises and falls
};

struct Gpu {
  const char* address;
  const char* uuid;
  std::span<const Part> parts;
};

/// A whole one, and one under MIG.
const std::array<Gpu, 2>& gpus();

/// Stands for libnvidia-ml.
void* find_symbol(const std::string& symbol);

}  // namespace accelstat::simulated::nvidia
