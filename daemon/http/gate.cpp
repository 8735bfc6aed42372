#include "daemon/http/gate.hpp"

#include <algorithm>

namespace accelstat::http {

bool Gate::takes_token(const std::string& peer, bool is_known) {
  const config::RateLimit& limit = policy_.settings.rate_limit;
  if (limit.interval == Duration{}) return true;
  const TokenBucket full{static_cast<double>(limit.burst), 1 / seconds_of(limit.interval)};
  if (!for_known_) for_known_ = full;
  constexpr std::size_t kMostStrangers = 1024;
  if (for_strangers_.size() > kMostStrangers) for_strangers_.clear();
  return (is_known ? *for_known_ : for_strangers_.try_emplace(peer, full).first->second)
      .take(Clock::now());
}

void Gate::set_policy(Policy policy) {
  if (policy.settings.rate_limit != policy_.settings.rate_limit) {
    for_known_.reset();
    for_strangers_.clear();
  }
  policy_ = std::move(policy);
  passwords_.set_users(policy_.settings.users);
}

Verdict Gate::admit(const std::string& peer, std::string_view authorization, Passwords::Done done) {
  const auto credentials = parse_basic_auth(authorization);
  const bool is_known =
      policy_.settings.users.empty() || (credentials && passwords_.is_known(*credentials));
  if (!takes_token(peer, is_known)) return Verdict::too_many;
  if (is_known) return Verdict::allowed;
  if (!credentials) return Verdict::unauthorized;
  passwords_.check(peer, *credentials, std::move(done));
  return Verdict::pending;
}

Verdict Gate::conclude(std::string_view authorization, bool was_checked) const {
  const auto credentials = parse_basic_auth(authorization);
  if (credentials && passwords_.is_known(*credentials)) return Verdict::allowed;
  return was_checked ? Verdict::unauthorized : Verdict::too_many;
}

}  // namespace accelstat::http
