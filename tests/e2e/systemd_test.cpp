// The built daemon's side of systemd's protocols. tests/system/ has a real systemd.

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>

#include "tests/e2e/doca_machine.hpp"

namespace accelstat::test {
namespace {

/// The socket that NOTIFY_SOCKET names.
class Manager {
 public:
  Manager() {
    sockaddr_un address{AF_UNIX, {}};
    path().copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
            0);
  }

  [[nodiscard]] std::string path() const { return folder_ / "notify"; }

  /// Passes over other messages until one begins with `start`.
  bool hears(const std::string& start) {
    return eventually([&] {
      std::array<char, 1024> message{};
      ssize_t size = 0;
      while ((size = ::recv(socket_.get(), message.data(), message.size(), MSG_DONTWAIT)) > 0) {
        if (std::string_view(message.data(), size).starts_with(start)) return true;
      }
      return false;
    });
  }

 private:
  TempDir folder_;
  Descriptor socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

}  // namespace

TEST_CASE("systemd: it hears of readiness and reloads and the stop") {
  Manager manager;
  const TempDir folder;
  write_file(folder / "a.yaml", "");
  Daemon daemon{{"--config.file=" + (folder / "a.yaml").native()},
                {{"NOTIFY_SOCKET=" + manager.path()}}};
  CHECK(manager.hears("STATUS=No device found"));
  CHECK(manager.hears("READY=1"));

  write_file(folder / "a.yaml", "pol: 1");
  daemon.process.signal(SIGHUP);
  CHECK(manager.hears("RELOADING=1\nMONOTONIC_USEC="));
  CHECK(manager.hears("READY=1"));
  CHECK(manager.hears("STATUS=No device found; the last reload was refused"));
  daemon.process.signal(SIGTERM);
  CHECK(manager.hears("STOPPING=1"));
  CHECK(daemon.process.wait() == 0);
}

TEST_CASE_METHOD(DocaMachine, "systemd: a stuck device does not silence the watchdog") {
  Manager manager;
  launch.environment.insert(launch.environment.end(),
                            {"NOTIFY_SOCKET=" + manager.path(), "WATCHDOG_USEC=400000"});
  const Daemon daemon{flags, launch};
  CHECK(manager.hears("STATUS=1 device; collectors: 1 running"));
  with_card([](DpaCard& card) { card.faults.hung = true; });
  CHECK(manager.hears("STATUS=1 device; collectors: 1 stalled"));
  CHECK(manager.hears("WATCHDOG=1"));
  with_card([](DpaCard& card) { card.faults.hung = false; });
}

TEST_CASE("systemd: a socket that is missing or of another kind is an error") {
  const TempDir folder;
  Words command = accelstat({"--demo", "--web.listen-address=127.0.0.1:0", "--web.systemd-socket",
                             "--runtime.directory=" + folder.path().native()});
  const Outcome missing = run(command);
  CHECK(missing.status == 1);
  CHECK_THAT(missing.err, has("systemd passed no socket"));

  command.insert(command.begin(),
                 {"/bin/sh", "-c", R"(LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3</dev/null)", "sh"});
  CHECK_THAT(run(command).err, has("descriptor 3 is not a listening TCP socket"));
}

}  // namespace accelstat::test
