#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace accelstat::test {

namespace fs = std::filesystem;

/// A new folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// Makes the file's folder too.
void write_file(const fs::path& path, std::string_view bytes);
void append_file(const fs::path& path, std::string_view bytes);
std::string contents(const fs::path& path);

fs::path source_dir();
/// Holds the programs under test: this build's, or those in $ACCELSTAT_BINARY_DIR.
fs::path binary_dir();
/// Whether those were built with a sanitizer, such as "address" or "thread".
bool has_sanitizer(std::string_view name);
/// In a cross build, the command that runs the built programs; else empty.
std::vector<std::string> emulator();
/// A program on PATH; empty if there is none.
fs::path find_program(const std::string& name);

/// A file or folder of the reference data.
fs::path reference_data(const fs::path& name);
/// The real SQTT captures, a folder each.
fs::path sqtt_captures();
inline constexpr const char* kCapturesHint = "the reference data; set ACCELSTAT_REFERENCE_DATA";

}  // namespace accelstat::test
