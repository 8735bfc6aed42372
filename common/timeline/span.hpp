#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// Files of Chrome's trace events. The daemon, `replay` and the ranges library all write them.
namespace accelstat::timeline {

/// The first four are on the probes' wire.
enum class Kind : std::uint8_t {
  range,
  async_range,
  cuda_range,
  marker,
  submission,  ///< of a GPU job
  job,
  dispatch,
  execution,  ///< of a DPA thread
};

struct Argument {
  std::string_view name;  ///< a constant
  std::variant<std::uint64_t, std::string> value;
};

/// Something that happened at one time.
struct Span {
  Kind kind{};
  std::string name{};
  std::uint64_t start_ns = 0;
  std::uint64_t nanoseconds = 0;
  std::vector<Argument> arguments{};
  /// Added to a start on a device's own clock, it gives about the machine's. It may wrap.
  std::uint64_t to_host_ns = 0;
};

/// A process or a thread.
struct Track {
  std::uint64_t id = 0;
  std::string name{};
};

struct Event {
  Span span;
  Track process;
  Track thread;
};

}  // namespace accelstat::timeline
