#include "collectors/sensors/source.hpp"

#include "collectors/sensors/collector.hpp"

namespace accelstat::sensors {
namespace {

std::vector<Offer> offers_beside(const std::vector<Setup>& setups, std::span<const Offer> others) {
  std::vector<Offer> offers;
  for (const Setup& setup : setups) {
    if (std::ranges::any_of(others,
                            [&](const Offer& each) { return each.device.id == setup.gpu.id; }))
      offers.push_back(make_offer(setup));
  }
  return offers;
}

class SensorScanner final : public Scanner {
 public:
  explicit SensorScanner(const Host& host) : sysfs_(host.sysfs) {}

  Inventory scan(Time /*now*/, bool /*is_suspended*/) override {
    Inventory inventory;
    std::vector<Setup> setups;
    for (const host::Gpu& gpu : host::find_gpus(sysfs_)) {
      const auto hwmon = find_hwmon(gpu);
      if (!hwmon) continue;
      inventory.found.push_back(make_offer(setups.emplace_back(Setup{gpu, *hwmon})).key);
    }
    inventory.add_ons = std::bind_front(offers_beside, setups);
    return inventory;
  }

 private:
  std::filesystem::path sysfs_;
};

bool is_wanted(const OptionValues& values) {
  return values.get<General>().measures_energy || values.get<General>().measures_vitals;
}

}  // namespace

constinit const Source kSource{.name = kName,
                               .is_polled = true,
                               .wants_scans = is_wanted,
                               .scanner = make_scanner<SensorScanner>};

}  // namespace accelstat::sensors
