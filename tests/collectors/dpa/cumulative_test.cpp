#include "collectors/dpa/roster.hpp"
#include "collectors/dpa/scanner.hpp"
#include "collectors/model/ticks.hpp"
#include "collectors/simulated/doca_status.hpp"
#include "tests/collectors/dpa/card_fixture.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/scripted.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {

namespace doca = simulated::doca;

TEST_CASE("ticks: the remainder is carried so that nothing drifts") {
  TickConverter time;
  std::uint64_t total = 0;
  for (int i = 0; i < 3'000; ++i) total += time.nanoseconds(1, 3);
  CHECK(total == 1'000'000'000);
  CHECK(time.nanoseconds(7, 0) == 0);
  CHECK(time.nanoseconds(1, 1000) == 8'000);
  CHECK(time.nanoseconds(31'250'000ULL * 86'400 * 365, 31'250) == 86'400ULL * 365 * 1'000'000'000);
}

TEST_CASE_METHOD(Recording, "dpa: of an id that is listed twice the first name counts") {
  dpa::Roster roster{{}, {}};
  const std::array<dpa::ProcessInfo, 2> listed{{{1, 1, {"new"}}, {1, 1, {"old"}}}};
  const dpa::ThreadInfo thread{1, 7, {"worker"}};
  const Meter meter = sink.meter({"dpa", kCycles});
  roster.update(sink, std::span{listed}.last(1), {&thread, 1});
  meter.add(roster.threads()[0].owner(), cycles(1));
  roster.update(sink, listed, {&thread, 1});
  meter.add(roster.threads()[0].owner(), cycles(10));
  CHECK(scrape().count("accelstat_thread_cycles_total") == 1);
  CHECK(scrape().sum("accelstat_thread_cycles_total", {{"process_name", "new"}}) == 10);
}

TEST_CASE_METHOD(Polled,
                 "dpa: a real BlueField-3's figures are 51.5 s and 0.0779 instructions a cycle") {
  // Measured with dpa-statistics, in jukebox03/thrift_dpumesh_extended.
  spawn(0);
  assign();
  card.threads().front().totals = {51'500'000, 92'700'000'000, 7'220'000'000, 7'314};
  poll();
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_thread_busy_seconds_total") == 51.5);
  CHECK(fmt::format("{:.4f}", page.sum("accelstat_thread_instructions_total") /
                                  page.sum("accelstat_thread_cycles_total")) == "0.0779");
  CHECK(page.sum("accelstat_timer_frequency_hertz") == 1e6);
  CHECK(page.count("accelstat_measurement_info", {{"engine", "dpa"}, {"method", "exact"}}) == 5);
  CHECK(page.sum("accelstat_process_usage_seconds_total") == 51.5);
}

TEST_CASE_METHOD(Polled,
                 "dpa: id 0 and empty or repeated or unterminated names each get their series") {
  card.spawn(0, "PROCESS_0");
  card.spawn_thread(0, 5, "EH_0_5_5");
  card.spawn_thread(0, 6, "EH_0_5_5");
  card.spawn(2, "PROCESS_0");
  card.spawn(3, "seventeen_bytes\xD0\xBF\xD0\xBF");
  card.spawn_thread(3, 0, "");
  assign();
  CHECK(scrape().count("accelstat_process_cycles_total") == 3);
  CHECK(scrape().count("accelstat_thread_cycles_total") == 3);

  card.run(0, 5, some_work(1));
  card.run(0, 6, some_work(2));
  card.run(3, 0, some_work(7));
  poll();
  CHECK(total("thread", {{"process_id", "0"}, {"thread_id", "6"}, {"thread_name", "EH_0_5_5"}}) ==
        some_work(2));
  CHECK(total("process", {{"process_id", "0"}}).cycles == some_work(3).cycles);
  CHECK(total("thread", {{"process_name", "seventeen_bytesп"}, {"thread_id", "0"}}) ==
        some_work(7));
  CHECK(total("workload", {{"unit", "unattributed"}}) == card.done);
}

TEST_CASE_METHOD(Polled,
                 "dpa: an idle card is healthy and its processes are armed as they appear") {
  assign();
  CHECK(status().state == State::running);
  CHECK(scrape().count("accelstat_device_busy_seconds_total") == 0);  // the timer is not known yet
  for (const std::uint32_t id : {4, 9}) {
    spawn(id);
    poll();
    card.spawn_thread(id, 77);
    card.run(id, 0, some_work());
    card.run(id, 77, some_work());  // before we have seen it: it counts from zero
  }
  poll();
  CHECK(total() == card.done);
  CHECK(status().errors.sum() == 0);
  CHECK(card.resets == 0);
}

TEST_CASE_METHOD(Polled, "dpa: seconds wait for the timer's frequency") {
  card.timer_kilohertz = 0;
  spawn(1);
  assign();
  card.run(1, 0, some_work());
  poll();
  CHECK(scrape().count("accelstat_thread_busy_seconds_total") +
            scrape().count("accelstat_timer_frequency_hertz") ==
        0);
  CHECK(total().cycles == card.done.cycles);
  CHECK(scrape().sum("accelstat_collector_losses_total", {{"reason", "untimed"}}) ==
        card.done.executions);
  card.timer_kilohertz = 31'250;
  poll();
  CHECK(total("thread") == card.done);
}

TEST_CASE_METHOD(Polled,
                 "dpa: running counters are adopted from a baseline and left running at exit") {
  spawn(1);
  spawn(2);
  card.start(1, DpaCard::kCumulative);
  card.run(1, 0, some_work(1000));
  assign();
  card.run(1, 0, some_work());
  poll();
  CHECK(total() == some_work());

  SECTION("exit") {
    device.shut_down();
    CHECK(is_armed(1));
  }
  SECTION("but a stop or a pause disarms them too") {
    assign(GENERATE(State::stopped, State::paused));
    CHECK_FALSE(is_armed(1));
  }
  CHECK_FALSE(is_armed(2));
  CHECK(card.handles == 0);
  CHECK(card.resets == 0);
}

TEST_CASE_METHOD(Polled, "dpa: what a profiler counts during a pause is not ours") {
  spawn(1);
  assign();
  card.run(1, 0, some_work());  // since the last poll
  assign(State::paused);
  REQUIRE(card.start(1, DpaCard::kCumulative) == doca::kSuccess);
  card.run(1, 0, some_work(1000));
  assign(State::stopped, Command::retry);
  CHECK(is_armed(1));  // a second hold does not take the profiler's counters
  assign();
  card.run(1, 0, some_work());
  poll();
  CHECK(total("thread").cycles == some_work(2).cycles);
}

TEST_CASE_METHOD(Polled, "dpa: an outside stop or reset is a loss and counting goes on") {
  spawn(1);
  assign();
  card.run(1, 0, some_work(5));
  poll();
  SECTION("a stop keeps the totals") { card.stop(DpaCard::kAll, DpaCard::kCumulative); }
  SECTION("a reset clears them") { card.reset(DpaCard::kAll, DpaCard::kCumulative); }
  poll();
  card.run(1, 0, some_work(9));
  poll();
  CHECK(total("thread") == card.done);
  CHECK(losses("interrupted") == 1);
}

TEST_CASE_METHOD(Polled, "dpa: a reused id is a new owner") {
  spawn(1, "first");
  assign();
  card.run(1, 0, some_work(2));
  poll();
  card.end_process(1);
  spawn(1, "second");
  card.start(1, DpaCard::kCumulative);
  card.run(1, 0, some_work(3));  // already past its predecessor
  poll();
  CHECK(total("process", {{"process_name", "first"}}) == some_work(2));
  CHECK(total("process", {{"process_name", "second"}}) == some_work(3));

  card.end_thread(1, 0);
  card.spawn_thread(1, 0, "named");
  card.run(1, 0, some_work(4));
  poll();
  CHECK(total() == card.done);
  time += 1001h;
  poll();
  CHECK(scrape().count("accelstat_thread_cycles_total") == 1);
}

TEST_CASE_METHOD(Polled, "dpa: an id that changes hands in the middle of a poll counts once") {
  spawn(1, "first");
  assign();
  meanwhile = [&, lists = card.process_lists, replaced = false]() mutable {
    if (replaced) card.run(1, 0, some_work());
    if (card.process_lists == lists || std::exchange(replaced, true)) return;
    card.end_process(1);
    spawn(1, "second");
  };
  poll();
  meanwhile = [] {};
  poll();
  CHECK(card.counted.executions > 0);
  CHECK(total() == card.counted);
  CHECK(total("process", {{"process_name", "first"}}) == DpaWork{});
}

TEST_CASE_METHOD(Polled, "dpa: another's tracer is left alone until a restart takes it over") {
  spawn(1);
  spawn(2);
  card.start(1, DpaCard::kTracer);
  assign();
  card.run(2, 0, some_work());
  poll();
  CHECK(status().state == State::busy);
  CHECK_THAT(status().last_error, has("event-tracer") && has("accelstat restart"));
  CHECK(total() == some_work());  // the other process counts meanwhile

  assign(State::stopped);
  CHECK(is_armed(1));
  assign({}, Command::restart);
  CHECK(status().state == State::running);
  card.run(1, 0, some_work());
  poll();
  CHECK(total() == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: a restart clears the card and keeps the totals") {
  spawn(1);
  assign();
  card.run(1, 0, some_work(2));
  assign({}, Command::restart);
  CHECK(card.threads().front().totals == DpaWork{});
  card.run(1, 0, some_work(3));
  poll();
  CHECK(total("thread") == card.done);
  CHECK(losses("interrupted") == 0);
}

TEST_CASE_METHOD(Polled, "dpa: failed reads lose nothing and garbage is dropped") {
  spawn(1);
  assign();
  SECTION("an error that DOCA does not list") { card.faults.reads = 99; }
  SECTION("more records than there is room for") { card.faults.overstates_counts = true; }
  card.run(1, 0, some_work());
  poll();
  CHECK(status().state == State::failed);
  CHECK(card.handles == 0);
  card.run(1, 0, some_work());

  card.faults = {.reads_all_ones = true};
  poll();
  CHECK(losses("bad_record") == 1);
  CHECK(status().state == State::failed);
  CHECK(total() == DpaWork{});
  card.faults = {};
  poll();
  CHECK(total() == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: a stop frees the counters of a collector that is failing") {
  spawn(1);
  assign();
  card.faults.reads = doca::kDriver;
  poll();
  REQUIRE(is_armed(1));
  assign(State::stopped);
  CHECK_FALSE(is_armed(1));
  CHECK_THAT(status().last_error, has("may still be running"));  // it cannot see whether others are

  card.faults = {};
  assign(State::stopped, Command::retry);
  CHECK(status().last_error.empty());
}

TEST_CASE_METHOD(Polled,
                 "dpa: a stop frees counters that the collector has never been able to see") {
  spawn(1);
  card.start(1, DpaCard::kCumulative);
  card.faults.reads = doca::kDriver;
  assign();
  card.faults = {};
  assign(State::stopped);
  CHECK_FALSE(is_armed(1));
}

TEST_CASE_METHOD(Polled, "dpa: all are armed at once whenever arming one does not work") {
  spawn(1);
  assign();
  card.quirks.ignores_single_process = true;
  spawn(2);
  poll();
  CHECK(is_armed(2));

  options.counting.process = 2;
  assign();
  CHECK_THAT(status().last_error, has("cannot be used with a process id"));
  CHECK_FALSE(is_armed(1));
}

TEST_CASE_METHOD(Polled,
                 "dpa: a card that never tells its state counts as it does for the sample") {
  card.quirks.hides_state = true;
  card.quirks.ignores_single_process = GENERATE(false, true);
  card.quirks.start_clears_totals = GENERATE(false, true);
  spawn(1);
  if (GENERATE(false, true)) card.start(DpaCard::kAll, DpaCard::kCumulative);  // a killed daemon's
  spawn(2);
  assign();
  const auto work = [&](std::uint64_t size) {
    for (DpaCard::Thread& thread : card.threads()) card.run(thread, some_work(size));
    poll();
  };
  work(3);
  spawn(3);
  poll();
  work(5);
  CHECK(status().state == State::running);
  CHECK(losses("interrupted") == 0);

  card.reset(DpaCard::kAll, DpaCard::kCumulative);  // as the sample does when it ends
  poll();
  work(7);
  CHECK(losses("interrupted") == 3);
  CHECK(total("thread") == card.done);
  assign(State::stopped);
  CHECK(status().last_error.empty());
  CHECK_FALSE((is_armed(1) || is_armed(2) || is_armed(3)));
}

TEST_CASE_METHOD(Polled, "dpa: one chosen process on such a card is armed again after a reset") {
  card.quirks.hides_state = true;
  options.counting.process = 1;
  spawn(1);
  assign();
  poll();
  card.reset(DpaCard::kAll, DpaCard::kCumulative);
  poll();
  card.run(1, 0, some_work());
  poll();
  CHECK(losses("interrupted") == 1);
  CHECK(total() == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: another's tracer on such a card is busy until a restart") {
  card.quirks.hides_state = true;
  spawn(1);
  card.start(DpaCard::kAll, DpaCard::kTracer);
  assign();
  CHECK(status().state == State::busy);
  CHECK(card.processes.at(1).type == DpaCard::kTracer);
  assign({}, Command::restart);
  card.run(1, 0, some_work());
  poll();
  CHECK(total() == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: a visit to such a card leaves the daemon's counters running") {
  card.quirks.hides_state = true;
  options.counting.is_brief = true;
  spawn(1);
  card.start(DpaCard::kAll, DpaCard::kCumulative);
  assign();
  card.run(1, 0, some_work());
  poll();
  CHECK(total() == card.done);
  device.shut_down();
  CHECK(is_armed(1));
}

TEST_CASE_METHOD(Polled, "dpa: a sub-function under the card's address does not hide the card") {
  card.faults.capability = doca::kNotFound;  // it has no fwctl node
  DpaCard& parent = machine->add_card(card_address);
  parent.spawn(1, "app");
  parent.spawn_thread(1, 0);
  assign();
  parent.run(1, 0, some_work());
  poll();
  CHECK(total() == some_work());
}

TEST_CASE_METHOD(Polled, "dpa: it survives a driver unbind") {
  spawn(1);
  assign();
  card.run(1, 0, some_work(5));
  poll();
  card.unbind();
  poll();
  CHECK(card.handles == 0);
  poll();
  CHECK_THAT(status().last_error, has("no device at " + card_address));
  card.faults.unbound = false;
  spawn(1);
  poll();
  card.run(1, 0, some_work(9));
  poll();
  CHECK(total("thread") == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: a refusal names its remedy") {
  const auto refusal = [&](std::uint32_t error) {
    card.faults.capability = error;
    assign();
    return std::string{name_of(status().state)} + ": " + status().last_error;
  };
  CHECK_THAT(refusal(doca::kOperatingSystem),
             has("denied: ") && has("DOCA_ERROR_OPERATING_SYSTEM") && has("root"));
  CHECK_THAT(refusal(doca::kNotFound), has("failed: ") && has("modprobe mlx5_fwctl"));
  CHECK_THAT(refusal(doca::kNotSupported), has("unsupported: ") && has("firmware"));
}

TEST_CASE_METHOD(Polled, "dpa: the choice can be narrowed to a process and a thread") {
  spawn(0, "app", 2);
  spawn(1, "app", 2);
  options.counting.process = 0;
  options.counting.thread = 1;
  assign();
  for (DpaCard::Thread& thread : card.threads()) card.run(thread, some_work(1 + thread.id));
  assign({}, Command::restart);
  CHECK(total() == some_work(2));
  CHECK_FALSE(is_armed(1));
}

TEST_CASE_METHOD(Polled, "dpa: a reload maps names to workloads without stopping the counters") {
  spawn(1, "filter");
  assign();
  card.run(1, 0, some_work(1));
  poll();
  card.quirks.start_clears_totals = true;  // which would show a new start
  options.workloads["filter"] = {.pod_namespace = "net", .pod = "filter-0"};
  assign();
  CHECK(card.threads().front().totals == some_work(1));
  card.run(1, 0, some_work(2));
  poll();
  CHECK(total("workload", {{"unit", "unattributed"}}) == some_work(1));
  CHECK(total("workload", {{"namespace", "net"}, {"pod", "filter-0"}}) == some_work(2));
  CHECK(total("thread") == card.done);
}

TEST_CASE_METHOD(Polled, "dpa: re-arming for new threads is an option for cards that miss them") {
  card.quirks.misses_later_threads = true;
  options.counting.rearm_for_new_threads = GENERATE(false, true);
  spawn(1);
  assign();
  card.spawn_thread(1, 1);
  poll();
  card.run(1, 1, some_work());
  poll();
  CHECK(total() == (options.counting.rearm_for_new_threads ? some_work() : DpaWork{}));
}

TEST_CASE_METHOD(Polled, "dpa: discovery offers the capable cards and tells of the rest") {
  machine->add_card("0000:03:00.1");
  machine->add_card("0000:81:00.0").faults.capability = doca::kNotSupported;
  dpa::CardScanner scanner{[] { return dpa::bind_doca(doca::find_symbol); }};
  const auto offered = [&](Duration later) {
    std::string ids;
    OptionValues values;
    values.edit<dpa::Options>() = options;
    for (const Offer& offer : scanner.scan(time += later, false).offers(values)) {
      ids += offer.device.id.substr(5) + " ";
    }
    return ids;
  };
  CHECK(offered(1s) == "03:00.0 03:00.1 ");
  std::string notes;
  for (const Note& note : scanner.scan(time, false).notes) notes += note.text + "\n";
  CHECK_THAT(notes, has("loaded DOCA 3.0.0") && has("are one card") && has("0000:81:00.0: "));
  CHECK(card.handles == 0);

  for (DpaCard& each : machine->cards().first(2)) each.unbind();
  CHECK(offered(1s) == "03:00.0 03:00.1 ");
  CHECK(offered(dpa::CardScanner::kGrace) == "81:00.0 ");  // so that its state tells why
  options.devices = {"0000:05:00.0"};
  CHECK(offered(1s) == "05:00.0 ");
}

}  // namespace accelstat::test
