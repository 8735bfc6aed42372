#include "daemon/http/tls.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

namespace accelstat::http {
namespace {

using config::Pem;
using config::TlsSettings;
using config::TlsVersion;

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

template <class Object, auto Free>
using Owned = std::unique_ptr<Object, FreeWith<Free>>;
using Certificate = Owned<X509, X509_free>;

/// The context, and the settings that its callback reads.
struct Configured {
  TlsSettings settings;
  Owned<SSL_CTX, SSL_CTX_free> context;
};

Failure fail_in_openssl(std::string_view place, std::string_view what) {
  const char* why = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail(Reason::corrupt, "{}: {} (OpenSSL: {})", place, what, why != nullptr ? why : "error");
}

Owned<BIO, BIO_free> reader_of(const Pem& pem) {
  return Owned<BIO, BIO_free>{BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size()))};
}

/// OpenSSL would otherwise ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Result<std::vector<Certificate>> certificates_in(const Pem& pem) {
  std::vector<Certificate> certificates;
  const auto reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next);
  }
  if (certificates.empty() || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return fail_in_openssl(pem.origin, "expected certificates in PEM form");
  }
  ERR_clear_error();
  return certificates;
}

Result<void> set_identity(SSL_CTX* context, const TlsSettings& settings) {
  const auto chain = certificates_in(settings.certificate);
  if (!chain) return Failure{chain.error()};
  for (const Certificate& certificate : *chain) {
    const long done = certificate == chain->front()
                          ? SSL_CTX_use_certificate(context, certificate.get())
                          : SSL_CTX_add1_chain_cert(context, certificate.get());
    if (done != 1) return fail_in_openssl(settings.certificate.origin, "cannot be used");
  }
  const Owned<EVP_PKEY, EVP_PKEY_free> key{
      PEM_read_bio_PrivateKey(reader_of(settings.key).get(), nullptr, no_passphrase, nullptr)};
  if (!key) {
    return fail_in_openssl(settings.key.origin, "expected a PEM private key with no passphrase");
  }
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    return fail_in_openssl(settings.key.origin, "is not the key of the certificate");
  }
  return {};
}

/// A subject alternative name as Go writes it; empty for the kinds that Go leaves out.
std::string san_text(const GENERAL_NAME* name) {
  int kind = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &kind));
  if (kind != GEN_DNS && kind != GEN_EMAIL && kind != GEN_URI && kind != GEN_IPADD) return {};
  std::string bytes{reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                    static_cast<std::size_t>(ASN1_STRING_length(value))};
  if (kind != GEN_IPADD) return bytes;
  std::array<char, INET6_ADDRSTRLEN> address{};
  if (bytes.size() == 4 || bytes.size() == 16) {
    ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), address.data(),
                address.size());
  }
  return address.data();
}

bool has_one_of(const X509* certificate, const std::set<std::string>& allowed) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names{static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr))};
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const std::string name = san_text(sk_GENERAL_NAME_value(names.get(), index));
    if (!name.empty() && allowed.contains(name)) return true;
  }
  return false;
}

int check_client(X509_STORE_CTX* check, void* given) {
  const auto& settings = *static_cast<const TlsSettings*>(given);
  if (settings.client_auth.is_verified && X509_verify_cert(check) != 1) return 0;
  if (!settings.allowed_sans ||
      has_one_of(X509_STORE_CTX_get0_cert(check), *settings.allowed_sans)) {
    return 1;
  }
  X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REJECTED);
  return 0;
}

Result<void> set_client_checks(SSL_CTX* context, TlsSettings& settings) {
  if (!settings.client_auth.is_requested) return {};
  // Without a certificate there is no name to allow.
  const bool is_required = settings.client_auth.is_required || settings.allowed_sans;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | (is_required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                     nullptr);
  SSL_CTX_set_cert_verify_callback(context, check_client, &settings);
  // As in Go: the machine's CAs unless some are given, and an intermediate one is enough.
  if (settings.client_ca.origin.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return {};
  }
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  return certificates_in(settings.client_ca).map([&](const std::vector<Certificate>& authorities) {
    for (const Certificate& authority : authorities) {
      X509_STORE_add_cert(store, authority.get());
      SSL_CTX_add_client_CA(context, authority.get());
    }
  });
}

void add_once(std::string& list, const std::string& name) {
  if (fmt::format(":{}:", list).find(fmt::format(":{}:", name)) != std::string::npos) return;
  list += (list.empty() ? "" : ":") + name;
}

Result<void> set_protocol(SSL_CTX* context, const TlsSettings& settings) {
  // OpenSSL has one list of suites for TLS 1.2, and one for 1.3.
  std::string older = settings.cipher_suites.empty() ? "ECDHE+AESGCM:ECDHE+CHACHA20" : "";
  std::string newer;
  std::string curves;
  for (const std::string& suite : settings.cipher_suites) {
    add_once(suite.find("_WITH_") != std::string::npos ? older : newer,
             OPENSSL_cipher_name(suite.c_str()));
  }
  for (const std::string& curve : settings.curves) add_once(curves, curve);
  const bool allows_12 = settings.min_version <= TlsVersion::tls12 && !older.empty();
  const bool allows_13 = settings.max_version == TlsVersion::tls13;
  if (!allows_12 && !allows_13) {
    return fail(Reason::corrupt, "tls_server_config.cipher_suites has none for TLS12");
  }
  const bool is_set =
      SSL_CTX_set_min_proto_version(context, allows_12 ? TLS1_2_VERSION : TLS1_3_VERSION) == 1 &&
      SSL_CTX_set_max_proto_version(context, allows_13 ? TLS1_3_VERSION : TLS1_2_VERSION) == 1 &&
      (older.empty() || SSL_CTX_set_cipher_list(context, older.c_str()) == 1) &&
      (newer.empty() || SSL_CTX_set_ciphersuites(context, newer.c_str()) == 1) &&
      (curves.empty() || SSL_CTX_set1_groups_list(context, curves.data()) == 1);
  if (!is_set) return fail_in_openssl("tls_server_config", "this machine does not allow it");

  // No session is resumed, so each connection's certificate is checked.
  SSL_CTX_set_options(context,
                      SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                          (settings.prefers_own_ciphers ? SSL_OP_CIPHER_SERVER_PREFERENCE : 0));
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  // Our chain is what cert_file holds, with nothing added from the clients' CAs.
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  return {};
}

}  // namespace

Result<TlsContext> make_tls_context(const TlsSettings& settings) {
  ERR_clear_error();
  const auto made = std::make_shared<Configured>();
  made->settings = settings;
  made->context.reset(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* context = made->context.get();
  if (context == nullptr) return fail_in_openssl("tls_server_config", "cannot set up TLS");
  return set_protocol(context, settings)
      .and_then([&] { return set_identity(context, settings); })
      .and_then([&] { return set_client_checks(context, made->settings); })
      .map([&] { return TlsContext{made, context}; });
}

}  // namespace accelstat::http
