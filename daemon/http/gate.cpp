#include "daemon/http/gate.hpp"

#include <algorithm>

namespace accelstat::http {

bool TokenBucket::take(const config::RateLimit& limit, Time now) {
  if (limit.interval == Duration{}) return true;
  const auto burst = static_cast<double>(limit.burst);
  const std::chrono::duration<double> passed = now - std::exchange(updated_, now);
  owed_ = std::clamp(owed_ - (passed / limit.interval), 0.0, burst);
  if (owed_ + 1 > burst) return false;
  owed_ += 1;
  return true;
}

void Gate::set_policy(Policy policy) {
  policy_ = std::move(policy);
  passwords_.set_users(policy_.settings.users);
}

Verdict Gate::admit(const std::string& peer, std::string_view authorization, Passwords::Done done) {
  const auto credentials = parse_basic_auth(authorization);
  const bool is_known =
      policy_.settings.users.empty() || (credentials && passwords_.is_known(*credentials));
  constexpr std::size_t kMostStrangers = 1024;
  if (for_strangers_.size() > kMostStrangers) for_strangers_.clear();
  TokenBucket& bucket = is_known ? for_known_ : for_strangers_[peer];
  if (!bucket.take(policy_.settings.rate_limit, Clock::now())) return Verdict::too_many;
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
