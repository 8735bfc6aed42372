#include "daemon/control/suspensions.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/base/json_depth.hpp"
#include "common/base/text.hpp"

namespace accelstat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, device, collector)

namespace control {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceNames, vendor, uuid)

namespace {

using StoredJson = nlohmann::json;

constexpr const char* kFileName = "holds.json";
constexpr int kFormat = 1;
constexpr std::size_t kMostPauses = 256;
constexpr int kDeepestFile = 16;

Origin origin_in(const StoredJson& entry) {
  return {entry.value("user", ""), entry.value("reason", "")};
}

StoredJson with_origin(StoredJson entry, const Origin& origin) {
  entry["user"] = origin.user;
  entry["reason"] = origin.reason;
  return entry;
}

/// What follows the words for a stop or a pause.
std::string origin_text(const Origin& origin) {
  if (origin.user.empty()) return "";
  return fmt::format(", by {}{}", origin.user,
                     origin.reason.empty() ? "" : ": " + in_quotes(origin.reason));
}

std::string duration_text(std::chrono::milliseconds time) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(time).count();
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{}m", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

Result<void> Suspensions::load() {
  const auto text = read_file(folder_ / kFileName, std::size_t{16} << 20U);
  if (!text) return text.error().reason == Reason::absent ? Result<void>{} : Failure{text.error()};
  try {
    if (json_depth(*text) > kDeepestFile) throw std::length_error{"it is nested too deep"};
    const StoredJson json = StoredJson::parse(*text);
    if (json.at("format") != kFormat) throw std::invalid_argument{"it is of a later format"};
    Record record;
    for (const StoredJson& entry : json.at("stops"))
      record.stops[entry.get<Target>()] = origin_in(entry);
    for (const StoredJson& entry : json.at("pauses")) {
      Pause& pause = record.pauses[entry.at("id").get<std::uint64_t>()];
      entry.at("targets").get_to(pause.targets);
      entry.at("has_holder").get_to(pause.has_holder);
      pause.origin = origin_in(entry);
      if (entry.contains("until_ms")) {
        pause.until = Date{Date::duration{entry.at("until_ms").get<std::int64_t>()}};
      }
    }
    directory_ = json.value("devices", Directory{});
    record_ = std::move(record);
    if (has_pauses()) last_id_ = record_.pauses.rbegin()->first;
    return {};
  } catch (const std::exception& error) {
    return fail(Reason::corrupt, "{}: {}", (folder_ / kFileName).native(), error.what());
  }
}

Result<void> Suspensions::commit(Record record) {
  StoredJson pauses = StoredJson::array();
  for (const auto& [id, pause] : record.pauses) {
    pauses.push_back(with_origin(
        {{"id", id}, {"targets", pause.targets}, {"has_holder", pause.has_holder}}, pause.origin));
    if (pause.until) pauses.back()["until_ms"] = pause.until->time_since_epoch().count();
  }
  StoredJson stops = StoredJson::array();
  for (const auto& [target, origin] : record.stops) stops.push_back(with_origin(target, origin));
  const StoredJson json{
      {"format", kFormat}, {"stops", stops}, {"pauses", pauses}, {"devices", directory_}};
  using std::filesystem::perms;
  auto saved = replace_file(folder_ / kFileName,
                            json.dump(-1, ' ', false, StoredJson::error_handler_t::replace) + "\n",
                            perms::owner_read | perms::owner_write);
  is_saved_ = saved.has_value();
  if (saved) record_ = std::move(record);
  return saved;
}

void Suspensions::learn(const Directory& present) {
  Directory known = present;
  for (const auto& [target, state] : states()) {
    const auto old = directory_.find(target.device);
    if (old == directory_.end()) continue;
    DeviceNames& names = known.insert(*old).first->second;
    // NVML is not asked about a GPU that is stopped.
    if (names.uuid.empty()) names.uuid = old->second.uuid;
  }
  directory_ = std::move(known);
}

Result<void> Suspensions::stop(const Targets& targets, const Origin& origin) {
  Record record = record_;
  for (const Target& target : targets) record.stops[target] = origin;
  return commit(std::move(record));
}

Result<void> Suspensions::release(const Targets& targets) {
  const std::map<Target, State> before = states();
  for (const Target& target : targets) {
    record_.stops.erase(target);
    for (auto& [id, pause] : record_.pauses) {
      if (!pause.has_holder) pause.targets.erase(target);
    }
  }
  std::erase_if(record_.pauses, [](const auto& entry) {
    return entry.second.targets.empty() && !entry.second.has_holder;
  });
  return before.empty() && is_saved_ ? Result<void>{} : commit(record_);
}

Result<Suspensions::Lease> Suspensions::pause(const Targets& targets, std::optional<Date> until,
                                              bool has_holder, const Origin& origin) {
  if (record_.pauses.size() >= kMostPauses) {
    return fail(Reason::busy, "{} pauses are in force already; accelstat start ends the timed ones",
                kMostPauses);
  }
  Lease lease{++last_id_, {}};
  if (has_holder) {
    const std::filesystem::path path = lock_file(lease.id);
    ::unlink(path.c_str());  // the holder of an expired pause may still lock a file of this name
    lease.lock = Descriptor{::open(path.c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (!lease.lock || ::flock(lease.lock.get(), LOCK_EX | LOCK_NB) != 0) {
      return fail_errno(errno, path.native());
    }
  }
  Record record = record_;
  record.pauses[lease.id] = {targets, until, has_holder, origin};
  if (auto saved = commit(std::move(record)); !saved) return Failure{saved.error()};
  return lease;
}

void Suspensions::cancel(std::uint64_t pause) {
  // It ends even if that cannot be saved; a next daemon would then hold to it until its time is up.
  record_.pauses.erase(pause);
  ::unlink(lock_file(pause).c_str());
  std::ignore = commit(record_);
}

bool Suspensions::expire(Date now) {
  std::vector<std::uint64_t> ended;
  for (const auto& [id, pause] : record_.pauses) {
    if ((pause.until && *pause.until <= now) || (pause.has_holder && !has_living_holder(id))) {
      ended.push_back(id);
    }
  }
  for (const std::uint64_t id : ended) cancel(id);
  return !ended.empty();
}

std::filesystem::path Suspensions::lock_file(std::uint64_t pause) const {
  return folder_ / fmt::format("pause-{}.lock", pause);
}

bool Suspensions::has_living_holder(std::uint64_t pause) const {
  const Descriptor file{::open(lock_file(pause).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  // Being out of descriptors is no reason to take the counters back from a profiler.
  return file ? ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 : errno != ENOENT;
}

std::map<Target, State> Suspensions::states() const {
  std::map<Target, State> states;
  for (const auto& [target, origin] : record_.stops) states.emplace(target, State::stopped);
  for (const auto& [id, pause] : record_.pauses) {
    for (const Target& target : pause.targets) states.emplace(target, State::paused);
  }
  return states;
}

bool Suspensions::is_paused(const Target& target, bool by_holder_only) const {
  return std::ranges::any_of(record_.pauses, [&](const auto& entry) {
    return entry.second.targets.contains(target) && (entry.second.has_holder || !by_holder_only);
  });
}

std::string Suspensions::why(const Target& target, Date now) const {
  std::vector<std::string> reasons;
  if (record_.stops.contains(target))
    reasons.push_back("stopped until accelstat start" + origin_text(record_.stops.at(target)));
  const Pause* held = nullptr;
  const Pause* longest = nullptr;
  for (const auto& [id, pause] : record_.pauses) {
    if (!pause.targets.contains(target)) continue;
    if (pause.has_holder) {
      held = &pause;
    } else if (pause.until > (longest != nullptr ? longest->until : now)) {
      longest = &pause;
    }
  }
  if (held != nullptr) reasons.push_back("paused while a command runs" + origin_text(held->origin));
  if (longest != nullptr) {
    reasons.push_back(fmt::format("paused for {} more{}",
                                  duration_text(longest->until.value_or(now) - now),
                                  origin_text(longest->origin)));
  }
  return fmt::format("{}", fmt::join(reasons, "; "));
}

}  // namespace control
}  // namespace accelstat
