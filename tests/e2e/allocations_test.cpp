// Allocated seconds, from a stand-in kubelet that speaks real gRPC, and from the shipped prolog.

#include <sys/socket.h>

#include <regex>

#include "common/base/unix_socket.hpp"
#include "tests/e2e/mig_machine.hpp"

namespace accelstat::test {
namespace {

struct Cluster : MigMachine {
  static inline const std::string allocated = "accelstat_workload_allocated_seconds_total";
  static inline const std::string uuid = "GPU-5fd4f087-86f3-7a43-b711-4771313afc51";
  static inline const std::string whole = "give team whole main nvidia.com/gpu " + uuid + "\n";

  Cluster() { fs::create_directories(kubelet_socket.parent_path()); }

  /// Lines of tests/stand_ins/kubelet.py.
  void list(const std::string& lines) const { simulated::put_file(folder / "pods", lines); }

  void start_kubelet() {
    kubelet.emplace(Words{"/usr/bin/python3", "-B", source_dir() / "tests/stand_ins/kubelet.py",
                          kubelet_socket, folder / "pods"});
    kubelet->wait_for_log("serving");
  }

  [[nodiscard]] bool is(const std::string& state, const std::string& why = "") const {
    return eventually([&] {
      return std::regex_search(command({"status"}).out,
                               std::regex{"allocations +" + state + ".*" + why});
    });
  }

  /// The share of each pod on the first GPU, against that of a pod which has all of it.
  [[nodiscard]] std::map<std::string, double> shares(const std::string& of_all) const {
    std::map<std::string, double> found;
    const Scrape page = daemon->scrape();
    for (const auto& [labels, seconds] : page.select(allocated, {{"device", gpu}})) {
      const std::string partition = labels.contains("partition") ? labels.at("partition") : "";
      found[labels.at("pod") + " " + partition] =
          std::round(seconds / page.sum(allocated, {{"pod", of_all}}) * 132);
    }
    return found;
  }

