// The one place in the daemon that lists the collectors.

#include "daemon/devices/sources.hpp"

#include <array>

#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/report.hpp"

namespace accelstat {

std::vector<Offer> discover(const Settings& settings) {
  std::vector<Offer> offers = sqtt::discover(settings.sqtt);
  if (settings.demo && settings.sqtt.enabled) offers.push_back(simulated::amd_gpu());
  return offers;
}

std::span<const Detail* const> all_details() {
  static constexpr std::array kDetails{&sqtt::kInstructionsByKind};
  return kDetails;
}

}  // namespace accelstat
