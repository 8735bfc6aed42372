#include "collectors/drm/fdinfo/text.hpp"

#include "collectors/drm/fdinfo/regions.hpp"
#include "common/base/text.hpp"

namespace accelstat::fdinfo {
namespace {

constexpr std::size_t kMostEnginesOfClient = 32;

Result<std::uint64_t> number_of(std::string_view value, std::string_view unit = "") {
  std::string_view rest = value;
  const auto number = parse_decimal(take_word(rest));
  if (number && trim(rest) == unit) return *number;
  return fail(Reason::corrupt, "expected a whole number{}{}", unit.empty() ? "" : " of ", unit);
}

/// Keys that say nothing of an engine's use are skipped.
Result<void> add_usage(Client& client, std::string_view key, std::string_view value) {
  const auto is = [&](std::string_view prefix) {
    if (!key.starts_with(prefix) || key == prefix) return false;
    key.remove_prefix(prefix.size());
    return true;
  };
  const auto usage = [&]() -> Usage& { return client.engines[std::string{key}]; };
  if (is("drm-engine-capacity-")) {
    return number_of(value).map([&](std::uint64_t count) { usage().capacity = count; });
  }
  if (is("drm-engine-")) {
    // amdgpu has two blocks of one name.
    return number_of(value, "ns").map([&](std::uint64_t time) {
      usage().nanoseconds = usage().nanoseconds.value_or(0) + time;
    });
  }
  if (is("drm-cycles-")) {
    return number_of(value).map([&](std::uint64_t count) { usage().cycles = count; });
  }
  if (is("drm-total-cycles-")) {
    return number_of(value).map([&](std::uint64_t count) { usage().total_cycles = count; });
  }
  return {};
}

}  // namespace

Result<std::optional<Client>> parse_client(std::string_view text) {
  Client client;
  Regions regions;
  bool has_id = false;
  std::size_t line = 1;
  for (; !text.empty(); ++line) {
    std::string_view value = take_until(text, '\n');
    const std::string_view key = trim(take_until(value, ':'));
    Result<void> added;
    if (key == "drm-driver") {
      client.driver = trim(value);
    } else if (key == "drm-pdev") {
      client.pci_address = trim(value);
    } else if (key == "drm-client-id") {
      added = number_of(value).map([&](std::uint64_t id) { client.id = id; });
      has_id = true;
    } else if (regions.add(key, value)) {
      client.omits_idle_engines = client.driver == "amdgpu" &&
                                  (client.omits_idle_engines || key.starts_with("drm-memory-"));
    } else {
      added = add_usage(client, key, value);
    }
    if (client.engines.size() > kMostEnginesOfClient) {
      added = fail(Reason::corrupt, "one engine too many");
    }
    if (!added) return fail_at(fmt::format("line {}: {}", line, key.substr(0, 80)), added.error());
  }
  client.memory = regions.held();
  if (has_id) return client;
  if (client.engines.empty()) return std::nullopt;
  return fail(Reason::corrupt, "line {}: ends with no drm-client-id, so it could count twice",
              line);
}

}  // namespace accelstat::fdinfo
