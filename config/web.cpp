#include "config/web.hpp"

#include <algorithm>
#include <functional>

#include "common/base/file.hpp"
#include "common/base/parse.hpp"
#include "common/base/text.hpp"
#include "config/web_values.hpp"
#include "config/yaml.hpp"

namespace accelstat::config {
namespace {

/// Some bundles of CAs are a quarter of this.
constexpr std::size_t kLargestPem = std::size_t{1} << 20U;

/// A value in the file, and the key that leads to it.
struct Entry {
  std::string key;
  int line;
  YAML::Node value;
};

using Read = std::function<Result<void>(const Entry&)>;
using Take = std::function<Result<void>(const std::string&)>;

bool is_empty(const YAML::Node& value) {
  return value.IsNull() || (value.IsScalar() && value.Scalar().empty());
}

/// Parses a text into `field`.
template <class Field, class Parse>
Take into(Field& field, Parse parse) {
  return [&field, parse](const std::string& text) {
    return parse(text).map([&](auto value) { field = std::move(value); });
  };
}

/// Parses a text onto the end of `list`.
template <class Parse>
Take onto(std::vector<std::string>& list, Parse parse) {
  return [&list, parse](const std::string& text) {
    return parse(text).map([&](const std::string& value) { list.push_back(value); });
  };
}

/// As in the toolkit, a key with no value is the same as no key.
class WebReader {
 public:
  explicit WebReader(std::filesystem::path file) : file_(std::move(file)) {}

  Result<WebSettings> read(const YAML::Node& root) {
    return section({{"tls_server_config", [this](const Entry& entry) { return read_tls(entry); }},
                    {"http_server_config", http_section()},
                    {"basic_auth_users", [this](const Entry& entry) { return read_users(entry); }},
                    {"rate_limit", [this](const Entry& entry) { return read_rate(entry); }}})(
               {"", 1, root})
        .map([this] { return settings_; });
  }

 private:
  [[nodiscard]] Failure fail_on(const Entry& entry, std::string_view message) const {
    return fail(Reason::corrupt, "{}:{}: {}{}{}", file_.native(), entry.line, entry.key,
                entry.key.empty() ? "" : ": ", message);
  }

  /// Passes each name in a map to `read`, with its entry.
  Result<void> for_each(
      const Entry& map,
      const std::function<Result<void>(const std::string&, const Entry&)>& read) const {
    if (!map.value.IsNull() && !map.value.IsMap()) return fail_on(map, "expected KEY: VALUE lines");
    std::set<std::string> names;
    for (const auto& pair : map.value) {
      const std::string name = pair.first.Scalar();
      // With no space after a colon, a secret becomes part of its key.
      const std::string shown = name.substr(0, std::min<std::size_t>(name.find(':'), 40));
      const Entry entry{map.key + (map.key.empty() ? "" : ".") + printable(shown),
                        pair.first.Mark().line + 1, pair.second};
      if (!pair.first.IsScalar()) return fail_on(entry, "expected a plain or quoted key");
      if (!names.insert(name).second) return fail_on(entry, "is repeated");
      if (auto done = read(name, entry); !done) return done;
    }
    return {};
  }

  [[nodiscard]] Read section(std::map<std::string, Read> keys) const {
    return [this, keys = std::move(keys)](const Entry& map) {
      return for_each(map, [&](const std::string& name, const Entry& entry) -> Result<void> {
        if (const auto found = keys.find(name); found != keys.end()) return found->second(entry);
        std::vector<std::string> known;
        known.reserve(keys.size());
        for (const auto& key : keys) known.push_back(key.first);
        return fail_on(entry, fmt::format("unknown key; did you mean {}?", nearest(name, known)));
      });
    };
  }

  [[nodiscard]] Result<void> read_text(const Entry& entry, const Take& take) const {
    if (!entry.value.IsScalar()) return fail_on(entry, "expected plain or quoted text");
    const auto taken = take(entry.value.Scalar());
    return taken ? taken : fail_on(entry, taken.error().message);
  }

  [[nodiscard]] Read text(Take take) const {
    return [this, take = std::move(take)](const Entry& entry) {
      return is_empty(entry.value) ? Result<void>{} : read_text(entry, take);
    };
  }

  [[nodiscard]] Read list(Take take) const {
    return [this, take = std::move(take)](const Entry& entry) -> Result<void> {
      if (entry.value.IsNull()) return {};
      if (!entry.value.IsSequence()) return fail_on(entry, "expected a list");
      for (const YAML::Node& item : entry.value) {
        if (auto read = read_text({entry.key, entry.line, item}, take); !read) return read;
      }
      return {};
    };
  }

  /// Where both are given, a file wins over text in place.
  [[nodiscard]] Read pem_in_place(Pem& pem, const char* key) const {
    return text([this, &pem, key](const std::string& given) -> Result<void> {
      if (pem.origin.empty()) pem = {given, fmt::format("{}: {}", file_.native(), key)};
      return {};
    });
  }

