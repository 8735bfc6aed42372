// top in tmux, the status page in Chromium, and doctor.

#include <csignal>

#include "tests/e2e/doca_machine.hpp"
#include "tests/e2e/probe_machine.hpp"

namespace accelstat::test {
namespace {

/// A GPU that two processes keep busy, one of them under a name meant to do harm.
struct Busy : ProbeMachine {
  explicit Busy(const std::string& hostile) {
    files.spawn(100, hostile, "/system.slice/odd.service");
    files.spawn(200, "train", "/system.slice/train.service");
    for (const auto& [pid, units] : {std::pair{"100", "30"}, {"200", "10"}}) {
      write_file(files.host().sysfs / "class/kfd/kfd/proc" / pid / "stats_500/cu_occupancy", units);
    }
    files.set_attribute(amd_gpu(0), "gpu_busy_percent", "80");
    start_daemon({"--path.procfs=" + files.host().procfs.native()});
  }
};

/// A tmux server of its own, with one window.
class Tmux {
 public:
  explicit Tmux(const std::string& command) {
    call({"new-session", "-d", "-x", "80", "-y", "60",
          command + "; echo ended with $?; stty -a; sleep 60"});
  }
  Tmux(const Tmux&) = delete;
  Tmux& operator=(const Tmux&) = delete;
  ~Tmux() { call({"kill-server"}); }

  std::string call(Words words) {
    words.insert(words.begin(),
                 {find_program("tmux"), "-u", "-f", "/dev/null", "-S", folder_ / "socket"});
    return run(words, {{"SHELL=/bin/sh"}}).out;
  }

  bool shows(const std::string& text, const std::string& but_not = "no such text") {
    std::string screen;
    const bool is_shown = eventually([&] {
      screen = call({"capture-pane", "-p"});
      return screen.find(text) != std::string::npos && screen.find(but_not) == std::string::npos;
    });
    UNSCOPED_INFO(screen);
    return is_shown;
  }

