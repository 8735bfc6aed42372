#include "collectors/amd/sqtt/discover.hpp"

#include "collectors/amd/sqtt/folder_collector.hpp"
#include "collectors/amd/sqtt/report.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"

namespace accelstat::sqtt {

std::string default_device_name(const std::filesystem::path& folder) {
  const std::filesystem::path full = full_path(folder);
  return valid_utf8(full.has_filename() ? full.filename().native() : full.native());
}

DeviceInfo recorded_device(std::string name) {
  return {.id = std::move(name), .vendor = "amd", .id_space = IdSpace::recorded};
}

std::vector<Offer> discover(const Options& options) {
  std::vector<Offer> offers;
  if (!options.enabled) return offers;
  for (const WatchedFolder& folder : options.folders) {
    offers.push_back({recorded_device(folder.name), std::string{kName},
                      [=] { return make_folder_collector(folder.path, options.decoder_library); },
                      [=](Collector& running) {
                        return adapt_folder_collector(running, folder.path,
                                                      options.decoder_library);
                      }});
  }
  return offers;
}

}  // namespace accelstat::sqtt
