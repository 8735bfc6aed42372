#include "probes/ranges/daemon_link.hpp"

namespace accelstat::ranges {

using wire::Drop;
using wire::make;

DaemonLink::DaemonLink() { link_.find_socket(); }

void DaemonLink::drop_unsent() {
  const std::span<const char> unsent = link_.take_unsent();
  probes::for_each<wire::Ranges>(
      unsent, [this](const wire::Ranges& lost) { drops_[link_.why_alone()] += lost.completed; });
  probes::for_each<wire::Dropped>(
      unsent, [this](const wire::Dropped& lost) { drops_[lost.reason] += lost.count; });
}

void DaemonLink::catch_up() {
  link_.listen([this](std::span<const char> packet) {
    probes::for_each<wire::Timeline>(
        packet, [this](const wire::Timeline& said) { has_timeline_ = said.is_written != 0; });
  });

  if (link_.descriptor() >= 0) return;
  drop_unsent();
  is_connected_ = !link_.was_refused() && link_.connect(wire::Platform::ranges);
  if (is_connected_) has_timeline_ = true;
}

void DaemonLink::report(const Harvest& harvest, std::uint64_t deadline) {
  for (const auto& [key, sum] : harvest.sums.by_key) sums_.add(key, sum);
  drops_ += harvest.drops;
  const bool was_connected = is_connected_;
  const Drop why_alone = link_.why_alone();
  catch_up();
  if (was_connected && is_connected_) {
    send_all(harvest.records, deadline);
  } else {
    drop_sums(link_.descriptor() >= 0 ? why_alone : link_.why_alone());
  }
  is_connected_ = link_.descriptor() >= 0;
}

void DaemonLink::report_drops(std::uint64_t deadline) {
  for (int tries = 0; tries < probes::kLastTries; ++tries) {
    if (link_.descriptor() < 0) {
      drop_unsent();
      drop_sums(link_.why_alone());
      if (drops_[Drop::refused] == 0 || !link_.connect(wire::Platform::ranges)) return;
    }
    const bool is_sent = send_drops(deadline) && link_.flush_by(deadline);
    is_connected_ = link_.descriptor() >= 0;
    if (is_sent || is_connected_) return;
  }
}

/// A daemon counts only what was done while it ran.
void DaemonLink::drop_sums(Drop reason) {
  for (const auto& [key, sum] : sums_.by_key) drops_[reason] += sum.completed;
  sums_.by_key.clear();
  drops_[Drop::timeline] = 0;
}

void DaemonLink::send_all(const std::vector<Record>& records, std::uint64_t deadline) {
  const bool has_room = send_sums(deadline) && send_drops(deadline) && link_.flush_by(deadline);
  if (!has_timeline_) return;
  const std::size_t sent = has_room ? send_records(records, deadline) : 0;
  drops_[Drop::timeline] += records.size() - sent;
  if (send_drops(deadline)) link_.flush_by(deadline);
}

template <class Head>
bool DaemonLink::send(Head head, std::string_view text, std::uint64_t deadline) {
  head.header.size = static_cast<std::uint16_t>(sizeof head + text.size());
  if (link_.room() < head.header.size && !link_.flush_by(deadline)) return false;
  link_.add(head);
  link_.add_bytes(text);
  return true;
}

bool DaemonLink::send_sums(std::uint64_t deadline) {
  for (auto& sums = sums_.by_key; !sums.empty();) {
    auto& [key, sum] = *sums.begin();
    const std::uint64_t nanoseconds = std::min(sum.nanoseconds, wire::kMostNanoseconds);
    const auto head = make<wire::Ranges>(static_cast<std::uint16_t>(key.tag.size()), key.channel,
                                         key.thread, sum.completed, nanoseconds);
    if (!send(head, key.tag, deadline)) return false;
    sum = {0, sum.nanoseconds - nanoseconds};
    if (sum.nanoseconds == 0) sums.erase(sums.begin());
  }
  return true;
}

bool DaemonLink::send_drops(std::uint64_t deadline) {
  for (std::uint32_t index = 0; index < wire::kDropReasons; ++index) {
    const auto reason = static_cast<Drop>(index);
    if (drops_[reason] == 0) continue;
    if (!send(make<wire::Dropped>(0U, reason, 0U, drops_[reason]), "", deadline)) return false;
    drops_[reason] = 0;
  }
  return true;
}

std::size_t DaemonLink::send_records(const std::vector<Record>& records, std::uint64_t deadline) {
  std::size_t sent = 0;
  std::string text;
  for (const Record& record : records) {
    text.clear();
    for (const std::string* part :
         {&record.tag, &record.payload, &record.function, &record.device}) {
      text.append(*part) += '\0';
    }
    const auto head = make<wire::Range>(static_cast<std::uint16_t>(text.size()), record.channel,
                                        record.thread.id, record.start_ns, record.nanoseconds,
                                        static_cast<std::uint32_t>(record.kind), record.level);
    const bool begins_packet = sent == 0 || link_.room() < sizeof head + text.size();
    if ((begins_packet && !link_.has_slack_by(deadline)) || !send(head, text, deadline)) break;
    ++sent;
  }
  return sent;
}

}  // namespace accelstat::ranges
