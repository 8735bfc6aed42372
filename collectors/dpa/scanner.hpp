#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collectors/dpa/doca.hpp"
#include "collectors/dpa/options.hpp"
#include "collectors/source.hpp"
#include "common/base/clock.hpp"

namespace accelstat::dpa {

/// Looks for cards. It calls DOCA, so it may block.
class CardScanner final : public Scanner {
 public:
  /// A card that is no longer listed stays this long, failing, so that a driver's reload is seen as
  /// a fault and not as a device that went and another that came.
  static constexpr Duration kGrace = std::chrono::minutes{1};

  explicit CardScanner(std::function<Result<Doca>()> load = load_doca) : load_(std::move(load)) {}

  Inventory scan(Time now, bool is_suspended) override;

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
/// `capable` is by PCI address, and false for a card that is known to have no DPA telemetry.
std::vector<Offer> offers_for(const Doca& doca, const std::map<std::string, bool>& capable,
                              const OptionValues& values);

}  // namespace accelstat::dpa
