#pragma once

#include <filesystem>
#include <string>
#include <thread>

namespace accelstat::test {

/// Saves NVML's raw answers about one GPU while it lives: once what does not change, and each
/// second the rest. It shares no declaration with the daemon. A line is
///
///   DATE CALL ARGUMENT STATUS COUNT BYTES
///
/// DATE is in microseconds since 1970. ARGUMENT is the call's numbers, joined by commas. COUNT is
/// what the call wrote to its count. BYTES is its buffer in hexadecimal, without the last zeros. A
/// STATUS of -1 means that the library lacks the call.
class NvmlLog {
 public:
  NvmlLog(const std::string& address, const std::filesystem::path& file);

 private:
  std::jthread thread_;
};

}  // namespace accelstat::test
