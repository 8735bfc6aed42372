#include "collectors/simulated/source.hpp"

#include "collectors/drm/scanner.hpp"
#include "collectors/simulated/bluefield.hpp"
#include "collectors/simulated/gpu_fleet.hpp"
#include "collectors/simulated/gpu_node.hpp"
#include "collectors/simulated/intel_gpu.hpp"

namespace accelstat::simulated {
namespace {

constexpr std::array kRows{
    toggle_row<&General::is_demo>("demo", "Show a simulated fleet, and open no real device.",
                                  "stat record", "false"),
    OptionRow{.name = "demo.threads",
              .placeholder = "COUNT",
              .default_text = "32",
              .help = "Threads of the simulated BlueField, up to 65536.",
              .commands = "stat record",
              .apply = store<parse_count_in<0, 65536>, &BlueFieldOptions::threads>}};

std::vector<Offer> demo_offers(const Host& /*host*/, const OptionValues& values) {
  return values.get<General>().is_demo ? bluefield(values) : std::vector<Offer>{};
}

Result<void> name_kernels(OptionValues& values) {
  if (values.get<General>().is_demo && !values.given.contains("collector.kernel-names"))
    values.edit<General>().names_kernels = true;
  return {};
}

/// Calls `make` with an empty folder.
template <class Make>
auto set_up(const std::filesystem::path& folder, const Make& make)
    -> Result<decltype(make(folder))> {
  try {
    std::filesystem::remove_all(folder);
    return make(folder);
  } catch (const std::exception& error) {
    return fail(Reason::failed, "cannot set up the simulated GPUs: {}", error.what());
  }
}

std::vector<Offer> offers_of_both(const Inventory& intel, const Inventory& node,
                                  const OptionValues& values) {
  std::vector<Offer> offers = intel.offers(values);
  if (!wants_gpu_node(values)) return offers;
  for (Offer& offer : node.offers(values)) offers.push_back(std::move(offer));
  return offers;
}

/// Makes the machines of files in the scratch folder, which is no work for the event loop.
class DemoScanner final : public Scanner {
 public:
  explicit DemoScanner(const Host& host) : scratch_(host.scratch) {}

  Inventory scan(Time now, bool /*is_suspended*/) override {
    if (inventory_) return *inventory_;
    const auto intel = set_up(scratch_ / "demo-machine",
                              [&](const auto& at) { return scan_intel_machine(at, now); });
    const auto node =
        set_up(scratch_ / "demo-node", [&](const auto& at) { return scan_gpu_node(at, now); });
    if (!intel || !node)
      return inventory_.emplace(
          Inventory{.notes = {{(intel ? node : intel).error().message, true}}});
    return inventory_.emplace(Inventory{std::bind_front(offers_of_both, *intel, *node)});
  }

 private:
  std::filesystem::path scratch_;
  std::optional<Inventory> inventory_;
};

bool has_any_gpu(const OptionValues& values) {
  return drm::is_any_enabled(values) || wants_gpu_node(values);
}

Result<Simulation> simulate_node(const Host& host) {
  return set_up(host.scratch / "polled-node", [](const auto& folder) {
    const auto node = std::make_shared<GpuNode>(folder);
    return Simulation{node->host(), [node] { node->update_amd_gpu(); }};
  });
}

}  // namespace

constinit const Source kSource{.name = "demo",
                               .is_simulated = true,
                               .options = kRows,
                               .check = name_kernels,
                               .offers = demo_offers,
                               .wants_scans = has_any_gpu,
                               .scanner = make_scanner<DemoScanner>,
                               .simulate = simulate_node};

}  // namespace accelstat::simulated
