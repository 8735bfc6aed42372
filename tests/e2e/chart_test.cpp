// The daemon as the Helm chart starts it. tests/system/kubernetes.sh tests the chart itself.

#include <sys/xattr.h>

#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

const std::string under_chart = "ACCELSTAT_HELM_CHART=vendor=";

std::string selinux_label_of(const fs::path& path) {
  std::array<char, 256> label{};
  ::getxattr(path.c_str(), "security.selinux", label.data(), label.size() - 1);
  return label.data();
}

}  // namespace

TEST_CASE_METHOD(ProbeMachine, "chart: the log and doctor name its values and no host's command") {
  fs::remove_all(files.host().sysfs / "class/kfd/kfd/topology/nodes");
  write_file(files.host().sysfs / "bus/pci/devices/0000:1a:00.0/vendor", "0x10de\n");
  write_file(folder / "nvml/refuse-init", "9");  // the driver's nodes are not in the container
  const std::string sysfs = "--path.sysfs=" + files.host().sysfs.native();
  Daemon pod{{"--collector.cuda", "--no-collector.jobs", sysfs},
             {{under_chart, library_path, "STAND_IN_NVML=" + (folder / "nvml").native()}}};
  pod.process.wait_for_log("with the Helm chart, set vendor=nvidia");

  const Words doctor = accelstat({"doctor", sysfs, "--runtime.directory", pod.runtime});
  CHECK(eventually([&] { return run(doctor).out.find("sudo ") != std::string::npos; }));
  CHECK_THAT(run(doctor, {{under_chart}}).out,
             has("$ helm upgrade RELEASE CHART --reuse-values --set vendor=nvidia") &&
                 has("--set config.collector.jobs.enabled=true") && !has("apt install") &&
                 !has("systemctl"));
}

TEST_CASE_METHOD(ProbeMachine, "chart: a value that is set already is not advised") {
  Daemon pod{{"--collector.cuda", "--path.sysfs=" + files.host().sysfs.native()},
             {{under_chart + "nvidia"}}};
  CHECK_NOTHROW(pod.process.wait_for_log("with the Helm chart, set nvidia.access="));
}

TEST_CASE("chart: under SELinux, other containers may write to the probes' socket") {
  const TempDir runtime;
  const fs::path probes = runtime / "probes";
  fs::create_directory(probes);
  // Without SELinux, the kernel keeps the label as it does any attribute.
  const std::string of_run = "system_u:object_r:var_run_t:s0";
  const bool is_labelled =
      ::setxattr(probes.c_str(), "security.selinux", of_run.c_str(), of_run.size() + 1, 0) == 0;
  if (lacks(is_labelled, "the right to label files")) return;
  const Words flags{"--runtime.directory=" + runtime.path().native()};
  {
    const Daemon on_host{flags};
    CHECK(selinux_label_of(probes) == of_run);
  }
  const Daemon pod{flags, {{under_chart}}};
  CHECK(selinux_label_of(probes) == "system_u:object_r:container_file_t:s0");
  CHECK(selinux_label_of(probes / "probe.sock") == selinux_label_of(probes));
}

}  // namespace accelstat::test
