#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#define STAND_IN_EXPORT extern "C" [[gnu::visibility("default")]]

/// What the stand-ins for ROCm and CUDA offer a program, in place of HIP's and CUDA's calls.
namespace stand_in {

/// Of the environment; empty if it is not set.
inline std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The lines of the file $STAND_IN_NAMES. The first is the symbol of kernel 1.
inline const std::vector<std::string>& kernel_names() {
  static const auto* const names = [] {
    auto* lines = new std::vector<std::string>;  // NOLINT(*-owning-memory): tools flush at exit
    std::ifstream file{variable("STAND_IN_NAMES")};
    for (std::string line; std::getline(file, line);) lines->push_back(line);
    return lines;
  }();
  return *names;
}

struct Work {
  std::uint32_t gpu;
  std::uint64_t kernel;
  std::uint64_t nanoseconds;
  std::uint32_t graph_size = 1;  ///< kernels for this one launch
  bool ends_elsewhere = true;    ///< on another thread, as with a real GPU
};

inline const auto loaded_at = std::chrono::steady_clock::now();  // NOLINT(cert-err58-cpp)

/// A vendor's clock, on which every kernel starts at 5000: when the stand-in was loaded.
inline std::uint64_t vendors_time() {
  return 5000 + std::chrono::nanoseconds{std::chrono::steady_clock::now() - loaded_at}.count();
}

/// A vendor's struct. The stand-ins fill it by the vendor's offsets, and so share no declaration
/// with the code that they test.
template <std::size_t Size>
struct alignas(8) Struct {
  template <class Value>
  Struct& put(std::size_t offset, Value value) {
    std::memcpy(&bytes[offset], static_cast<const void*>(&value), sizeof value);
    return *this;
  }

  template <class Value>
  [[nodiscard]] Value get(std::size_t offset) const {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a value may be a pointer
    std::memcpy(static_cast<void*>(&value), &bytes[offset], sizeof value);
    return value;
  }

  std::array<char, Size> bytes{};
};

}  // namespace stand_in

/// Loads the tool that the environment names, as the runtime's first call would.
STAND_IN_EXPORT void stand_in_start();
STAND_IN_EXPORT void stand_in_launch(const stand_in::Work& work);
/// 1 while a tool has kernels reported. ROCm adds 2 while it has them offered for tracing, and 4
/// once it has stopped that. CUDA adds 2 while every call is recorded.
STAND_IN_EXPORT int stand_in_state();
/// What the tool has made the runtime take of the GPU's memory.
STAND_IN_EXPORT std::uint64_t stand_in_tool_bytes();
