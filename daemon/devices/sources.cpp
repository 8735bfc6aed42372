// The one place in the daemon that lists the collectors.

#include "daemon/devices/sources.hpp"

#include <array>

#include "collectors/dpa/discover.hpp"
#include "collectors/dpa/reader.hpp"
#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/sqtt/discover.hpp"
#include "collectors/sqtt/report.hpp"

namespace accelstat {
namespace {

Surveyor dpa_surveyor() {
  return {dpa::kName,
          [](const Settings& settings) { return settings.dpa.enabled && !settings.demo; },
          [finder = dpa::Finder{}]() mutable {
            const dpa::Inventory inventory = finder.look(Clock::now());
            Survey survey{
                [=](const Settings& settings) { return dpa::discover(inventory, settings.dpa); },
                {},
                inventory.notes};
            for (const auto& [address, capable] : inventory.capable) {
              survey.found.push_back(address);
            }
            return survey;
          }};
}

}  // namespace

std::vector<Surveyor> surveyors() { return {dpa_surveyor()}; }

std::vector<Offer> configured_offers(const Settings& settings) {
  std::vector<Offer> offers;
  if (settings.demo) offers = simulated::bluefield(settings.dpa, settings.demo_threads);
  if (settings.demo && settings.sqtt.enabled) offers.push_back(simulated::amd_gpu());
  for (Offer& offer : sqtt::discover(settings.sqtt)) offers.push_back(std::move(offer));
  return offers;
}

std::span<const Detail* const> all_details() {
  static constexpr std::array kDetails{&sqtt::kInstructionsByKind};
  return kDetails;
}

std::span<const Histogram* const> all_histograms() {
  static constexpr std::array kHistograms{&dpa::kExecutionTimes};
  return kHistograms;
}

}  // namespace accelstat
