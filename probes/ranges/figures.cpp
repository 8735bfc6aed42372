#include "probes/ranges/figures.hpp"

#include <accelstat/ranges.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "common/base/text.hpp"
#include "probes/ranges/cuda_driver.hpp"

namespace accelstat::ranges {
namespace {

using Figure = std::optional<std::uint64_t>;

std::string small_file(const char* path) {
  std::array<char, 1024> text{};
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t size = ::read(file, text.data(), text.size());
  ::close(file);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

/// The number that is `skip` words past the last `mark`.
Figure number_after(std::string_view text, std::string_view mark, int skip = 0) {
  const std::size_t place = text.rfind(mark);
  if (place == std::string_view::npos) return std::nullopt;
  text.remove_prefix(place + mark.size());
  for (; skip > 0; --skip) take_word(text);
  return parse_decimal(take_word(text));
}

Figure times(Figure figure, long unit) {
  return figure ? Figure{*figure * static_cast<std::uint64_t>(unit)} : std::nullopt;
}

Figure resident_bytes() {
  const std::string text = small_file("/proc/self/statm");
  std::string_view words = text;
  take_word(words);
  return times(parse_decimal(take_word(words)), ::sysconf(_SC_PAGESIZE));
}

Figure gpu_free_bytes() {
  const CudaDriver* cuda = CudaDriver::find();
  std::size_t free = 0;
  std::size_t total = 0;
  if (cuda == nullptr || cuda->get_memory(&free, &total) != CudaDriver::kSuccess)
    return std::nullopt;
  return free;
}

/// Field 42 of stat, which stays 0 without delay accounting.
Figure io_wait_ns() {
  if (!small_file("/proc/sys/kernel/task_delayacct").starts_with('1')) return std::nullopt;
  return times(number_after(small_file("/proc/thread-self/stat"), ")", 39),
               1'000'000'000 / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

void add_figures(const Settings& settings, std::uint16_t channel, Moment moment,
                 std::vector<timeline::Argument>& figures) {
  const auto is_wanted = [&](Coverage coverage) {
    return settings.has(Backend::file) &&
           (coverage == Coverage::all ||
            (coverage == Coverage::startup && channel == ACCELSTAT_STARTUP));
  };
  const auto add = [&](std::string_view name_at_end, Figure figure) {
    if (moment == Moment::begin) name_at_end.remove_suffix(std::string_view{"_at_end"}.size());
    if (figure) figures.push_back({name_at_end, *figure});
  };
  if (is_wanted(settings.memory)) {
    add("resident_bytes_at_end", resident_bytes());
    add("gpu_free_bytes_at_end", gpu_free_bytes());
  }
  if (is_wanted(settings.disk)) {
    const std::string io = small_file("/proc/self/io");
    add("read_bytes_at_end", number_after(io, "\nread_bytes:"));
    add("write_bytes_at_end", number_after(io, "\nwrite_bytes:"));
    add("io_wait_ns_at_end", io_wait_ns());
  }
}

}  // namespace accelstat::ranges
