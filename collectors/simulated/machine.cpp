#include "collectors/simulated/machine.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "common/base/file.hpp"

namespace accelstat::simulated {
namespace {

namespace fs = std::filesystem;

/// The kernel makes a GPU's two nodes within microseconds, but a starved test can rest between
/// them. So the render node, without which nothing takes it for a GPU, comes last and goes first.
std::array<std::string, 2> nodes_of(const Machine::Gpu& gpu) {
  return {fmt::format("card{}", gpu.card), fmt::format("renderD{}", 128 + gpu.card)};
}

void link(const fs::path& target, const fs::path& path) {
  fs::create_directories(path.parent_path());
  if (!fs::is_symlink(path)) fs::create_symlink(target, path);
}

}  // namespace

void put_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  const fs::path next = path.native() + ".next";
  const Descriptor file{::open(next.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
  if (!file || !write_all(file.get(), text)) {
    throw std::system_error{errno, std::generic_category(), path};
  }
  fs::rename(next, path);
}

Machine::Machine(fs::path root) : root_(std::move(root)) {
  fs::create_directories(root_ / "sys/class/drm");
  spawn(1, "systemd");
  spawn(2, "kthreadd");
}

fs::path Machine::folder_of(const Gpu& gpu) const {
  return root_ / "sys/devices/pci0000:00" / gpu.address;
}
fs::path Machine::folder_of(std::uint64_t pid) const {
  return root_ / "proc" / std::to_string(pid);
}

void Machine::plug(const Gpu& gpu) {
  set_attribute(gpu, "vendor", fmt::format("{:#06x}", gpu.vendor));
  set_attribute(gpu, "device", fmt::format("{:#06x}", gpu.pci_id));
  set_attribute(gpu, "power/control", "on");
  set_attribute(gpu, "power/runtime_status", "active");
  link("../../../bus/pci/drivers/" + gpu.driver, folder_of(gpu) / "driver");
  for (const std::string& node : nodes_of(gpu)) {
    link("../../../" + gpu.address, folder_of(gpu) / "drm" / node / "device");
    link(root_ / "node", root_ / "dev/dri" / node);
    link(folder_of(gpu) / "drm" / node, root_ / "sys/class/drm" / node);
  }
}

void Machine::unplug(const Gpu& gpu) {
  const auto [card, render] = nodes_of(gpu);
  for (const std::string& node : {render, card}) {
    fs::remove(root_ / "sys/class/drm" / node);
    fs::remove(root_ / "dev/dri" / node);
  }
  // Kept, since sysfs would not use its inode numbers again.
  fs::rename(folder_of(gpu), root_ / fmt::format("unplugged-{}", ++births_));
}

void Machine::add_node(const std::string& device, const std::string& node) {
  const fs::path folder = root_ / "sys/devices" / device;
  const char* kind = node.starts_with("accel") ? "accel" : "drm";
  link(folder, folder / kind / node / "device");
  link(folder / kind / node, root_ / "sys/class" / kind / node);
}

void Machine::set_attribute(const Gpu& gpu, const std::string& name, std::string_view value) {
  put_file(folder_of(gpu) / name, fmt::format("{}\n", value));
}

void Machine::describe_task(const fs::path& folder, std::uint64_t pid, std::uint64_t tid,
                            std::string_view name) const {
  const std::uint32_t flags = pid == 2 ? 0x208040 : 0x400100;
  put_file(folder / "stat",
           fmt::format("{} ({}) S 1 {} {} 0 -1 {} 0 0 0 0 0 0 0 0 20 0 1 0 {} 0 0\n", tid, name,
                       pid, pid, flags, births_));
  put_file(folder / "status", fmt::format("Name:\ttask\nState:\tS (sleeping)\nTgid:\t{}\nPid:\t{}\n"
                                          "Uid:\t1000\t1000\t1000\t1000\n",
                                          pid, tid));
}

void Machine::add_pod(const Workload& pod) {
  const fs::path logs =
      root_ / "var/log/pods" / fmt::format("{}_{}_{}", pod.pod_namespace, pod.pod, pod.pod_uid);
  fs::create_directories(logs);
  link(logs / pod.container / "0.log",
       root_ / "var/log/containers" /
           fmt::format("{}_{}_{}-{}.log", pod.pod, pod.pod_namespace, pod.container,
                       pod.container_id));
}

std::string Machine::cgroup_in_new_pod(std::uint64_t pid, Workload pod) {
  pod.pod_uid = fmt::format("00000000-0000-4000-8000-{:012}", pid);
  pod.container_id = fmt::format("{:0<64}", pid);
  add_pod(pod);
  return fmt::format("/kubepods/burstable/pod{}/{}", pod.pod_uid, pod.container_id);
}

void Machine::spawn(std::uint64_t pid, std::string_view name, std::string_view cgroup) {
  ++births_;
  put_file(folder_of(pid) / "cgroup", fmt::format("0::{}\n", cgroup));
  fs::create_directories(folder_of(pid) / "fd");
  describe_task(folder_of(pid) / "task" / std::to_string(pid), pid, pid, name);
  describe_task(folder_of(pid), pid, pid, name);
}

void Machine::spawn_thread(std::uint64_t pid, std::uint64_t tid, std::string_view name) {
  ++births_;
  describe_task(folder_of(pid) / "task" / std::to_string(tid), pid, tid, name);
  // A real /proc has this folder too, but does not list it.
  describe_task(folder_of(tid), pid, tid, name);
}

void Machine::end(std::uint64_t pid) {
  for (const auto& thread : fs::directory_iterator{folder_of(pid) / "task"}) {
    if (thread.path().filename() != folder_of(pid).filename()) {
      fs::remove_all(root_ / "proc" / thread.path().filename());
    }
  }
  fs::rename(folder_of(pid), root_ / fmt::format("ended-{}", ++births_));
}

void Machine::end_first_thread(std::uint64_t pid, std::uint64_t survivor) {
  const fs::path folder = folder_of(pid);
  for (const char* name : {"fd", "fdinfo", "cgroup"}) {
    fs::rename(folder / name, folder / "task" / std::to_string(survivor) / name);
  }
  for (const char* name : {"fd", "fdinfo"}) fs::create_directory(folder / name);
  put_file(folder / "cgroup", "1:name=systemd:/\n");  // cgroup v1 shows the root for a zombie
  std::string stat = read_attribute(folder / "stat");
  stat.replace(stat.rfind(") S "), 4, ") Z ").replace(stat.rfind(" 20 0 1 "), 8, " 20 0 2 ");
  put_file(folder / "stat", stat);
  put_file(folder / "task" / std::to_string(pid) / "stat", stat);
}

void Machine::open(std::uint64_t pid, int descriptor, const std::string& target,
                   std::string_view fdinfo) {
  put_file(folder_of(pid) / "fdinfo" / std::to_string(descriptor), fdinfo);
  link(target, folder_of(pid) / "fd" / std::to_string(descriptor));
}

void Machine::close(std::uint64_t pid, int descriptor) {
  for (const char* folder : {"fd", "fdinfo"}) {
    fs::remove(folder_of(pid) / folder / std::to_string(descriptor));
  }
}

}  // namespace accelstat::simulated
