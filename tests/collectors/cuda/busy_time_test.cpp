#include "collectors/cuda/busy_time.hpp"

#include <cmath>

#include "collectors/cuda/rest.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/stand_ins/nvml_model.hpp"
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

using cuda::BusyTime;
using stand_in::NvmlModel;

constexpr std::uint64_t kDate = 1'700'000'000'000'000;
constexpr std::uint64_t kMillion = 1'000'000;

cuda::Moment moment_after(Duration time) { return {kDate + (time / 1us), Time{1h + time}}; }

struct Estimate {
  /// One poll a second after the last, with rows of (pid, SM, encoder, decoder).
  BusyTime::Poll poll(std::optional<std::uint32_t> device,
                      const std::vector<std::array<std::uint32_t, 4>>& rows) {
    const cuda::Moment now = moment_after(elapsed += 1s);
    nvml::Usage usage;
    if (device) usage.samples[nvml::kSm] = {{now.date, *device, 0}};
    for (const auto& [pid, sm, encoder, decoder] : rows)
      usage.processes->push_back({pid, now.date, sm, 0, encoder, decoder});
    return busy.take(usage, now);
  }

  /// Seconds by pid, with 0 for what is unexplained.
  std::map<std::uint64_t, double> play(const NvmlModel& model, Duration interval, Duration length,
                                       bool has_samples) {
    std::map<std::uint64_t, double> seconds;
    while (elapsed < length) {
      const cuda::Moment now = moment_after(elapsed += interval);
      nvml::Usage usage;
      if (has_samples) {
        usage.samples[nvml::kSm].emplace();
        for (const auto& sample : model.samples(NvmlModel::sm, busy.since(), now.date))
          usage.samples[nvml::kSm]->push_back({sample.date, sample.percent, 0});
      }
      if (!has_samples || usage.samples[nvml::kSm]->empty()) {
        usage.latest_percent = model.latest_percent(now.date);
      }
      for (const auto& [pid, row] : model.rows(busy.since(), now.date)) {
        usage.processes->push_back(
            {pid, row.date, static_cast<std::uint32_t>(row.percents[NvmlModel::sm]), 0, 0, 0});
      }
      const auto units = busy.take(usage, now).units;
      if (!units) continue;
      seconds[0] += static_cast<double>(units->front().unexplained) / 1e9;
      for (const auto& [pid, time] : units->front().by_pid)
        seconds[pid] += static_cast<double>(time) / 1e9;
    }
    return seconds;
  }

  BusyTime busy{moment_after(0s)};
  Duration elapsed{};
};

constexpr std::uint64_t operator""_percent(unsigned long long percent) {
  return percent * 10'000'000;
}

}  // namespace

