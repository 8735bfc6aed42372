#include "collectors/simulated/gpu_node.hpp"

#include <cmath>

#include "collectors/host/probe_server/probe_hub.hpp"
#include "collectors/simulated/nvidia_gpus.hpp"

namespace accelstat::simulated {
namespace {

constexpr int kKfdId = 50'100;
constexpr std::uint64_t kRankBytes = std::uint64_t{19} << 30U;

struct Tenant {
  std::uint64_t pid;
  const char* program;
  const char* space;
  const char* pod;
  const char* container;
};

constexpr std::array kTenants{
    Tenant{GpuNode::kTrainer, "python", "research", "trainer-0", "pytorch"},
    Tenant{3200, "ipykernel", "research", "notebook-0", "jupyter"},
    Tenant{3300, "llama-server", "chat", "llama-server-7d9f8b6c5d-x2k4q", "server"},
    Tenant{3400, "llama-server", "chat", "llama-server-7d9f8b6c5d-m8zt7", "server"}};

class NvidiaDriver final : public Kernel {
  Result<FindSymbol> load_library(const std::string& /*file*/) override {
    return nvidia::find_symbol;
  }
};

}  // namespace

GpuNode::GpuNode(const std::filesystem::path& folder) : files_(folder), host_(files_.host()) {
  host_.kernel = std::make_shared<NvidiaDriver>();
  host_.probes = std::make_shared<host::ProbeHub>();
  add_nvidia_gpus();
  add_amd_gpu();
}

GpuNode::~GpuNode() {
  std::error_code ignored;
  std::filesystem::remove_all(files_.root(), ignored);
}

void GpuNode::add_nvidia_gpus() {
  for (const nvidia::Gpu& gpu : nvidia::gpus()) {
    put_file(host_.sysfs / "bus/pci/drivers/nvidia" / gpu.address / "device", "0x2330\n");
    for (const nvidia::Part& part : gpu.parts) {
      const Tenant& tenant = *std::ranges::find(kTenants, part.pid, &Tenant::pid);
      const Workload pod{tenant.space, tenant.pod, tenant.container};
      files_.spawn(tenant.pid, tenant.program, files_.cgroup_in_new_pod(tenant.pid, pod));
      grants_.push_back({pod, part.uuid});
    }
  }
}

void GpuNode::add_amd_gpu() {
  files_.plug(amd_);
  const std::initializer_list<std::pair<const char*, std::string>> attributes{
      {"product_name", "Simulated Instinct MI210"},
      {"unique_id", "de30000000000002"},
      {"mem_info_vram_total", std::to_string(std::uint64_t{64} << 30U)},
      {"mem_info_vram_used", std::to_string(kRankBytes * kAmdPids.size())},
      {"hwmon/hwmon0/name", "amdgpu"},
      {"hwmon/hwmon0/temp1_label", "edge"},
      {"hwmon/hwmon0/freq1_input", "1700000000"}};
  for (const auto& [name, value] : attributes) files_.set_attribute(amd_, name, value);

  const auto kfd = host_.sysfs / "class/kfd/kfd";
  const std::string id = std::to_string(kKfdId);
  put_file(kfd / "topology/nodes/1/gpu_id", id);
  put_file(kfd / "topology/nodes/1/properties", fmt::format("location_id {}\ndomain 0\n", 0xc100));
  int units = 70;
  for (const std::uint64_t pid : kAmdPids) {
    files_.spawn(pid, "gmx", "/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0");
    const auto folder = kfd / "proc" / std::to_string(pid);
    put_file(folder / ("vram_" + id), std::to_string(kRankBytes));
    put_file(folder / ("stats_" + id) / "cu_occupancy", std::to_string(std::exchange(units, 30)));
  }
  grants_.push_back({{.slurm_job_id = "4711"}, "card0"});
  update_amd_gpu();
}

void GpuNode::update_amd_gpu() {
  const long percent =
      std::lround(72 + (12 * std::sin(seconds_of(Clock::now().time_since_epoch()) / 5)));
  files_.set_attribute(amd_, "gpu_busy_percent", std::to_string(percent));
  files_.set_attribute(amd_, "hwmon/hwmon0/power1_average",
                       std::to_string(40'000'000 + (percent * 2'500'000)));
  files_.set_attribute(amd_, "hwmon/hwmon0/temp1_input", std::to_string(35'000 + (percent * 400)));
}

}  // namespace accelstat::simulated
