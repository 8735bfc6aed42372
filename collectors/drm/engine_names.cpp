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
  // A ring's name goes on with its number: gfx_0.0.0, sdma1, vcn_enc_0.0.
  const auto found = engines.find(name.substr(0, name.find_first_of("_0123456789")));
  return valid_utf8(found != engines.end() ? found->second : name);
}

}  // namespace accelstat::drm
