#include "config/web_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "common/base/text.hpp"

namespace accelstat::config {
namespace {

template <class Value>
Result<Value> look_up(std::string_view text, const std::map<std::string_view, Value>& choices) {
  if (const auto found = choices.find(text); found != choices.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  return fail(Reason::corrupt, "expected one of {}, but got {}", fmt::join(names, ", "),
              in_quotes(text));
}

/// Those that Go does not call insecure, or did not until lately.
std::vector<std::string> known_cipher_suites() {
  std::vector<std::string> names{"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384",
                                 "TLS_CHACHA20_POLY1305_SHA256",
                                 "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
                                 "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"};
  for (const char* exchange : {"ECDHE_ECDSA", "ECDHE_RSA", "RSA"}) {
    for (const char* cipher : {"128_GCM_SHA256", "256_GCM_SHA384", "128_CBC_SHA", "256_CBC_SHA"}) {
      names.push_back(fmt::format("TLS_{}_WITH_AES_{}", exchange, cipher));
    }
  }
  return names;
}

}  // namespace

Result<ClientAuth> parse_client_auth(std::string_view text) {
  return look_up<ClientAuth>(text, {{"NoClientCert", {}},
                                    {"RequestClientCert", {true, false, false}},
                                    {"RequireAnyClientCert", {true, true, false}},
                                    {"RequireClientCert", {true, true, false}},
                                    {"VerifyClientCertIfGiven", {true, false, true}},
                                    {"RequireAndVerifyClientCert", {true, true, true}}});
}

Result<TlsVersion> parse_tls_version(std::string_view text) {
  using enum TlsVersion;
  return look_up<TlsVersion>(
      text, {{"TLS10", tls10}, {"TLS11", tls11}, {"TLS12", tls12}, {"TLS13", tls13}});
}

Result<std::string> parse_cipher_suite(std::string_view text) {
  const std::vector<std::string> known = known_cipher_suites();
  if (std::ranges::count(known, text) > 0) return std::string{text};
  return fail(Reason::corrupt, "{} is unknown or insecure; did you mean {}?", in_quotes(text),
              nearest(text, known));
}

Result<std::string> parse_curve(std::string_view text) {
  return look_up<std::string>(text, {{"CurveP256", "P-256"},
                                     {"CurveP384", "P-384"},
                                     {"CurveP521", "P-521"},
                                     {"X25519", "X25519"}});
}

Result<Duration> parse_go_duration(std::string_view text) {
  const std::map<std::string_view, double> units{{"ns", 1},  {"us", 1e3}, {"µs", 1e3},  {"ms", 1e6},
                                                 {"s", 1e9}, {"m", 6e10}, {"h", 3.6e12}};
  constexpr std::string_view kNumerals = "0123456789.";
  constexpr double kLongestNanoseconds = 1e18;
  const auto bare = parse_decimal(text);
  auto nanoseconds = static_cast<double>(bare.value_or(0));
  std::string_view rest = bare ? "" : text;
  while (!rest.empty()) {
    const std::size_t digits = std::min(rest.find_first_not_of(kNumerals), rest.size());
    const std::size_t end = std::min(rest.find_first_of(kNumerals, digits), rest.size());
    double count = 0;
    const auto read = std::from_chars(rest.begin(), rest.begin() + digits, count);
    const auto unit = units.find(rest.substr(digits, end - digits));
    if (read.ec != std::errc{} || read.ptr != rest.data() + digits || unit == units.end()) break;
    nanoseconds += count * unit->second;
    rest.remove_prefix(end);
  }
  if (!rest.empty() || nanoseconds > kLongestNanoseconds) {
    return fail(Reason::corrupt, "expected a duration such as 100ms or 1.5s, but got {}",
                in_quotes(text));
  }
  return std::chrono::nanoseconds{static_cast<std::int64_t>(nanoseconds)};
}

Result<std::string> parse_bcrypt_hash(std::string_view text) {
  // $2y$, two digits of cost, $, and then the salt and the sum in bcrypt's own base 64.
  constexpr std::string_view kLetters =
      "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const std::string_view hash = trim(text);
  const bool is_bcrypt =
      hash.size() == 60 && hash[6] == '$' &&
      hash.find_first_not_of(kLetters, 7) == std::string_view::npos &&
      (hash.starts_with("$2a$") || hash.starts_with("$2b$") || hash.starts_with("$2y$"));
  const std::uint64_t cost = is_bcrypt ? parse_decimal(hash.substr(4, 2)).value_or(0) : 0;
  if (cost >= 4 && cost <= 31) return std::string{hash};
  return fail(Reason::corrupt, "expected a bcrypt hash; make one with: htpasswd -nBC 10 NAME");
}

Result<std::string> parse_header_value(std::string_view name, std::string_view text) {
  const std::string value{trim(text)};
  if (name == "X-Content-Type-Options") {
    return look_up<std::string>(lower_case(value), {{"nosniff", value}});
  }
  if (name == "X-Frame-Options") {
    return look_up<std::string>(lower_case(value), {{"deny", value}, {"sameorigin", value}});
  }
  constexpr std::size_t kLongestValue = 8192;
  if (value.size() > kLongestValue) {
    return fail(Reason::corrupt, "is longer than {} bytes", kLongestValue);
  }
  // A long policy may be written on several lines, but must not be sent on them.
  std::string line = value;
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return line;
}

}  // namespace accelstat::config