  [[nodiscard]] Read pem_file(Pem& pem) const {
    return text([this, &pem](const std::string& name) -> Result<void> {
      if (trim(name).find('\n') != std::string::npos || name.find("-----") != std::string::npos) {
        return fail(Reason::corrupt, "expected a path; text goes under the key without _file");
      }
      const std::filesystem::path path = file_.parent_path() / name;
      return read_file(path, kLargestPem).map([&](const std::string& read) { pem = {read, path}; });
    });
  }

  [[nodiscard]] Read allowed_sans(std::optional<std::set<std::string>>& names) const {
    return [this, &names](const Entry& entry) {
      if (!entry.value.IsNull()) names.emplace();  // an empty list allows nobody
      return list([&](const std::string& name) {
        names->insert(name);
        return Result<void>{};
      })(entry);
    };
  }

  Result<void> read_tls(const Entry& entry) {
    TlsSettings tls;
    auto read = section({
        {"cert", pem_in_place(tls.certificate, "cert")},
        {"cert_file", pem_file(tls.certificate)},
        {"key", pem_in_place(tls.key, "key")},
        {"key_file", pem_file(tls.key)},
        {"client_ca", pem_in_place(tls.client_ca, "client_ca")},
        {"client_ca_file", pem_file(tls.client_ca)},
        {"client_auth_type", text(into(tls.client_auth, parse_client_auth))},
        {"client_allowed_sans", allowed_sans(tls.allowed_sans)},
        {"min_version", text(into(tls.min_version, parse_tls_version))},
        {"max_version", text(into(tls.max_version, parse_tls_version))},
        {"cipher_suites", list(onto(tls.cipher_suites, parse_cipher_suite))},
        {"curve_preferences", list(onto(tls.curves, parse_curve))},
        {"prefer_server_cipher_suites", text(into(tls.prefers_own_ciphers, parse_switch))},
    })(entry);
    const auto is_unset = [](const auto& pair) { return is_empty(pair.second); };
    // NOLINTNEXTLINE(modernize-use-ranges): yaml-cpp's iterators make no range
    if (!read || std::all_of(entry.value.begin(), entry.value.end(), is_unset)) return read;
    if (const char* fault = fault_of(tls)) return fail_on(entry, fault);
    settings_.tls = tls;
    return {};
  }

  /// Why these settings could not all take effect, if so.
  static const char* fault_of(const TlsSettings& tls) {
    if (tls.certificate.origin.empty()) return "needs cert_file or cert";
    if (tls.key.origin.empty()) return "needs key_file or key";
    if (!tls.client_ca.origin.empty() && !tls.client_auth.is_requested) {
      return "a client CA needs client_auth_type, such as RequireAndVerifyClientCert";
    }
    if (tls.allowed_sans && !tls.client_auth.is_requested) {
      return "client_allowed_sans needs client_auth_type, such as RequireAndVerifyClientCert";
    }
    if (tls.max_version < TlsVersion::tls12) return "max_version must be TLS12 or TLS13";
    if (tls.max_version < tls.min_version) return "max_version is below min_version";
    return nullptr;
  }

  Read http_section() {
    std::map<std::string, Read> headers;
    for (const char* name : {"Content-Security-Policy", "Strict-Transport-Security",
                             "X-Content-Type-Options", "X-Frame-Options", "X-XSS-Protection"}) {
      headers[name] = text([this, name](const std::string& given) {
        return parse_header_value(name, given).map([&](const std::string& value) {
          settings_.headers[name] = value;
        });
      });
    }
    // HTTP/2 is never offered, and every client falls back.
    const auto check_switch = [](const std::string& given) {
      return parse_switch(given).map([](bool) {});
    };
    return section({{"http2", text(check_switch)}, {"headers", section(headers)}});
  }

  Result<void> read_users(const Entry& users) {
    return for_each(users, [this](const std::string& name, const Entry& entry) {
      return read_text(entry, into(settings_.users[name], parse_bcrypt_hash));
    });
  }

  Result<void> read_rate(const Entry& entry) {
    RateLimit& limit = settings_.rate_limit;
    const auto parse_burst = [](std::string_view given) {
      return parse_count(given, 0, INT32_MAX);
    };
    auto read = section({{"interval", text(into(limit.interval, parse_go_duration))},
                         {"burst", text(into(limit.burst, parse_burst))}})(entry);
    if (read && (limit.interval == Duration{}) != (limit.burst == 0)) {
      return fail_on(entry, "needs both an interval and a burst of at least 1");
    }
    return read;
  }

  std::filesystem::path file_;
  WebSettings settings_;
};

}  // namespace

Result<WebSettings> read_web_config(const std::filesystem::path& path) {
  return read_yaml(path).and_then(
      [&](const YAML::Node& root) { return WebReader{path}.read(root); });
}

}  // namespace accelstat::config
