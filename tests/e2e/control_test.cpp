#include <grp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <nlohmann/json.hpp>

#include "collectors/simulated/sqtt_trace.hpp"
#include "common/base/unix_socket.hpp"
#include "daemon/control/socket.hpp"
#include "tests/e2e/doca_machine.hpp"
#include "tests/e2e/gpu_machine.hpp"

namespace accelstat::test {
namespace {

/// Sends any bytes, and returns the answer or why there is none.
std::string answer_to(const Descriptor& connection, const std::string& bytes) {
  ::send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  ::shutdown(connection.get(), SHUT_WR);
  const auto answer = control::receive_line(connection.get());
  return answer ? answer->bytes : answer.error().message;
}

std::string answer_to(const fs::path& socket, const std::string& bytes) {
  const auto connection = connect_to(socket, 30);
  return connection ? answer_to(*connection, bytes) : connection.error().message;
}

struct Controlled : DocaMachine {
  Controlled() {
    spawn(1);
    restart_daemon();
    REQUIRE(eventually([&] { return armed() == 1; }));
  }

  void restart_daemon() {
    daemon.reset();
    daemon.emplace(flags, launch);
  }

  Outcome ask(const Words& words) { return control(*daemon, words); }
  bool is(const std::string& state) { return DocaMachine::is(*daemon, state); }

  /// A pause that lasts until its holder is ended.
  std::unique_ptr<Process> hold() {
    auto holder = std::make_unique<Process>(
        control_command(*daemon, {"pause", "03:00.0", "--", "sh", "-c",
                                  "echo holding >&2; while kill -0 $PPID; do sleep 0.05; done"}));
    holder->wait_for_log("holding");
    return holder;
  }

