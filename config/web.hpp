#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/result.hpp"

/// The web config file of Prometheus's exporter toolkit, which node_exporter takes.
namespace accelstat::config {

struct Pem {
  std::string text;
  std::string origin;  ///< its key and file, for errors; empty if it was not given

  bool operator==(const Pem&) const = default;
};

/// What is asked of a client's certificate.
struct ClientAuth {
  bool is_requested = false;
  bool is_required = false;
  bool is_verified = false;

  bool operator==(const ClientAuth&) const = default;
};

enum class TlsVersion : std::uint8_t { tls10, tls11, tls12, tls13 };

struct TlsSettings {
  Pem certificate;
  Pem key;
  Pem client_ca;
  ClientAuth client_auth;
  std::optional<std::set<std::string>> allowed_sans;
  TlsVersion min_version = TlsVersion::tls12;
  TlsVersion max_version = TlsVersion::tls13;
  std::vector<std::string> cipher_suites;  ///< by IANA's names
  std::vector<std::string> curves;         ///< by OpenSSL's
  bool prefers_own_ciphers = true;

  bool operator==(const TlsSettings&) const = default;
};

struct RateLimit {
  Duration interval{};  ///< 0 for no limit
  std::uint64_t burst = 0;

  bool operator==(const RateLimit&) const = default;
};

struct WebSettings {
  std::optional<TlsSettings> tls;
  std::map<std::string, std::string> headers;
  std::map<std::string, std::string> users;  ///< their bcrypt hashes
  RateLimit rate_limit;

  bool operator==(const WebSettings&) const = default;
};

/// Reads the file, and those that it names. An error never quotes a key or a hash.
Result<WebSettings> read_web_config(const std::filesystem::path& path);

}  // namespace accelstat::config
