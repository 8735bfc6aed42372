#include "collectors/host/proc/cgroup.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

using Text = std::string_view;

constexpr Text kHex = "0123456789abcdef";

bool is_made_of(Text text, Text letters) {
  return !text.empty() && text.find_first_not_of(letters) == Text::npos;
}

Text without_suffix(Text text, Text suffix) {
  return text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0));
}

/// From "podUID", or from systemd's "kubepods-CLASS-podUID.slice". Empty for any other group.
std::string pod_uid_in(Text group) {
  if (group.find("kubepods") != Text::npos && group.ends_with(".slice")) {
    group = without_suffix(group.substr(group.rfind('-') + 1), ".slice");
  }
  std::string uid{group.starts_with("pod") ? group.substr(3) : ""};
  std::ranges::replace(uid, '_', '-');
  // A static pod has a hash instead.
  const bool is_uid = uid.size() == 36 && is_made_of(uid, "-0123456789abcdef");
  return is_uid || (uid.size() == 32 && is_made_of(uid, kHex)) ? uid : "";
}

/// From "ID", "RUNTIME-ID" or "RUNTIME-ID.scope". Not from a monitor's "RUNTIME-conmon-ID".
Text container_id_in(Text group) {
  group = without_suffix(group, ".scope");
  for (const Text runtime :
       {"", "cri-containerd-", "crio-", "docker-", "libpod-", "libpod-payload-", "nerdctl-"}) {
    const Text id = group.starts_with(runtime) ? group.substr(runtime.size()) : "";
    if (id.size() == 64 && is_made_of(id, kHex)) return id;
  }
  return {};
}

/// From slurm/uid_N/job_ID on cgroup v1, and from slurmstepd.scope/job_ID on v2.
Text slurm_job_in(Text grandparent, Text parent, Text group) {
  const bool is_v1 =
      (grandparent == "slurm" || grandparent.starts_with("slurm_")) && parent.starts_with("uid_");
  const bool is_v2 = parent == "slurmstepd.scope" || parent.ends_with("_slurmstepd.scope");
  if ((is_v1 || is_v2) && group.starts_with("job_") && parse_decimal(group.substr(4))) {
    return group.substr(4);
  }
  return is_v2 && is_opaque_job_id(group) ? group : "";
}

/// A container or virtual machine with a whole system inside, and so groups of every kind.
std::optional<Workload> system_container_in(Text parent, Text group) {
  constexpr Text kLxc = "lxc.payload.";
  if (group.starts_with(kLxc)) return Workload{.container = std::string{group.substr(kLxc.size())}};
  if (parent == "lxc" || parent == "lxc.payload") return Workload{.container = std::string{group}};
  const bool is_machine = (group.starts_with("machine-") && group.ends_with(".scope")) ||
                          group.starts_with("systemd-nspawn@");
  return is_machine ? std::optional{Workload{.unit = std::string{group}}} : std::nullopt;
}

Workload workload_at(Text path) {
  Text unit;
  Text parent;
  Text grandparent;
  bool is_users_own = false;
  while (!path.empty()) {
    const Text group = take_until(path, '/');
    // containerd may write a pod and its container as one group, "SLICE:RUNTIME:ID".
    const std::string uid = is_users_own ? "" : pod_uid_in(group.substr(0, group.find(':')));
    if (!uid.empty()) {
      const bool is_joined = group.find(':') != Text::npos;
      const Text container = is_joined ? group.substr(group.rfind(':') + 1) : take_until(path, '/');
      return {.pod_uid = uid, .container_id = std::string{container_id_in(container)}};
    }
    if (const Text id = container_id_in(group); !id.empty()) {
      return {.container_id = std::string{id}};
    }
    if (auto system = system_container_in(parent, group); system && !is_users_own) return *system;
    if (const Text job = slurm_job_in(grandparent, parent, group); !job.empty() && !is_users_own) {
      return {.slurm_job_id = std::string{job}};
    }
    if (unit.empty() && (group.ends_with(".service") || group.ends_with(".scope"))) unit = group;
    is_users_own = is_users_own || (group.starts_with("user@") && group.ends_with(".service"));
    grandparent = std::exchange(parent, group);
  }
  return {.unit = std::string{unit}};
}

}  // namespace

bool is_opaque_job_id(std::string_view text) {
  return text.starts_with('s') &&
         is_made_of(text.substr(1), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

Workload workload_in(Text text) {
  // On cgroup v1 there is a line for each hierarchy, and a runtime may use only some of them.
  const auto rank = [](const Workload& workload) {
    return std::tuple{!workload.pod_uid.empty(), !workload.slurm_job_id.empty(),
                      !(workload.container_id + workload.container).empty(),
                      !workload.unit.empty()};
  };
  Workload best;
  while (!text.empty()) {
    Text line = without_suffix(take_until(text, '\n'), " (deleted)");
    take_until(line, ':');
    take_until(line, ':');
    if (Workload found = workload_at(line); rank(found) > rank(best)) best = std::move(found);
  }
  return best;
}

}  // namespace accelstat::host
