#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "collectors/collector.hpp"
#include "collectors/drm/fdinfo/clients.hpp"
#include "collectors/drm/job_history.hpp"
#include "collectors/model/ticks.hpp"

namespace accelstat::fdinfo {

/// The meters of one GPU's engines, which become known as its clients name them.
class Engines {
 public:
  explicit Engines(drm::JobHistory& history) : history_(history) {}

  void declare(Sink& sink, const Client& client);
  /// Says that their time covers this poll. Call it before add().
  void claim_usage(Sink& sink);
  /// Ticks wait for convert_ticks(); the rest is reported at once.
  void add(Sink& sink, const host::IdentityPtr& owner, const Delta& delta);
  [[nodiscard]] bool has_any() const { return !engines_.empty(); }
  [[nodiscard]] bool has_ticks() const { return !ticks_.empty(); }
  void convert_ticks(Sink& sink, std::uint32_t kilohertz);

 private:
  struct Engine {
    Meter meter{};
    bool is_timed = false;
    std::optional<Meter> usage{};
    std::string label{};
    std::uint64_t capacity = 1;
    TickConverter converter{};
  };

  void report(Sink& sink, const host::IdentityPtr& owner, const Engine& engine, const Work& work);

  drm::JobHistory& history_;
  std::map<std::string, Engine> engines_;  ///< by the kernel's name
  std::map<std::pair<host::IdentityPtr, std::string>, std::uint64_t>
      ticks_;  ///< by owner and engine
};

}  // namespace accelstat::fdinfo
