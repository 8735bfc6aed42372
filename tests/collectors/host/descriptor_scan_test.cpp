// The real /proc and real processes; only the clock is the test's.

#include "collectors/host/proc/descriptor_scan.hpp"

#include <csignal>
#include <fstream>

#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/support/mounts.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

struct RealProc {
  RealProc() { write_file(node, ""); }

  /// A second after the last poll.
  std::set<std::uint64_t> poll() {
    now += 1s;
    const std::array nodes{host::node_named("renderD128").value()};
    std::set<std::uint64_t> pids;
    const auto holders = scan.find({now, nodes, 1s, began, {}, [] { return true; }}).value();
    for (const auto& holder : holders) pids.insert(holder.pid);
    return pids;
  }

  /// It opens the node at SIGUSR1.
  [[nodiscard]] Process sleeper() const {
    return Process{{"/bin/bash", "-c",
                    fmt::format("trap 'exec 7<{0}; echo open' USR1; mkfifo {1}; exec 6<>{1}; echo "
                                "asleep; while :; do read -u 6; done",
                                node.native(), (folder / "never").native())}};
  }

  static void await(const Process& process, const std::string& word) {
    REQUIRE(eventually([&] { return process.out().find(word) != std::string::npos; }));
  }

  TempDir folder;
  fs::path node = folder / "dri/renderD128";
  host::DescriptorScan scan{std::make_shared<host::Proc>("/proc", "/")};
  Time began{100h};
  Time now = began;
};

/// Runs `body` in a fork, and returns what that returned.
bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(body() ? 0 : 1);
  int status = -1;
  return ::waitpid(child, &status, 0) == child && status == 0;
}

/// Runs `body` as pid 1, with a /proc of its own at `procfs`. Its children end with it.
bool holds_in_pid_namespace(const fs::path& procfs, const std::function<bool()>& body) {
  return holds_in_child([&] {
    return keep_mounts_private() && ::unshare(CLONE_NEWPID) == 0 && holds_in_child([&] {
             return ::mount("proc", procfs.c_str(), "proc", 0, nullptr) == 0 && body();
           });
  });
}

}  // namespace

TEST_CASE_METHOD(RealProc, "descriptor scan: a new process is found at once, and so is its end") {
  poll();
  std::uint64_t pid = 0;
  {
    const Process program = sleeper();
    pid = program.pid();
    await(program, "asleep");
    program.signal(SIGUSR1);
    await(program, "open");
    CHECK(poll().contains(pid));
    for (int second = 0; second < 200; ++second) poll();
  }
  CHECK_FALSE(poll().contains(pid));
}

TEST_CASE_METHOD(RealProc, "descriptor scan: a process that wakes is searched at its next turn") {
  const Process program = sleeper();
  await(program, "asleep");
  for (int second = 0; second < 60; ++second) CHECK_FALSE(poll().contains(program.pid()));
  program.signal(SIGUSR1);
  await(program, "open");
  for (int second = 1; second < 25; ++second) poll();
  CHECK(poll().contains(program.pid()));
}

TEST_CASE_METHOD(RealProc, "descriptor scan: a search that lacks descriptors forgets no holder") {
  if (has_sanitizer("undefined")) return;  // it checks each virtual call through a new pipe
  poll();
  const Process program = sleeper();
  await(program, "asleep");
  program.signal(SIGUSR1);
  await(program, "open");
  REQUIRE(poll().contains(program.pid()));

  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  const std::array nodes{host::node_named("renderD128").value()};
  // With no time passing, no listing is due, but a suspect with no such node is searched.
  const std::array others{host::node_named("renderD129").value()};
  ::setrlimit(RLIMIT_NOFILE, &none);
  std::ignore = scan.find(
      {now, others, 1s, began, {static_cast<std::uint64_t>(program.pid())}, [] { return true; }});
  ::setrlimit(RLIMIT_NOFILE, &limit);
  CHECK(scan.find({now, nodes, 1s, began, {}, [] { return true; }})
            .value()
            .contains({static_cast<std::uint64_t>(program.pid()), 7}));
}

TEST_CASE("process list: a new process is found when the pids wrap round or leap") {
  if (has_sanitizer("thread")) return;  // its own thread would take a pid
  if (lacks(::geteuid() == 0, "root, for a pid namespace")) return;
  const pid_t pid = GENERATE(1001, 400, 20'000);
  CAPTURE(pid);
  const TempDir procfs;
  CHECK(holds_in_pid_namespace(procfs.path(), [&] {
    const auto set_last_pid = [&](pid_t last) {
      std::ofstream{procfs / "sys/kernel/ns_last_pid"} << last;
    };
    set_last_pid(1000);
    host::ProcessList list{procfs.path()};
    Time now{100h};
    // Only a listing would name pid 1 again.
    const bool follows_pids = list.newcomers(now) && list.newcomers(now += 1s).value().empty();
    set_last_pid(pid - 1);
    if (::fork() == 0) ::_exit(::pause());
    return follows_pids && std::ranges::count(list.newcomers(now + 1s).value(), pid) == 1;
  }));
}

TEST_CASE_METHOD(RealProc, "process list: a sleeper's progress stands still until it runs") {
  host::ProcessList list{"/proc"};
  REQUIRE(list.newcomers(now));
  const Process program = sleeper();
  const std::uint64_t pid = program.pid();
  await(program, "asleep");
  REQUIRE(eventually([&] {
    return contents(fmt::format("/proc/{}/stat", pid)).find(") S ") != std::string::npos;
  }));
  CHECK(std::ranges::count(list.newcomers(now += 1s).value(), pid) == 1);
  std::optional<std::uint64_t> progress;
  CHECK(eventually([&] {
    const auto before = std::exchange(progress, list.progress_of(pid));
    return list.newcomers(now += 1s) && before && before == progress;
  }));
  program.signal(SIGUSR1);
  await(program, "open");
  CHECK(eventually([&] { return list.progress_of(pid) != progress; }));
}

}  // namespace accelstat::test
