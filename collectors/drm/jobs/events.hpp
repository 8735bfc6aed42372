#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/host/tracefs/trace_format.hpp"
#include "collectors/host/tracefs/trace_instance.hpp"
#include "common/base/result.hpp"

/// GPU jobs, from the kernel's tracepoints.
namespace accelstat::jobs {

inline constexpr std::string_view kName = "jobs";

enum class Family : std::uint8_t { scheduler, amdgpu, i915, xe };
enum class Stage : std::uint8_t { submit, run, done };

/// Text that an Event can hold without a pointer. Longer text is cut.
class ShortText {
 public:
  ShortText() = default;
  explicit ShortText(std::string_view text)
      : size_(static_cast<std::uint8_t>(text.copy(letters_.data(), letters_.size()))) {}

  [[nodiscard]] std::string_view view() const { return {letters_.data(), size_}; }

 private:
  std::array<char, 47> letters_{};
  std::uint8_t size_ = 0;
};

/// One step of one job, in the same form whichever tracepoint told of it.
struct Event {
  Family family{};
  Stage stage{};
  std::uint64_t time_ns = 0;
  /// Only at `submit` is this the job's own thread.
  std::uint64_t tid = 0;
  /// Tells the job from the other open ones of its family.
  std::array<std::uint64_t, 2> key{};
  ShortText device{};  ///< the kernel's name for it, or cardN; empty if the event names none
  ShortText ring{};
};

struct Tracepoint {
  host::EventName event;
  Family family;
  Stage stage;
  /// The names of its fields; empty for none.
  std::array<std::string_view, 2> key;
  std::string_view device;
  std::string_view ring;
};

/// All that we know. A job's later steps come first, which is the order to switch them on in.
std::span<const Tracepoint> tracepoints();

/// The formats of those that a kernel or a recording has.
using Formats = std::map<const Tracepoint*, host::EventFormat>;

/// Leaves those to use, so that no job is told of twice.
Formats choose_tracepoints(Formats formats);

/// Turns tracepoints' records into events.
class EventDecoder {
 public:
  /// Fails if the format lacks a field without which jobs cannot be counted.
  Result<void> add(const Tracepoint& tracepoint, const host::EventFormat& format);
  void remove(const Tracepoint& tracepoint);
  [[nodiscard]] bool has(const Tracepoint& tracepoint) const;

  /// Absent for a record of another tracepoint.
  [[nodiscard]] Result<std::optional<Event>> decode(const host::TraceRecord& record) const;

 private:
  struct Layout {
    const Tracepoint* tracepoint;
    std::optional<host::TraceField> tid{}, device{}, ring{};
    std::array<std::optional<host::TraceField>, 2> key{};
  };

  std::map<std::uint16_t, Layout> layouts_;  ///< by event id
};

}  // namespace accelstat::jobs
