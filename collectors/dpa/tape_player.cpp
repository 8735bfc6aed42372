#include "collectors/dpa/tape_player.hpp"

#include <algorithm>
#include <set>

#include "collectors/dpa/reader.hpp"
#include "collectors/dpa/tape_format.hpp"

namespace accelstat::dpa {
namespace {

/// Takes `count` records from the front of `bytes`; absent if there are not so many.
template <class Record>
std::optional<std::vector<Record>> take_records(Bytes& bytes, std::size_t count) {
  if (bytes.size() / sizeof(Record) < count) return std::nullopt;
  std::vector<Record> records(count);
  for (Record& record : records) {
    record = load<Record>(bytes.data());
    bytes = bytes.subspan(sizeof record);
  }
  return records;
}

template <class Record>
std::optional<Record> take_record(Bytes& bytes) {
  const auto records = take_records<Record>(bytes, 1);
  return records ? std::optional{records->front()} : std::nullopt;
}

template <class Record>
std::optional<std::vector<Record>> take_rest(Bytes& bytes) {
  return take_records<Record>(bytes, (bytes.size() + sizeof(Record) - 1) / sizeof(Record));
}

Counting counting_of(const tape::Heading& heading) {
  const auto only = [](std::uint64_t id) {
    return id <= UINT32_MAX ? std::optional{static_cast<std::uint32_t>(id)} : std::nullopt;
  };
  return {.type = heading.type, .process = only(heading.process), .thread = only(heading.thread)};
}

/// Stands in for the card, before the reader that counted it.
class Player final : private CounterSource {
 public:
  Player(const Counting& counting, Sink& sink)
      // NOLINTNEXTLINE(*.NewDeleteLeaks): the member owns it
      : sink_(sink), roster_(counting, {}), reader_(make_reader(counting)) {}

  /// Returns false if the payload does not fit the type. One of a later type is skipped.
  bool play(tape::Type type, Bytes payload) {
    switch (type) {
      case tape::Type::lists:
        return play_lists(payload);
      case tape::Type::baseline:
        reader_->forget(roster_);
        return true;
      case tape::Type::cumulative:
        rows_ = take_rest<Cumulative>(payload);
        return rows_.has_value();
      case tape::Type::events:
        return play_events(payload);
      case tape::Type::poll:
        return play_poll(payload);
      case tape::Type::arming:
        return play_arming(payload);
    }
    return true;
  }

 private:
  bool play_lists(Bytes payload) {
    const auto lists = take_record<tape::Lists>(payload);
    const auto processes =
        lists ? take_records<ProcessInfo>(payload, lists->processes) : std::nullopt;
    const auto threads =
        processes ? take_records<ThreadInfo>(payload, lists->threads) : std::nullopt;
    if (threads) roster_.update(sink_, *processes, *threads);
    return threads.has_value();
  }

  bool play_events(Bytes payload) {
    const auto head = take_record<tape::Events>(payload);
    const auto changed = take_rest<Event>(payload);
    if (!head || !changed) return false;
    std::vector<Event>& buffer = buffers_[head->process];
    const std::size_t end = head->first_changed + changed->size();
    if (head->first_changed > buffer.size() || end > head->total ||
        head->total > std::max(end, buffer.size())) {
      return false;
    }
    buffer.resize(head->total);
    std::ranges::copy(*changed, buffer.begin() + head->first_changed);
    were_read_.insert(head->process);
    return true;
  }

  bool play_poll(Bytes payload) {
    const auto poll = take_record<tape::Poll>(payload);
    const auto states = take_rest<tape::State>(payload);
    if (!poll || !states || poll->time_ns > INT64_MAX) return false;
    for (const auto& [id, arming] : *states) {
      if (arming > static_cast<std::uint32_t>(Arming::gone)) return false;
      if (Process* process = find(id)) process->arming = static_cast<Arming>(arming);
    }
    poll_ = *poll;
    // A read that failed on the card is missing here, and ends this poll as it did then.
    std::ignore = reader_->collect(sink_, *this, roster_);
    rows_.reset();
    were_read_.clear();
    return true;
  }

