#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "common/base/clock.hpp"
#include "common/base/result.hpp"
#include "config/settings.hpp"

/// Each kind of value, from its text. An error quotes the text and says what was expected.
namespace accelstat::config {

/// Prometheus's form: whole numbers with units from large to small, as in `1h30m`.
Result<Duration> parse_duration(std::string_view text);
/// The same, but not 0.
Result<Duration> parse_interval(std::string_view text);
Result<bool> parse_switch(std::string_view text);
Result<std::uint64_t> parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);
/// A whole number of bytes, above 0, with KiB, MiB or GiB or no unit.
Result<std::uint64_t> parse_bytes(std::string_view text);
/// The position of `text` among `choices`.
Result<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices);
Result<std::filesystem::path> parse_path(std::string_view text);
Result<ListenAddress> parse_listen_address(std::string_view text);
Result<std::string> parse_telemetry_path(std::string_view text);
/// A DPA process or thread id: decimal, or hexadecimal after 0x.
Result<std::uint32_t> parse_dpa_id(std::string_view text);
/// By its name, or by DOCA's number for it.
Result<dpa::CounterType> parse_counter_type(std::string_view text);
/// Sets one label of one process name's workload, from `NAME:LABEL=VALUE`.
Result<void> parse_workload_label(std::string_view text, dpa::Workloads& workloads);
/// Sets one property, from `NAME=VALUE`.
Result<void> parse_oa_property(std::string_view text, oa::Properties& properties);
/// `[NAME=]DIR`.
Result<sqtt::WatchedFolder> parse_watched_folder(std::string_view text);

}  // namespace accelstat::config
