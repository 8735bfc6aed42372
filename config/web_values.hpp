#pragma once

#include <string>
#include <string_view>

#include "config/web.hpp"

/// Each kind of value in a web config file, under the names that Go gives them.
namespace accelstat::config {

Result<ClientAuth> parse_client_auth(std::string_view text);
Result<TlsVersion> parse_tls_version(std::string_view text);
Result<std::string> parse_cipher_suite(std::string_view text);
Result<std::string> parse_curve(std::string_view text);
/// Such as `1.5s` or `1m30s`. A bare number is nanoseconds.
Result<Duration> parse_go_duration(std::string_view text);
Result<std::string> parse_bcrypt_hash(std::string_view text);
Result<std::string> parse_header_value(std::string_view name, std::string_view text);

}  // namespace accelstat::config
