#include "collectors/dpa/scanner.hpp"

#include <future>
#include <thread>
#include <utility>

#include "collectors/dpa/collector.hpp"
#include "collectors/dpa/device_list.hpp"

namespace accelstat::dpa {
namespace {

/// Why a card has no DPA telemetry, if DOCA says so. The question goes to the firmware, so it is
/// asked on a thread that can be left behind; a card that hangs then gets its own, and stalls that.
std::optional<Error> why_unsupported(const Doca& doca, const std::string& address) {
  std::packaged_task<std::optional<Error>()> ask{[doca, address]() -> std::optional<Error> {
    const auto card = DeviceList::make(doca).and_then(
        [&](const auto& list) { return list->find_capable(address); });
    if (card || card.error().reason != Reason::unsupported) return std::nullopt;
    return card.error();
  }};
  auto answer = ask.get_future();
  std::thread asker{std::move(ask)};
  if (answer.wait_for(std::chrono::seconds{3}) == std::future_status::timeout) {
    asker.detach();
    return std::nullopt;
  }
  asker.join();
  return answer.get();
}

Note note_of(const Error& error) {
  return {error.message, error.reason != Reason::absent, error.remedy};
}

std::string_view card_of(std::string_view address) { return address.substr(0, address.find('.')); }

}  // namespace

Inventory CardScanner::scan(Time now, bool /*is_suspended*/) {
  Inventory inventory;
  if (!doca_) {
    const auto loaded = load_();
    if (!loaded) {
      inventory.why_none = loaded.error();
      inventory.notes.emplace_back(note_of(loaded.error())).text += ", or set --no-collector.dpa";
      return inventory;
    }
    doca_ = *loaded;
  }
  const char* version = doca_->version_runtime != nullptr ? doca_->version_runtime() : nullptr;
  inventory.notes.push_back(
      {fmt::format("loaded DOCA {}", version != nullptr ? version : "of an unknown version")});

  if (const auto listed = list_cards(now); !listed) {
    inventory.notes.push_back(note_of(listed.error()));
  }
  std::map<std::string, bool> capable;
  std::string_view previous;
  for (const auto& [address, card] : cards_) {
    capable[address] = !card.unsupported;
    inventory.found.push_back(address);
    if (card.unsupported) {
      inventory.notes.push_back({address + ": " + card.unsupported->message});
      continue;
    }
    const std::string_view other = std::exchange(previous, address);
    if (card_of(other) == card_of(address)) {
      inventory.notes.push_back(
          {fmt::format("{} and {} are one card, and may show the same DPA processes; if "
                       "they do, choose one with --collector.dpa.device",
                       other, address),
           true});
    }
  }
  inventory.offers = std::bind_front(offers_for, *doca_, capable);
  const auto warning = std::ranges::find_if(inventory.notes, &Note::is_warning);
  inventory.why_none = warning != inventory.notes.end()
                           ? Error{Reason::failed, warning->text}
                           : Error{Reason::absent, "no DPA card found; --demo has a simulated one"};
  return inventory;
}

Result<void> CardScanner::list_cards(Time now) {
  std::vector<std::string> addresses;
  auto listed = DeviceList::make(*doca_).map([&](const auto& list) {
    for (const auto& [address, info] : list->devices()) addresses.push_back(address);
  });
  if (!listed) return listed;

  for (const std::string& address : addresses) {
    if (!cards_.contains(address)) cards_[address].unsupported = why_unsupported(*doca_, address);
    cards_[address].last_listed = now;
  }
  // An incapable one is forgotten at once: new firmware comes with a reload of the driver.
  std::erase_if(cards_, [&](const auto& entry) {
    return now - entry.second.last_listed > (entry.second.unsupported ? Duration{} : kGrace);
  });
  return {};
}

std::vector<Offer> offers_for(const Doca& doca, const std::map<std::string, bool>& capable,
                              const OptionValues& values) {
  Options options = values.get<Options>();
  if (!options.enabled) return {};
  std::vector<std::string> addresses = options.devices;
  for (const bool wanted : {true, false}) {
    if (!addresses.empty()) break;
    for (const auto& [address, is_capable] : capable) {
      if (is_capable == wanted) addresses.push_back(address);
    }
  }
  std::vector<Offer> offers;
  offers.reserve(addresses.size());
  for (const std::string& address : addresses) {
    options.counting.is_brief = values.get<General>().is_brief;
    options.counting.arms = !values.get<General>().in_use.contains({address, std::string{kName}});
    offers.push_back(offer_for(doca, address, options));
  }
  return offers;
}

}  // namespace accelstat::dpa
