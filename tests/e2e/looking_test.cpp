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
    call({"new-session", "-d", "-x", "110", "-y", "20",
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

std::string page_in_chromium(const Daemon& daemon) {
  const TempDir profile;
  Words command{find_program("chromium"),
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--no-proxy-server",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-quic",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--user-data-dir=" + profile.path().native(),
                "--virtual-time-budget=3500",
                "--dump-dom",
                "http://" + daemon.address + "/"};
  if (::geteuid() == 0) command.emplace_back("--no-sandbox");
  const std::string page = run(command).out;
  const std::size_t start = std::min(page.find("<main>"), page.size());
  return page.substr(start, page.find("</main>") - start);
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
                       "--no-collector.fdinfo"}};
  Tmux tmux{top_of(daemon) + " --filter=packet_filter"};
  CHECK(tmux.shows("+ 0 packet_filter"));
  tmux.call({"send-keys", "s", "Down", "Down", "Enter"});
  CHECK(tmux.shows("*CYCLES/s"));
  CHECK(tmux.shows("- 0 packet_filter"));
  tmux.call({"resize-window", "-x", "20", "-y", "2"});
  tmux.call({"resize-window", "-x", "80", "-y", "24"});
  CHECK(tmux.shows("EXEC/s"));
  tmux.call({"set-option", "remain-on-exit", "on"});
  tmux.call({"send-keys", "C-c"});
  CHECK(
      eventually([&] { return tmux.call({"display-message", "-p", "#{alternate_on}"}) == "0\n"; }));
}

TEST_CASE("top: with no terminal it prints one table") {
  const Busy machine{"a\nb"};
  const Outcome top = GpuMachine::control(*machine.daemon, {"top"});
  CHECK(top.status == 0);
  CHECK_THAT(top.out,
             has("100 a\\nb") && has("train.service") && has("kfd: running") && !has("\033"));
  CHECK(top.out.find("odd.service") < top.out.find("train.service"));
  CHECK(GpuMachine::control(*machine.daemon, {"top", "--sort=size"}).status == 2);
  CHECK_THAT(run(accelstat({"top", "--runtime.directory=" + machine.folder.path().native()})).err,
             has("is it running?"));
}

TEST_CASE("status page: it plots and lists the busiest and a hostile name stays text") {
  if (lacks(!find_program("chromium").empty(), "chromium")) return;
  // NOLINTNEXTLINE(misc-misleading-bidirectional): that is the test
  const Busy machine{"<img src=x>\xE2\x80\xAE"};
  REQUIRE(eventually([&] {
    return Client{machine.daemon->address}.get("/-/activity").body.find("train") !=
           std::string::npos;
  }));
  const std::string page = page_in_chromium(*machine.daemon);
  CHECK_THAT(page, has(">100 &lt;img src=x&gt;\\u202e</td>") && !has("<img src=\"x\""));
  CHECK_THAT(page, has("0000:03:00.0") && has("kfd: running") && has(">train.service<"));
  CHECK_THAT(page, has("shader: busy") && has("<path d=\"M") && !has("NaN"));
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
