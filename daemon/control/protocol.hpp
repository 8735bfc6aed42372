#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include "common/base/clock.hpp"
#include "common/base/result.hpp"
#include "daemon/export/activity/activity.hpp"

/// What passes over the control socket: one line of JSON each way, as docs/reference.md gives it.
namespace accelstat::control {

inline constexpr std::size_t kLargestRequest = std::size_t{16} * 1024;

inline constexpr std::size_t kLongestReason = 200;

enum class Verb : std::uint8_t { status, start, stop, restart, pause, activity };

inline constexpr std::array<std::string_view, 6> kVerbNames{"status",  "start", "stop",
                                                            "restart", "pause", "activity"};

constexpr std::string_view name_of(Verb verb) {
  return kVerbNames.at(static_cast<std::size_t>(verb));
}

/// Any user may ask these.
constexpr bool only_reads(Verb verb) { return verb == Verb::status || verb == Verb::activity; }

struct Request {
  Verb verb = Verb::status;
  std::vector<std::string> devices{};  ///< none for all
  std::string collector{};             ///< empty for all
  /// A pause ends after this time, or when the descriptor that comes with its reply is closed.
  std::optional<Duration> duration{};
  bool hold = false;

  std::string vendor{};  ///< empty for all
  std::string reason{};  ///< of a stop or a pause
  std::string user{};    ///< who asks; the server fills it in, and no client can

  bool operator==(const Request&) const = default;
};

struct CollectorReport {
  std::string device;
  std::string collector;
  std::string state;
  std::string why;
};

/// From a Remedy.
struct Advice {
  std::string command;
  std::string pci_vendor;
};

struct Reply {
  std::vector<std::string> errors{};  ///< none if all was done
  std::vector<std::string> warnings{};
  std::vector<CollectorReport> collectors{};
  std::vector<std::string> notes{};
  activity::Devices activity{};
  /// By the text of a note, or of a collector's `why`. Only the reply to `activity` has any.
  std::map<std::string, Advice> advice{};
  std::string node{};  ///< the machine's name, in that reply too
};

/// One line, with its end.
std::string encode(const Request& request);
std::string encode(const Reply& reply);

Result<Request> decode_request(std::string_view line);
Result<Reply> decode_reply(std::string_view line);

}  // namespace accelstat::control
