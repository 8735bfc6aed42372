#include "collectors/host/proc/cgroup.hpp"
#include "collectors/host/proc/processes.hpp"
#include "collectors/simulated/machine.hpp"
#include "tests/support/files.hpp"
#include "tests/support/recording.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

const std::string container_id = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
const std::string pod_uid = "2fc932ce-fdcc-454b-97bd-aadfdeb4c340";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// ID and UID stand for the two above, and U_I_D for the uid as systemd writes it.
std::string described(const std::string& text) {
  const Workload found = host::workload_in(
      replaced(replaced(replaced(text, "U_I_D", replaced(pod_uid, "-", "_")), "UID", pod_uid), "ID",
               container_id));
  std::string words;
  for (const auto& [kind, value] : {std::pair{"pod", found.pod_uid},
                                    {"container", found.container_id},
                                    {"name", found.container},
                                    {"job", found.slurm_job_id},
                                    {"unit", found.unit}}) {
    if (!value.empty()) words += fmt::format("{}{} {}", words.empty() ? "" : ", ", kind, value);
  }
  return replaced(replaced(words, pod_uid, "UID"), container_id, "ID");
}

void check_paths(const std::map<std::string, std::string>& expected) {
  for (const auto& [path, workload] : expected) {
    INFO(path);
    CHECK(described("0::" + path + "\n") == workload);
    CHECK(described("12:rdma:/\n4:cpu,cpuacct:" + path + "\n0::/\n") == workload);
  }
}

}  // namespace

// The shapes of these paths are from the fixtures of coroot-node-agent and CEEMS, and public
// reports.
TEST_CASE("workloads: the cgroup paths of runtimes and systemd and Slurm") {
  const std::string both = "pod UID, container ID";
  const std::string burstable =
      "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_I_D.slice/";
  check_paths({
      {burstable + "cri-containerd-ID.scope", both},
      {"/kubepods.slice/kubepods-podU_I_D.slice/cri-containerd-ID.scope", both},
      {"/kubepods/burstable/podUID/ID", both},
      {"/kubepods/podUID/ID", both},
      {"/system.slice/containerd.service/kubepods-burstable-podU_I_D.slice:cri-containerd:ID",
       both},
      {"/kubepods/burstable/pod9729a196c4723b60ab401eaff722982d/ID",
       "pod 9729a196c4723b60ab401eaff722982d, container ID"},
      {"/kubepods/besteffort/podUID/ID/kube-proxy", both},
      {burstable + "crio-ID.scope", both},
      {burstable + "crio-ID.scope/container", both},
      {"/kubepods/podUID/crio-ID", both},
      {"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podU_I_D.slice/"
       "docker-ID.scope",
       both},
      {"/../../podUID/ID", both},
      {"/docker/ID", "container ID"},
      {"/system.slice/docker-ID.scope", "container ID"},
      {"/../../../../system.slice/docker-ID.scope", "container ID"},
      {"/machine.slice/libpod-ID.scope", "container ID"},
      {"/machine.slice/libpod-ID.scope/container", "container ID"},
      {"/libpod_parent/libpod-ID", "container ID"},
      {"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope/container",
       "container ID"},
      {"/machine.slice/libpod-conmon-ID.scope", "unit libpod-conmon-ID.scope"},
      {burstable + "crio-conmon-ID.scope", "pod UID"},
      {"/system.slice/ssh.service", "unit ssh.service"},
      {"/system.slice/ssh.service (deleted)", "unit ssh.service"},
      {"/runtime.slice/kubelet.service", "unit kubelet.service"},
      {"/system.slice/system-postgresql.slice/postgresql@9.4-main.service",
       "unit postgresql@9.4-main.service"},
      {"/user.slice/user-1000.slice/session-3.scope", "unit session-3.scope"},
      {"/slurm/uid_1000/job_211", "job 211"},
      {"/slurm_node1/uid_1000/job_211/step_0/task_0", "job 211"},
      {"/system.slice/slurmstepd.scope/job_211/step_extern/user/task_0", "job 211"},
      {"/system.slice/node1_slurmstepd.scope/job_211/step_0", "job 211"},
      {"/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", "job sEKNKTV3WPV500"},
      {"/system.slice/slurmstepd.scope/system", "unit slurmstepd.scope"},
      {"/", ""},
  });
  CHECK(described("1:name=systemd:/system.slice/slurmd.service\n3:cpuset:/slurm/uid_1/job_7\n") ==
        "job 7");
  CHECK(described("").empty());
}

