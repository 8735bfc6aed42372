#include "collectors/drm/engine_names.hpp"

#include <map>
#include "common/base/text.hpp"

namespace accelstat::drm {

std::string engine_named(std::string_view name) {
  static const std::map<std::string_view, std::string_view> engines{
      {"gfx", "render"},  {"rcs", "render"}, {"comp", "compute"}, {"compute", "compute"},
      {"ccs", "compute"}, {"sdma", "copy"},  {"dma", "copy"},     {"bcs", "copy"},
      {"vcn", "video"},   {"uvd", "video"},  {"dec", "video"},    {"enc", "video"},
      {"vcs", "video"}};
  // amdxdna and panthor have a ring for each client, and name it after that client.
  if (name.starts_with("hwctx.")) return "npu";
  if (name.starts_with("panthor-queue")) return "panthor";
  const auto found = engines.find(stem_of(name));
  return valid_utf8(found != engines.end() ? found->second : name);
}

}  // namespace accelstat::drm
