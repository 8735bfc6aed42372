#include "tests/bench/stock.hpp"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/bench/bench.hpp"
#include "tests/support/client.hpp"
#include "tests/support/files.hpp"

namespace accelstat::bench {
namespace {

test::fs::path program() { return test::binary_dir() / "stock_exporter"; }

/// The exporter cannot tell which port it was given by the kernel, so find it a free one.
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

bool StockExporter::is_built() { return test::fs::exists(program()); }

StockExporter::StockExporter(unsigned series) {
  const std::string path = program();
  const std::string port = free_port();
  const std::string count = std::to_string(series);
  address_ = "127.0.0.1:" + port;
  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error{"cannot fork"};
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execl(path.c_str(), path.c_str(), port.c_str(), count.c_str(), nullptr);
    ::_exit(127);
  }
  for (int tries = 100;; --tries) {
    try {
      test::Client{address_}.get("/metrics");
      return;
    } catch (const std::runtime_error&) {
      if (tries == 0) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }
}

StockExporter::~StockExporter() {
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

double StockExporter::cpu_seconds_of_scrape() const {
  clockid_t clock{};
  ::clock_getcpuclockid(pid_, &clock);
  return cpu_seconds(
      [&] {
        test::Client client{address_};
        if (client.get("/metrics").status != 200) {
          throw std::runtime_error{"the stock exporter failed"};
        }
        client.read_to_end();  // it closes once it has freed all that the scrape took
      },
      clock);
}

}  // namespace accelstat::bench
