#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "collectors/host/host.hpp"
#include "collectors/model/work.hpp"

namespace accelstat::simulated {

/// Replaces a file in one step, making its folder if need be.
void put_file(const std::filesystem::path& path, std::string_view text);

/// Folders that stand for a machine's /proc, /sys and /dev. Its methods throw if they cannot write.
class Machine {
 public:
  struct Gpu {
    std::string address = "0000:00:02.0";
    std::string driver = "i915";
    int card = 0;
    std::uint32_t vendor = 0x8086;
    std::uint32_t pci_id = 0x9a49;
  };

  explicit Machine(std::filesystem::path root);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] Host host() const { return {root_ / "proc", root_ / "sys", root_}; }

  void plug(const Gpu& gpu);
  void unplug(const Gpu& gpu);
  /// Gives any folder below sys/devices a node, such as renderD129 or accel0.
  void add_node(const std::string& device, const std::string& node);
  /// A file below the device's own folder, such as power/runtime_status.
  void set_attribute(const Gpu& gpu, const std::string& name, std::string_view value);

  /// As the kubelet does, in var/log.
  void add_pod(const Workload& pod);

  void spawn(std::uint64_t pid, std::string_view name, std::string_view cgroup = "/");
  /// Adds a pod whose ids are made of a pid, and returns its container's cgroup.
  std::string cgroup_in_new_pod(std::uint64_t pid, Workload pod);
  void spawn_thread(std::uint64_t pid, std::uint64_t tid, std::string_view name);
  void end(std::uint64_t pid);
  /// As after pthread_exit() in main(): only the thread `survivor` still shows the descriptors.
  void end_first_thread(std::uint64_t pid, std::uint64_t survivor);

  /// Gives a process a descriptor on `target`, or changes what its fdinfo says.
  void open(std::uint64_t pid, int descriptor, const std::string& target, std::string_view fdinfo);
  void close(std::uint64_t pid, int descriptor);

 private:
  [[nodiscard]] std::filesystem::path folder_of(const Gpu& gpu) const;
  [[nodiscard]] std::filesystem::path folder_of(std::uint64_t pid) const;
  void describe_task(const std::filesystem::path& folder, std::uint64_t pid, std::uint64_t tid,
                     std::string_view name) const;

  std::filesystem::path root_;
  std::uint64_t births_ = 1000;
};

}  // namespace accelstat::simulated