TEST_CASE_METHOD(Estimate, "nvml: bursts of any length count in full at any poll interval") {
  const std::uint64_t burst = GENERATE(3'000, 170'000, 500'000, 2'000'000);
  const Duration interval = GENERATE(20ms, 1000ms, 10'000ms);
  const bool has_samples = GENERATE(true, false);
  if (!has_samples && interval > 1s) return;
  const Duration length = interval < 1s ? 40s : 400s;
  const std::uint64_t end = moment_after(length - 1s).date;
  const NvmlModel::Work work{7, NvmlModel::sm, kDate, end, burst, burst * 33 / 10};
  auto seconds = play({.work = {work}}, interval, length, has_samples);
  const double truth = static_cast<double>(work.done_by(work.end)) / 1e6;
  INFO(burst << " us, every " << seconds_of(interval) << " s: " << seconds[7] << " of " << truth);
  CHECK(std::abs((seconds[7] / truth) - 1) < (has_samples ? 0.01 : 0.1));
  CHECK(seconds[0] < truth * (has_samples ? 0.01 : 0.1));
}

TEST_CASE_METHOD(Estimate, "nvml: bursts count once where an idle GPU gives no samples") {
  const std::uint64_t every = GENERATE(1'300'000, 5'100'000);
  const Duration interval = GENERATE(20ms, 1000ms, 10'000ms);
  const NvmlModel::Work work{7, NvmlModel::sm, kDate, kDate + (99 * kMillion), 500'000, every};
  auto seconds = play({.work = {work}, .samples_when_idle = false}, interval, 110s, true);
  const double truth = static_cast<double>(work.done_by(work.end)) / 1e6;
  INFO(seconds[7] << " and " << seconds[0] << " of " << truth);
  CHECK(std::abs((seconds[7] / truth) - 1) < 0.02);
  CHECK(seconds[0] < truth * 0.02);
}

TEST_CASE_METHOD(Estimate, "nvml: the samples that are kept stand for a longer poll interval") {
  const NvmlModel::Work work{7, NvmlModel::sm, kDate, kDate + (90 * kMillion), 3000, 10'000};
  CHECK(std::abs(play({.work = {work}}, 30s, 90s, true)[7] - 27) < 0.3);
}

TEST_CASE_METHOD(Estimate, "nvml: processes that take turns get their shares") {
  const std::uint64_t end = kDate + (100 * kMillion);
  auto seconds = play({.work = {{7, NvmlModel::sm, kDate, end, 6000, 10'000},
                                {8, NvmlModel::sm, kDate + 7000, end, 2000, 10'000}}},
                      1s, 101s, true);
  CHECK(std::abs(seconds[7] - 60) < 1);
  CHECK(std::abs(seconds[8] - 20) < 1);
}

TEST_CASE_METHOD(Estimate, "nvml: the total is the driver's and each unit is its own") {
  using Shares = BusyTime::Shares;
  const auto units = poll(13, {{10, 1, 12, 0}, {11, 0, 70, 53}}).units.value();
  CHECK(units[nvml::kSm] == Shares{{{10, 1_percent}}, 12_percent});
  CHECK(units[nvml::kEncoder] == Shares{{{10, 12_percent}, {11, 70_percent}}});
  CHECK(units[nvml::kDecoder] == Shares{{{11, 53_percent}}});

  CHECK(poll(40, {}).units->front() == Shares{{}, 40_percent});
  const std::vector<std::array<std::uint32_t, 4>> both{{7, 100, 0, 0}, {8, 100, 0, 0}};
  CHECK(poll(60, both).units->front() == Shares{{{7, 30_percent}, {8, 30_percent}}});
  CHECK(poll(std::nullopt, both).units->front() == Shares{{{7, 50_percent}, {8, 50_percent}}});
}

TEST_CASE_METHOD(Estimate, "nvml: junk in any field is counted and spoils no other") {
  const BusyTime::Poll junk = poll(4'000'000, {{7, 30, 101, 5}, {8, 300, 0, 4'000'000}});
  CHECK(junk.implausible == 4);
  CHECK(junk.units ==
        std::array<BusyTime::Shares, 3>{{{{{7, 30_percent}}}, {}, {{{7, 5_percent}}}}});
}

TEST_CASE_METHOD(Estimate, "nvml: setting the date makes no busy time and stops no counting") {
  const std::uint64_t date = GENERATE(kDate + (3600 * kMillion), kDate - (3600 * kMillion));
  std::uint64_t nanoseconds = 0;
  for (std::uint64_t second = 1; second <= 3; ++second) {
    const cuda::Moment now{date + (second * kMillion), Time{1h + std::chrono::seconds{second}}};
    nvml::Usage usage;
    usage.samples[nvml::kSm] = {{now.date, 100, 0}};
    nanoseconds += busy.take(usage, now).units.value().front().unexplained;
  }
  CHECK(nanoseconds == (date > kDate ? 300_percent : 200_percent));
}

TEST_CASE("nvml: only a GPU whose driver can suspend it is left alone") {
  using Verdict = cuda::Rest::Verdict;
  const TempDir folder;
  const auto set = [&](const char* file, const std::string& text) {
    simulated::put_file(folder / file, text + "\n");
  };
  const std::string status = GENERATE("Enabled (fine-grained)", "Disabled by default", "?");
  set("driver/nvidia/gpus/gpu/power", "Runtime D3 status:          " + status);
  set("power/control", "auto");
  Time now{1h};
  cuda::Rest rest{folder.path(), {.id = "gpu", .folder = folder.path()}, now};
  const auto reads_in = [&](int seconds) {
    int reads = 0;
    for (; seconds > 0; --seconds) {
      now += 1s;
      if (rest.judge(now) != Verdict::read) continue;
      rest.note_poll(false, now);
      ++reads;
    }
    return reads;
  };
  if (!status.starts_with("Enabled")) {
    CHECK(reads_in(2000) == 2000);
    return;
  }
  CHECK(reads_in(600) == 571);  // it stayed awake, so it had one rest
  CHECK(reads_in(20) == 10);
  set("power/runtime_status", "suspended");
  CHECK(rest.judge(now) == Verdict::asleep);
  set("power/runtime_status", "active");
  CHECK(reads_in(20) == 10);  // from the moment that it woke
}

}  // namespace accelstat::test
