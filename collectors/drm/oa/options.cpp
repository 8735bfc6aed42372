#include "collectors/drm/oa/options.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace accelstat::oa {

Result<MetricSet> load_chosen_set(const Options& options, std::string_view usual) {
  auto set =
      load_metric_set(options.metric_file, options.metric_set.empty() ? usual : options.metric_set);
  if (!set) return set;
  const std::set<std::string> used = set->properties();
  for (const auto& [name, value] : options.properties) {
    if (used.contains(name)) continue;
    return fail(Reason::corrupt, "{}: the set {} has no use for the property {}; it uses {}",
                options.metric_file.native(), set->name, in_quotes(name), fmt::join(used, ", "));
  }
  return set;
}

}  // namespace accelstat::oa
