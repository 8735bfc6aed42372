#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The side of NVTX 3 that a program has. Debian has no header for it, so it is declared here;
/// tests/system/ checks this against NVIDIA's.
namespace accelstat::nvtx {

using Function = void (*)();

struct Callbacks {
  std::size_t size;
  /// Gives a tool the places of one module's functions, for it to fill.
  int (*get_table)(int module, Function*** places, unsigned* count);
};

struct VersionInfo {
  std::size_t size;
  std::uint32_t version;
  std::uint32_t unused;
  void (*set_tools_version)(std::uint32_t);
};

inline constexpr std::uint32_t kCallbacks = 1;
inline constexpr std::uint32_t kVersionInfo = 3;

/// How many functions each module has. There is no module 0.
inline constexpr std::array<unsigned, 7> kModuleSizes{0, 16, 9, 15, 7, 16, 7};
inline constexpr std::size_t kCore = 1;
inline constexpr std::size_t kMark = 2;
inline constexpr std::size_t kRangeStart = 5;
inline constexpr std::size_t kRangeEnd = 7;
inline constexpr std::size_t kRangePush = 9;
inline constexpr std::size_t kRangePop = 11;

/// Lets the tool in a library attach. Returns false if it does not. Later calls do nothing, and do
/// not wait for the first.
bool attach(const char* library);

// Each does nothing unless a tool has asked for it.
void mark(const char* message);
void push(const char* message);
void pop();
std::uint64_t start(const char* message);
void end(std::uint64_t range);

}  // namespace accelstat::nvtx
