#pragma once

#include <fmt/format.h>

#include <fstream>

#include "collectors/simulated/machine.hpp"
#include "tests/e2e/gpu_machine.hpp"
#include "tests/stand_ins/nvml_model.hpp"
#include "tests/support/kfd_folders.hpp"

namespace accelstat::test {

inline fs::path gpu_stand_in(const std::string& name) {
  return binary_dir() / "stand_ins/gpu" / name;
}

/// Three AMD GPUs and two of NVIDIA's, for workloads that are real processes.
struct ProbeMachine {
  static inline const std::string kernels = "accelstat_thread_executions_total";
  static inline const std::string probe_errors = "accelstat_probe_errors_total";
  static inline const std::string losses = "accelstat_collector_losses_total";

  /// How a workload of one vendor opts in.
  struct Platform {
    std::string runtime;
    std::string variable;
    std::string probe;
    std::string collector;
    std::string first_gpu;
  };
  static inline const Platform rocm{"librocprofiler-sdk.so.1", "ROCP_TOOL_LIBRARIES",
                                    "libaccelstat-rocm.so", "sqtt", "0000:03:00.0"};
  static inline const Platform cuda{"libcuda.so.1", "CUDA_INJECTION64_PATH", "libaccelstat-cuda.so",
                                    "cuda", "0000:1b:00.0"};

  ProbeMachine() {
    for (int number = 0; number < 3; ++number) {
      files.plug(amd_gpu(number));
      files.set_attribute(amd_gpu(number), "gpu_busy_percent", "0");
      const fs::path node =
          files.host().sysfs / fmt::format("class/kfd/kfd/topology/nodes/{}", number + 1);
      write_file(node / "gpu_id", fmt::format("{}\n", 500 + number));
      write_file(node / "properties",
                 fmt::format("simd_count 1216\nlocation_id {}\ndomain 0\n", (3 + number) << 8));
    }
    for (const char* address : {"0000:1a:00.0", "0000:1b:00.0"}) {
      write_file(files.host().sysfs / "bus/pci/drivers/nvidia" / address / "device", "0x20b0\n");
    }
    fs::create_directory(folder / "nvml");
  }

  static simulated::Machine::Gpu amd_gpu(int number) {
    return {fmt::format("0000:0{}:00.0", 3 + number), "amdgpu", number, 0x1002, 0x74a1};
  }

  /// Ends the last daemon, if any, and waits until the new one counts.
  void start_daemon(const Words& flags = {}) {
    launch_daemon(flags);
    for (const auto& [collector, gpus] : {std::pair{"sqtt", 3}, {"cuda", 2}}) {
      REQUIRE(daemon->reaches(gpus, "accelstat_collector_state",
                              {{"collector", collector}, {"state", "running"}}));
    }
  }

  /// The same, without the wait. Later flags replace earlier ones.
  void launch_daemon(Words flags = {}) {
    daemon.reset();
    flags.insert(
        flags.begin(),
        {"--path.procfs=/proc", "--poll.interval=20ms", "--no-collector.jobs",
         "--no-collector.fdinfo", "--collector.cuda", "--path.sysfs=" + files.host().sysfs.native(),
         "--path.rootfs=" + files.root().native(), "--probe.socket=" + socket.native()});
    Launch launch{daemons_environment};
    launch.environment.insert(launch.environment.end(),
                              {library_path, "STAND_IN_NVML=" + (folder / "nvml").native()});
    daemon.emplace(flags, launch);
  }

  /// Runs a script of tests/stand_ins/gpu_workload.cpp, in which {} is a folder for files.
  [[nodiscard]] Process workload(const Platform& platform, const std::string& script,
                                 Words environment = {}, Words command = {}) const {
    command.insert(command.end(), {program, platform.runtime});
    environment.insert(environment.end(),
                       {library_path, "ACCELSTAT_PROBE_SOCKET=" + socket.native(),
                        "STAND_IN_TRACES=" + folder.path().native(),
                        platform.variable + "=" + (binary_dir() / platform.probe).native()});
    return Process{command,
                   {environment, fmt::format(fmt::runtime(script), folder.path().native())}};
  }

  /// Runs it to its end. The daemon can name threads only if the workload lives when it connects.
  void run_connected(const Platform& platform, const std::string& script,
                     const Words& environment = {}) const {
    REQUIRE(daemon->reaches(0, "accelstat_probe_connections"));
    Process running = workload(platform, "await {}/connected " + script, environment);
    REQUIRE(daemon->reaches(1, "accelstat_probe_connections"));
    touch("connected");
    REQUIRE(running.wait() == 0);
    fs::remove(folder / "connected");
  }

  /// From now on, `pid` keeps a unit of an NVIDIA GPU busy for `on` of every `every`.
  void use_nvidia(pid_t pid, Duration on, Duration every, Duration length = 1h,
                  int unit = stand_in::NvmlModel::sm, int gpu = 0) {
    nvidia_busy_until = std::max(nvidia_busy_until, Clock::now() + length);
    const auto begin = std::chrono::system_clock::now().time_since_epoch();
    append_file(folder / "nvml/work",
                fmt::format("{} {} {} {} {} {} {}\n", gpu, pid, unit, begin / 1us,
                            (begin + length) / 1us, on / 1us, every / 1us));
  }

  /// The stand-in for NVML fails these calls with `status`; 0 ends that.
  void refuse(const std::string& calls, int status) const {
    simulated::put_file(folder / ("nvml/refuse-" + calls), std::to_string(status));
  }

  void touch(const std::string& name) const { write_file(folder / name, ""); }

  [[nodiscard]] bool shows(const std::string& metric, const Labels& labels = {}) const {
    return daemon->shows(metric, labels);
  }

  static bool says(const Process& process, const std::string& word) {
    return eventually([&] { return process.out().find(word) != std::string::npos; });
  }

  /// As the host knows it.
  static std::string thread_id(pid_t pid, const std::string& name) {
    for (const auto& task : fs::directory_iterator{fmt::format("/proc/{}/task", pid)}) {
      std::ifstream comm{task.path() / "comm"};
      if (std::string found; comm >> found && found == name) return task.path().filename();
    }
    return "none";
  }

  TempDir folder;
  simulated::Machine files{folder / "machine"};
  KfdFolders kfd{files.host().sysfs};
  fs::path socket = folder / "probe.sock";
  std::string library_path = "LD_LIBRARY_PATH=" + gpu_stand_in("").native();
  fs::path program = gpu_stand_in("gpu_workload");
  Words daemons_environment;
  Time nvidia_busy_until;
  std::optional<Daemon> daemon;
};

}  // namespace accelstat::test
