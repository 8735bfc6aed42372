#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

namespace stand_in {

/// How NVIDIA's driver samples a GPU, by ctrl2080perf.h of its open modules and by the logs in
/// NVIDIA/go-nvml issue 51. It keeps the last 72 samples, each of which names one process for each
/// unit. Dates are in microseconds since 1970.
struct NvmlModel {
  enum Unit : std::uint8_t { sm, encoder, decoder };

  /// A process keeps a unit busy for `on` of every `every` microseconds. Pid 0 is no process.
  struct Work {
    std::uint32_t pid;
    int unit;
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t on = 1;
    std::uint64_t every = 1;

    [[nodiscard]] std::uint64_t done_by(std::uint64_t date) const {
      const std::uint64_t time = std::clamp(date, begin, end) - begin;
      return (time / every * on) + std::min(time % every, on);
    }
  };

  struct Sample {
    std::uint64_t date;
    std::uint32_t percent;
    std::uint32_t pid;
  };

  /// A process's mean over all the samples that were asked for, dated by its last one.
  struct Row {
    std::uint64_t date = 0;
    std::array<double, 3> percents{};
  };

  [[nodiscard]] Sample sample_at(std::uint64_t date, int unit) const {
    std::map<std::uint32_t, std::uint64_t> times;
    std::uint64_t whole = 0;
    for (const Work& each : work) {
      if (each.unit != unit) continue;
      const std::uint64_t time = each.done_by(date) - each.done_by(date - period);
      times[each.pid] += time;
      whole += time;
    }
    // The one that it names is as good as a draw by their shares.
    auto draw = static_cast<std::int64_t>(whole * (date / period * 40503 % 65536) / 65536);
    const auto named = std::ranges::find_if(times, [&](const auto& time) {
      return (draw -= static_cast<std::int64_t>(time.second)) < 0;
    });
    return {date,
            static_cast<std::uint32_t>(((std::min(whole, period) * 100) + (period / 2)) / period),
            named != times.end() ? named->first : 0};
  }

  [[nodiscard]] std::vector<Sample> samples(int unit, std::uint64_t since,
                                            std::uint64_t now) const {
    std::vector<Sample> found;
    for (std::uint64_t number = (now / period) - 71; number * period <= now; ++number) {
      if (number * period <= since) continue;
      const Sample sample = sample_at(number * period, unit);
      if (sample.percent > 0 || samples_when_idle) found.push_back(sample);
    }
    return found;
  }

  [[nodiscard]] std::uint32_t latest_percent(std::uint64_t now) const {
    return sample_at(now / period * period, sm).percent;
  }

  /// By pid. nvml.h promises rows only for running processes, so one that has exited is left out.
  [[nodiscard]] std::map<std::uint32_t, Row> rows(std::uint64_t since, std::uint64_t now) const {
    std::map<std::uint32_t, Row> found;
    for (const Unit unit : {sm, encoder, decoder}) {
      const std::vector<Sample> window = samples(unit, since, now);
      for (const Sample& sample : window) {
        if (sample.pid == 0 || std::ranges::count(exited, sample.pid) > 0) continue;
        Row& row = found[sample.pid];
        row.date = std::max(row.date, sample.date);
        row.percents.at(unit) += sample.percent / static_cast<double>(window.size());
      }
    }
    for (auto& [pid, row] : found) {
      for (double& percent : row.percents) percent = std::floor(percent + 1e-9);
    }
    return found;
  }

  std::vector<Work> work;
  std::vector<std::uint32_t> exited;
  std::uint64_t period = 166'667;
  /// A DGX Spark does not: polarsignals/gpu-metrics-agent, pull request 37.
  bool samples_when_idle = true;
};

}  // namespace stand_in
