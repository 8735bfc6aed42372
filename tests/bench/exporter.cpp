#include "tests/bench/exporter.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/base/text.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/client.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

/// The stock exporter cannot tell which port it was given by the kernel, so find it a free one.
std::string free_port() {
  const Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0 ||
      ::getsockname(socket.get(), generic, &size) != 0) {
    throw std::runtime_error{"no free port"};
  }
  return std::to_string(ntohs(address.sin_port));
}

}  // namespace

bool Exporter::lacks_stock() {
  if (test::fs::exists(test::binary_dir() / "stock_exporter")) return false;
  fmt::print("Skipped: it needs bench/stock_exporter.cpp beside the reference data.\n");
  return true;
}

Exporter Exporter::stock(std::size_t series) {
  const std::string port = free_port();
  return {{test::binary_dir() / "stock_exporter", port, std::to_string(series)}, port};
}

Exporter Exporter::node_exporter(const std::string& program) {
  const std::string port = free_port();
  return {{program, "--web.listen-address=127.0.0.1:" + port}, port, Output::hidden};
}

Exporter Exporter::by_default(const std::string& runtime, const std::vector<std::string>& flags) {
  const std::string port = free_port();
  std::vector<std::string> command{test::binary_dir() / "accelstat", "--log.level=error",
                                   "--web.listen-address=127.0.0.1:" + port,
                                   "--runtime.directory=" + runtime};
  command.insert(command.end(), flags.begin(), flags.end());
  return {command, port};
}

Exporter Exporter::ours(const std::string& runtime, const std::vector<std::string>& flags) {
  std::vector<std::string> all{"--series.limit=1000000"};
  for (const char* name : {"cuda", "dpa", "fdinfo", "jobs", "kfd", "oa", "ranges", "sqtt"}) {
    all.push_back(fmt::format("--no-collector.{}", name));
  }
  all.insert(all.end(), flags.begin(), flags.end());
  return by_default(runtime, all);
}

Exporter Exporter::with_card(const std::string& runtime, std::size_t threads) {
  return ours(runtime, {"--demo", "--collector.dpa", fmt::format("--demo.threads={}", threads)});
}

Exporter::Exporter(std::vector<std::string> command, const std::string& port, Output output)
    : address_("127.0.0.1:" + port) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error{"cannot fork"};
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (output == Output::hidden) ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    ::execv(words[0], words.data());
    ::_exit(127);
  }
  for (int tries = 100;; --tries) {
    try {
      scrape();
      return;
    } catch (const std::runtime_error&) {
      if (tries == 0) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }
}

Exporter::~Exporter() {
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::string Exporter::scrape(bool gzip) const {
  test::Client client{address_};
  client.send(
      fmt::format("GET /metrics HTTP/1.0\r\n{}\r\n", gzip ? "Accept-Encoding: gzip\r\n" : ""));
  test::Reply reply = client.receive();
  if (reply.status != 200 || reply.headers.contains("content-encoding") != gzip) {
    throw std::runtime_error{"a scrape failed"};
  }
  client.read_to_end();  // the stock exporter closes once it has freed all that the scrape took
  return std::move(reply.body);
}

double Exporter::cpu_seconds() const {
  clockid_t clock{};
  ::clock_getcpuclockid(pid_, &clock);
  return seconds_on(clock);
}

double Exporter::peak_mebibytes() const {
  const std::string status = test::contents(fmt::format("/proc/{}/status", pid_));
  return std::stod(status.substr(status.find("VmHWM:") + 6)) / 1024;
}

std::size_t series_in(const std::string& page) {
  std::size_t count = 0;
  for (std::string_view rest = page; !rest.empty();) {
    if (!take_until(rest, '\n').starts_with('#')) ++count;
  }
  return count;
}

}  // namespace accelstat::bench
