#pragma once

#include <chrono>
#include <fstream>
#include <mutex>
#include <set>
#include <string>

#include "tests/stand_ins/nvml_model.hpp"
#include "tests/stand_ins/runtime.hpp"

/// What the files of the stand-in for NVML share.
namespace stand_in {

inline constexpr int kUninitialized = 1;
inline constexpr int kBadArgument = 2;
inline constexpr int kNotSupported = 3;
inline constexpr int kNotFound = 6;
inline constexpr int kInsufficientSize = 7;

struct State {
  std::mutex mutex;
  int sessions = 0;
  int starts = 0;
  std::set<std::size_t> attached;
  std::ofstream control;  ///< stands for /dev/nvidiactl
};
inline State state;  // NOLINT(*-avoid-non-const-global-variables,cert-err58-cpp)

/// A GPU's index, and above it the start that gave the handle. A shutdown ends its life. A MIG
/// device's has one more than its own index in the upper half.
using Device = std::uintptr_t;
inline constexpr Device kMigStep = Device{1} << 32;

inline std::string path_of(const std::string& name) {
  return variable("STAND_IN_NVML") + "/" + name;
}

inline int refusal_of(const std::string& what) {
  int status = 0;
  std::ifstream{path_of("refuse-" + what)} >> status;
  return status;
}

inline std::ifstream mig_file_of(Device device) {
  return std::ifstream{path_of("mig-" + std::to_string(device % 256))};
}

inline bool is_under_mig(Device device) { return mig_file_of(device).is_open(); }

inline int check(Device device, const std::string& what) {
  const std::lock_guard lock{state.mutex};
  if (state.sessions == 0) return kUninitialized;
  return device % kMigStep / 256 == state.starts ? refusal_of(what) : kBadArgument;
}

inline std::uint64_t date_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
}

inline std::vector<std::uint32_t> exited_pids() {
  std::vector<std::uint32_t> pids;
  std::ifstream exited{path_of("exited")};
  for (std::uint32_t pid = 0; exited >> pid;) pids.push_back(pid);
  return pids;
}

inline NvmlModel model_of(Device device) {
  NvmlModel model;
  std::ifstream work{path_of("work")};
  NvmlModel::Work each{};
  for (Device gpu = 0;
       work >> gpu >> each.pid >> each.unit >> each.begin >> each.end >> each.on >> each.every;) {
    if (gpu == device % 256) model.work.push_back(each);
  }
  model.exited = exited_pids();
  return model;
}

}  // namespace stand_in
