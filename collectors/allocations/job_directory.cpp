#include "collectors/allocations/job_directory.hpp"

#include <algorithm>
#include <set>

#include "collectors/host/proc/cgroup.hpp"
#include "collectors/host/sysfs/pci_address.hpp"
#include "common/base/lines.hpp"
#include "common/base/text.hpp"

namespace accelstat::allocations {
namespace {

constexpr std::size_t kMostFiles = 1024;
constexpr std::size_t kLargestFile = 4096;

/// As a job's cgroup has it: a number, or an opaque id.
std::optional<std::string> job_id_in(std::string_view word) {
  if (const auto number = parse_decimal(word)) return std::to_string(*number);
  return host::is_opaque_job_id(word) ? std::optional{std::string{word}} : std::nullopt;
}

/// What is wrong in the file goes to `trouble`, and the rest still counts.
std::set<std::string> jobs_in(const File& file, Result<void>& trouble) {
  const std::string place = printable(file.path().native());
  std::set<std::string> jobs;
  const auto take = [&](const Line& line) {
    std::string text{line.text};
    std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == ';'; }, ' ');
    for (std::string_view rest = text; !trim(rest).empty();) {
      const std::string_view word = take_word(rest);
      if (const auto job = job_id_in(word)) {
        jobs.insert(*job);
      } else if (trouble) {
        trouble =
            fail(Reason::corrupt, "{}: {} is not a Slurm job id; write one $SLURM_JOB_ID a line",
                 place, in_quotes(word.substr(0, 40)));
      }
    }
    return Result<void>{};
  };
  if (file.stamp().size > kLargestFile) {
    trouble =
        fail(Reason::corrupt, "{}: is larger than the limit of {} bytes", place, kLargestFile);
  } else if (auto read = for_each_line(file, File::to_the_end, take); !read) {
    trouble = std::move(read);
  }
  return jobs;
}

void add_file(const std::filesystem::path& path, Grants& grants) {
  const auto file = File::open(path, Links::follow);
  Result<void> trouble = file.map([](const File&) {});
  const std::set<std::string> jobs = file ? jobs_in(*file, trouble) : std::set<std::string>{};
  // An epilog may just have removed it.
  if (!trouble && trouble.error().reason != Reason::absent && !grants.trouble)
    grants.trouble = trouble.error();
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
