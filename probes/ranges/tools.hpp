#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "common/base/clock.hpp"
#include "common/base/guarded_descriptor.hpp"
#include "probes/ranges/call.hpp"
#include "probes/ranges/settings.hpp"

namespace accelstat::ranges {

/// The back ends that stamp events themselves, and so are told on the program's thread: ftrace and
/// NVTX. Both name an event "[CHANNEL] TAG".
class Tools {
 public:
  explicit Tools(const Settings& settings);

  [[nodiscard]] bool is_any_on() const { return has_ftrace_ || has_nvtx_; }

  void mark(const Call& call);
  void push(const Call& call);
  void pop();
  /// Returns NVTX's number for the range.
  std::uint64_t start_async(const Call& call, std::uint64_t id);
  void end_async(const Call& call, std::uint64_t id, std::uint64_t nvtx_range);
  /// Only NVTX has these: its tools follow a range to the GPU, and ftrace would time the CPU.
  [[nodiscard]] std::uint64_t start_nvtx(const Call& call) const;
  void end_nvtx(std::uint64_t nvtx_range) const;

  void leave_to_parent() { marker_.close(); }

 private:
  void write_marker(char type, std::string_view rest);
  int marker(bool has_failed);

  bool has_ftrace_;
  bool has_nvtx_;
  std::string marker_path_;
  std::string pid_;

  std::mutex mutex_;
  probes::GuardedDescriptor marker_{};
  Time next_try_;
  bool has_warned_ = false;
};

}  // namespace accelstat::ranges