  fs::path kubelet_socket = files.root() / "var/lib/kubelet/pod-resources/kubelet.sock";
  std::optional<Process> kubelet;
};

bool lacks_grpc() {
  return lacks(fs::exists("/usr/bin/python3") &&
                   run({"/usr/bin/python3", "-c", "import grpc, google.protobuf"}).status == 0,
               "Debian's python3-grpcio");
}

}  // namespace

TEST_CASE_METHOD(Cluster, "allocations: each of NVIDIA's names finds its instance and its share") {
  if (lacks_grpc()) return;
  list(
      "give team all main nvidia.com/gpu nvidia1\n"
      "give team mig main nvidia.com/mig-2c.3g.71gb MIG-b\n"
      "offer nvidia.com/gpu MIG-c::0 MIG-c::1 MIG-c::2 MIG-c::3\n"
      "give team replicas main nvidia.com/gpu MIG-c::0 MIG-c::3\n"
      "give team gke main nvidia.com/gpu nvidia1/gi2\n"
      "claim team dra-1 main gpu.nvidia.com gpu-1-mig-1g18gb-19-6\n"
      "claim team dra-2 main gpu.nvidia.com gpu-1-mig-1g18gb-19-6\n"
      "give team network main nvidia.com/hostdev 0000:1a:00.0\n"
      "crowd 2000\n");  // past HTTP/2's first window
  start_kubelet();
  start();
  REQUIRE(shows(allocated, {{"pod", "mig"}}));
  const std::map<std::string, double> of_132{{"all ", 132},   {"mig gi2", 32},  {"replicas gi9", 8},
                                             {"gke gi2", 48}, {"dra-1 gi9", 8}, {"dra-2 gi9", 8}};
  CHECK(eventually([&] { return shares("all") == of_132; }));
  CHECK(daemon->scrape().sum(losses) == 0);
}

TEST_CASE_METHOD(Cluster, "allocations: a pod's allocated and used time have the same labels") {
  if (lacks_grpc()) return;
  const Workload pod{"team", "whole", "main", "", "", std::string(32, 'a'), std::string(64, 'b')};
  files.add_pod(pod);
  files.spawn(20, "train", fmt::format("/kubepods/pod{}/{}", pod.pod_uid, pod.container_id));
  list(whole);
  start_kubelet();
  const Time began = Clock::now();
  start();
  use_nvidia(20, 1ms, 1ms, 1h, stand_in::NvmlModel::sm, 1);
  REQUIRE(shows("accelstat_workload_usage_seconds_total", {{"pod", "whole"}}));
  REQUIRE(shows(allocated, {{"pod", "whole"}}));
  const Scrape page = daemon->scrape();
  Labels labels =
      page.select("accelstat_workload_usage_seconds_total", {{"pod", "whole"}}).begin()->first;
  labels.erase("engine");
  CHECK(page.metrics.at(allocated).contains(labels));
  CHECK(page.sum(allocated) < seconds_of(Clock::now() - began));

  list("");
  CHECK(eventually([&] {
    const double before = daemon->scrape().sum(allocated);
    std::ignore = command({"start"});  // returns after a poll
    return daemon->scrape().sum(allocated) == before;
  }));
  CHECK(is("running"));
}

TEST_CASE_METHOD(Cluster, "allocations: a replica keeps its share when its GPU turns unhealthy") {
  if (lacks_grpc()) return;
  const std::string pods =
      "give team all main nvidia.com/gpu nvidia1\ngive team one main nvidia.com/gpu MIG-c::0\n";
  list(pods + "offer nvidia.com/gpu MIG-c::0 MIG-c::1 MIG-c::2 MIG-c::3\n");
  start_kubelet();
  start();
  REQUIRE(shows(allocated, {{"pod", "one"}}));
  list(pods + whole);
  REQUIRE(eventually([&] { return daemon->scrape().sum(allocated, {{"pod", "whole"}}) > 0.5; }));
  CHECK(shares("all").at("one gi9") == 4);
}

TEST_CASE_METHOD(Cluster, "allocations: a kubelet in trouble is a state with a cause") {
  if (lacks_grpc()) return;
  list(whole);
  start_kubelet();
  start();
  REQUIRE(shows(allocated));
  SECTION("slow") {
    list("fault hang");
    CHECK(is("failed", "did not answer in time"));
  }
  SECTION("junk") {
    list("fault junk");
    CHECK(is("failed", "not a valid pod-resources message"));
  }
  SECTION("refusing") {
    list("fault UNAVAILABLE");
    CHECK(is("failed", "status 14: \"not now\""));
  }
  SECTION("too old") {
    list("fault UNIMPLEMENTED");
    CHECK(is("unsupported", "1.23"));
  }
  SECTION("restarted") {
    kubelet.reset();
    fs::remove(kubelet_socket);
    CHECK(is("failed", "is the kubelet running"));
    CHECK(eventually([&] {
      const double before = daemon->scrape().sum(allocated);
      std::this_thread::sleep_for(100ms);
      std::ignore = command({"start", whole_gpu, "--collector=cuda"});
      return daemon->scrape().sum(allocated) == before;
    }));
    start_kubelet();
  }
  hold(10, -1, 5);
  CHECK(holds(5, "process_memory_bytes", {}));
  list(whole);
  CHECK(is("running"));
  const double before = daemon->scrape().sum(allocated);
  CHECK(eventually([&] { return daemon->scrape().sum(allocated) > before; }));
}

TEST_CASE_METHOD(Cluster, "allocations: a socket that speaks no HTTP/2 is named") {
  const Descriptor listener = bind_at(kubelet_socket, SOCK_STREAM | SOCK_NONBLOCK, "test").value();
  REQUIRE(::listen(listener.get(), 8) == 0);
  start();
  std::vector<Descriptor> peers;
  CHECK(eventually([&] {
    if (Descriptor peer{::accept(listener.get(), nullptr, nullptr)}) {
      const std::string_view reply = "HTTP/1.1 400 Bad Request\r\n\r\n";
      ::send(peer.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
      peers.push_back(std::move(peer));
    }
    return command({"status"}).out.find("its answer is not gRPC") != std::string::npos;
  }));
}

TEST_CASE_METHOD(Cluster, "allocations: no socket is no error unless one was named") {
  start();
  CHECK(daemon->reaches(2, "accelstat_collector_up"));
  CHECK(lacks_series("collector_up", {{"collector", "allocations"}}));
  CHECK_THAT(command({"doctor"}).out, has("no kubelet's socket"));
  start({"--collector.allocations.kubelet-socket=" + (folder / "none.sock").native()});
  CHECK(is("failed", "none.sock: No such file"));
}

TEST_CASE_METHOD(Cluster, "allocations: an id of no GPU here is a loss") {
  if (lacks_grpc()) return;
  list("give team lost main nvidia.com/gpu GPU-0\ngive team other main amd.com/gpu 0000:99:00.0\n");
  start_kubelet();
  start();
  CHECK(shows(losses, {{"reason", "no_device"}}));
  CHECK_NOTHROW(daemon->process.wait_for_log("GPU-0"));
  CHECK_THAT(daemon->process.err(), !has("0000:99:00.0"));
}

TEST_CASE_METHOD(Cluster, "allocations: the shipped prolog and epilog keep the folder") {
  std::string script = contents(source_dir() / "packaging/slurm-prolog.sh");
  script = std::regex_replace(script, std::regex{"=/run/|=/etc/accelstat/"},
                              "=" + folder.path().native() + "/");
  write_file(folder / "prolog.sh", script);
  const auto hook = [&](const std::string& context, const std::string& job,
                        const std::string& gpus) {
    const Launch launch{{"SLURM_SCRIPT_CONTEXT=" + context + "_slurmd", "SLURM_JOB_ID=" + job,
                         "SLURM_JOB_GPUS=" + gpus}};
    const Outcome outcome = run({"/bin/bash", folder / "prolog.sh"}, launch);
    CHECK((outcome.status == 0 && outcome.err.empty()));
  };
  start({"--collector.allocations.job-directory=" + (folder / "gpu-jobs").native()});
  CHECK(is("running"));
  hook("prolog", "41", "0,1");
  hook("prolog", "42", "");
  CHECK(shows(allocated, {{"device", whole_gpu}, {"slurm_job_id", "41"}}));

  write_file(folder / "slurm-gpus", "\xEF\xBB\xBF# by Slurm's order\r\n1\r\n\r\n0.9\r\n");
  hook("prolog", "411", "0,1");
  CHECK(shows(allocated, {{"partition", "gi9"}, {"slurm_job_id", "411"}}));
  hook("epilog", "41", "0,1");
  CHECK(contents(folder / "gpu-jobs/0").empty());
  CHECK(contents(folder / "gpu-jobs/1") == "411\n");
}

}  // namespace accelstat::test
