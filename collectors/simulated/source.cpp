#include "collectors/simulated/source.hpp"

#include "collectors/amd/sqtt/options.hpp"
#include "collectors/drm/scanner.hpp"
#include "collectors/simulated/amd_gpu.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/simulated/intel_gpu.hpp"

namespace accelstat::simulated {
namespace {

constexpr std::array kRows{
    toggle_row<&General::is_demo>("demo", "Add simulated devices, and open no real one.",
                                  "stat record", "false"),
    OptionRow{.name = "demo.threads",
              .placeholder = "COUNT",
              .default_text = "32",
              .help = "Threads of the simulated BlueField, up to 65536.",
              .commands = "stat record",
              .apply = store<parse_count_in<0, 65536>, &BlueFieldOptions::threads>}};

std::vector<Offer> demo_offers(const Host& /*host*/, const OptionValues& values) {
  if (!values.get<General>().is_demo) return {};
  std::vector<Offer> offers = bluefield(values);
  if (values.get<sqtt::Options>().enabled) offers.push_back(amd_gpu());
  return offers;
}

}  // namespace

constinit const Source kSource{.name = "demo",
                               .is_simulated = true,
                               .options = kRows,
                               .offers = demo_offers,
                               .wants_scans = drm::is_any_enabled,
                               .scanner = make_intel_scanner};

}  // namespace accelstat::simulated