TEST_CASE("workloads: groups that a workload makes for itself do not move its bill") {
  const std::string other = std::string(64, 'f');
  const std::string user = "/user.slice/user-1000.slice/user@1000.service/";
  check_paths({
      {"/docker/ID/kubepods/podUID/" + other, "container ID"},
      {"/kubepods/podUID/ID/kubepods/pod9729a196c4723b60ab401eaff722982d/" + other,
       "pod UID, container ID"},
      {"/kubepods/podUID/ID/slurm/uid_0/job_1", "pod UID, container ID"},
      {"/slurm/uid_1000/job_211/kubepods/podUID/ID", "job 211"},
      {"/system.slice/slurmstepd.scope/job_211/slurmstepd.scope/job_1", "job 211"},
      {user + "kubepods.slice/kubepods-podU_I_D.slice", "unit user@1000.service"},
      {user + "kubepods/podUID/ID", "container ID"},
      {user + "slurmstepd.scope/job_1", "unit user@1000.service"},
      {user + "app.slice/ssh.service", "unit user@1000.service"},
      {"/system.slice/app.service/job_1", "unit app.service"},
      {"/lxc.payload.c1/kubepods/podUID/ID", "name c1"},
      {"/lxc/c1/system.slice/ssh.service", "name c1"},
      {"/machine.slice/machine-x.scope/payload/slurmstepd.scope/job_7", "unit machine-x.scope"},
      {"/machine.slice/systemd-nspawn@x.service/payload/docker/ID",
       "unit systemd-nspawn@x.service"},
  });
}

TEST_CASE("workloads: names come from the kubelet's log folders and ids stand in for them") {
  const TempDir root;
  host::PodNames names{root.path()};
  const auto labels_of = [&](const Workload& workload) {
    const Workload named = names.name(workload);
    return named.pod_namespace + "/" + named.pod + "/" + named.container;
  };
  const auto link = [&](const std::string& name) {
    fs::create_directories(root / "var/log/containers");
    fs::create_symlink("/nowhere", root / "var/log/containers" / (name.substr(0, 251) + ".log"));
  };
  const Workload pod{.pod_uid = pod_uid, .container_id = container_id};
  CHECK(labels_of(pod) == "/" + pod_uid + "/0123456789ab");
  CHECK(labels_of({.unit = "ssh.service"}) == "//");

  SECTION("both folders") {
    fs::create_directories(root / ("var/log/pods/ml_train-0_" + pod_uid));
    link("other_ml_thief-" + container_id);
    CHECK(labels_of(pod) == "ml/train-0/0123456789ab");
    link("train-0_ml_py-torch-" + container_id);
    CHECK(labels_of(pod) == "ml/train-0/py-torch");
    CHECK(labels_of({.container_id = container_id}) == "//0123456789ab");
  }
  SECTION("a container that has started, and has no link yet") {
    const std::string folder = "var/log/pods/ml_train-0_" + pod_uid;
    const auto has_run = [&](const std::string& container, const std::string& log, char id) {
      write_file(root / folder / container / log, "");
      fs::create_directories(root / "var/log/containers");
      fs::create_symlink(fs::path{"/"} / folder / container / log,
                         root / "var/log/containers" /
                             ("train-0_ml_" + container + "-" + std::string(64, id) + ".log"));
    };
    has_run("sidecar", "0.log", 'a');
    has_run("torch", "9.log", 'b');
    CHECK(labels_of(pod) == "ml/train-0/0123456789ab");
    write_file(root / folder / "torch/10.log", "");
    CHECK(labels_of(pod) == "ml/train-0/torch");
    write_file(root / folder / "sidecar/1.log", "");
    CHECK(labels_of(pod) == "ml/train-0/0123456789ab");
  }
  SECTION("only the containers'") {
    link("train-0_ml_torch-" + container_id);
    CHECK(labels_of(pod) == "ml/train-0/torch");
  }
  SECTION("a name that was cut") {
    const std::string name(197, 'p');
    const std::string container(44, 'c');
    fs::create_directories(root / ("var/log/pods/ml_" + name + "_" + pod_uid));
    link(name + "_ml_" + container + "-" + container_id);
    CHECK(labels_of(pod) == "ml/" + name + "/" + container);
  }
}

