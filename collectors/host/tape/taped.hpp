#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "collectors/host/proc/tasks.hpp"
#include "collectors/host/tape/tape.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"

// The questions, and the names of the answers' members, are the format of polls.jsonl. A member
// that is renamed or added must still be read from older files.

namespace accelstat {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, pod_namespace, pod, container, unit, slurm_job_id,
                                   pod_uid, container_id)

}  // namespace accelstat

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional<T>{in.get<T>()};
  }
};

template <>
struct nlohmann::adl_serializer<accelstat::Error> {
  static void to_json(json& out, const accelstat::Error& error) {
    out = {{"error", name_of(error.reason)}, {"message", error.message}};
  }
  static void from_json(const json& in, accelstat::Error& error) {
    using accelstat::kReasonNames, accelstat::Reason;
    const auto* name = std::ranges::find(kReasonNames, in.at("error").get<std::string>());
    error = {name != kReasonNames.end() ? static_cast<Reason>(name - kReasonNames.begin())
                                        : Reason::failed,
             in.at("message")};
  }
};

template <class T>
struct nlohmann::adl_serializer<accelstat::Result<T>> {
  static void to_json(json& out, const accelstat::Result<T>& result) {
    if (!result) {
      out = result.error();
    } else if constexpr (std::is_void_v<T>) {
      out = true;
    } else {
      out = *result;
    }
  }
  static void from_json(const json& in, accelstat::Result<T>& result) {
    if (in.is_null()) {
      result = accelstat::fail(accelstat::Reason::absent, "the recording lacks this answer");
    } else if (in.contains("error")) {
      result = accelstat::Failure{in.get<accelstat::Error>()};
    } else if constexpr (!std::is_void_v<T>) {
      result = in.get<T>();
    }
  }
};

template <>
struct nlohmann::adl_serializer<accelstat::Time> {
  static void to_json(json& out, accelstat::Time time) { out = accelstat::nanoseconds_of(time); }
  /// No more than 70 years, so that no sum of times overflows.
  static void from_json(const json& in, accelstat::Time& time) {
    time = accelstat::time_at(std::min(in.get<std::uint64_t>(), std::uint64_t{1} << 61U));
  }
};

namespace accelstat::host {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostTask, id, born, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, process, thread, workload, uid)

/// Returns `ask()`, by way of this thread's tape if it has one. All that a polling collector learns
/// of its machine must come through here, or a replay would ask the wrong machine. A replay throws
/// if the answer is of another type.
template <class Ask>
auto taped(std::string_view question, const auto& subject, const Ask& ask) -> decltype(ask()) {
  Tape* tape = Tape::current();
  if (tape == nullptr) return ask();
  const Tape::Use not_for_its_parts{nullptr};
  const nlohmann::json answer =
      tape->answer(fmt::format("{} {}", question, subject), [&] { return nlohmann::json(ask()); });
  decltype(ask()) value{};
  constexpr bool kCanFail = requires { value.error(); };
  if (kCanFail || !answer.is_null()) answer.get_to(value);
  return value;
}

}  // namespace accelstat::host
