#include "collectors/dpa/discover.hpp"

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

Note note_of(const Error& error) { return {error.message, error.reason != Reason::absent}; }

std::string_view card_of(std::string_view address) { return address.substr(0, address.find('.')); }

}  // namespace

Inventory Finder::look(Time now) {
  Inventory inventory;
  if (!doca_) {
    const auto loaded = load_();
    if (!loaded) {
      const auto& [reason, why] = loaded.error();
      return {{}, {}, {note_of({reason, why + ", or set --no-collector.dpa"})}};
    }
    doca_ = *loaded;
  }
  inventory.doca = doca_;
  const char* version = doca_->version_runtime != nullptr ? doca_->version_runtime() : nullptr;
  inventory.notes.push_back(
      {fmt::format("loaded DOCA {}", version != nullptr ? version : "of an unknown version")});

  if (const auto listed = list_cards(now); !listed) {
    inventory.notes.push_back(note_of(listed.error()));
  }
  std::string_view previous;
  for (const auto& [address, card] : cards_) {
    inventory.capable[address] = !card.unsupported;
    if (card.unsupported) {
      inventory.notes.push_back({address + ": " + card.unsupported->message});
    } else if (const auto other = std::exchange(previous, address);
               card_of(other) == card_of(address)) {
      inventory.notes.push_back(
          {fmt::format("{} and {} are one card, and may show the same DPA processes; if "
                       "they do, choose one with --collector.dpa.device",
                       other, address),
           true});
    }
  }
  return inventory;
}

Result<void> Finder::list_cards(Time now) {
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

std::vector<Offer> discover(const Inventory& inventory, const Options& options) {
  if (!options.enabled || !inventory.doca) return {};
  std::vector<std::string> addresses = options.devices;
  for (const bool wanted : {true, false}) {
    if (!addresses.empty()) break;
    for (const auto& [address, capable] : inventory.capable) {
      if (capable == wanted) addresses.push_back(address);
    }
  }
  std::vector<Offer> offers;
  offers.reserve(addresses.size());
  for (const std::string& address : addresses) {
    offers.push_back(offer_for(*inventory.doca, address, options));
  }
  return offers;
}

}  // namespace accelstat::dpa
