#include "daemon/control/protocol.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/json_depth.hpp"
#include "common/base/text.hpp"
#include "daemon/export/activity/json.hpp"

namespace accelstat::control {
namespace {

using Json = nlohmann::ordered_json;
using std::chrono::milliseconds;

constexpr milliseconds kLongestPause = std::chrono::years{100};

/// Only ASCII, so that no name can drive the terminal of whoever prints it.
std::string line_of(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Result<void> read_field(Request& request, const std::string& key, const Json& value) {
  if (key == "command") {
    const auto* verb = std::ranges::find(kVerbNames, value.get<std::string>());
    if (verb == kVerbNames.end()) return fail(Reason::corrupt, "unknown command");
    request.verb = static_cast<Verb>(verb - kVerbNames.begin());
  } else if (key == "devices") {
    value.get_to(request.devices);
  } else if (key == "collector") {
    value.get_to(request.collector);
  } else if (key == "vendor") {
    value.get_to(request.vendor);
  } else if (key == "reason") {
    value.get_to(request.reason);
    if (request.reason.size() > kLongestReason)
      return fail(Reason::corrupt, "a reason may have {} bytes at most", kLongestReason);
  } else if (key == "hold") {
    value.get_to(request.hold);
  } else if (key == "milliseconds") {
    if (!value.is_number_unsigned() || value == 0 ||
        value.get<std::uint64_t>() > static_cast<std::uint64_t>(kLongestPause.count())) {
      return fail(Reason::corrupt, "a pause must last from 1ms to 100y");
    }
    request.duration = milliseconds{value.get<std::int64_t>()};
  } else {
    return fail(Reason::corrupt, "unknown key {}", in_quotes(key.substr(0, 40)));
  }
  return {};
}

Result<Request> read_request(std::string_view line) {
  // Nothing here nests further, and copying a deep value would recurse as deep.
  if (json_depth(line) > 3) return fail(Reason::corrupt, "it is nested too deep");
  const Json json = Json::parse(line);
  if (!json.is_object() || !json.contains("command")) {
    return fail(Reason::corrupt, "it names no command");
  }
  Request request;
  for (const auto& [key, value] : json.items()) {
    if (auto read = read_field(request, key, value); !read) return Failure{read.error()};
  }
  if ((request.duration || request.hold) != (request.verb == Verb::pause)) {
    return fail(Reason::corrupt, "a pause, and nothing else, takes milliseconds or hold");
  }
  return request;
}

}  // namespace

std::string encode(const Request& request) {
  Json json{{"command", name_of(request.verb)},
            {"devices", request.devices},
            {"collector", request.collector}};
  if (request.duration) {
    json["milliseconds"] = std::chrono::ceil<milliseconds>(*request.duration).count();
  }
  if (request.hold) json["hold"] = true;
  if (!request.vendor.empty()) json["vendor"] = request.vendor;
  if (!request.reason.empty()) json["reason"] = request.reason;
  return line_of(json);
}

std::string encode(const Reply& reply) {
  Json collectors = Json::array();
  for (const auto& [device, collector, state, why] : reply.collectors) {
    collectors.push_back(
        {{"device", device}, {"collector", collector}, {"state", state}, {"why", why}});
  }
  Json json{{"collectors", collectors}, {"notes", reply.notes}, {"errors", reply.errors}};
  if (!reply.warnings.empty()) json["warnings"] = reply.warnings;
  if (!reply.node.empty()) json["node"] = reply.node;
  if (!reply.activity.empty()) json["activity"] = nlohmann::json(reply.activity);
  for (const auto& [text, advice] : reply.advice) {
    json["advice"][text] = {{"command", advice.command}, {"pci_vendor", advice.pci_vendor}};
  }
  return line_of(json);
}

Result<Request> decode_request(std::string_view line) {
  try {
    const auto request = read_request(line);
    return request ? request : fail_at("malformed request", request.error());
  } catch (const std::exception& error) {
    return fail(Reason::corrupt, "malformed request: {}",
                std::string_view{error.what()}.substr(0, 200));
  }
}

Result<Reply> decode_reply(std::string_view line) {
  try {
    const auto json = nlohmann::json::parse(line);
    Reply reply;
    if (json.contains("activity")) json.at("activity").get_to(reply.activity);
    const auto advice = json.value("advice", nlohmann::json::object());
    for (const auto& [text, each] : advice.items()) {
      reply.advice[text] = {each.at("command"), each.at("pci_vendor")};
    }
    json.at("errors").get_to(reply.errors);
    reply.warnings = json.value("warnings", std::vector<std::string>{});
    reply.node = json.value("node", "");
    json.at("notes").get_to(reply.notes);
    for (const auto& each : json.at("collectors")) {
      reply.collectors.push_back(
          {each.at("device"), each.at("collector"), each.at("state"), each.at("why")});
    }
    return reply;
  } catch (const Json::exception&) {
    return fail(Reason::corrupt, "what answers on the control socket is not accelstat");
  }
}

}  // namespace accelstat::control
