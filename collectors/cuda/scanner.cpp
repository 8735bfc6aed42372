#include "collectors/cuda/scanner.hpp"

#include <algorithm>
#include <set>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/sysfs/files.hpp"
#include "collectors/host/sysfs/pci_address.hpp"

namespace accelstat::cuda {
namespace {

std::vector<std::string> bound_addresses(const std::filesystem::path& sysfs) {
  std::vector<std::string> addresses;
  for (const auto& link : sysfs::entries(sysfs / "bus/pci/drivers/nvidia")) {
    if (const auto address = parse_pci_address(link.filename().native()))
      addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace

Setup GpuScanner::describe(const std::string& address) const {
  const auto folder = host_.sysfs / "bus/pci/drivers/nvidia" / address;
  const auto found = known_.find(address);
  const auto [model, uuid, index, minor] = found != known_.end() ? found->second : Known{};
  return {host_,
          {address, "nvidia", "nvidia", model.empty() ? sysfs::attribute(folder / "device") : model,
           folder, uuid, index},
          session_,
          minor};
}

Inventory GpuScanner::scan(Time now, bool is_suspended) {
  const bool is_first = !bound_;
  if (auto bound = bound_addresses(host_.sysfs); bound != bound_) {
    bound_ = std::move(bound);
    listed_.clear();
    notes_.clear();
    has_whole_list_ = false;
    back_off_.reset();
  }
  const auto is_asleep = [this](const std::string& address) {
    return describe(address).gpu.is_suspended();
  };
  if (!has_whole_list_ && (is_first || !is_suspended) && std::ranges::none_of(*bound_, is_asleep) &&
      (back_off_.is_due(now) || session_->is_started())) {
    ask_nvml(now);
  }

  Inventory inventory{.notes = notes_};
  std::set<std::string> addresses = listed_;
  addresses.insert(bound_->begin(), bound_->end());
  std::vector<Offer> offers;
  for (const std::string& address : addresses) {
    offers.push_back(make_offer(describe(address)));
    inventory.found.push_back(address + offers.back().key);
  }
  inventory.offers = [offers](const OptionValues&) { return offers; };
  if (!addresses.empty() &&
      !(host::shows_host_pids(host_.procfs) && host::shows_our_pids(host_.procfs))) {
    inventory.notes.push_back(
        {"NVML's busy time is unattributed, as its pids mean nothing here; "
         "run the daemon in the host's pid namespace",
         true, &kUseHostPids});
  }
  return inventory;
}

void GpuScanner::ask_nvml(Time now) {
  using namespace std::chrono_literals;
  back_off_.note_failure(now, 1s, 10min);
  notes_.clear();
  const auto gpus = session_->list();
  if (!gpus) {
    notes_.push_back({gpus.error().message,
                      !bound_->empty() || gpus.error().reason != Reason::absent,
                      gpus.error().remedy});
    return;
  }
  has_whole_list_ = true;
  for (std::size_t index = 0; index < gpus->size(); ++index) {
    const auto& [model, address, uuid, minor] = gpus->at(index);
    if (address) {
      listed_.insert(*address);
      known_[*address] = {model, uuid, std::to_string(index), minor};
      continue;
    }
    has_whole_list_ = has_whole_list_ && nvml::is_lasting(address.error());
    notes_.push_back({fmt::format("NVML's GPU {} ({}) is not measured: {}", index,
                                  model.empty() ? "unnamed" : model, address.error().message),
                      true, address.error().remedy});
  }
}

}  // namespace accelstat::cuda
