#include "daemon/export/own_usage.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::metrics {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) / 1e9);
}

/// Our own /proc, not --path.procfs: "self" there may be another process, or none.
void add_from_stat(Families& families) {
  const auto text = read_file("/proc/self/stat", 4096);
  if (!text) return;
  std::istringstream after_name{text->substr(text->rfind(')') + 1)};
  const std::vector<std::string> fields{std::istream_iterator<std::string>{after_name}, {}};
  if (fields.size() < 22) return;
  const auto field = [&](std::size_t number) {  // as proc(5) numbers them
    return static_cast<double>(parse_decimal(fields[number - 3]).value_or(0));
  };
  families.add(kProcessThreads, {}, field(20));
  families.add(kProcessVirtualMemory, {}, field(23));
  families.add(kProcessResidentMemory, {}, field(24) * ::getpagesize());

  // Worked out once, as it must not waver: a change is how queries detect a restart.
  static const double started = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
                                (field(22) / static_cast<double>(::sysconf(_SC_CLK_TCK)));
  families.add(kProcessStartTime, {}, started);
}

void add_descriptors(Families& families) {
  std::error_code error;
  double count = -1;  // the listing's own descriptor is among them
  for (std::filesystem::directory_iterator entry{"/proc/self/fd", error};
       !error && entry != std::filesystem::directory_iterator{}; entry.increment(error)) {
    ++count;
  }
  if (!error) families.add(kProcessOpenFds, {}, count);

  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    families.add(kProcessMaxFds, {}, static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace

void add_own_usage(Families& families) {
  families.add(kProcessCpu, {}, seconds_on(CLOCK_PROCESS_CPUTIME_ID));
  add_from_stat(families);
  add_descriptors(families);
}

}  // namespace accelstat::metrics
