// Each process has a buffer of schedule-in and schedule-out records.

#include "collectors/dpa/reader.hpp"

namespace accelstat::dpa {
namespace {

// Sampled, as whatever runs while a buffer is full goes unseen.
constexpr std::array kTracerMeasures{Measure{Quantity::cycles, Method::sampled},
                                     Measure{Quantity::instructions, Method::sampled},
                                     Measure{Quantity::executions, Method::sampled},
                                     Measure{Quantity::busy_seconds, Method::sampled}};

class EventReader final : public Reader {
 public:
  explicit EventReader(const Counting& counting) : counting_(counting) {}

  Result<void> collect(Sink& sink, CounterSource& source, Roster& roster) override {
    meter_ = sink.meter({kEngine, kTracerMeasures});
    usage_ = sink.usage({kEngine, Method::sampled});
    for (const char* reason : {"bad_record", "buffer_full"}) sink.health().loss(reason, 0);
    last_read_ = std::exchange(this_read_, source.time_of_reading(sink.now()));
    for (auto& [id, process] : roster.processes()) {
      std::ignore = sink.keep_going();
      // One that another program has just stopped may still hold records that we have not seen.
      if (process.arming == Arming::foreign || (!process.events && !process.is_counted())) continue;
      const auto buffer = source.events(id);
      if (!buffer && source.has_process(id)) return Failure{buffer.error()};
      if (buffer) collect_from(sink, roster, process, *buffer, source.event_capacity());
    }
    if (const std::uint32_t kilohertz = source.timer_kilohertz(); kilohertz != 0) {
      sink.record(kTimerFrequency, {}, kilohertz * 1e3);
    }
    return {};
  }

  void forget(Roster& roster) override {
    for (auto& [id, process] : roster.processes()) process.events.reset();
  }

  Result<void> prepare(CounterSource& source, Process& process) override {
    process.is_full = process.was_full = false;
    return source.events(process.id).map([&](auto buffer) {
      process.events.emplace().reset(buffer);
    });
  }

  [[nodiscard]] Meter meter() const override { return meter_; }

 private:
  void collect_from(Sink& sink, Roster& roster, Process& process, std::span<const Event> buffer,
                    std::uint32_t capacity) {
    // What a buffer holds at the first look may be hours old, from a former owner of the id.
    if (!process.events) process.events.emplace().reset(buffer);

    const EventLog::News news = process.events->read(buffer, capacity);
    if (!news.executions.empty()) align_clock(news.executions.back());
    for (const Execution& execution : news.executions) {
      if (counting_.thread.value_or(execution.thread) != execution.thread) continue;
      Thread* thread = roster.find(process.id, execution.thread);
      report(sink, thread != nullptr ? thread->owner() : process.owner(), execution);
    }
    sink.health().loss("bad_record", news.bad_pairs);

    // One that we have re-armed may look full of what it kept, and still have all its room.
    const bool full = news.full && (news.has_records || process.arming == Arming::adopted);
    if (full && !process.is_full) sink.health().loss("buffer_full", 1);
    process.is_full = full;
    process.needs_rearm = process.needs_rearm || full;
  }

  /// Nothing tells the DPA's time, but a new execution ended between the last read and this one.
  /// The first guess stands until it is plainly wrong, as a changing one would shuffle executions.
  void align_clock(const Execution& newest) {
    const std::uint64_t guess =
        nanoseconds_of(this_read_) - ((newest.start_microseconds + newest.microseconds) * 1000);
    const std::uint64_t doubt =
        growth(nanoseconds_of(last_read_), nanoseconds_of(this_read_)) + 1'000'000'000;
    if (!to_host_ns_ || std::min(guess - *to_host_ns_, *to_host_ns_ - guess) > doubt)
      to_host_ns_ = guess;
  }

  void report(Sink& sink, const Owner& owner, const Execution& execution) const {
    Work work;
    work[Quantity::cycles] = execution.cycles;
    work[Quantity::instructions] = execution.instructions;
    work[Quantity::executions] = 1;
    work[Quantity::busy_seconds] = execution.microseconds * 1000;
    meter_.add(owner, work);
    if (usage_) {
      usage_->add({owner.process, {}, owner.workload},
                  amount_of(Quantity::usage_seconds, work[Quantity::busy_seconds]));
    }
    if (sink.timeline() != nullptr) {
      sink.timeline()->add(
          owner, {timeline::Kind::execution,
                  "execution",
                  execution.start_microseconds * 1000,
                  work[Quantity::busy_seconds],
                  {{"cycles", execution.cycles}, {"instructions", execution.instructions}},
                  to_host_ns_.value_or(0)});
    }
    sink.record(kExecutionTimes, {}, static_cast<double>(execution.microseconds) / 1e6);
  }

  Counting counting_;
  Meter meter_{};
  std::optional<Meter> usage_;
  Time last_read_;
  Time this_read_;
  std::optional<std::uint64_t> to_host_ns_;
};

}  // namespace

std::unique_ptr<Reader> make_event_reader(const Counting& counting) {
  return std::make_unique<EventReader>(counting);
}

}  // namespace accelstat::dpa
