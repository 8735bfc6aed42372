#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "collectors/collector.hpp"
#include "common/base/bytes.hpp"
#include "common/base/result.hpp"

namespace accelstat::cli {

/// What `accelstat record` makes: a manifest, the live totals, the polls, and a folder for each
/// device.
class RecordingFolder {
 public:
  /// The folder must be new or empty.
  static Result<RecordingFolder> create(const std::filesystem::path& path);
  /// What a folder's manifest lists; nothing for another kind of folder.
  static Result<std::vector<DeviceInfo>> devices_in(const std::filesystem::path& path);
  static std::filesystem::path folder_of(const DeviceInfo& device);

  /// Comes first, so that a recording that is cut short still opens.
  void write_manifest(std::span<const Offer> offers);
  /// After a failure, these two do nothing.
  void append(const std::string& file, Bytes bytes);
  void append(const DeviceInfo& device, const std::string& file, Bytes bytes);
  [[nodiscard]] const Result<void>& outcome() const { return outcome_; }
  /// If no input came, it fails and leaves the folder empty.
  Result<void> finish(const std::string& totals_json);

 private:
  explicit RecordingFolder(std::filesystem::path path) : path_(std::move(path)) {}

  Result<void> append_to(const std::filesystem::path& path, Bytes bytes);
  /// Fails if another program has emptied, moved or removed one of the files.
  [[nodiscard]] Result<void> check_sizes() const;

  std::filesystem::path path_;
  std::map<std::filesystem::path, std::uint64_t> sizes_;
  Result<void> outcome_;
  bool has_input_ = false;
};

}  // namespace accelstat::cli
