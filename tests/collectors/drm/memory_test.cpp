// Memory from fdinfo, KFD and sysfs, through a whole device.

#include "collectors/amd/kfd/collector.hpp"
#include "collectors/drm/fdinfo/collector.hpp"
#include "collectors/drm/fdinfo/text.hpp"
#include "daemon/devices/device.hpp"
#include "tests/support/kfd_folders.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

constexpr std::uint64_t kKibibyte = 1024;

Result<std::optional<fdinfo::HeldMemory>> memory_in(const std::string& text) {
  return fdinfo::parse_client("drm-client-id: 1\n" + text).value().value().memory;
}

/// An AMD GPU under `fdinfo` and `kfd`. Pids 10 and 11 are of one unit.
struct Holders : SteppedSupervisor {
  Holders() {
    machine.plug(plugged);
    machine.set_attribute(plugged, "gpu_busy_percent", "0");
    for (const std::uint64_t pid : {10, 11}) machine.spawn(pid, "app", "/system.slice/app.service");
    const Host host = machine.host();
    const host::Gpu gpu = host::find_gpus(host.sysfs).at(0);
    const auto scan = std::make_shared<host::DescriptorScan>(host.proc);
    assignment.offers = {
        fdinfo::make_offer(gpu.info(), {gpu, host.proc, scan, std::make_shared<drm::JobHistory>()}),
        kfd::make_offer(gpu.info(), {host, gpu, {500, 501}})};
    device.assign(assignment);
  }

  void hold(std::uint64_t pid, int descriptor, int client, const std::string& lines) {
    machine.open(pid, descriptor, "/dev/dri/renderD128",
                 fmt::format("drm-driver:\tamdgpu\ndrm-client-id:\t{}\n{}\n", client, lines));
  }

  void poll(int times = 1) {
    for (; times > 0; --times, time += 1s) device.poll();
    page = Scrape{device.snapshot()};
  }

  [[nodiscard]] double bytes(const std::string& metric, const Labels& labels = {}) const {
    return page.sum("accelstat_" + metric + "_bytes", labels);
  }

  TempDir folder;
  simulated::Machine machine{folder.path()};
  simulated::Machine::Gpu plugged{"0000:03:00.0", "amdgpu", 0, 0x1002, 0x74a1};
  Assignment assignment{{}, 1s, {1000, Level::thread, 5min, 0s}};
  Device device{{plugged.address}, *this};
  Scrape page{""};
};

}  // namespace

TEST_CASE("memory: the posted fdinfo texts give their own figures") {
  if (lacks(fs::exists(reference_data("fdinfo")), kCapturesHint)) return;
  const auto held = [](const char* name) {
    return fdinfo::parse_client(contents(reference_data("fdinfo") / name))
        .value()
        .value()
        .memory.value();
  };
  CHECK(held("amdgpu-issue.txt") == fdinfo::HeldMemory{2068 * kKibibyte, 8192 * kKibibyte});
  CHECK(held("xe-kernel-doc.txt") == fdinfo::HeldMemory{23992 * kKibibyte, 192 * kKibibyte});
  CHECK(held("i915-man-page-patch.txt") == fdinfo::HeldMemory{0, 6044 * kKibibyte});
  CHECK(held("i915-kernel-doc.txt") == std::nullopt);
}

TEST_CASE("memory: each region counts once by its best key") {
  using fdinfo::HeldMemory;
  CHECK(memory_in("drm-total-vram: 9 MiB\ndrm-resident-vram: 2 MiB\ndrm-memory-vram: 2048 KiB\n"
                  "drm-shared-vram: 1 MiB\ndrm-total-gds: 5\ndrm-total-cpu: 7\n")
            .value() == HeldMemory{2 << 20, 7});
  CHECK(memory_in("drm-resident-vram0: 1\ndrm-resident-vram1: 2\ndrm-resident-stolen-local0: 4\n"
                  "drm-total-cycles-rcs: 99\n")
            .value() == HeldMemory{3, 0});
  CHECK(memory_in("drm-amdxdna_accel_driver-heap-alloc: 8 KiB\n"
                  "drm-amdxdna_accel_driver-internal-alloc: 64 KiB\n"
                  "drm-amdxdna_accel_driver-external-alloc: 1 KiB\ndrm-total-memory: 73 KiB\n")
            .value() == HeldMemory{0, 65 * kKibibyte});
  for (const char* value : {"-1", "2 GB", "", "18446744073709551615 MiB"})
    CHECK(!memory_in(fmt::format("drm-resident-vram: {}\n", value)));
}

TEST_CASE_METHOD(Holders, "memory: a real GPU's figures are those of its sysfs") {
  const fs::path sample = reference_data("capabilities/sysfs") /
                          GENERATE("vega56/card0", "strixpoint/card1") / "device";
  if (lacks(fs::exists(sample), kCapturesHint)) return;
  poll();
  CHECK(page.count("accelstat_device_memory_bytes") == 0);
  for (const auto& [region, kind] : {std::pair{"vram", "device"}, {"gtt", "host"}}) {
    for (const auto& [figure, metric] :
         {std::pair{"used", "device_memory"}, {"total", "device_memory_capacity"}}) {
      const std::string name = fmt::format("mem_info_{}_{}", region, figure);
      const std::string printed = contents(sample / name);
      machine.set_attribute(plugged, name, printed);
      poll();
      CHECK(bytes(metric, {{"memory", kind}}) == std::stod(printed));
    }
  }
}