TEST_CASE_METHOD(
    Recording,
    "workloads: a process is billed as it was found even if it has gone and its pid is reused") {
  const TempDir root;
  simulated::Machine machine{root.path()};
  state.processes.look_in(machine.host().proc);
  const auto found = [&](const std::string& cgroup) {
    machine.spawn(10, "python", cgroup);
    const auto who =
        std::make_shared<host::Identity>(host::identify_thread(machine.host().procfs, 10).value());
    machine.end(10);
    return who;
  };
  const Meter meter =
      sink.meter({"render", std::array{Measure{Quantity::executions, Method::exact}}});
  const auto add = [&](const host::IdentityPtr& who, std::uint64_t executions) {
    Work work;
    work[Quantity::executions] = executions;
    meter.add_for(who, work);
  };
  machine.add_pod({"ml", "train-0", "torch", "", "", pod_uid, container_id});
  const host::IdentityPtr first = found("/kubepods/pod" + pod_uid + "/" + container_id);
  const host::IdentityPtr second = found("/slurm/uid_1/job_7");
  add(first, 1);
  add(second, 20);
  add(first, 300);
  add(found("/"), 4000);
  CHECK(scrape().count("accelstat_process_info", {{"unit", "unattributed"}}) == 1);
  add(first, 0);
  CHECK(scrape().count("accelstat_process_info",
                       {{"pod_uid", pod_uid}, {"container_id", container_id}}) == 1);

  state.processes.sweep(Time{1h});
  ledger.advance(Time{10min});
  const Scrape page = scrape();
  const std::string metric = "accelstat_workload_executions_total";
  CHECK(page.count("accelstat_process_executions_total") == 0);
  CHECK(page.sum(metric, {{"namespace", "ml"}, {"pod", "train-0"}, {"container", "torch"}}) == 301);
  CHECK(page.sum(metric, {{"slurm_job_id", "7"}}) == 20);
  CHECK(page.sum(metric, {{"unit", "unattributed"}}) == 4000);
}

TEST_CASE_METHOD(Recording, "workloads: a container gets its name once the kubelet has linked it") {
  const TempDir root;
  simulated::Machine machine{root.path()};
  state.processes.look_in(machine.host().proc);
  machine.spawn(10, "python", "/kubepods/pod" + pod_uid + "/" + container_id);
  const auto who =
      std::make_shared<host::Identity>(host::identify_thread(machine.host().procfs, 10).value());
  const Meter meter =
      sink.meter({"render", std::array{Measure{Quantity::executions, Method::exact}}});
  Work work;
  work[Quantity::executions] = 1;
  meter.add_for(who, work);
  machine.add_pod({"ml", "train-0", "torch", "", "", pod_uid, container_id});
  state.processes.sweep(Time{1h});
  for (int more = 0; more < 5; ++more) meter.add_for(who, work);

  ledger.advance(Time{10min});
  const Scrape page = scrape();
  CHECK(page.sum("accelstat_workload_executions_total", {{"container", "torch"}}) == 5);
  CHECK(page.sum("accelstat_workload_executions_total") == 6);
  CHECK(page.sum("accelstat_process_executions_total") == 6);
  CHECK(page.sum("accelstat_thread_executions_total") == 6);
  CHECK(page.count("accelstat_process_info", {{"container", "torch"}}) == 1);
}

TEST_CASE("workloads: a pod that comes just after another is named") {
  const TempDir root;
  host::PodNames names{root.path()};
  for (const std::string uid : {"1", "2"}) {
    std::this_thread::sleep_for(20ms);  // for a new tick of the file system's clock
    fs::create_directories(root / ("var/log/pods/team_job_" + uid));
    CHECK(names.name({.pod_uid = uid}).pod_namespace == "team");
  }
}

}  // namespace accelstat::test
