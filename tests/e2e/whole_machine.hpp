#pragma once

#include "tests/e2e/doca_machine.hpp"
#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {

/// A DPA card, an Intel GPU and a watched folder, under one daemon that has a config file.
struct WholeMachine {
  void start_daemon(Words flags) {
    fs::create_directory(traces);
    write_file(config, "");
    Launch launch = dpa.launch;
    launch.environment.insert(launch.environment.end(), gpu.launch.environment.begin(),
                              gpu.launch.environment.end());
    flags.insert(flags.end(), {"--collector.dpa", "--collector.oa", "--series.warmup=0",
                               "--collector.sqtt.directory=" + traces.native(),
                               "--config.file=" + config.native()});
    daemon.emplace(gpu.flags(flags), launch);
    await_collectors();
  }

  /// Until all run, and what ran on the GPU before them would have ended.
  void await_collectors() const {
    REQUIRE(daemon->reaches(5, "accelstat_collector_up"));
    std::this_thread::sleep_for(150ms);
  }

  DocaMachine dpa;
  GpuMachine gpu;
  fs::path traces = dpa.folder / "traces";
  fs::path config = dpa.folder / "config.yaml";
  std::optional<Daemon> daemon;
};

}  // namespace accelstat::test
