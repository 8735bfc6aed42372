#pragma once

#include <memory>

#include "common/base/result.hpp"
#include "config/web.hpp"

struct ssl_ctx_st;

namespace accelstat::http {

/// OpenSSL's context for a server. Its connections must keep this pointer while they live.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

Result<TlsContext> make_tls_context(const config::TlsSettings& settings);

}  // namespace accelstat::http
