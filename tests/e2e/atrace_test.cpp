#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "tests/support/timeline.hpp"

namespace accelstat::test {
namespace {

TEST_CASE("atrace: real traces of phones give their ranges in totals and timeline") {
  const fs::path folder = reference_data("tracing/atrace");
  if (lacks(fs::exists(folder), kCapturesHint)) return;
  const std::string name = GENERATE("android-tgid.txt", "android-old.txt");
  const auto expected = nlohmann::json::parse(contents(folder / "expected.json")).at(name);
  const TempDir out;
  const Outcome outcome = run(
      accelstat({"replay", folder / name, "--format=prometheus", "--timeline", out / "t.json"}));
  REQUIRE(outcome.status == 0);
  const Scrape page{outcome.out};
  const TimelineFiles timeline{out.path()};
  const auto completed = [&](const Labels& labels) {
    return page.sum("accelstat_ranges_completed_total", labels);
  };
  const auto time_ns = [&](const Labels& labels) {
    return std::llround(page.sum("accelstat_ranges_seconds_total", labels) * 1e9);
  };

  // By process: what its threads have, and so what is left for its asynchronous ranges.
  std::map<std::string, std::pair<double, std::int64_t>> of_threads;
  double all = 0;
  double open = expected.at("async_open_at_end");
  std::uint64_t all_ns = 0;
  for (const auto& thread : expected.at("threads")) {
    const Labels labels{{"process_id", thread.at("marker_pid").dump()},
                        {"thread_id", thread.at("tid").dump()}};
    CHECK(completed(labels) == thread.at("completed"));
    CHECK(time_ns(labels) == thread.at("inclusive_ns"));
    of_threads[labels.at("process_id")].first += completed(labels);
    of_threads[labels.at("process_id")].second += time_ns(labels);
    all += completed(labels);
    all_ns += time_ns(labels);
    open += thread.at("open_at_end").get<double>();
  }
  CHECK(timeline.select("range").size() == all);
  CHECK(timeline.nanoseconds("range") == all_ns);
  for (const auto& process : expected.at("async_by_marker_pid")) {
    const std::string pid = process.at("pid").dump();
    CHECK(completed({{"process_id", pid}}) - of_threads[pid].first == process.at("completed"));
    CHECK(time_ns({{"process_id", pid}}) - of_threads[pid].second == process.at("total_ns"));
    all += process.at("completed").get<double>();
  }
  CHECK(completed({}) == all);
  CHECK(page.sum("accelstat_collector_losses_total", {{"reason", "unfinished"}}) == open);
}

TEST_CASE("atrace: a text with losses and a bad line counts what it can") {
  const TempDir folder;
  write_file(
      folder / "trace.txt",
      "\xEF\xBB\xBF# tracer: nop\r\n"
      " <...>-291 (  286) [000] ..... 1.000000: tracing_mark_write: B|1|\x1b[2Jin a container\r\n"
      " app-286 (  286) [000] ..... 1.100000: sched_waking: x\r\n"
      " worker-291 (  286) [000] ..... 1.500000: tracing_mark_write: E|1\r\n"
      "garbage\r\n"
      " worker-291 (  286) [000] ..... 2.000000: tracing_mark_write: B|1|cut\r\n"
      "CPU:0 [LOST 9 EVENTS]\r\n"
      " worker-291 (  286) [000] ..... 9.000000: tracing_mark_write: E|1");
  const Outcome outcome = run(accelstat({"replay", folder.path()}));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, has("trace.txt:5: expected NAME-TID"));
  CHECK_THAT(outcome.out,
             has("286 app  291 worker  default  \\u001b[2Jin a container          1      0.5\n"));
  CHECK_THAT(outcome.out, has("losses: events 9, unfinished 1, unmatched_end 1\n"));

  write_file(folder / "trace.txt", "# tracer: nop\n");
  CHECK_THAT(run(accelstat({"replay", folder.path()})).err, has("holds no atrace marker"));
  CHECK_THAT(run(accelstat({"replay", folder.path(), "--timeline", folder / "trace.txt"})).err,
             has("is not a timeline"));
}

TEST_CASE("atrace: a text gives the same ranges however it was printed and saved") {
  const TempDir folder;
  const auto replay = [&](const std::string& text) {
    write_file(folder / "trace.txt", text);
    return run(accelstat({"replay", folder / "trace.txt", "--format=prometheus"}));
  };
  // The time, the marker. tests/system/ranges.sh has the real trace-cmd print these forms.
  for (const char* form : {" app-286 [000] ..... {}: tracing_mark_write: {}    \n",
                           " app-286 [000] ..... {}: tracing_mark_write: {}\r",
                           "     app-286     0..... {}: print:   tracing_mark_write: {}\n",
                           " app-286 [000] {}: print:    ip=tracing_mark_write buf={}\n\n",
                           " app-286 [000] {}: (+12)    print:  tracing_mark_write: {}\n"}) {
    std::string text = "cpus=2\n";
    int second = 0;
    for (const char* marker : {"B|286|draw", "E|286", "S|286|send|7", "F|286|send|7"})
      text += fmt::format(fmt::runtime(form), fmt::format("{}.000000", ++second), marker);
    INFO(text);
    const Scrape page{replay(text).out};
    for (const char* tag : {"draw", "send"})
      CHECK(page.sum("accelstat_ranges_seconds_total", {{"tag", tag}}) == 1);
  }
  CHECK_THAT(replay({"\xFF\xFE#\0 \0t\0", 8}).err, has("UTF-16"));
  CHECK_THAT(replay("app-286 0..... 12us+: tracing_mark_write: B|286|draw\n").err,
             has("no line has the form"));
}

TEST_CASE("atrace: the timeline of a real amdgpu trace adds up to its totals") {
  const fs::path trace = reference_data("tracing/amdgpu-4.11/trace.dat");
  if (lacks(fs::exists(trace), kCapturesHint)) return;
  const TempDir out;
  REQUIRE(run(accelstat({"replay", trace, "--timeline", out / "t.json"})).status == 0);
  const TimelineFiles timeline{out.path()};
  CHECK(timeline.select("submission").size() == 501 + 254);
  CHECK(timeline.nanoseconds("job") == 1'084'214'850 + 76'006'548 + 82'814);
}

}  // namespace
}  // namespace accelstat::test
