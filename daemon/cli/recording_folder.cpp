#include "daemon/cli/recording_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/text.hpp"
#include "daemon/version.hpp"

namespace accelstat::cli {
namespace {

constexpr const char* kManifest = "accelstat-recording.json";
constexpr int kFolderFormat = 1;

Result<void> append_to(const std::filesystem::path& path, Bytes bytes) {
  const Descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666)};
  while (file && !bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count < 0) break;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  if (!file || !bytes.empty()) return fail_errno(errno, path.native());
  return {};
}

}  // namespace

Result<RecordingFolder> RecordingFolder::create(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  const bool is_empty = !error && std::filesystem::is_empty(path, error);
  if (error) return fail_errno(error.value(), path.native());
  if (!is_empty) return fail(Reason::busy, "{}: is not empty; name a new folder", path.native());

  utsname machine{};
  ::uname(&machine);
  // First, so that a recording that is cut short still opens.
  const std::string manifest =
      fmt::format("{{\"format\": {}, \"accelstat\": {}, \"kernel\": {}}}\n", kFolderFormat,
                  in_quotes(version()), in_quotes(static_cast<const char*>(machine.release)));
  return append_to(path / kManifest, manifest).map([&] { return RecordingFolder{path}; });
}

Result<bool> RecordingFolder::is_one(const std::filesystem::path& path) {
  const std::string place = path / kManifest;
  const auto text = read_file(place, 65536);
  if (!text && text.error().reason == Reason::absent) return false;
  if (!text) return Failure{text.error()};
  const auto manifest = nlohmann::json::parse(*text, nullptr, false);
  if (!manifest.contains("format") || !manifest["format"].is_number_unsigned()) {
    return fail(Reason::corrupt, "{}: expected JSON with a format number", place);
  }
  if (manifest["format"] == kFolderFormat) return true;
  return fail(Reason::unsupported, "{}: is of format {}; upgrade accelstat", place,
              manifest["format"].dump());
}

void RecordingFolder::append(const std::string& device, const std::string& file, Bytes bytes) {
  if (!outcome_) return;
  has_input_ = true;
  std::string name = device;
  std::ranges::replace(name, '/', '_');
  ::mkdir((path_ / name).c_str(), 0777);
  outcome_ = append_to(path_ / name / file, bytes);
}

Result<void> RecordingFolder::finish(const std::string& totals_json) {
  if (has_input_)
    return outcome_.and_then([&] { return append_to(path_ / "totals.json", totals_json); });
  ::unlink((path_ / kManifest).c_str());
  return fail(
      Reason::absent,
      "nothing was recorded: that takes a DPA card, an Intel GPU, or a ROCm program with the "
      "probe. See accelstat doctor, or try --demo");
}

}  // namespace accelstat::cli
