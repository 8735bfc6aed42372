#include "tests/support/files.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "common/base/text.hpp"

namespace accelstat::test {
namespace {

void put(const fs::path& path, std::string_view bytes, std::ios::openmode mode) {
  fs::create_directories(path.parent_path());
  std::ofstream file{path, mode};
  if (!(file << bytes << std::flush)) throw std::runtime_error{"cannot write " + path.native()};
}

}  // namespace

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "accelstat-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error{"cannot make " + name};
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void write_file(const fs::path& path, std::string_view bytes) { put(path, bytes, std::ios::trunc); }
void append_file(const fs::path& path, std::string_view bytes) { put(path, bytes, std::ios::app); }

std::string contents(const fs::path& path) {
  const std::ifstream file{path};
  if (!file) throw std::runtime_error{"cannot read " + path.native()};
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

fs::path source_dir() { return SOURCE_DIR; }

fs::path binary_dir() {
  const char* given = std::getenv("ACCELSTAT_BINARY_DIR");
  return given != nullptr ? given : BINARY_DIR;
}

bool has_sanitizer(std::string_view name) {
  return contents(binary_dir() / "sanitizers").find(name) != std::string::npos;
}

std::vector<std::string> emulator() {
  std::vector<std::string> words;
  // NOLINTNEXTLINE(readability-redundant-string-init): it is empty unless this is a cross build
  for (std::string_view rest = EMULATOR; !rest.empty();) words.emplace_back(take_until(rest, '|'));
  if (!words.empty()) words[0] = find_program(words[0]);
  return words;
}

fs::path find_program(const std::string& name) {
  const char* list = std::getenv("PATH");
  std::istringstream folders{list != nullptr ? list : ""};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (::access((fs::path{folder} / name).c_str(), X_OK) == 0) return fs::path{folder} / name;
  }
  return {};
}

fs::path reference_data(const fs::path& name) {
  const char* given = std::getenv("ACCELSTAT_REFERENCE_DATA");
  return (source_dir() / (given != nullptr ? given : "../shared/data") / name).lexically_normal();
}

fs::path sqtt_captures() { return reference_data("sqtt"); }

}  // namespace accelstat::test
