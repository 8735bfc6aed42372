#include "collectors/drm/jobs/saved_tgids.hpp"

#include "common/base/lines.hpp"
#include "common/base/text.hpp"

namespace accelstat::jobs {

Result<Processes> read_saved_tgids(const std::filesystem::path& path) {
  constexpr std::size_t kLargestFile = std::size_t{64} << 20U;
  const auto file = File::open(path, Links::follow);
  if (!file && file.error().reason == Reason::absent) return Processes{};
  if (!file) return Failure{file.error()};
  if (file->stamp().size > kLargestFile)
    return fail(Reason::corrupt, "{}: is larger than the limit of 64 MiB", path.native());
  Processes processes;
  const auto take = [&](const Line& line) -> Result<void> {
    std::string_view rest = trim(line.text);
    if (rest.empty()) return {};
    const auto tid = parse_decimal(take_word(rest));
    const auto pid = parse_decimal(trim(rest));
    if (!tid || !pid) return fail(Reason::corrupt, "expected a thread id and a process id");
    processes[*tid] = *pid;
    return {};
  };
  return for_each_line(*file, File::to_the_end, take).map([&] { return std::move(processes); });
}

}  // namespace accelstat::jobs
