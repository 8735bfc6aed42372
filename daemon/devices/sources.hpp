#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/collector.hpp"
#include "config/settings.hpp"

namespace accelstat::host {
class ProbeHub;
}

namespace accelstat {

/// What one look at one vendor's hardware found.
struct Survey {
  /// Calls nothing of the vendor's, so new settings apply even while the next look hangs.
  std::function<std::vector<Offer>(const Settings&)> offers;
  std::vector<std::string> found;  ///< in any form; the offers change only if this does
  std::vector<Note> notes;
};

/// Looks at one vendor's hardware. It may block, and it may remember its last look.
struct Surveyor {
  std::string_view name;
  std::function<bool(const Settings&)> is_wanted;
  std::function<Survey()> look;
  /// If there is one, it is kept true while the collector `name` is stopped or paused on any
  /// device.
  std::shared_ptr<std::atomic<bool>> is_held{};
};

std::vector<Surveyor> surveyors(const Host& host, const std::filesystem::path& runtime_directory,
                                const std::shared_ptr<host::ProbeHub>& probes);

/// The devices that the settings alone define: watched folders, and those of --demo.
std::vector<Offer> configured_offers(const Settings& settings);

/// Of all collectors.
std::span<const Metric* const> all_metrics();

}  // namespace accelstat
