#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/collector.hpp"
#include "collectors/dpa/doca.hpp"
#include "collectors/dpa/options.hpp"
#include "common/base/clock.hpp"

namespace accelstat::dpa {

/// What is on the machine, whatever the options say.
struct Inventory {
  std::optional<Doca> doca;
  /// By PCI address: false for a device that is known to have no DPA telemetry.
  std::map<std::string, bool> capable;
  std::vector<Note> notes;
};

/// Looks for cards. It calls DOCA, so it may block.
class Finder {
 public:
  /// A card that is no longer listed stays this long, failing, so that a driver's reload is seen as
  /// a fault and not as a device that went and another that came.
  static constexpr Duration kGrace = std::chrono::minutes{1};

  explicit Finder(std::function<Result<Doca>()> load = load_doca) : load_(std::move(load)) {}

  Inventory look(Time now);

 private:
  struct Card {
    std::optional<Error> unsupported;
    Time last_listed;
  };

  Result<void> list_cards(Time now);

  std::function<Result<Doca>()> load_;
  std::optional<Doca> doca_;
  std::map<std::string, Card> cards_;
};

/// One device for each capable card that the options choose. A card that they name, or the
/// incapable ones if there is no other, is offered too, so that its state tells what is wrong.
std::vector<Offer> discover(const Inventory& inventory, const Options& options);

}  // namespace accelstat::dpa
