#include "collectors/host/proc/pod_names.hpp"

#include <fmt/core.h>

#include <chrono>
#include <map>

#include "common/base/text.hpp"

namespace accelstat::host {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kShortId = 12;
/// The kubelet cuts a link's name to this, which shortens the id in it.
constexpr std::size_t kLongestName = 255;

std::string_view uid_in(std::string_view pod) {
  take_until(pod, '_');
  take_until(pod, '_');
  return pod;
}

std::string_view pod_in(std::string_view link) {
  return link.substr(0, std::min(link.find('_'), kLongestName - 4));
}

std::string_view short_id_in(std::string_view link) {
  return link.substr(link.rfind('-') + 1, kShortId);
}

bool lacks_name(const Workload& workload) {
  return workload.pod.empty() || (!workload.container_id.empty() && workload.container.empty());
}

/// A pod's folder has CONTAINER/N.log for the Nth start of each container. By container, the last.
std::map<std::string, std::string> newest_logs(const std::filesystem::path& pod) {
  std::map<std::string, std::string> logs;
  for (const auto& container : entries_of(pod)) {
    std::optional<std::uint64_t> last;
    for (const auto& log : entries_of(container)) {
      last = std::max(last, parse_decimal(log.stem().native()));
    }
    if (last) logs[container.filename()] = fmt::format("{}.log", *last);
  }
  return logs;
}

}  // namespace

bool awaits_name(const Workload& workload) {
  return !workload.pod_uid.empty() && !workload.container_id.empty() &&
         workload.container == workload.container_id.substr(0, kShortId);
}

/// Links are not followed, as they may dangle or lead out of our mount.
void PodNames::Listing::refresh() {
  const FileStamp stamp = stamp_of(folder_, Links::follow).value_or(FileStamp{});
  if (stamp == stamp_) return;
  // Two changes within a tick of the kernel's clock leave one stamp.
  const auto age = std::chrono::system_clock::now().time_since_epoch() - (stamp.changed_ns * 1ns);
  stamp_ = std::chrono::abs(age) > 20ms ? std::optional{stamp} : std::nullopt;
  names_.clear();
  for (const auto& entry : entries_of(folder_)) {
    const std::string name = entry.filename();
    names_.emplace(key_of_(name), name);
  }
}

std::vector<std::string_view> PodNames::Listing::under(std::string_view key) const {
  std::vector<std::string_view> names;
  for (auto [each, end] = names_.equal_range(key); each != end; ++each)
    names.emplace_back(each->second);
  return names;
}

PodNames::PodNames(const std::filesystem::path& rootfs)
    : logs_(rootfs / "var/log"),
      pods_(logs_ / "pods", uid_in),
      links_by_pod_(logs_ / "containers", pod_in),
      links_by_id_(logs_ / "containers", short_id_in) {}

Workload PodNames::name(const Workload& workload) {
  Workload named = workload;
  // A container's id alone is never looked up: a user may give a group the id of another's.
  if (!named.pod_uid.empty()) {
    look_up(named);
    if (lacks_name(named)) {
      for (Listing* listing : {&pods_, &links_by_pod_}) listing->refresh();
      look_up(named);
    }
    if (named.pod.empty()) {
      links_by_id_.refresh();
      look_up(named);
    }
    if (lacks_name(named) && !named.pod.empty()) name_starting_container(named);
  }
  if (named.pod.empty()) named.pod = named.pod_uid;
  if (named.container.empty()) named.container = named.container_id.substr(0, kShortId);
  return named;
}

/// The kubelet starts a pod's containers one at a time, and links each one's log only after it has
/// started. So a container with no link yet is the one whose log no link points to.
void PodNames::name_starting_container(Workload& workload) {
  const std::string pod =
      fmt::format("{}_{}_{}", workload.pod_namespace, workload.pod, workload.pod_uid);
  auto unlinked = newest_logs(logs_ / "pods" / pod);
  if (unlinked.empty()) return;
  // After the logs: if ours has no link even now, the next container had not started then.
  links_by_pod_.refresh();
  look_up(workload);
  if (!lacks_name(workload)) return;
  for (const std::string_view link : links_by_pod_.under(pod_in(workload.pod))) {
    if (link.size() == kLongestName) return;  // it may be ours, with the id cut off
    std::error_code gone;
    const auto log = read_symlink(logs_ / "containers" / link, gone);
    std::erase_if(unlinked, [&](const auto& each) {
      return log.native().ends_with(fmt::format("/{}/{}/{}", pod, each.first, each.second));
    });
  }
  if (unlinked.size() == 1) workload.container = unlinked.begin()->first;
}

void PodNames::look_up(Workload& workload) const {
  for (std::string_view rest : pods_.under(workload.pod_uid)) {
    workload.pod_namespace = take_until(rest, '_');
    workload.pod = take_until(rest, '_');
  }
  const auto links = workload.pod.empty()
                         ? links_by_id_.under(workload.container_id.substr(0, kShortId))
                         : links_by_pod_.under(pod_in(workload.pod));
  for (const std::string_view link : links) {
    if (!link.ends_with(".log")) continue;
    std::string_view rest = link.substr(0, link.size() - 4);
    const std::string_view pod = take_until(rest, '_');
    const std::string_view space = take_until(rest, '_');
    const std::size_t hyphen = rest.rfind('-');
    const std::string_view id = hyphen != std::string_view::npos ? rest.substr(hyphen + 1) : "";
    const bool is_ours = pod == workload.pod && space == workload.pod_namespace;
    // Within a known pod, little of the id is enough.
    const bool is_enough =
        id.size() >= kShortId || (is_ours && !id.empty() && link.size() == kLongestName);
    if (!is_enough || !workload.container_id.starts_with(id) ||
        !(is_ours || workload.pod.empty())) {
      continue;
    }
    workload.pod_namespace = space;
    workload.pod = pod;
    workload.container = rest.substr(0, hyphen);
  }
}

}  // namespace accelstat::host
