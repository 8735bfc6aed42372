#include "collectors/allocations/job_directory.hpp"

#include <algorithm>
#include <set>

#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::allocations {
namespace {

constexpr std::size_t kMostFiles = 1024;
constexpr std::size_t kLargestFile = 4096;

/// As a job's cgroup has it: a number or, from Slurm 26.05 on, an opaque id.
std::optional<std::string> job_id_in(std::string_view word) {
  if (const auto number = parse_decimal(word)) return std::to_string(*number);
  const bool is_opaque =
      word.size() > 1 && word.front() == 's' &&
      word.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1) == std::string_view::npos;
  return is_opaque ? std::optional{std::string{word}} : std::nullopt;
}

void add_file(const std::filesystem::path& path, Grants& grants) {
  auto text = read_file(path, kLargestFile);
  if (!text) {
    // An epilog may just have removed it.
    if (text.error().reason != Reason::absent && !grants.trouble) grants.trouble = text.error();
    return;
  }
  std::ranges::replace_if(*text, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
  std::set<std::string> jobs;
  for (std::string_view rest = without_mark(*text); !trim(rest).empty();) {
    const std::string_view word = take_word(rest);
    if (const auto job = job_id_in(word)) {
      jobs.insert(*job);
    } else if (!grants.trouble) {
      grants.trouble =
          fail(Reason::corrupt, "{}: {} is no job's id; write one $SLURM_JOB_ID a line",
               printable(path.native()), in_quotes(word.substr(0, 40)))
              .value();
    }
  }
  const std::string name = path.filename();
  for (const std::string& job : jobs) {
    grants.list.push_back({{.slurm_job_id = job},
                           parse_pci_address(name).value_or(name),
                           1 / static_cast<double>(jobs.size())});
  }
}

}  // namespace

Result<Grants> read_job_directory(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> subfolders;
  std::set<std::filesystem::path> files;
  const auto listed = list_folder(folder, subfolders, [&](const std::filesystem::path& path) {
    // A prolog's lock, and its files in the making.
    if (!path.filename().native().starts_with('.')) files.insert(path);
    return files.size() <= kMostFiles;
  });
  // A prolog makes the folder for the first job after a boot.
  if (std::error_code hidden; !listed && listed.error().reason == Reason::absent &&
                              is_directory(folder.parent_path(), hidden) && !exists(folder, hidden))
    return Grants{};
  if (!listed) return fail_at("--collector.allocations.job-directory", listed.error());
  if (files.size() > kMostFiles) {
    return fail(Reason::corrupt, "{} has more than {} files; it should have one for each GPU",
                folder.native(), kMostFiles);
  }
  Grants grants;
  for (const auto& file : files) add_file(file, grants);
  return grants;
}

}  // namespace accelstat::allocations
