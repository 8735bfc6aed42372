#include "daemon/control/selection.hpp"

#include <fmt/format.h>

#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/text.hpp"

namespace accelstat::control {
namespace {

std::string listed(std::set<std::string> names) {
  names.erase("");
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

std::string names_in(const Targets& targets, std::string Target::* field) {
  std::set<std::string> names;
  for (const Target& target : targets) names.insert(target.*field);
  return listed(names);
}

/// People leave out a UUID's prefix, and change its case.
std::string bare_uuid(std::string_view uuid) {
  const std::string lower = lower_case(uuid);
  return lower.substr(lower.starts_with("gpu-") ? 4 : 0);
}

std::string id_named(const std::string& name, const Targets& known, const Directory& directory) {
  if (std::ranges::count(known, name, &Target::device) > 0) return name;
  for (const auto& [id, names] : directory) {
    if (!names.uuid.empty() && bare_uuid(names.uuid) == bare_uuid(name)) return id;
  }
  return parse_pci_address(name).value_or(name);
}

Result<Targets> of_vendor(const std::string& vendor, Targets targets, const Directory& directory) {
  if (vendor.empty()) return targets;
  std::set<std::string> vendors;
  std::erase_if(targets, [&](const Target& target) {
    const auto names = directory.find(target.device);
    return names == directory.end() ||
           *vendors.insert(names->second.vendor).first != lower_case(vendor);
  });
  if (!targets.empty()) return targets;
  return fail(Reason::absent, "no device of the vendor {}; there is: {}", in_quotes(vendor),
              listed(vendors));
}

Result<Targets> of_collector(const std::string& collector, Targets targets,
                             std::string_view place) {
  if (collector.empty()) return targets;
  const std::string names = names_in(targets, &Target::collector);
  std::erase_if(targets, [&](const Target& target) { return target.collector != collector; });
  if (!targets.empty()) return targets;
  return fail(Reason::absent, "no collector {}{}; there is: {}", in_quotes(collector), place,
              names);
}

Result<Targets> of_devices(const Request& request, const Targets& known,
                           const Directory& directory) {
  if (request.devices.empty()) return of_collector(request.collector, known, "");
  Targets chosen;
  for (const std::string& name : request.devices) {
    const std::string id = id_named(name, known, directory);
    Targets own = known;
    std::erase_if(own, [&](const Target& target) { return target.device != id; });
    if (own.empty()) {
      return fail(Reason::absent, "unknown device {}; there is: {}", in_quotes(name),
                  names_in(known, &Target::device));
    }
    auto targets = of_collector(request.collector, std::move(own), " on " + id);
    if (!targets) return targets;
    chosen.merge(*targets);
  }
  return chosen;
}

}  // namespace

Result<Targets> select_targets(const Request& request, Targets known, const Directory& directory) {
  return of_vendor(request.vendor, std::move(known), directory).and_then([&](const Targets& left) {
    return of_devices(request, left, directory);
  });
}

}  // namespace accelstat::control
