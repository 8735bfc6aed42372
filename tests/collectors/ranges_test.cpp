#include "collectors/ranges/ftrace_line.hpp"
#include "collectors/ranges/pairing.hpp"
#include "collectors/ranges/report.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

constexpr const char* kRangesCompleted = "accelstat_ranges_completed_total";

struct Markers {
  void write(std::uint64_t tid, const std::string& text, std::uint64_t pid = 1,
             std::uint64_t born = 1) {
    const auto who = std::make_shared<host::Identity>(
        host::Identity{host::HostTask{pid, born}, host::HostTask{tid, born}});
    if (const auto marker = ranges::parse_marker(text)) pairing.add(++time, who, *marker);
  }

  std::uint64_t time = 0;
  std::vector<std::string> seen;
  ranges::Pairing pairing{[this](const ranges::Paired& range) {
    seen.push_back(fmt::format("{} {} {}", range.channel, range.tag, range.nanoseconds));
  }};
};

TEST_CASE("ranges: markers pair as Perfetto pairs them") {
  Markers markers;
  for (const char* text :
       {"B|1|a|b\n", "B|1|[camera] in", "C|1|level|7", "free text", "B|x|no", "E|1|other", "E\n",
        "E", "S|1|s|-5", "S|1|s|-5", "F|1|s|5", "F|1|s|-5", "G|1|track|g|9", "H|1|track|9",
        "I|1|[14] now", "N|1|track|[none] then", "S|1|s|x", "Eh"}) {
    markers.write(2, text);
  }
  CHECK(markers.seen == std::vector<std::string>{"2 in 1", "0 a|b 3", "0 s 3", "0 g 1", "14 now 0",
                                                 "0 [none] then 0"});
  CHECK(markers.pairing.take_losses().unmatched_ends == 2);
}

TEST_CASE("ranges: no marker ends a range of another process or of an id's last owner") {
  Markers markers;
  markers.write(10, "S|1|load|1", 10);
  markers.write(20, "F|1|load|1", 20);
  markers.write(30, "B|1|old", 30, 100);
  markers.write(30, "E", 30, 200);
  CHECK(markers.seen.empty());
  CHECK(markers.pairing.take_losses().unmatched_ends == 2);

  markers.write(10, "S|1|load|1", 10, 200);
  markers.write(10, "F|1|load|1", 10, 200);
  CHECK(markers.seen == std::vector<std::string>{"0 load 1"});
  CHECK(markers.pairing.take_losses().unfinished == 1);
}

TEST_CASE("ranges: open ones are bounded and the newest still end") {
  Markers markers;
  constexpr std::uint64_t kMany = 2 * ranges::Pairing::kMostOpen;
  const bool is_deep = GENERATE(true, false);
  for (std::uint64_t count = 1; count <= kMany; ++count) {
    markers.write(is_deep ? kMany : count, "B|1|leak");
    markers.write(1, fmt::format("S|1|leak|{}", count));
  }
  const std::uint64_t given_up = markers.pairing.take_losses().unfinished;
  CHECK(given_up >= kMany);
  markers.write(kMany, "E");
  markers.write(1, fmt::format("F|1|leak|{}", kMany));
  CHECK(markers.seen.size() == 2);
  markers.pairing.abandon_all();
  CHECK(given_up + markers.pairing.take_losses().unfinished == (2 * kMany) - 2);
}

TEST_CASE("ranges: every shape of ftrace's lines") {
  const auto shown = [](std::string_view text) {
    const auto line = ranges::parse_ftrace_line(text);
    return line ? fmt::format("{}/{}/{}/{}/{}", line->thread_name, line->thread, line->process,
                              line->time_ns, line->marker.value_or("-"))
                : "none";
  };
  CHECK(shown("  a-b [1]: c-12 (  34) [003] d.h1. 5.000001: tracing_mark_write: B|1|x: y") ==
        "a-b [1]: c/12/34/5000001000/B|1|x: y");
  CHECK(shown("<...>-12 (-------) [000] ...1 5.25: 0: E") == "/12/0/5250000000/E");
  CHECK(shown("w-1-2  [001] 1700000000.123456789: print:     tracing_mark_write: E|2") ==
        "w-1/2/0/1700000000123456789/E|2");
  CHECK(shown("w-2 [001] 1.5: sched_switch: a-3 [001] 1.5: 0: E") == "w/2/0/1500000000/-");
  CHECK(shown("w-2 [001] 15: 0: E") == "none");
  CHECK(shown("w-2 (3") == "none");
  CHECK(ranges::parse_loss_line("CPU:0 [LOST 1563 EVENTS]") == 1563U);
  CHECK(ranges::parse_loss_line("CPU:1 [7 EVENTS DROPPED]") == 7U);
  CHECK(ranges::parse_loss_line("CPU:1 [LOST EVENTS]") == 1U);
}

TEST_CASE("ranges: under the series limit each counts once and no workload takes all") {
  Recording host;
  host.ledger.configure({.limit = 100, .linger = 1min});
  const Workload greedy{.unit = "greedy.service"};
  const Workload modest{.unit = "modest.service"};
  for (int tag = 0; tag < 200; ++tag) {
    ranges::report(host.sink, {Task{1, "greedy"}, Task{1}, &greedy}, "default", std::to_string(tag),
                   {1, 10});
  }
  ranges::report(host.sink, {Task{2, "modest"}, Task{3}, &modest}, "camera", "frame", {5, 50});
  for (std::uint64_t pid = 100; pid < 200; ++pid)
    ranges::report(host.sink, {Task{pid}}, "default", "x", {1, 10});

  const Scrape page = host.scrape();
  CHECK(page.sum(kRangesCompleted) == 305);
  CHECK(page.sum(kRangesCompleted, {{"process_id", "1"}}) == 200);
  CHECK(page.sum(kRangesCompleted, {{"thread_id", "3"}, {"tag", "frame"}}) == 5);
  CHECK(page.sum(kRangesCompleted, {{"process_id", "overflow"}}) > 0);
  CHECK(page.count(kRangesCompleted) * 2 <= 100);
  CHECK(page.count("accelstat_process_info", {{"unit", "modest.service"}}) == 1);
  CHECK(page.count("accelstat_device_executions_total") == 0);
}

TEST_CASE("ranges: series end with their thread and follow the finest level") {
  Recording host;
  const auto add = [&](std::uint64_t tid) {
    ranges::report(host.sink, {Task{1}, Task{tid}}, "default", "x", {1, 10});
  };
  add(2);
  add(3);
  host.sink.end({Task{1}, Task{2}});
  CHECK(host.scrape().select(kRangesCompleted).begin()->first.at("thread_id") == "3");
  CHECK(host.scrape().count(kRangesCompleted) == 1);

  host.ledger.configure({.limit = 100, .finest_level = Level::process});
  add(3);
  add(4);
  CHECK(host.scrape().select(kRangesCompleted) ==
        std::map<Labels, double>{
            {{{"device", "gpu"}, {"process_id", "1"}, {"channel", "default"}, {"tag", "x"}}, 2}});
  host.ledger.configure({.limit = 100, .finest_level = Level::workload});
  CHECK(host.scrape().select(kRangesCompleted) ==
        std::map<Labels, double>{{{{"device", "gpu"}}, 4}});
}

}  // namespace
}  // namespace accelstat::test
