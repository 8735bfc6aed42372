// Each thread has four 64-bit totals, which reads do not clear.

#include <algorithm>
#include <utility>

#include "collectors/dpa/reader.hpp"

namespace accelstat::dpa {
namespace {

/// Busy seconds come last, as they are absent until the timer's frequency is known.
constexpr std::array kMeasures{
    Measure{Quantity::cycles, Method::exact}, Measure{Quantity::instructions, Method::exact},
    Measure{Quantity::executions, Method::exact}, Measure{Quantity::busy_seconds, Method::exact}};

/// What a register reads when its device has dropped off the bus.
bool is_garbage(const Cumulative& row) {
  return std::max({row.ticks, row.cycles, row.instructions, row.executions}) == ~std::uint64_t{0};
}

bool has_fallen(const Cumulative& before, const Cumulative& now) {
  return now.ticks < before.ticks || now.cycles < before.cycles ||
         now.instructions < before.instructions || now.executions < before.executions;
}

class CumulativeReader final : public Reader {
 public:
  Result<void> collect(Sink& sink, CounterSource& source, Roster& roster) override {
    const auto rows = source.cumulative();
    if (!rows) return Failure{rows.error()};
    declare(sink, source);

    const std::span<Thread> threads = roster.threads();
    std::size_t next = 0;
    std::uint64_t garbage = 0;
    for (const Cumulative& row : *rows) {
      // The rows nearly always come in the order of the thread list.
      const bool in_order = next < threads.size() && threads[next].last.thread == row.thread &&
                            threads[next].last.process == row.process;
      Thread* thread = in_order ? &threads[next] : roster.find(row.process, row.thread);
      if (thread == nullptr) continue;  // not wanted, or born since the list was read
      next = static_cast<std::size_t>(thread - threads.data()) + 1;
      if (thread->process->arming == Arming::foreign) continue;
      if (is_garbage(row)) {
        ++garbage;
      } else {
        count(*thread, row);
      }
    }
    bill_usage();
    sink.health().loss("bad_record", garbage);
    if (kilohertz_ == 0) sink.health().loss("untimed", std::exchange(untimed_, 0));
    if (garbage > 0) {
      sink.health().degraded(
          {Reason::corrupt, "counters read as all ones; see the kernel's log for mlx5 errors"});
    }
    return {};
  }

  void forget(Roster& roster) override {
    for (Thread& thread : roster.threads()) thread.needs_baseline = true;
  }

  Result<void> prepare(CounterSource& /*source*/, Process& /*process*/) override { return {}; }

  [[nodiscard]] Meter meter() const override { return meter_; }

 private:
  void declare(Sink& sink, CounterSource& source) {
    if (const std::uint32_t kilohertz = source.timer_kilohertz(); kilohertz != 0) {
      kilohertz_ = kilohertz;
      sink.record(kTimerFrequency, {}, kilohertz * 1e3);
    }
    meter_ = sink.meter(
        {kEngine, std::span{kMeasures}.first(kMeasures.size() - (kilohertz_ == 0 ? 1 : 0))});
    usage_ = kilohertz_ != 0 ? sink.usage({kEngine, Method::exact}) : std::nullopt;
  }

  void count(Thread& thread, const Cumulative& row) {
    Cumulative before = std::exchange(thread.last, row);
    const bool is_baseline = std::exchange(thread.needs_baseline, false);
    if (is_baseline) return;
    // A reset, or a new thread under an old id and name. Either way all that it shows is new. No
    // rise is too large: a long run may show only once it has ended.
    if (has_fallen(before, row)) before = {};

    Work work;
    work[Quantity::cycles] = row.cycles - before.cycles;
    work[Quantity::instructions] = row.instructions - before.instructions;
    work[Quantity::executions] = row.executions - before.executions;
    work[Quantity::busy_seconds] = thread.time.nanoseconds(row.ticks - before.ticks, kilohertz_);
    if (kilohertz_ == 0 && row.ticks > before.ticks)
      untimed_ += std::max<std::uint64_t>(work[Quantity::executions], 1);
    if (work.sum() != 0) meter_.add(thread.owner(), work);

    if (thread.process != user_) bill_usage();
    user_ = thread.process;
    used_ns_ += work[Quantity::busy_seconds];
  }

  /// Once for a run of one process's threads, of which there may be thousands.
  void bill_usage() {
    if (usage_ && used_ns_ > 0)
      usage_->add(user_->owner(), amount_of(Quantity::usage_seconds, used_ns_));
    user_ = nullptr;
    used_ns_ = 0;
  }

  Meter meter_{};
  std::optional<Meter> usage_;
  const Process* user_ = nullptr;
  std::uint64_t used_ns_ = 0;  ///< by that process, and not yet billed
  std::uint64_t untimed_ = 0;  ///< executions of this poll
  std::uint32_t kilohertz_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_cumulative_reader() { return std::make_unique<CumulativeReader>(); }

}  // namespace accelstat::dpa