  bool play_arming(Bytes payload) {
    const auto id = take_record<std::uint32_t>(payload);
    if (Process* process = id ? find(*id) : nullptr)
      std::ignore = reader_->prepare(*this, *process);
    were_read_.clear();
    return id.has_value();
  }

  Process* find(std::uint32_t id) {
    const auto found = roster_.processes().find(id);
    return found != roster_.processes().end() ? &found->second : nullptr;
  }

  Result<std::span<const Cumulative>> cumulative() override {
    if (!rows_) return fail(Reason::absent, "not read");
    return std::span<const Cumulative>{*rows_};
  }

  Result<std::span<const Event>> events(std::uint32_t process) override {
    if (!were_read_.contains(process)) return fail(Reason::absent, "not read");
    return std::span<const Event>{buffers_.at(process)};
  }

  [[nodiscard]] std::uint32_t event_capacity() const override { return poll_.event_capacity; }
  bool has_process(std::uint32_t /*process*/) override { return false; }
  std::uint32_t timer_kilohertz() override { return poll_.timer_kilohertz; }
  [[nodiscard]] Time time_of_reading(Time /*now*/) const override { return time_at(poll_.time_ns); }

  Sink& sink_;
  Roster roster_;
  std::unique_ptr<Reader> reader_;
  tape::Poll poll_{};
  std::optional<std::vector<Cumulative>> rows_;
  std::map<std::uint32_t, std::vector<Event>> buffers_;  ///< by process
  std::set<std::uint32_t> were_read_;                    ///< since the last poll
};

template <class Record>
Result<Record> read_at(const File& file, std::uint64_t offset) {
  std::array<char, sizeof(Record)> bytes{};
  return file.read(offset, bytes).and_then([&](std::span<char> read) -> Result<Record> {
    if (read.size() == bytes.size()) return load<Record>(bytes.data());
    return fail(Reason::corrupt, "{}: is cut off at byte {}", file.path().native(),
                offset + read.size());
  });
}

Result<tape::Heading> read_heading(const File& file) {
  auto heading = read_at<tape::Heading>(file, 0);
  const std::string& path = file.path().native();
  if (heading && heading->magic != tape::kMagic) {
    return fail(Reason::corrupt, "{}: is not a DPA recording from accelstat record", path);
  }
  if (heading &&
      (heading->version != tape::kVersion || heading->type > CounterType::event_tracer)) {
    return fail(Reason::unsupported,
                "{}: is of version {}, with counters of type {}; upgrade accelstat", path,
                heading->version, static_cast<std::uint32_t>(heading->type));
  }
  return heading;
}

}  // namespace

bool is_tape(Bytes start) {
  return start.size() >= tape::kMagic.size() &&
         std::ranges::equal(start.first(tape::kMagic.size()), tape::kMagic);
}

Result<void> replay(const File& file, Sink& sink, const File::Progress& progress) {
  const auto heading = read_heading(file);
  if (!heading) return Failure{heading.error()};
  Player player{counting_of(*heading), sink};
  std::vector<char> payload;
  for (std::uint64_t offset = sizeof(tape::Heading); offset < file.stamp().size;) {
    const auto header = read_at<tape::Header>(file, offset);
    if (!header) return Failure{header.error()};
    const auto refuse = [&](std::string_view why) {
      return fail(Reason::corrupt, "{}: record at byte {}: {}", file.path().native(), offset, why);
    };
    const std::uint64_t size = sizeof(tape::Header) + header->size;
    if (header->size > tape::kLargestRecord) return refuse("is larger than any card's");
    if (offset + size > file.stamp().size) return refuse("is cut off");
    payload.resize(header->size);
    const auto read = file.read(offset + sizeof(tape::Header), payload);
    if (!read) return Failure{read.error()};
    if (!player.play(header->type, *read)) return refuse("does not fit its type");
    if (!progress(size)) return fail(Reason::busy, "{}: not read to its end", file.path().native());
    offset += size;
  }
  return {};
}

}  // namespace accelstat::dpa
