// Real captures against what AMD's own decoder made of them.

#include <nlohmann/json.hpp>
#include <random>

#include "collectors/amd/sqtt/decoder.hpp"
#include "collectors/amd/sqtt/folder_collector.hpp"
#include "common/base/text.hpp"
#include "tests/support/process.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using Json = nlohmann::json;

/// Calls `visit(folder, expected)` for each capture.
void for_each_capture(const std::function<void(const fs::path&, const Json&)>& visit) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator{sqtt_captures()}) {
    if (!entry.is_directory()) continue;
    INFO(entry.path());
    visit(entry.path(), Json::parse(contents(entry.path() / "expected.json")));
    ++count;
  }
  CHECK(count >= 27);
}

void check_totals(const Scrape& scrape, const Json& expected) {
  const Json& totals = expected["totals"];
  double cycles = 0;
  for (const Json& file : expected["files"]) {
    const Json& decoder = file["decoder"];
    if (decoder["traced_waves_with_instructions"] > 0) {
      cycles += decoder["traced_wave_cycles"].get<double>();
    }
  }
  for (const std::string level :
       {"accelstat_device_", "accelstat_workload_", "accelstat_process_"}) {
    CHECK(scrape.sum(level + "instructions_total") == totals["instructions"].get<double>());
    CHECK(scrape.sum(level + "waves_total") == totals["wave_starts"].get<double>());
    CHECK(scrape.sum(level + "wave_cycles_total") == totals["paired_wave_cycles"].get<double>());
    CHECK(scrape.sum(level + "sampled_waves_total") ==
          totals["traced_waves_with_instructions"].get<double>());
    CHECK(scrape.sum(level + "cycles_total") == cycles);
    CHECK(scrape.sum(level + "executions_total") == expected["dispatches"].size());
  }
  for (const auto& [kind, count] : totals["by_category"].items()) {
    CHECK(scrape.sum("accelstat_sqtt_instructions_total", {{"kind", lower_case(kind)}}) ==
          count.get<double>());
  }
  CHECK(scrape.sum("accelstat_sqtt_instructions_total") == totals["instructions"].get<double>());
  CHECK(scrape.sum("accelstat_collector_losses_total") == 0);
  CHECK(scrape.sum("accelstat_collector_errors_total") == 0);
}

}  // namespace

TEST_CASE("captures: replay gives the expected totals of each") {
  if (lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  for_each_capture([](const fs::path& folder, const Json& expected) {
    const Outcome replay = run(accelstat({"replay", "--format=prometheus", folder}));
    CHECK(replay.status == 0);
    check_totals(Scrape{replay.out}, expected);
  });
}

TEST_CASE("captures: a watched folder gives the expected totals of each") {
  if (lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  for_each_capture([](const fs::path& folder, const Json& expected) {
    const TempDir watched;
    Recording recording;
    const auto collector = sqtt::make_folder_collector(watched.path());
    REQUIRE(collector->start(recording.sink));
    REQUIRE(collector->read(recording.sink));
    for (const auto& [name, unused] : expected["files"].items()) {
      write_file(watched / name, contents(folder / name));
      REQUIRE(collector->read(recording.sink));
    }
    check_totals(recording.scrape(), expected);
  });
}

TEST_CASE("captures: each file has one dispatch and the clock of its realtime records") {
  if (lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  for_each_capture([](const fs::path& folder, const Json& expected) {
    for (const auto& [name, file] : expected["files"].items()) {
      const Json& tokens = file["tokens"];
      const auto span = [&](int clock) {
        return tokens["realtime_last"][clock].get<double>() -
               tokens["realtime_first"][clock].get<double>();
      };
      const auto summary = sqtt::decode(contents(folder / name)).value();
      CHECK(summary.dispatches == 1);
      CHECK(summary.shader_hertz.value_or(0) ==
            (tokens["realtime_records"] < 2 ? 0 : span(0) * 100e6 / span(1)));
    }
  });
}

TEST_CASE("captures: random splits and vector code change nothing") {
  if (lacks(fs::exists(sqtt_captures()), kCapturesHint)) return;
  std::mt19937 random{1};
  for_each_capture([&](const fs::path& folder, const Json& expected) {
    const std::string bytes = contents(folder / expected["files"].begin().key());
    sqtt::Decoder decoder;
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random() % (1U << (random() % 16)));
      decoder.feed(piece);
      rest.remove_prefix(piece.size());
    }
    CHECK(decoder.finish().value() == sqtt::decode(bytes, Code::portable).value());
  });
}

}  // namespace accelstat::test
