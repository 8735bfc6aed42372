// Signals, pipes, limits and disks, as the programs around accelstat handle them.

#include <sys/stat.h>

#include <csignal>
#include <fstream>

#include "collectors/simulated/machine.hpp"
#include "collectors/simulated/sqtt_trace.hpp"
#include "tests/e2e/doca_machine.hpp"
#include "tests/support/mounts.hpp"

namespace accelstat::test {
namespace {

/// The script ends by running "$@".
Words in_shell(const std::string& script, Words command) {
  command.insert(command.begin(), {"/bin/sh", "-c", script, "sh"});
  return command;
}

Words idle_daemon(const TempDir& folder) {
  return accelstat(
      {"--demo", "--web.listen-address=127.0.0.1:0", "--runtime.directory", folder.path()});
}

struct Recorder : DocaMachine {
  Recorder() { spawn(1); }

  Process record(const std::string& script = "exec \"$@\"") {
    return Process{in_shell(script, accelstat({"record", "--for=10m", "-o", folder / "out",
                                               "--path.sysfs", folder / "none"})),
                   launch};
  }

  void await_polls() {
    const std::uint64_t before = polls();
    REQUIRE(eventually([&] { return armed() == 1 && polls() > before + 2; }));
  }

  void check_ended_cleanly() {
    CHECK(armed() == 0);
    CHECK(fs::exists(folder / "out/totals.json"));
  }
};

}  // namespace

TEST_CASE_METHOD(Recorder, "surroundings: record ends cleanly when its terminal drops") {
  Process recorder = record();
  await_polls();
  with_card([](DpaCard& card) { card.faults.hung = true; });
  for (int count = 0; count < 3; ++count) {
    recorder.signal(SIGHUP);
    std::this_thread::sleep_for(600ms);
  }
  with_card([](DpaCard& card) { card.faults.hung = false; });
  CHECK(recorder.wait() == 0);
  check_ended_cleanly();
}

TEST_CASE_METHOD(Recorder, "surroundings: record goes on under nohup") {
  Process recorder = record("trap '' HUP; exec \"$@\"");
  await_polls();
  recorder.signal(SIGHUP);
  await_polls();
  recorder.signal(SIGINT);
  CHECK(recorder.wait() == 0);
  check_ended_cleanly();
}

TEST_CASE_METHOD(Recorder, "surroundings: record saves its totals when its pipe has closed") {
  ::mkfifo((folder / "pipe").c_str(), 0600);
  Process recorder =
      record(fmt::format("exec 3<>{0} >{0} 3<&-; exec \"$@\"", (folder / "pipe").native()));
  await_polls();
  recorder.signal(SIGINT);
  CHECK(recorder.wait() == 1);
  CHECK_THAT(recorder.err(), has("Broken pipe"));
  check_ended_cleanly();
}

TEST_CASE_METHOD(Recorder, "surroundings: record says when one of its files was emptied") {
  Process recorder = record();
  await_polls();
  fs::resize_file(folder / "out" / card_address / "counters.dpa", 0);
  recorder.signal(SIGINT);
  CHECK(recorder.wait() == 1);
  CHECK_THAT(recorder.err(), has("counters.dpa: another program has changed or moved it"));
}

TEST_CASE_METHOD(Recorder, "surroundings: a later interrupt ends a record whose card hangs") {
  Process recorder = record();
  await_polls();
  with_card([](DpaCard& card) { card.faults.hung = true; });
  CHECK(eventually([&] {
    recorder.signal(SIGTERM);
    return recorder.has_ended();
  }));
  CHECK(recorder.wait() == 128 + SIGTERM);
}

TEST_CASE("surroundings: a SIGHUP while the daemon starts is a reload") {
  const TempDir folder;
  Process daemon{idle_daemon(folder)};
  // From when main() has begun: no program can do anything about a signal before that.
  const auto is_safe = [&] {
    const std::string status = contents(fmt::format("/proc/{}/status", daemon.pid()));
    const auto has_hup = [&](const char* key) {
      return (std::stoull(status.substr(status.find(key) + 8), nullptr, 16) & 1U) != 0;
    };
    return status.starts_with("Name:\taccelstat") && (has_hup("SigBlk:") || has_hup("SigCgt:"));
  };
  while (!is_safe() && !daemon.has_ended()) std::this_thread::yield();
  daemon.signal(SIGHUP);
  daemon.wait_for_log("settings reloaded");
  daemon.signal(SIGTERM);
  CHECK(daemon.wait() == 0);
}

TEST_CASE("surroundings: it runs in 384 MiB of address space, and names a limit that is too low") {
  if (has_sanitizer("address") || has_sanitizer("thread")) return;  // they map terabytes
  const TempDir folder;
  {
    Process daemon{in_shell("ulimit -s 8192; ulimit -v 393216; exec \"$@\"", idle_daemon(folder))};
    daemon.wait_for_log("://127.0.0.1:");
    daemon.signal(SIGTERM);
    CHECK(daemon.wait() == 0);
  }
  // No thread's stack fits.
  const Outcome refused =
      run(in_shell("ulimit -s 393216; ulimit -v 393216; exec \"$@\"", idle_daemon(folder)));
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, has("cannot start a thread; raise the limit on address space"));
}

