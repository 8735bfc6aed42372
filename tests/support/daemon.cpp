#include <algorithm>
#include <csignal>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

fs::path runtime_in(const Words& flags, const fs::path& otherwise) {
  for (const std::string& flag : flags) {
    if (flag.starts_with("--runtime.directory=")) return flag.substr(flag.find('=') + 1);
  }
  return otherwise;
}

Words daemon_command(Words flags, const fs::path& runtime) {
  flags.emplace_back("--web.listen-address=127.0.0.1:0");
  flags.push_back("--runtime.directory=" + runtime.native());
  // Nothing of this machine is to be found.
  if (std::ranges::count(flags, "--demo") == 0)
    flags.insert(flags.begin(), {"--no-collector.dpa", "--no-collector.cuda"});
  flags.insert(flags.begin(), "--no-collector.ranges");
  for (const std::string flag : {"--path.procfs=", "--path.sysfs=", "--path.rootfs="}) {
    flags.insert(flags.begin(), flag + (runtime / "nothing").native());
  }
  return accelstat(flags);
}

}  // namespace

Daemon::Daemon(Words flags, const Launch& launch)
    : runtime(runtime_in(flags, folder.path())),
      process(daemon_command(std::move(flags), runtime), launch),
      address("127.0.0.1:" + process.wait_for_log("://127.0.0.1:")) {
  address.resize(address.find('/'));
}

Daemon::~Daemon() {
  process.signal(SIGTERM);
  const int status = process.wait();
  INFO(process.err());
  CHECK((status == 0 || status == 128 + SIGKILL));
}

bool Daemon::reaches(double value, const std::string& metric, const Labels& labels) const {
  return eventually([&] {
    const Scrape page = scrape();
    return page.count(metric, labels) > 0 && page.sum(metric, labels) == value;
  });
}

bool Daemon::shows(const std::string& metric, const Labels& labels) const {
  return eventually([&] { return scrape().sum(metric, labels) > 0; });
}

bool Daemon::lacks(const std::string& metric, const Labels& labels) const {
  return eventually([&] { return scrape().count(metric, labels) == 0; });
}

}  // namespace accelstat::test
