#include "collectors/dpa/collector.hpp"

#include <algorithm>
#include <utility>

#include "collectors/dpa/counters.hpp"
#include "collectors/dpa/taping_reader.hpp"

namespace accelstat::dpa {
namespace {

/// A list with the names that a recording is to have. If there is one, the list lies in `copy`.
template <class Info>
Result<std::span<const Info>> as_saved(Sink& sink, Result<std::span<const Info>> list,
                                       std::vector<Info>& copy) {
  if (!list || sink.capture() == nullptr) return list;
  copy.assign(list->begin(), list->end());
  for (Info& info : copy) {
    const std::string name = sink.capture()->saved_name(text_of(info.name));
    info.name = {};
    name.copy(info.name.data(), info.name.size());
  }
  return copy;
}

class DpaCollector final : public Collector {
 public:
  DpaCollector(const Doca& doca, std::string address, const Options& options)
      : doca_(doca),
        address_(std::move(address)),
        counting_(options.counting),
        roster_(counting_, options.workloads),
        // NOLINTNEXTLINE(*.NewDeleteLeaks): the member owns it
        reader_(make_reader(counting_)),
        counters_(counting_) {}

  Result<void> start(Sink& /*sink*/) override {
    return Session::open(doca_, address_, counting_.type, counting_.event_samples)
        .map([this](std::unique_ptr<Session> session) { session_ = std::move(session); });
  }

  Result<void> read(Sink& sink) override {
    if (tape_ == nullptr && sink.capture() != nullptr) begin_tape();
    if (auto caught_up = catch_up(sink); !caught_up) return caught_up;
    const auto conflict = counters_.conflict(roster_);
    if (conflict && counting_.is_brief) return Failure{*conflict};

    const auto obstacle = counters_.arm(card(sink));
    if (!obstacle) return Failure{obstacle.error()};
    announce();
    if (conflict || *obstacle) sink.health().degraded(conflict ? *conflict : **obstacle);
    return {};
  }

  Result<void> restart(Sink& sink) override {
    return catch_up(sink)
        .and_then([&] { return counters_.clear(card(sink)); })
        .and_then([&] { return counters_.arm(card(sink)); })
        .map([](const auto& /*obstacle, which the next read reports*/) {});
  }

  Result<void> stop(Sink& sink, Stop why) override {
    // After a failure the counters run on, so that nothing is lost by the time we are back.
    const bool will_return = why == Stop::failure && !counting_.is_brief;
    const Result<void> disarmed = will_return ? Result<void>{} : disarm(sink, why == Stop::request);
    session_.reset();
    if (why == Stop::request) taking_baseline_ = true;
    return disarmed;
  }

  bool configure(const OptionValues& values) override {
    roster_.set_workloads(values.get<Options>().workloads);
    return true;
  }

 private:
  Counters::Card card(Sink& sink) { return {sink, *session_, roster_, *reader_}; }

  void begin_tape() {
    auto taping = std::make_unique<TapingReader>(std::move(reader_), counting_);
    tape_ = taping.get();
    reader_ = std::move(taping);
  }

  /// Learns who is on the card and what is armed, and reports all that has been counted.
  Result<void> catch_up(Sink& sink) {
    const auto is_unarmed = [](const auto& entry) { return entry.second.arming == Arming::none; };
    return read_lists(sink)
        .map([&] { counters_.survey(card(sink)); })
        .and_then([&] {
          // An id that is found unarmed may have changed hands since the lists were read. Armed
          // under the old name, its work would count again under the new one.
          return std::ranges::any_of(roster_.processes(), is_unarmed) ? read_lists(sink)
                                                                      : Result<void>{};
        })
        .and_then([&] { return card(sink).collect(); });
  }

  Result<void> read_lists(Sink& sink) {
    const auto threads = as_saved(sink, session_->threads(), saved_threads_);
    if (!threads) return Failure{threads.error()};
    // A thread's records outlast it, so take them while its name is still known.
    if (counting_.type == CounterType::event_tracer && !taking_baseline_ &&
        !roster_.has_same_threads(*threads)) {
      if (auto collected = card(sink).collect(); !collected) return collected;
    }
    const auto processes = as_saved(sink, session_->processes(), saved_processes_);
    if (!processes) return Failure{processes.error()};
    if (tape_ != nullptr) tape_->note_lists(*processes, *threads);
    roster_.update(sink, *processes, *threads);
    if (taking_baseline_) reader_->forget(roster_);
    taking_baseline_ = false;
    return {};
  }

  Result<void> disarm(Sink& sink, bool adopted_too) {
    const auto is_counted = [](const auto& entry) { return entry.second.is_counted(); };
    const bool knows_of_any = std::ranges::any_of(roster_.processes(), is_counted);
    if (!session_) {
      // An operator also means counters that we have never been able to look at.
      if (!knows_of_any && !adopted_too) return {};
      auto opened = start(sink);
      const bool is_shut_out = !opened && (opened.error().reason == Reason::denied ||
                                           opened.error().reason == Reason::unsupported);
      if (!opened) return is_shut_out && !knows_of_any ? Result<void>{} : opened;
    }
    // A card whose reads fail may still let go of the counters that we know of.
    const auto caught_up = catch_up(sink);
    const auto disarmed = counters_.disarm(card(sink), adopted_too);
    std::ignore = card(sink).collect();
    return disarmed && adopted_too ? caught_up : disarmed;
  }

  /// Makes the series of the owners that are newly counted, so that their first work is a rise.
  void announce() {
    for (auto& [id, process] : roster_.processes()) {
      if (!process.is_counted() || process.announced) continue;
      process.announced = true;
      // With one thread chosen, the zeros of other processes would be untrue.
      if (!counting_.thread) reader_->meter().add(process.owner(), {});
    }
    for (Thread& thread : roster_.threads()) {
      if (thread.announced || !thread.process->is_counted()) continue;
      thread.announced = true;
      reader_->meter().add(thread.owner(), {});
    }
  }

  Doca doca_;
  std::string address_;
  Counting counting_;
  Roster roster_;
  std::unique_ptr<Reader> reader_;
  TapingReader* tape_ = nullptr;  ///< the reader, if it is such a one
  std::vector<ProcessInfo> saved_processes_;
  std::vector<ThreadInfo> saved_threads_;
  Counters counters_;
  std::unique_ptr<Session> session_;
  bool taking_baseline_ = true;
};

}  // namespace

Offer offer_for(const Doca& doca, const std::string& address, const Options& options) {
  const Counting& counting = options.counting;
  // One busy thread can fill the tracer's buffer in a tenth of a second.
  const bool traces = counting.type == CounterType::event_tracer;
  return {.device = {.id = address,
                     .vendor = "nvidia",
                     .driver = "mlx5_fwctl",
                     .id_space = IdSpace::device},
          .collector = std::string{kName},
          .make = [=] { return std::make_unique<DpaCollector>(doca, address, options); },
          .key = fmt::format("{} {} {} {} {}", traces, counting.event_samples,
                             counting.process.value_or(UINT32_MAX),
                             counting.thread.value_or(UINT32_MAX), counting.rearm_for_new_threads),
          .longest_interval = traces ? std::chrono::milliseconds{5} : Duration::max()};
}

}  // namespace accelstat::dpa