TEST_CASE("surroundings: on a full disk each command says so") {
  const TempDir disk;
  const std::string size = GENERATE("size=4k", "size=64k", "size=512k");
  if (lacks(keep_mounts_private() &&
                ::mount("none", disk.path().c_str(), "tmpfs", 0, size.c_str()) == 0,
            "root, to mount a small disk"))
    return;
  const Outcome recorded = run(accelstat({"record", "--demo", "--for=30s", "-o", disk / "out"}));
  CHECK(recorded.status == 1);
  CHECK_THAT(recorded.err, has("No space left on device"));
  std::ofstream{disk / "filler"} << std::string(1 << 20, 'x');
  CHECK_THAT(run(accelstat({"copy-probes", disk / "probes"})).err, has("No space left on device"));
  CHECK(fs::is_empty(disk / "probes"));
  ::umount2(disk.path().c_str(), MNT_DETACH);
}

TEST_CASE("surroundings: a request may name the whole URL") {
  const Daemon daemon{{}};
  CHECK(Client{daemon.address}.get("http://node:10098/metrics?x=/y").status == 200);
  CHECK(Client{daemon.address}.get("http://node/nothing").status == 404);
}

TEST_CASE("surroundings: a config whose lines end in CR is refused for that") {
  const TempDir folder;
  write_file(folder / "config.yaml", "# mine\rpoll:\r  interval: 5s\r");
  const Outcome outcome =
      run(accelstat({"--config.check", "--config.file", folder / "config.yaml"}));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, has("its lines end in CR alone"));
}

TEST_CASE("surroundings: a stray manifest above a trace does not keep it from replaying") {
  const TempDir folder;
  write_file(folder / "accelstat-recording.json", "junk");
  write_file(folder / "run/one.att", simulated::generate_trace({}).bytes);
  for (const char* path : {"run", "run/one.att"}) {
    const Outcome outcome = run(accelstat({"replay", folder / path, "--format=prometheus"}));
    CHECK(outcome.status == 0);
    CHECK(Scrape{outcome.out}.sum("accelstat_device_executions_total") == 1);
    CHECK_THAT(outcome.err, has("accelstat-recording.json") && has("it is ignored"));
  }
}

TEST_CASE("surroundings: a real process that uses a GPU for a moment is billed") {
  const TempDir folder;
  simulated::Machine machine{folder / "machine"};
  machine.plug({});
  write_file(folder / "dri/renderD128", "");
  const Daemon daemon{
      {"--path.procfs=/proc", "--path.sysfs", machine.host().sysfs, "--series.warmup=0"},
      {{"LD_PRELOAD=" + (binary_dir() / "stand_ins/libdrm_clients.so").native(),
        "STAND_IN_CLIENTS=" + folder.path().native(), "ASAN_OPTIONS=verify_asan_link_order=0"}}};
  REQUIRE(daemon.reaches(1, "accelstat_collector_up", {{"collector", "fdinfo"}}));
  const Process program{in_shell(
      fmt::format("cd {}; mkdir -p $$/fdinfo; printf 'drm-client-id:\\t9\\ndrm-engine-render:\\t"
                  "2000000000 ns\\n' >$$/fdinfo/7; exec sleep 100 7<dri/renderD128",
                  folder.path().native()),
      {})};
  CHECK(daemon.reaches(2, "accelstat_process_busy_seconds_total",
                       {{"process_id", std::to_string(program.pid())}}));
}

}  // namespace accelstat::test
