#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/result.hpp"

namespace accelstat::sqtt {

/// Which thread launched each dispatch, from the CSV file of `rocprofv3 --kernel-trace`.
class KernelTrace {
 public:
  struct Timing {
    std::uint64_t start_ns;
    std::uint64_t nanoseconds;
  };

  struct Kernel {
    std::uint64_t thread;
    std::string_view name;
    Timing timing;
  };
  using Visit = std::function<void(const Kernel&)>;

  /// Passes on each kernel with its name and its time, and keeps nothing.
  static Result<void> for_each(const File& file, const File::Progress& progress,
                               const Visit& visit);

  /// Errors name the file and the line.
  static Result<KernelTrace> read(const File& file, const File::Progress& progress,
                                  bool keeps_timings = false);

  [[nodiscard]] std::optional<std::uint64_t> thread_of(std::uint64_t dispatch_id) const;
  [[nodiscard]] std::optional<Timing> timing_of(std::uint64_t dispatch_id) const;

 private:
  class Parser;

  /// Dispatches in a row that one thread launched. Most programs make few such runs.
  struct Run {
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t thread;
  };

  std::vector<Run> runs_;
  std::map<std::uint64_t, Timing> timings_;  ///< by dispatch
};

}  // namespace accelstat::sqtt
