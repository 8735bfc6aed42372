#include "daemon/cli/recording_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/base/file.hpp"
#include "daemon/system/version.hpp"

namespace accelstat::cli {
namespace {

constexpr const char* kManifest = "accelstat-recording.json";
/// 2 has polls.jsonl, which a reader of 1 would pass over in silence.
constexpr int kFolderFormat = 2;

Result<std::vector<DeviceInfo>> listed_in(const nlohmann::json& manifest, std::string_view place) {
  std::vector<DeviceInfo> devices;
  try {
    for (const auto& [id, device] : manifest.at("devices").items()) {
      devices.push_back({id, device.at("vendor"), device.at("model"), device.at("driver"),
                         IdSpace::recorded, device.at("simulated")});
    }
  } catch (const nlohmann::json::exception&) {
    return fail(Reason::corrupt,
                "{}: expected devices, each with vendor, model, driver and simulated", place);
  }
  return devices;
}

}  // namespace

Result<RecordingFolder> RecordingFolder::create(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  const bool is_empty = !error && std::filesystem::is_empty(path, error);
  if (error) return fail_errno(error.value(), path.native());
  if (!is_empty) return fail(Reason::busy, "{}: is not empty; name a new folder", path.native());
  return RecordingFolder{path};
}

Result<void> RecordingFolder::append_to(const std::filesystem::path& path, Bytes bytes) {
  const Descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666)};
  if (!file || !write_all(file.get(), bytes)) return fail_errno(errno, path.native());
  sizes_[path] += bytes.size();
  return {};
}

Result<void> RecordingFolder::check_sizes() const {
  for (const auto& [path, size] : sizes_) {
    if (stamp_of(path, Links::refuse).value_or(FileStamp{}).size == size) continue;
    return fail(Reason::corrupt, "{}: another program has changed or moved it; record again",
                path.native());
  }
  return {};
}

void RecordingFolder::write_manifest(std::span<const Offer> offers) {
  utsname machine{};
  ::uname(&machine);
  nlohmann::json manifest{{"format", kFolderFormat},
                          {"accelstat", version()},
                          {"kernel", static_cast<const char*>(machine.release)},
                          {"devices", nlohmann::json::object()}};
  for (const Offer& offer : offers) {
    const DeviceInfo& device = offer.device;
    manifest["devices"][device.id] = {{"vendor", device.vendor},
                                      {"model", device.model},
                                      {"driver", device.driver},
                                      {"simulated", device.simulated}};
  }
  const std::string text = manifest.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  outcome_ = append_to(path_ / kManifest, text + '\n');
}

Result<std::vector<DeviceInfo>> RecordingFolder::devices_in(const std::filesystem::path& path) {
  const std::string place = path / kManifest;
  if (std::error_code unknown; !std::filesystem::exists(place, unknown)) return {};
  const auto text = read_file(place, 65536);
  if (!text) return Failure{text.error()};
  const auto manifest = nlohmann::json::parse(*text, nullptr, false);
  if (!manifest.contains("format") || !manifest["format"].is_number_unsigned()) {
    return fail(Reason::corrupt, "{}: expected JSON with a format number", place);
  }
  if (manifest["format"] >= 1 && manifest["format"] <= kFolderFormat)
    return listed_in(manifest, place);
  return fail(Reason::unsupported, "{}: is of format {}; upgrade accelstat", place,
              manifest["format"].dump());
}

std::filesystem::path RecordingFolder::folder_of(const DeviceInfo& device) {
  std::string name = device.id;
  std::ranges::replace(name, '/', '_');
  return name;
}

void RecordingFolder::append(const DeviceInfo& device, const std::string& file, Bytes bytes) {
  if (!outcome_) return;
  has_input_ = true;
  const std::filesystem::path folder = path_ / folder_of(device);
  ::mkdir(folder.c_str(), 0777);
  outcome_ = append_to(folder / file, bytes);
}

void RecordingFolder::append(const std::string& file, Bytes bytes) {
  if (!outcome_) return;
  has_input_ = true;
  outcome_ = append_to(path_ / file, bytes);
}

Result<void> RecordingFolder::finish(const std::string& totals_json) {
  if (!outcome_) return outcome_;
  if (has_input_) {
    return append_to(path_ / "totals.json", totals_json).and_then([&] { return check_sizes(); });
  }
  ::unlink((path_ / kManifest).c_str());
  return fail(
      Reason::absent,
      "nothing was recorded, as no device was found; accelstat doctor says why, or try --demo");
}

}  // namespace accelstat::cli