 private:
  TempDir folder_;
};

std::string top_of(const Daemon& daemon) {
  return fmt::format("'{}' top --runtime.directory='{}'", (binary_dir() / "accelstat").native(),
                     daemon.runtime.native());
}

bool lacks_chromium() { return lacks(!find_program("chromium").empty(), "chromium"); }

/// Carries out a task of status_page.py, and returns what it prints.
std::string in_chromium(const Daemon& daemon, const std::string& task) {
  Process python{{"/usr/bin/python3", source_dir() / "tests/e2e/status_page.py",
                  "http://" + daemon.address + "/", task}};
  REQUIRE(eventually([&] { return python.has_ended(); }, 170s));
  INFO(python.err());
  CHECK(python.wait() == 0);
  return python.out();
}

/// Waits for it.
bool node_has(const Daemon& daemon, const std::string& text) {
  return eventually(
      [&] { return Client{daemon.address}.get("/-/node").body.find(text) != std::string::npos; });
}

}  // namespace

TEST_CASE("top: a hostile name stays text and the filter finds a workload") {
  if (lacks(!find_program("tmux").empty(), "tmux")) return;
  Busy machine{"\033]2;x\a\033[2Jz"};
  Tmux tmux{top_of(*machine.daemon)};
  CHECK(tmux.shows(R"(100 \u001b]2;x\u0007\u001b[2Jz)"));
  CHECK(tmux.call({"display-message", "-p", "#T"}) != "x\n");
  tmux.call({"send-keys", "/TRAIN.sq", "BSpace", "Enter"});
  CHECK(tmux.shows("200 train", "odd.service"));
  tmux.call({"send-keys", "Escape"});
  CHECK(tmux.shows("odd.service"));
  machine.daemon->process.signal(SIGTERM);
  machine.daemon->process.wait();
  CHECK(tmux.shows("cannot reach the daemon", "train"));
  tmux.call({"send-keys", "q"});
  CHECK(tmux.shows("ended with 0"));
  CHECK(tmux.shows(" icanon", " -echo "));
}

TEST_CASE("top: keys sort and expand and Ctrl-C gives the terminal back") {
  if (lacks(!find_program("tmux").empty(), "tmux")) return;
  const Daemon daemon{{"--demo", "--no-collector.sqtt", "--no-collector.oa", "--no-collector.jobs",
                       "--no-collector.fdinfo", "--no-collector.cuda", "--no-collector.kfd"}};
  Tmux tmux{top_of(daemon) + " --filter=packet_filter"};
  CHECK(tmux.shows("+ 0 packet_filter"));
  tmux.call({"send-keys", "s", "s", "Down", "Down", "Down", "Enter"});
  CHECK(tmux.shows("▼CYCLES/s"));
  CHECK(tmux.shows("- 0 packet_filter"));
  tmux.call({"resize-window", "-x", "20", "-y", "2"});
  tmux.call({"resize-window", "-x", "80", "-y", "24"});
  CHECK(tmux.shows("INSTR/s"));
  tmux.call({"set-option", "remain-on-exit", "on"});
  tmux.call({"send-keys", "C-c"});
  CHECK(
      eventually([&] { return tmux.call({"display-message", "-p", "#{alternate_on}"}) == "0\n"; }));
}

TEST_CASE("top: with no terminal it prints one table") {
  const Busy machine{"a\nb"};
  Outcome top{};
  eventually([&] {  // top waits only 3 s for rates
    top = GpuMachine::control(*machine.daemon, {"top"});
    return top.out.find("train.service") != std::string::npos;
  });
  CHECK(top.status == 0);
  CHECK_THAT(top.out, has("100 a\\nb") && has("train.service") && has("use ~") && !has("\033"));
  CHECK(top.out.find("odd.service") < top.out.find("train.service"));
  CHECK(GpuMachine::control(*machine.daemon, {"top", "--sort=size"}).status == 2);
  CHECK_THAT(run(accelstat({"top", "--runtime.directory=" + machine.folder.path().native()})).err,
             has("is it running?"));
}

TEST_CASE("top: at 80 columns it tells pods apart and marks figures and names who is idle") {
  if (lacks(!find_program("tmux").empty(), "tmux")) return;
  const Daemon daemon{{"--demo", "--no-collector.sqtt"}, {{"ACCELSTAT_NODE_NAME=gpu-7"}}};
  Tmux tmux{top_of(daemon)};
  for (const char* text :
       {"accelstat on gpu-7", "chat/llama-server-7d9f8b6c5d-x2k4q",
        "chat/llama-server-7d9f8b6c5d-m8zt7", "memory 60.9GiB of 80.0GiB   power ~",
        "* self-reported", "busy threads ",
        "idle: research/notebook-0 holds 31.0GiB of gi1, and does no work"}) {
    CHECK(tmux.shows(text));
  }
  CHECK(tmux.shows("idle holders: 1"));
  const std::string table = GpuMachine::control(daemon, {"top", "--filter=trainer-0"}).out;
  CHECK_THAT(table,
             Catch::Matchers::Matches(R"([\s\S]*3100 python +research/trainer-0 +\*[\s\S]*)"));
}

TEST_CASE("top: any user may look and none may control") {
  if (lacks(::geteuid() == 0, "root, to act as other users")) return;
  const Daemon daemon{{"--demo", "--no-collector.sqtt"}};
  REQUIRE(node_has(daemon, "trainer-0"));
  fs::permissions(daemon.runtime, fs::perms::owner_all | fs::perms::others_exec);
  // The build's folder may be closed to others.
  const fs::path program = daemon.runtime / "accelstat";
  fs::copy_file(binary_dir() / "accelstat", program);
  const auto as_other = [&](const std::string& command, const std::string& socket) {
    return run({find_program("setpriv"), "--reuid=54320", "--regid=54320", "--clear-groups",
                program, command, "--control.socket", daemon.runtime / socket});
  };
  CHECK_THAT(as_other("top", "control.sock").out, has("research/trainer-0"));
  CHECK_THAT(as_other("status", "control.sock").out, has("running"));
  for (const char* command : {"stop", "start", "restart"}) {
    CHECK_THAT(as_other(command, "control.sock").err, has("only root"));
    CHECK_THAT(as_other(command, "control.read-only.sock").err, has("permission denied"));
  }
  CHECK(daemon.scrape().sum("accelstat_collector_state", {{"state", "stopped"}}) == 0);
}

TEST_CASE("status page: it lists the busiest and a hostile name stays text") {
  if (lacks_chromium()) return;
  // NOLINTNEXTLINE(misc-misleading-bidirectional): that is the test
  const Busy machine{"<img src=x>\xE2\x80\xAE"};
  REQUIRE(node_has(*machine.daemon, "train"));
  CHECK_THAT(in_chromium(*machine.daemon, "text"),
             has("100 <img src=x>\\u202e") && has("0000:03:00.0") && has("train.service") &&
                 has("Use\n~") && !has("NaN"));
}

TEST_CASE(
    "status page: scroll and focus and selection outlast a refresh and a phone shows figures") {
  if (lacks_chromium()) return;
  const Daemon daemon{{"--demo", "--no-collector.sqtt"}};
  in_chromium(daemon, "refresh");
  in_chromium(daemon, "phone");
}

TEST_CASE("status page: it names the node and says that there is no device") {
  if (lacks_chromium()) return;
  const Daemon daemon{{"--collector.ranges", "--no-collector.ranges.atrace"},
                      {{"ACCELSTAT_NODE_NAME=<b>gpu-7"}}};
  CHECK_THAT(in_chromium(daemon, "text"),
             has("accelstat on <b>gpu-7") && has("No device found") && !has("host"));
}

TEST_CASE("status page: it says why a device has failed or is stopped") {
  if (lacks_chromium()) return;
  const TempDir folder;
  const Daemon daemon{{"--collector.sqtt.directory=" + (folder / "missing").native(),
                       "--collector.sqtt.directory=" + (folder / "other").native()}};
  REQUIRE(GpuMachine::control(daemon, {"stop", "other", "--reason=a new disk"}).status == 0);
  REQUIRE(node_has(daemon, "a new disk"));
  CHECK_THAT(in_chromium(daemon, "text"),
             has("faults: 1") && has("Fault: sqtt: failed: ") && has("missing") &&
                 has("stopped until accelstat start, by ") && has("\"a new disk\""));
}

TEST_CASE("doctor: it asks a running daemon and says how to get more") {
  Busy machine{"x"};
  REQUIRE(GpuMachine::control(*machine.daemon, {"stop", "1a:00.0"}).status == 0);
  const Outcome doctor =
      GpuMachine::control(*machine.daemon, {"doctor", "--path.sysfs=/nonexistent"});
  CHECK(doctor.status == 0);
  for (const char* words :
       {"running daemon", "measures    kfd: estimated_busy_seconds",
        "$ ROCP_TOOL_LIBRARIES=", "$ CUDA_INJECTION64_PATH=", "$ accelstat --collector.jobs",
        "$ accelstat start \"0000:1a:00.0\" --collector=cuda"}) {
    CHECK_THAT(doctor.out, has(words));
  }
  CHECK(doctor.out.find("$ ROCP_TOOL") == doctor.out.rfind("$ ROCP_TOOL"));
  machine.daemon->process.signal(SIGSTOP);
  CHECK_THAT(GpuMachine::control(*machine.daemon, {"doctor"}).err, has("does not answer"));
  machine.daemon->process.signal(SIGKILL);
  machine.daemon->process.wait();
  const Outcome alone = GpuMachine::control(
      *machine.daemon,
      {"doctor", "--no-collector.dpa", "--no-collector.cuda", "--path.sysfs=/nonexistent"});
  CHECK_THAT(alone.out, has("No daemon runs"));
}

TEST_CASE_METHOD(GpuMachine, "doctor: with no daemon it tries each collector and leaves nothing") {
  const fs::path unbound = machine.host().sysfs / "devices/pci0000:00/0000:07:00.0";
  const auto doctor = [&] {
    return run(accelstat(flags({"doctor", "--no-collector.dpa", "--no-collector.cuda",
                                "--runtime.directory=" + (folder / "run").native()})),
               launch);
  };
  const Outcome healthy = doctor();
  CHECK(healthy.status == 0);
  CHECK_THAT(healthy.out,
             has("No daemon runs") && has("measures    jobs") && has("$ accelstat --collector.oa"));
  CHECK_FALSE(has_instance());

  write_file(unbound / "class", "0x120000\n");
  write_file(unbound / "vendor", "0x1002\n");
  fs::create_directories(machine.host().sysfs / "bus/pci/devices");
  fs::create_directory_symlink(unbound, machine.host().sysfs / "bus/pci/devices/0000:07:00.0");
  fs::remove_all(machine.host().sysfs / "kernel/tracing");
  const Outcome ill = doctor();
  CHECK(ill.status == 1);
  CHECK_THAT(ill.out, has("$ sudo modprobe amdgpu") && has("$ sudo mount -t tracefs"));
  fs::create_symlink("../vfio-pci", unbound / "driver");
  CHECK_THAT(doctor().out, has("none reads the driver vfio-pci"));
}

TEST_CASE_METHOD(DocaMachine, "doctor: a signal waits until the card has been given back") {
  spawn(1);
  with_card([](DpaCard& card) { card.faults.hung = true; });
  Process doctor{accelstat({"doctor", "--path.sysfs=/nonexistent",
                            "--runtime.directory=" + (folder / "run").native()}),
                 launch};
  REQUIRE(eventually(
      [&] { return entries_of(fmt::format("/proc/{}/task", doctor.pid())).size() > 3; }));
  doctor.signal(SIGTERM);
  with_card([](DpaCard& card) { card.faults.hung = false; });
  doctor.wait();
  CHECK_THAT(doctor.out(), has("No daemon runs"));
  CHECK(armed() == 0);
}

}  // namespace accelstat::test