  std::optional<Daemon> daemon;
};

}  // namespace

TEST_CASE_METHOD(Controlled, "control: a stop lasts through a reload and a restart of the daemon") {
  const Outcome stop = ask({"stop"});
  CHECK(stop.status == 0);
  CHECK_THAT(stop.out, Catch::Matchers::StartsWith(
                           "DEVICE        COLLECTOR  STATE    WHY\n"
                           "0000:03:00.0  dpa        stopped  stopped until accelstat start, by "));
  CHECK(is("stopped"));
  daemon->process.signal(SIGHUP);
  daemon->process.wait_for_log("settings reloaded");
  CHECK(ask({"stop"}).status == 0);
  restart_daemon();
  CHECK(eventually([&] { return is("stopped"); }));
  CHECK(armed() + handles() == 0);

  CHECK(ask({"start"}).status == 0);
  CHECK(armed() == 1);
  CHECK(is("running"));
  restart_daemon();
  CHECK(eventually([&] { return is("running"); }));
}

TEST_CASE_METHOD(Controlled,
                 "control: timed pauses overlap and end by themselves or by start (fault 11)") {
  CHECK(ask({"pause", "03:00.0", "--for", "1h"}).status == 0);
  CHECK(armed() + handles() == 0);
  CHECK(ask({"pause", "03:00.0", "--for", "1ms"}).status == 0);
  restart_daemon();
  REQUIRE(eventually([&] { return is("paused"); }));
  const auto status =
      nlohmann::json::parse(ask({"status", "--format=json"}).out).at("collectors").at(0);
  CHECK(status.at("state") == "paused");
  CHECK_THAT(status.at("why").get<std::string>(), has("paused for "));

  const Outcome restart = ask({"restart"});
  CHECK(restart.status == 1);
  CHECK_THAT(restart.err, has("it is paused"));
  CHECK(ask({"start"}).status == 0);
  CHECK(armed() == 1);

  CHECK(ask({"pause", "--for", "10s"}).status == 0);
  CHECK(eventually([&] { return is("running"); }));
  CHECK(armed() == 1);
}

TEST_CASE_METHOD(Controlled, "control: status and the log say who stopped or paused and why") {
  const std::string user{trim(run({find_program("id"), "-un"}).out)};
  REQUIRE(ask({"stop", "00000000:03:00.0", "--reason", "new\nfirmware"}).status == 0);
  REQUIRE(ask({"pause", "--for=1h", "--reason=profiling"}).status == 0);
  daemon->process.wait_for_log("profiling");
  CHECK_THAT(daemon->process.err(), has("stop requested") && has(user) && has("new\\nfirmware"));
  restart_daemon();
  REQUIRE(eventually([&] { return daemon->scrape().count("accelstat_collector_up") == 1; }));
  CHECK_THAT(ask({"status"}).out,
             has(user + R"(: "new\nfirmware")") && has(user + R"(: "profiling")"));
  CHECK(ask({"stop", "--reason=" + std::string(201, 'x')}).status == 2);
  CHECK(ask({"start", "--reason=x"}).status == 2);
  CHECK(ask({"stop", "--vendor", ""}).status == 2);
  CHECK(ask({"start", "--vendor", "nvidia"}).status == 0);
  CHECK(is("running"));
  CHECK_THAT(ask({"start", "--bogus"}).err,
             has("unknown flag --bogus; see accelstat start --help"));
  CHECK_THAT(answer_to(daemon->runtime / "control.sock", R"({"command":"stop","user":"x"})"
                                                         "\n"),
             has("unknown key"));
}

TEST_CASE_METHOD(Controlled, "control: a pause ends when its last holder does") {
  const auto first = hold();
  const auto second = hold();
  CHECK(armed() + handles() == 0);
  CHECK_THAT(ask({"start"}).err, has("paused while a command runs"));
  restart_daemon();

  first->signal(SIGTERM);  // is passed on to the command
  CHECK(first->wait() == 128 + SIGTERM);
  CHECK(eventually([&] { return is("paused"); }));
  CHECK(armed() == 0);
  second->signal(SIGKILL);
  second->wait();
  CHECK(eventually([&] { return armed() == 1; }));
}

TEST_CASE_METHOD(Controlled,
                 "control: a paused command keeps its output and its status (fault 11)") {
  const Outcome command =
      ask({"pause", "03:00.0", "--", "sh", "-c", "echo \"$@\"; exit 7", "sh", "--for=", "--"});
  CHECK(command.out == "--for= --\n");
  CHECK(command.status == 7);
  CHECK(armed() == 1);
  CHECK(ask({"pause", "--", "no-such-program"}).status == 127);

  CHECK(ask({"stop"}).status == 0);
  CHECK(ask({"pause", "--", "true"}).status == 0);
  CHECK(is("stopped"));
}

TEST_CASE_METHOD(Controlled, "control: a start that cannot be done says why") {
  CHECK(ask({"stop"}).status == 0);
  with_card([](DpaCard& card) { return card.start(1, DpaCard::kTracer); });
  const Outcome start = ask({"start"});
  CHECK(start.status == 1);
  CHECK_THAT(start.err, has("cannot start dpa on 0000:03:00.0: busy"));
  CHECK_THAT(ask({"status"}).out, has("busy") && has("event-tracer"));
  CHECK(ask({"restart"}).status == 0);
}

TEST_CASE_METHOD(Controlled, "control: a bad request gets an error and changes nothing") {
  const fs::path socket = daemon->runtime / "control.sock";
  std::deque<Descriptor> silent;
  for (int i = 0; i < 100; ++i) silent.push_back(connect_to(socket, 30).value());

  for (const std::string& line : Words{
           "stop", "", "[]", "{}", "\xFF\xFE", R"({"command":"halt"})",
           R"({"command":"stop","device":"x"})", R"({"command":"stop","devices":"03:00.0"})",
           R"({"command":"stop","devices":[1]})", R"({"command":"pause"})",
           R"({"command":"pause","milliseconds":-1})", R"({"command":"pause","milliseconds":1e30})",
           R"({"command":"stop","hold":true})", std::string(7000, '[') + std::string(7000, ']')}) {
    CHECK_THAT(answer_to(socket, line + "\n"), has("malformed request"));
  }
  CHECK_THAT(answer_to(socket, R"({"command":"stop"})"), has("no end of line"));
  CHECK_THAT(answer_to(socket, R"({"command":"stop"})" + std::string(20'000, ' ') + "\n"),
             has("larger than the limit"));

  const Outcome unknown = ask({"stop", "03:00.0", "gpu\x1B"});
  CHECK(unknown.status == 1);
  CHECK_THAT(unknown.err, has("unknown device \"gpu\\u001b\"; there is: 0000:03:00.0"));
  CHECK_THAT(ask({"stop", "--collector=oa"}).err, has("no collector \"oa\"; there is: dpa"));
  CHECK_THAT(ask({"stop", "--collector.oa"}).err,
             has("--collector.oa is for the daemon, not for stop"));
  CHECK(ask({"pause", "03:00.0"}).status == 2);
  CHECK(ask({"pause", "--for=soon"}).status == 2);

  const auto spoil_holds = [&] {
    fs::remove(daemon->runtime / "holds.json");
    fs::create_directory(daemon->runtime / "holds.json");
  };
  spoil_holds();
  CHECK_THAT(ask({"stop"}).err, has("cannot save"));
  CHECK(is("running"));
  CHECK(armed() == 1);

  fs::remove(daemon->runtime / "holds.json");
  REQUIRE(ask({"stop"}).status == 0);
  spoil_holds();
  for (const char* command : {"start", "restart"}) {
    const Outcome outcome = ask({command});
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.err, has("warning: this change will not outlast the daemon: cannot save"));
  }
  CHECK(is("running"));
}

TEST_CASE_METHOD(DocaMachine,
                 "control: it works for a watched folder and only on the device named") {
  fs::create_directory(folder / "traces");
  flags.push_back("--collector.sqtt.directory=" + (folder / "traces").native());
  const Daemon daemon{flags, launch};
  REQUIRE(daemon.reaches(2, "accelstat_collector_up"));
  const std::string trace = simulated::generate_trace({}).bytes;
  write_file(folder / "traces/before.att", trace);
  CHECK(control(daemon, {"stop", "--collector=sqtt"}).status == 0);
  CHECK(is(daemon, "running"));
  write_file(folder / "traces/meanwhile.att", trace);
  CHECK(control(daemon, {"start", "traces"}).status == 0);
  write_file(folder / "traces/after.att", trace);
  CHECK(control(daemon, {"restart", "traces"}).status == 0);
  CHECK(daemon.scrape().sum("accelstat_device_executions_total", {{"device", "traces"}}) == 2);
}

TEST_CASE_METHOD(GpuMachine, "control: start succeeds when all that can run does") {
  machine.tracefs().remove_events("i915");
  const Daemon daemon{flags(), launch};
  REQUIRE(becomes(daemon, "jobs", "unsupported"));
  REQUIRE(control(daemon, {"stop"}).status == 0);
  const Outcome start = control(daemon, {"start"});
  CHECK(start.status == 0);
  CHECK_THAT(start.err, has("warning: cannot start jobs"));
  CHECK(becomes(daemon, "fdinfo", "running"));
  CHECK(control(daemon, {"start", "--collector=jobs"}).status == 1);
}

TEST_CASE("control: status says that a new setting waits for a restart") {
  const TempDir folder;
  write_file(folder / "config.yaml", "");
  Daemon daemon{{"--config.file=" + (folder / "config.yaml").native()}};
  write_file(folder / "config.yaml", "control: {group: 54321}");
  daemon.process.signal(SIGHUP);
  daemon.process.wait_for_log("settings reloaded");
  CHECK_THAT(GpuMachine::control(daemon, {"status"}).out,
             has("control.group is not in force until a restart"));
}

TEST_CASE("control: a silent client is closed only for a newcomer that has no room") {
  const Daemon daemon{{}};
  const int newcomers = GENERATE(0, 1);
  std::deque<Descriptor> clients;
  for (int count = 0; count < 64 + newcomers; ++count)
    clients.push_back(connect_to(daemon.runtime / "control.sock", 30).value());
  const auto is_served = [](const Descriptor& client) {
    return answer_to(client, "{\"command\":\"status\"}\n").find("\"errors\":[]") !=
           std::string::npos;
  };
  CHECK(is_served(clients.back()));
  CHECK(is_served(clients[0]) == (newcomers == 0));
  CHECK(is_served(clients[1]));
}

TEST_CASE("control: the socket may be anywhere but takes no other's place") {
  const TempDir folder;
  const fs::path socket = folder / std::string(120, 'x') / "c.sock";  // too long for an address
  fs::create_directory(socket.parent_path());
  const std::string flag = "--control.socket=" + socket.native();
  const Words second = accelstat({flag, "--no-collector.dpa", "--web.listen-address=127.0.0.1:0",
                                  "--runtime.directory", folder.path()});
  {
    const Daemon daemon{{flag}};
    CHECK(run(accelstat({flag, "status"})).status == 0);
    CHECK_THAT(run(accelstat({flag, "stop"})).err, has("no device to stop"));
    CHECK(fs::status(socket).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_THAT(run(second).err, has("another program listens there"));
  }
  const Outcome gone = run(accelstat({"status", flag}));
  CHECK(gone.status == 1);
  CHECK_THAT(gone.err, has("is it running?"));

  write_file(socket, "precious");
  CHECK_THAT(run(second).err, has("is not a socket"));
  CHECK(contents(socket) == "precious");
}

TEST_CASE("control: only root and the daemon's user and the group may use the socket") {
  if (lacks(::geteuid() == 0, "root, to act as other users")) return;
  const Daemon daemon{{"--control.group=54321"}};
  const fs::path socket = daemon.runtime / "control.sock";
  fs::permissions(daemon.runtime, fs::perms::owner_all | fs::perms::others_exec);
  const auto is_served = [&](gid_t group, gid_t extra_group) {
    const pid_t child = ::fork();
    if (child == 0) {
      const bool changed =
          ::setgroups(1, &extra_group) == 0 && ::setgid(group) == 0 && ::setuid(54320) == 0;
      const std::string answer = changed ? answer_to(socket, "{\"command\":\"status\"}\n") : "";
      if (answer.find("\"errors\":[]") != std::string::npos) ::_exit(0);
      ::_exit(answer.find("ermission denied") != std::string::npos ? 1 : 2);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    REQUIRE((WIFEXITED(status) && WEXITSTATUS(status) < 2));
    return WEXITSTATUS(status) == 0;
  };
  CHECK(is_served(54321, 1));
  CHECK(is_served(1, 54321));
  CHECK_FALSE(is_served(1, 2));
  fs::permissions(socket, fs::perms::all);  // the daemon checks for itself too
  CHECK_FALSE(is_served(1, 2));
}

}  // namespace accelstat::test
