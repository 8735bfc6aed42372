#include "collectors/dpa/event_log.hpp"
#include "tests/collectors/dpa/card_fixture.hpp"
#include "tests/support/property.hpp"

namespace accelstat::test {
namespace {

using dpa::Event;
using dpa::Execution;
using Type = Event::Type;
using Executions = std::vector<Execution>;

/// As a card was seen to write it: no type, and a big-endian number for each pair.
Event observed(std::uint64_t time, std::uint16_t pair, std::uint32_t thread = 1) {
  return {time, time * 10,  static_cast<std::uint32_t>(time * 2), thread, __builtin_bswap16(pair),
          0,    Type::empty};
}

struct Traced : Polled {
  Traced() {
    options.counting.type = dpa::CounterType::event_tracer;
    card.quirks.documented_events = GENERATE(false, true);
    card.quirks.start_keeps_events = GENERATE(false, true);
  }
};

}  // namespace

TEST_CASE("event log: a buffer may begin on a schedule-out and end on a schedule-in") {
  dpa::EventLog log;
  std::vector buffer{observed(5, 1), observed(10, 2), observed(14, 2), observed(20, 3)};
  CHECK(log.read(buffer, 100).executions == Executions{{1, 10, 4, 40, 8}});
  CHECK(log.read(buffer, 100).executions.empty());
  SECTION("the next read repeats it") { buffer.push_back(observed(29, 3)); }
  SECTION("the next read has only the rest") { buffer = {observed(29, 3)}; }
  CHECK(log.read(buffer, 100).executions == Executions{{1, 20, 9, 90, 18}});
  CHECK(log.read(buffer, 100).executions.empty());
}

TEST_CASE("event log: documented records pair across other threads' and instructions wrap") {
  const std::vector<Event> buffer{{10, 1000, 0xFFFF'FFF0, 1, 7, 3, Type::in},
                                  {11, 50, 5, 2, 8, 3, Type::in},
                                  {12, 1900, 0x10, 1, 7, 3, Type::out},
                                  {15, 80, 9, 2, 8, 3, Type::out},
                                  {16, 90, 9, 2, 8, 4, Type::in},
                                  {17, 99, 9, 2, 8, 5, Type::out},  // of another run
                                  {}};
  CHECK(dpa::EventLog{}.read(buffer, 100).executions ==
        Executions{{1, 10, 2, 900, 0x20}, {2, 11, 4, 30, 4}});
}

TEST_CASE("event log: only new records are paired, unless the card has written over old ones") {
  dpa::EventLog log;
  std::vector buffer{observed(10, 1), observed(14, 1), Event{}, Event{}};
  CHECK(log.read(buffer, 100).paired == 2);
  CHECK(log.read(buffer, 100).paired == 0);
  buffer = {buffer[0], buffer[1], observed(20, 2), observed(25, 2)};
  CHECK(log.read(buffer, 100).paired == 2);
  buffer = {observed(30, 3), observed(31, 3), buffer[2], buffer[3]};
  CHECK(log.read(buffer, 100).executions == Executions{{1, 30, 1, 10, 2}});
}

TEST_CASE("event log: runs within one microsecond each count once") {
  dpa::EventLog log;
  std::vector<Event> buffer;
  for (std::uint16_t pair = 0; pair < 3; ++pair) {
    buffer.push_back({10, pair * 100UL, 0, 1, pair, 0, Type::empty});
    buffer.push_back({10, (pair * 100UL) + 50, 0, 1, pair, 0, Type::empty});
    CHECK(log.read(buffer, 100).executions.size() == 1);
  }
}

TEST_CASE("event log: unset and backward records give no work") {
  dpa::EventLog log;
  const std::vector buffer{observed(1ULL << 48U, 1), observed((1ULL << 48U) + 5, 1),
                           observed(30, 2), observed(20, 2)};
  const auto news = log.read(buffer, 100);
  CHECK(news.executions.empty());
  CHECK(news.bad_pairs == 1);
  CHECK(log.read(buffer, 100).bad_pairs == 0);
}

TEST_CASE("event log: it is full at its size or at the size that cards are known to stop at") {
  const auto is_full = [](std::uint16_t records, std::uint32_t capacity) {
    std::vector<Event> buffer(capacity);  // blank slots are no records
    for (std::uint16_t i = 0; i < records; ++i) buffer[i] = observed(1 + i, i / 2);
    return dpa::EventLog{}.read(buffer, capacity).full;
  };
  CHECK(is_full(100, 100));
  CHECK(is_full(2048, 8192));
  CHECK_FALSE(is_full(98, 100));
  CHECK_FALSE(is_full(2310, 8192));
}

TEST_CASE_METHOD(Traced, "dpa tracer: it gives the four quantities as sampled and a histogram") {
  spawn(1, "app", 2);
  spawn(2);
  assign();
  card.run(1, 0, some_work(1, 3));  // 125 microseconds each
  card.run(1, 1, some_work(80));
  card.run(2, 0, {2'000'000, 3'600'000'000, 3'500'000'000, 2});
  poll();
  poll();
  CHECK(total("thread") == card.done);
  CHECK(total("thread", {{"process_id", "1"}, {"thread_id", "1"}}) == some_work(80));

  const Scrape page = scrape();
  CHECK(page.count("accelstat_measurement_info", {{"method", "sampled"}}) == 5);
  CHECK(page.select("accelstat_process_usage_seconds_total") ==
        page.select("accelstat_process_busy_seconds_total"));
  CHECK(page.sum("accelstat_dpa_execution_seconds_bucket", {{"le", "0.000256"}}) == 3);
  CHECK(page.sum("accelstat_dpa_execution_seconds_bucket", {{"le", "1"}}) == 4);
  CHECK(page.sum("accelstat_dpa_execution_seconds_bucket", {{"le", "+Inf"}}) == 6);
  CHECK(page.sum("accelstat_dpa_execution_seconds_sum") == 4.010375);
}

TEST_CASE_METHOD(Traced, "dpa tracer: a full buffer is one loss and is re-armed") {
  options.counting.event_samples = GENERATE(20, 21);
  spawn(1);
  assign();
  for (int round = 1; round <= 3; ++round) {
    card.run(1, 0, some_work(1, 4));
    poll();
    CHECK(losses("buffer_full") == round - 1);
    card.run(1, 0, some_work(1, 50));
    poll();
    poll();
    CHECK(losses("buffer_full") == round);
    CHECK(total().executions == 10UL * round);
  }
  CHECK(total() == card.counted);
}

TEST_CASE_METHOD(Traced, "dpa tracer: old records are never counted") {
  spawn(1, "long ago");
  card.start(1, DpaCard::kTracer);
  card.run(1, 0, some_work(1, GENERATE(5, 5000)));
  SECTION("of a predecessor that was killed") {
    assign();
    poll();
  }
  SECTION("under a reused id") {
    card.end_process(1);
    assign();
    spawn(1, "new");
    poll();
  }
  card.run(1, 0, some_work());
  poll();
  CHECK(total() == some_work());
}

TEST_CASE_METHOD(Traced, "dpa tracer: another program's is read but not touched until a restart") {
  spawn(1);
  card.start(1, DpaCard::kTracer, 8192);
  assign();
  card.run(1, 0, some_work());
  card.spawn_thread(1, 1);
  poll();
  poll();
  CHECK(total() == some_work());
  CHECK(card.processes.at(1).capacity == 8192);
  CHECK(status().state == State::busy);

  assign({}, Command::restart);
  card.run(1, 1, some_work());
  poll();
  CHECK(status().state == State::running);
  CHECK(total() == card.done);
}

TEST_CASE_METHOD(Traced,
                 "dpa tracer: a new thread is traced and an ended one keeps its last runs") {
  spawn(1);
  assign();
  card.spawn_thread(1, 5, "late");
  poll();
  card.run(1, 5, some_work());
  card.end_thread(1, 5);
  poll();
  CHECK(total("thread", {{"thread_name", "late"}}) == some_work());
}

TEST_CASE_METHOD(Polled, "dpa: a reload can change the type of counter and the totals count on") {
  spawn(1);
  for (const auto type : {dpa::CounterType::cumulative, dpa::CounterType::event_tracer,
                          dpa::CounterType::cumulative}) {
    options.counting.type = type;
    assign();
    card.run(1, 0, some_work());
  }
  poll();
  CHECK(total("thread") == card.done);
}

TEST_CASE("dpa: under churn the totals are the card's own whatever its quirks") {
  check_property([] {
    const auto pick = [](int bound) { return *rc::gen::resize(100, rc::gen::inRange(0, bound)); };
    Polled polled;
    DpaCard& card = polled.card;
    card.timer_kilohertz = *rc::gen::element(1000, 31'250);
    card.quirks = {pick(2) == 0, pick(2) == 0, pick(2) == 0, pick(3) == 0, false};
    const std::uint32_t type = pick(2);
    polled.options.counting = {static_cast<dpa::CounterType>(type), 4000};
    polled.assign();

    std::uint32_t next_thread = 100;
    for (int steps = *rc::gen::inRange(1, 60); steps > 0; --steps) {
      const std::uint32_t id = pick(4);
      const bool alive = card.processes.at(id).alive;
      const int action = pick(8);
      // Work that ends or is cleared before a poll is lost in the card, so those wait for one.
      if (action < 4) polled.poll();
      if (action == 0 && alive) card.end_process(id);
      if (action <= 1 && !card.processes.at(id).alive) {
        polled.spawn(id, pick(2) == 0 ? "a" : "b", 1 + pick(2));
      }
      if (action == 2) card.reset(DpaCard::kAll, type);
      if (action == 3 && alive) card.spawn_thread(id, next_thread++);
      if (action < 4) polled.poll();
      if (action == 4) polled.assign({}, Command::restart);
      if (action == 5) polled.assign(State::stopped);
      if (action == 5 || action == 6) polled.assign();
      for (DpaCard::Thread& thread : card.threads()) {
        card.run(thread, some_work(1 + pick(9), pick(3)));
      }
    }
    polled.poll();
    const Scrape page = polled.scrape();
    for (const char* level : {"device", "process", "thread"}) {
      RC_ASSERT(work_in(page, card.timer_kilohertz, level) == card.done);
    }
    RC_ASSERT(polled.status().errors.sum() == 0U);
    polled.device.shut_down();
    for (const std::uint32_t id : {0, 1, 2, 3}) RC_ASSERT(!polled.is_armed(id));
  });
}

}  // namespace accelstat::test
