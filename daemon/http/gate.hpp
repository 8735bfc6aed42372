#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <optional>
#include "common/base/token_bucket.hpp"
#include "daemon/http/passwords.hpp"
#include "daemon/http/policy.hpp"

namespace accelstat::http {

enum class Verdict : std::uint8_t { allowed, unauthorized, too_many, pending };

/// Decides which requests are served.
class Gate {
 public:
  void set_policy(Policy policy);
  [[nodiscard]] const Policy& policy() const { return policy_; }

  /// Never waits. If the verdict is pending, `done` will be called, and conclude() has the rest.
  Verdict admit(const std::string& peer, std::string_view authorization, Passwords::Done done);
  [[nodiscard]] Verdict conclude(std::string_view authorization, bool was_checked) const;

  /// Returns whether its thread had ended by `deadline`.
  bool shut_down(Time deadline) { return passwords_.shut_down(deadline); }

 private:
  bool takes_token(const std::string& peer, bool is_known);

  Policy policy_;
  Passwords passwords_;
  // With only one, wrong passwords would use up the scrapes' tokens.
  std::optional<TokenBucket> for_known_;
  std::map<std::string, TokenBucket> for_strangers_;  ///< by peer
};

}  // namespace accelstat::http