TEST_CASE_METHOD(Holders,
                 "memory: a shared client counts once and a workload's peak is of one poll") {
  hold(10, 5, 1, "drm-memory-vram: 100");
  hold(10, 6, 1, "drm-memory-vram: 100");
  hold(11, 5, 1, "drm-memory-vram: 100");
  hold(11, 6, 2, "drm-memory-vram: 10");
  poll(3);
  CHECK(bytes("process_memory", {{"process_id", "10"}}) == 100);
  CHECK(bytes("workload_memory") == 110);
  CHECK(page.sum("accelstat_workload_held_seconds_total") == 2);

  machine.end(10);
  hold(11, 5, 1, "drm-memory-vram: 20");
  poll();
  CHECK(bytes("process_memory") == 30);
  CHECK(bytes("process_memory_peak") == 130);
  CHECK(bytes("workload_memory_peak") == 110);

  machine.end(11);
  poll();
  CHECK(page.count("accelstat_process_memory_bytes") +
            page.count("accelstat_workload_memory_bytes") ==
        0);
  CHECK(page.count("accelstat_process_info") == 2);
  poll(301);
  CHECK(page.count("accelstat_process_memory_peak_bytes") == 0);
  CHECK(bytes("workload_memory_peak") == 110);
  CHECK(page.sum("accelstat_workload_held_seconds_total") == 3);

  machine.spawn(12, "next");
  hold(12, 5, 3, "drm-memory-vram: 1");
  poll();
  CHECK(bytes("process_memory_peak") == 1);
}

TEST_CASE_METHOD(Holders, "memory: ROCm's counts once and by KFD where that has any") {
  const KfdFolders kfd{machine.host().sysfs};
  for (const std::uint64_t pid : {10, 11}) {
    kfd.open(pid, 500);
    hold(pid, 5, static_cast<int>(pid), "drm-memory-vram: 700\ndrm-memory-gtt: 8");
  }
  write_file(kfd.of(10) / "vram_500", "400\n");
  write_file(kfd.of(10) / "vram_501", "100\n");
  write_file(kfd.of(11) / "vram_500", "0\n");
  for (int polls = 0; polls < 30; ++polls) {  // fdinfo reads such clients less and less often
    poll();
    CHECK(bytes("process_memory", {{"process_id", "10"}, {"memory", "device"}}) == 500);
    CHECK(bytes("process_memory", {{"process_id", "11"}, {"memory", "device"}}) == 700);
    CHECK(bytes("process_memory", {{"memory", "host"}}) == 16);
  }
}

TEST_CASE_METHOD(Holders, "memory: the last figures stand only while the driver cannot be asked") {
  hold(10, 5, 1, "drm-memory-vram: 100");
  poll();
  SECTION("it sleeps") {
    machine.set_attribute(plugged, "power/runtime_status", "suspended");
    hold(10, 5, 1, "drm-memory-vram: 999");
    poll();
    CHECK(bytes("process_memory") == 100);
  }
  SECTION("it could not take its lock") {
    hold(10, 5, 1, "");
    poll();
    CHECK(bytes("process_memory") == 100);
  }
  SECTION("a bad figure spoils only the memory") {
    hold(10, 5, 1, "drm-memory-vram: lots\ndrm-engine-gfx: 1000000000 ns");
    poll();
    CHECK(page.count("accelstat_process_memory_bytes") == 0);
    CHECK(page.sum("accelstat_process_usage_seconds_total") == 1);
    CHECK(page.sum("accelstat_collector_errors_total", {{"reason", "corrupt"}}) == 1);
    CHECK(page.sum("accelstat_collector_up") == 2);
  }
}

TEST_CASE_METHOD(Holders, "memory: a holder is named anew at its first work and not after it") {
  const fs::path process = machine.host().procfs / "10";
  const auto work_in = [&](const std::string& unit, int seconds) {
    write_file(process / "cgroup", "0::/system.slice/" + unit + "\n");
    hold(10, 5, 1, fmt::format("drm-memory-vram: 100\ndrm-engine-gfx: {}000000000 ns", seconds));
    poll();
  };
  work_in("launcher.service", 0);
  CHECK(bytes("workload_memory", {{"unit", "launcher.service"}}) == 100);
  work_in("job.service", 1);
  work_in("later.service", 2);
  CHECK(page.sum("accelstat_workload_usage_seconds_total", {{"unit", "job.service"}}) == 2);
  CHECK(bytes("workload_memory", {{"unit", "job.service"}}) == 100);
  CHECK(bytes("workload_memory") == 100);
}

TEST_CASE_METHOD(Holders, "memory: past the series limit it goes to overflow") {
  assignment.series.limit = 40;
  device.assign(assignment);
  for (int pid = 100; pid < 200; ++pid) {
    machine.spawn(pid, "app", fmt::format("/system.slice/{}.service", pid));
    hold(pid, 5, pid, "drm-memory-vram: 3");
  }
  poll(2);
  CHECK(bytes("process_memory") == 300);
  CHECK(bytes("workload_memory") == 300);
  CHECK(bytes("process_memory", {{"process_id", "overflow"}}) > 250);
  CHECK(page.count("accelstat_process_memory_bytes") +
            page.count("accelstat_process_memory_peak_bytes") <=
        40);
}

}  // namespace accelstat::test
