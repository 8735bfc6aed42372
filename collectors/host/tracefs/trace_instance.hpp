#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collectors/host/host.hpp"
#include "collectors/host/tracefs/trace_format.hpp"
#include "collectors/host/tracefs/trace_merge.hpp"
#include "common/base/clock.hpp"
#include "common/base/file.hpp"

struct tracefs_instance;

namespace accelstat::host {

struct EventName {
  const char* system;
  const char* name;
};

/// A tracefs instance of our own: buffers and switches that no other tracer shares. Its times are
/// those of Clock.
class TraceInstance {
 public:
  enum class Use : std::uint8_t {
    events,
    /// Programs that hold its trace_marker open keep it from being removed. The next daemon then
    /// takes it over, so that they need not find another.
    markers,
  };

  /// Also removes any instance that a killed daemon left.
  static Result<std::unique_ptr<TraceInstance>> create(const Host& host, Use use = Use::events);
  TraceInstance(const TraceInstance&) = delete;
  TraceInstance& operator=(const TraceInstance&) = delete;
  ~TraceInstance();

  /// Events come and go with their drivers, and come back switched off and under other ids.
  [[nodiscard]] bool has(EventName event) const;
  [[nodiscard]] bool is_on(EventName event) const;
  [[nodiscard]] Result<EventFormat> format(EventName event) const;
  Result<void> turn(EventName event, bool on);

  /// Passes on, in order, all that happened up to the time that it returns.
  Result<Time> read(const std::function<void(const TraceRecord&)>& take);
  /// Whether read() has met events that were too new to pass on.
  [[nodiscard]] bool holds_back() const { return !merge_.is_empty(); }
  /// poll() finds one of these readable when there is something to read().
  [[nodiscard]] std::vector<int> descriptors() const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  struct Cpu {
    std::size_t number;
    Descriptor pages;
    bool has_buffer = true;
  };

  TraceInstance(std::shared_ptr<Kernel> kernel, std::filesystem::path folder, Descriptor lock);
  Result<void> set_up();
  Result<void> open_cpus();
  Result<void> write(const std::string& file, const char* text);
  Result<void> drain(Cpu& cpu);

  std::shared_ptr<Kernel> kernel_;
  std::filesystem::path folder_;
  tracefs_instance* instance_;
  Descriptor dead_mans_switch_;
  Descriptor lock_;
  std::vector<Cpu> cpus_;
  PageFormat page_format_;
  TraceMerge merge_;
};

}  // namespace accelstat::host
