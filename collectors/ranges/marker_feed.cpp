#include "collectors/ranges/marker_feed.hpp"

namespace accelstat::ranges {

Result<std::unique_ptr<MarkerFeed>> MarkerFeed::open(const Host& host, bool keeps_spans) {
  std::unique_ptr<MarkerFeed> feed{new MarkerFeed{host, keeps_spans}};
  auto instance = host::TraceInstance::create(host, host::TraceInstance::Use::markers);
  if (!instance) return Failure{instance.error()};
  feed->instance_ = *std::move(instance);
  if (auto read = feed->read_format(); !read) return Failure{read.error()};
  auto pump = host::TracePump::start([&self = *feed] {
    const std::lock_guard lock{self.mutex_};
    return self.read();
  });
  if (!pump) return Failure{pump.error()};
  feed->pump_ = *std::move(pump);
  return feed;
}

Result<void> MarkerFeed::read_format() {
  return instance_->format({"ftrace", "print"})
      .and_then([this](const host::EventFormat& format) -> Result<void> {
        if (!format.fields.contains("common_pid") || !format.fields.contains("buf")) {
          return fail(Reason::unsupported, "the format of ftrace/print lacks common_pid or buf");
        }
        event_id_ = format.id;
        thread_field_ = format.fields.at("common_pid");
        text_field_ = format.fields.at("buf");
        return {};
      });
}

Result<MarkerFeed::Batch> MarkerFeed::take(bool is_last) {
  const std::lock_guard lock{mutex_};
  read();
  if (is_last) pairing_.abandon_all();
  batch_.losses = pairing_.take_losses();
  return outcome_.map([this](Time) { return std::exchange(batch_, {}); });
}

host::TracePump::Watch MarkerFeed::read() {
  if (!outcome_) return {};
  now_ = Clock::now();
  outcome_ = instance_->read([this](const host::TraceRecord& record) { take_record(record); });
  return {instance_->descriptors(), instance_->holds_back()};
}

void MarkerFeed::take_record(const host::TraceRecord& record) {
  if (record.time_ns < opened_ns_) return;
  if (record.lost > 0) {
    batch_.lost_events += record.lost;
    pairing_.abandon_all();
    return;
  }
  if (record.bytes.size() < 2 || load<std::uint16_t>(record.bytes.data()) != event_id_) return;
  const auto marker = parse_marker(text_field_.text_in(record.bytes).value_or(""));
  if (!marker || marker->is_on_socket) return;
  if (const host::IdentityPtr who =
          proc_->find_thread(thread_field_.number_in(record.bytes).value_or(0), now_)) {
    pairing_.add(record.time_ns, who, *marker);
  }
}

void MarkerFeed::count(const Paired& range) {
  if (keeps_spans_) batch_.spans.add(range.who, range.span());
  if (range.kind == timeline::Kind::marker) return;
  (range.kind == timeline::Kind::range ? batch_.sums : batch_.async_sums)
      .add({range.who, range.channel, range.tag}, {1, range.nanoseconds});
}

}  // namespace accelstat::ranges
