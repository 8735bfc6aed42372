#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/cuda/reading.hpp"
#include "collectors/sink.hpp"

namespace accelstat::cuda {

inline std::string partition_named(std::uint32_t instance) { return fmt::format("gi{}", instance); }

/// Who has a context on one GPU, and its memory, as they were last read.
class Holders {
 public:
  /// Without the host's pids, NVML's lists may be incomplete, and name nobody.
  explicit Holders(bool has_pids) : has_pids_(has_pids) {}

  void update(Sink& sink, const nvml::Reading& reading);
  /// For a GPU that cannot be read.
  void clear() { *this = Holders{has_pids_}; }
  /// At every poll, also of a GPU that is left asleep.
  void report(Sink& sink) const;

  /// Empty without MIG, and for a process that has not been seen.
  [[nodiscard]] std::string_view partition_of(const host::IdentityPtr& who) const;
  /// The processes that may have worked in an instance since the last update.
  [[nodiscard]] std::vector<host::IdentityPtr> users_of(std::string_view partition) const;

 private:
  struct Holding {
    host::IdentityPtr who;
    std::string partition;
    std::optional<std::uint64_t> bytes;
  };

  void update_pools(const nvml::Reading& reading);

  bool has_pids_;
  std::vector<Holding> holdings_;
  std::vector<Holding> earlier_;  ///< of the update before, as work is reported after it is done
  std::map<std::string, Result<nvml::MemoryUse>> pools_;  ///< by partition
  std::optional<Error> why_unknown_;                      ///< of some or all holdings
};

}  // namespace accelstat::cuda
