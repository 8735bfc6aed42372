#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "collectors/host/tracefs/trace_format.hpp"
#include "common/base/clock.hpp"

namespace accelstat::simulated {

/// The tracefs of a simulated machine with two CPUs. Each CPU's trace_pipe_raw is a FIFO.
class Tracefs {
 public:
  using Values = std::map<std::string, std::variant<std::uint64_t, std::string>>;  ///< by field

  explicit Tracefs(const std::filesystem::path& root);

  /// As when a driver is loaded: the event appears in every instance, switched off.
  void add_event(const std::string& system, const std::string& format);
  void remove_events(const std::string& system);

  /// Writes a page with the event to each instance that has it switched on. If there is no room,
  /// the next page tells of the loss.
  void emit(const std::string& event, std::size_t cpu, Time time, std::uint64_t tid,
            const Values& values);
  void lose(std::size_t cpu, std::uint64_t events) { lost_.at(cpu) += events; }

  /// The text of a `format` file. Fields are declarations, and their sizes.
  static std::string format_text(const std::string& event, int id,
                                 const std::vector<std::pair<std::string, std::size_t>>& fields);

  static std::filesystem::path instances_of(const std::filesystem::path& root);
  // What mkdir and rmdir do there. Each returns an errno value or 0.
  static int make_instance(const std::filesystem::path& folder);
  static int remove_instance(const std::filesystem::path& folder);

 private:
  /// The top one comes first.
  [[nodiscard]] std::vector<std::filesystem::path> instances() const;

  std::filesystem::path top_;
  std::map<std::string, std::pair<std::string, host::EventFormat>> events_;  ///< with their systems
  std::array<std::uint64_t, 2> lost_{};
};

}  // namespace accelstat::simulated
