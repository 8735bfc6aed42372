#include "collectors/dpa/taping_reader.hpp"

#include <algorithm>

namespace accelstat::dpa {
namespace {

/// With zeros where the struct has padding.
template <class Info>
void append_infos(std::string& bytes, std::span<const Info> infos) {
  constexpr std::size_t kUsed = offsetof(Info, name) + sizeof(Name);
  for (const Info& info : infos)
    bytes.append(bytes_of(info), 0, kUsed).append(sizeof info - kUsed, '\0');
}

template <class Record>
Bytes bytes_in(std::span<const Record> records) {
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

std::uint32_t size_of(const auto& range) { return static_cast<std::uint32_t>(range.size()); }

std::uint64_t id_or_every(std::optional<std::uint32_t> id) { return id ? *id : tape::kEveryId; }

}  // namespace

class TapingReader::Tap final : public CounterSource {
 public:
  Tap(TapingReader& tape, CounterSource& card, Time now) : tape_(tape), card_(card), now_(now) {}

  Result<std::span<const Cumulative>> cumulative() override {
    auto rows = card_.cumulative();
    if (rows) tape_.write(tape::Type::cumulative, "", bytes_in(*rows));
    return rows;
  }

  Result<std::span<const Event>> events(std::uint32_t process) override {
    auto buffer = card_.events(process);
    if (buffer) tape_.write_events(process, *buffer);
    return buffer;
  }

  [[nodiscard]] std::uint32_t event_capacity() const override { return card_.event_capacity(); }
  bool has_process(std::uint32_t process) override { return card_.has_process(process); }
  std::uint32_t timer_kilohertz() override { return kilohertz_ = card_.timer_kilohertz(); }
  [[nodiscard]] Time time_of_reading(Time /*now*/) const override { return now_; }

  [[nodiscard]] tape::Poll poll() const {
    return {nanoseconds_of(now_), kilohertz_, event_capacity()};
  }

 private:
  TapingReader& tape_;
  CounterSource& card_;
  Time now_;

  std::uint32_t kilohertz_ = 0;
};

TapingReader::TapingReader(std::unique_ptr<Reader> reader, const Counting& counting)
    : reader_(std::move(reader)),
      unsent_(
          bytes_of(tape::Heading{tape::kMagic, tape::kVersion, counting.type,
                                 id_or_every(counting.process), id_or_every(counting.thread)})) {}

void TapingReader::write(tape::Type type, std::string_view head, Bytes rest) {
  unsent_.append(bytes_of(tape::Header{type, size_of(head) + size_of(rest)})).append(head);
  unsent_.append(rest.begin(), rest.end());
}

void TapingReader::note_lists(std::span<const ProcessInfo> processes,
                              std::span<const ThreadInfo> threads) {
  std::string lists = bytes_of(tape::Lists{size_of(processes), size_of(threads)});
  append_infos(lists, processes);
  append_infos(lists, threads);
  if (lists != last_lists_) write(tape::Type::lists, lists);
  last_lists_ = std::move(lists);
}

void TapingReader::write_events(std::uint32_t process, std::span<const Event> buffer) {
  std::vector<Event>& last = last_events_[process];
  const auto first =
      static_cast<std::size_t>(std::ranges::mismatch(buffer, last).in1 - buffer.begin());
  std::size_t end = buffer.size();
  while (end > first && end <= last.size() && buffer[end - 1] == last[end - 1]) --end;
  write(tape::Type::events,
        bytes_of(tape::Events{process, size_of(buffer), static_cast<std::uint32_t>(first), 0}),
        bytes_in(buffer.subspan(first, end - first)));
  last.assign(buffer.begin(), buffer.end());
}

Result<void> TapingReader::collect(Sink& sink, CounterSource& source, Roster& roster) {
  Tap tap{*this, source, sink.now()};
  auto collected = reader_->collect(sink, tap, roster);
  std::string poll = bytes_of(tap.poll());
  for (const auto& [id, process] : roster.processes()) {
    poll += bytes_of(tape::State{id, static_cast<std::uint32_t>(process.arming)});
  }
  write(tape::Type::poll, poll);
  sink.capture()->append("counters.dpa", std::exchange(unsent_, {}));
  return collected;
}

void TapingReader::forget(Roster& roster) {
  write(tape::Type::baseline, "");
  reader_->forget(roster);
}

Result<void> TapingReader::prepare(CounterSource& source, Process& process) {
  Tap tap{*this, source, {}};
  auto prepared = reader_->prepare(tap, process);
  write(tape::Type::arming, bytes_of(process.id));
  return prepared;
}

}  // namespace accelstat::dpa
