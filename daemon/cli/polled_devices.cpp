#include "daemon/cli/polled_devices.hpp"

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/host/tape/taped.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {
namespace {

/// A replay has every collector switched on, and must run only those that the recording ran.
void keep_recorded(std::vector<Offer>& offers) {
  const auto name_of = [](const Offer& offer) { return offer.device.id + " " + offer.collector; };
  const auto recorded = host::taped("list", "collectors", [&] {
    std::set<std::string> names;
    for (const Offer& offer : offers) names.insert(name_of(offer));
    return names;
  });
  std::erase_if(offers, [&](const Offer& offer) { return !recorded.contains(name_of(offer)); });
}

}  // namespace

PolledDevices::PolledDevices(host::Tape& tape, const PolledMachine& machine, Sources sources,
                             OptionValues options, std::shared_ptr<Kernel> kernel)
    : tape_(tape), machine_(machine), options_(std::move(options)) {
  options_.edit<General>() = {.poll_interval = machine.poll_interval};
  const host::Tape::Use use{&tape_};
  const Host host{.procfs = machine.procfs,
                  .sysfs = machine.sysfs,
                  .rootfs = machine.rootfs,
                  .kernel = std::move(kernel),
                  .probes = std::make_shared<host::ProbeHub>()};
  for (const Source* source : sources) {
    if (!source->is_polled || !source->is_scanned(options_)) continue;
    scanners_.emplace_back(source->scanner(host))->configure(options_);
  }
}

/// The time stands still during a device's poll, but for within a question to the machine.
Time PolledDevices::now() const { return host::Tape::current() != nullptr ? time_ : Clock::now(); }

void PolledDevices::read_clock(const std::string& occasion) {
  time_ = std::max(time_, host::taped("time of", occasion, [] { return Clock::now(); }));
}

std::vector<Offer> PolledDevices::find_offers() {
  std::vector<Inventory> inventories;
  std::vector<Offer> offers;
  for (const auto& scanner : scanners_) {
    const Inventory& found = inventories.emplace_back(scanner->scan(time_, false));
    std::ranges::move(found.offers(options_), std::back_inserter(offers));
    for (const Note& note : found.notes) {
      if (note.is_warning && notes_.insert(note.text).second) warn(note.text);
    }
  }
  std::erase_if(offers, [](const Offer& offer) { return !offer.is_polled; });
  for (const Inventory& found : inventories) {
    if (found.add_ons) std::ranges::move(found.add_ons(offers), std::back_inserter(offers));
  }
  keep_recorded(offers);
  return offers;
}

std::string PolledDevices::unused_name(const std::string& id) const {
  std::string name = valid_utf8(id);
  for (int count = 1; machine_.taken_ids.contains(name); ++count)
    name = fmt::format("{} (polled{})", valid_utf8(id), count > 1 ? fmt::format(" {}", count) : "");
  return name;
}

void PolledDevices::assign(const std::vector<Offer>& offers) {
  std::map<std::string, std::vector<Offer>> by_device;
  for (Offer offer : offers) {
    const std::string id = offer.device.id;
    offer.device.id = unused_name(id);
    offer.device.simulated = machine_.is_simulated;
    devices_.try_emplace(id, offer.device, static_cast<Supervisor&>(*this));
    by_device[id].push_back(std::move(offer));
  }
  for (auto& [id, device] : devices_) {
    device.assign({.offers = by_device[id],
                   .poll_interval = machine_.poll_interval,
                   .series = kKeepEverything,
                   .options = options_});
  }
}

void PolledDevices::poll() {
  const host::Tape::Use use{&tape_};
  read_clock("the poll");
  if (time_ >= next_scan_) {
    next_scan_ = time_ + options_.get<General>().scan_interval();
    assign(find_offers());
  }
  for (auto& [id, device] : devices_) {
    read_clock(id);
    device.poll();
  }
}

void PolledDevices::add_totals(Results& results) {
  for (auto& [id, device] : devices_) {
    results.devices.push_back({std::make_shared<DeviceSnapshot>(device.snapshot())});
    results.polled.insert(results.devices.back().snapshot->info.id);
  }
}

void PolledDevices::on_skipped_input(const Target& target, const Error& error) {
  on_warning(target, error.message);
}

void PolledDevices::on_warning(const Target& target, const std::string& text) {
  warn(fmt::format("{}: {}: {}", target.device, target.collector, text));
}

/// A collector that fails is no failure of the command: that may be the very thing to record.
void PolledDevices::on_new_state(const Target& target, const CollectorStatus& status) {
  if (!status.last_error.empty()) on_warning(target, status.last_error);
}

}  // namespace accelstat::cli
