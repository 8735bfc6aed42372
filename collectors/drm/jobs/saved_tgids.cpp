#include "collectors/drm/jobs/saved_tgids.hpp"

#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::jobs {

Result<Processes> read_saved_tgids(const std::filesystem::path& path) {
  const auto text = read_file(path, std::size_t{64} << 20);
  if (!text && text.error().reason == Reason::absent) return Processes{};
  if (!text) return Failure{text.error()};
  std::string_view rest = without_mark(*text);
  Processes processes;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = take_until(rest, '\n');
    if (trim(line).empty()) continue;
    const auto tid = parse_decimal(take_word(line));
    const auto pid = parse_decimal(trim(line));
    if (!tid || !pid) {
      return fail(Reason::corrupt, "{}:{}: expected a thread id and a process id", path.native(),
                  number);
    }
    processes[*tid] = *pid;
  }
  return processes;
}

}  // namespace accelstat::jobs
