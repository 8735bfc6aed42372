// Which folder of the source may include which. docs/architecture.md gives the reasons.

#include <algorithm>
#include <array>
#include <fstream>
#include "tests/support/files.hpp"
#include "tests/support/test.hpp"

namespace accelstat::test {
namespace {

/// Each may include itself and those before it, but for what may_include() takes away.
constexpr auto kLayers = std::to_array<std::string_view>(
    {"common/base", "common/protocol", "common/timeline", "probes", "collectors/model",
     "collectors/host", "collectors", "a vendor", "collectors/simulated", "collectors/all.cpp",
     "config", "daemon/ledger", "daemon/system", "daemon/devices", "daemon/export", "daemon/http",
     "daemon/control", "daemon/cli", "daemon/main.cpp"});

/// The first two parts of a path, or one where that is a layer.
std::string folder_of(const std::string& file) {
  const std::string top = file.substr(0, file.find('/'));
  const std::string both = file.substr(0, file.find('/', top.size() + 1));
  const bool is_interface = top == "collectors" && both.ends_with(".hpp");
  return top == "probes" || top == "config" || is_interface ? top : both;
}

std::string_view layer_of(const std::string& file) {
  const std::string folder = folder_of(file);
  if (const auto* layer = std::ranges::find(kLayers, folder); layer != kLayers.end()) return *layer;
  return folder.starts_with("collectors/") ? "a vendor" : "none";
}

bool may_include(const std::string& file, const std::string& header) {
  const std::string_view from = layer_of(file);
  const std::string_view to = layer_of(header);
  if (from == "none" || to == "none") return false;
  if (folder_of(file) == folder_of(header)) return true;
  if (to == "probes") return false;
  if (from == "config") return to == "common/base";
  if (to == "a vendor" || to == "collectors/simulated") {
    return from == "collectors/simulated" || from == "collectors/all.cpp";
  }
  return std::ranges::find(kLayers, to) < std::ranges::find(kLayers, from);
}

std::vector<std::string> source_files() {
  std::vector<std::string> files;
  for (const char* top : {"common", "probes", "collectors", "config", "daemon"}) {
    for (const auto& entry : fs::recursive_directory_iterator{source_dir() / top}) {
      if (entry.path().native().ends_with("pp"))
        files.push_back(entry.path().lexically_relative(source_dir()));
    }
  }
  return files;
}

}  // namespace

TEST_CASE("layers: a folder includes only those that it may") {
  const std::string mark = "#include \"";
  int includes = 0;
  for (const std::string& file : source_files()) {
    std::ifstream text{source_dir() / file};
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with(mark)) continue;
      ++includes;
      const std::string header = line.substr(mark.size(), line.rfind('"') - mark.size());
      if (!may_include(file, header)) FAIL_CHECK(file << " must not include " << header);
    }
  }
  CHECK(includes > 500);
}

TEST_CASE("layers: the rule refuses each kind of wrong include") {
  CHECK_FALSE(may_include("daemon/cli/stat.cpp", "collectors/dpa/options.hpp"));
  CHECK_FALSE(may_include("daemon/main.cpp", "collectors/simulated/machine.hpp"));
  CHECK_FALSE(may_include("config/file.cpp", "collectors/source.hpp"));
  CHECK_FALSE(may_include("collectors/drm/npu.cpp", "collectors/amd/kfd/topology.hpp"));
  CHECK_FALSE(may_include("collectors/host/host.hpp", "collectors/ranges/report.hpp"));
  CHECK_FALSE(may_include("collectors/ranges/source.cpp", "probes/ranges/outbox.hpp"));
  CHECK_FALSE(may_include("daemon/ledger/ledger.cpp", "daemon/devices/device.hpp"));
  CHECK_FALSE(may_include("daemon/new/file.cpp", "common/base/file.hpp"));
}

}  // namespace accelstat::test
