#include "daemon/cli/pseudonyms.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "collectors/host/proc/tasks.hpp"
#include "common/base/text.hpp"

namespace accelstat::cli {
namespace {

/// A program may give its DRM client any name.
std::string without_client_name(std::string_view fdinfo) {
  std::string kept;
  while (!fdinfo.empty()) {
    const std::string_view line = take_until(fdinfo, '\n');
    if (!line.starts_with("drm-client-name")) kept.append(line).append("\n");
  }
  return kept;
}

}  // namespace

std::size_t Pseudonyms::number_of(const std::string& kind, std::string_view name) {
  auto& numbers = numbers_[kind];
  return numbers.try_emplace(std::string{name}, numbers.size() + 1).first->second;
}

std::string Pseudonyms::replace(const std::string& kind, std::string_view name) {
  return name.empty() ? "" : fmt::format("{}-{}", kind, number_of(kind, name));
}

void Pseudonyms::replace_member(const std::string& key, nlohmann::json& value) {
  static const std::map<std::string, std::string> kinds{
      {"name", "name"},   {"pod_namespace", "namespace"},
      {"pod", "pod"},     {"container", "container"},
      {"unit", "unit"},   {"slurm_job_id", "job"},
      {"pod_uid", "uid"}, {"container_id", "id"}};
  if (key == "uid" && value.is_number()) value = 1000 + number_of("user", value.dump());
  // It may quote a scheduler's file.
  if (key == "trouble" && value.is_object()) value["message"] = "--anonymous leaves out the reason";
  // The collectors go by a broker's name, which tells nothing of the user.
  if (!value.is_string() || (key == "name" && host::is_device_broker(value.get<std::string>())))
    return;
  if (key == "text") value = without_client_name(value.get<std::string>());
  if (kinds.contains(key)) value = replace(kinds.at(key), value.get<std::string>());
}

void Pseudonyms::replace_in(nlohmann::json& answer) {
  for (std::vector left{&answer}; !left.empty();) {
    nlohmann::json& part = *left.back();
    left.pop_back();
    if (!part.is_structured()) continue;
    for (const auto& member : part.items()) {
      replace_member(member.key(), member.value());
      left.push_back(&member.value());
    }
  }
}

}  // namespace accelstat::cli
