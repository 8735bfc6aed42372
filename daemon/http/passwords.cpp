#include "daemon/http/passwords.hpp"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <memory>

#include "common/base/text.hpp"

namespace accelstat::http {
namespace {

/// Half of the connections.
constexpr std::size_t kMostWaiting = 128;

/// The hash is part of it, as a salt, and so that a new hash makes the old password unknown.
std::array<unsigned char, 32> digest_of(const std::string& hash, const std::string& password) {
  const std::string text = hash + password;
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::bad_alloc{};
  }
  return digest;
}

bool is_hash_of(const std::string& hash, const std::string& password) {
  constexpr std::size_t kLongestPassword = 72;  // bcrypt reads no more
  constexpr std::size_t kSumAt = 29;
  const auto scratch = std::make_unique<crypt_data>();
  const char* made = ::crypt_rn(password.substr(0, kLongestPassword).c_str(), hash.c_str(),
                                scratch.get(), sizeof(crypt_data));
  return made != nullptr && password.find('\0') == std::string::npos &&
         CRYPTO_memcmp(made + kSumAt, &hash.at(kSumAt), hash.size() - kSumAt) == 0;
}

}  // namespace

std::optional<Credentials> parse_basic_auth(std::string_view header) {
  if (lower_case(take_word(header)) != "basic") return std::nullopt;
  const std::string_view encoded = trim(header);
  std::string decoded(encoded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                                   reinterpret_cast<const unsigned char*>(encoded.data()),
                                   static_cast<int>(encoded.size()));
  if (size < 3) return std::nullopt;
  // OpenSSL turns padding into zeros.
  const int padding = (encoded.ends_with("=") ? 1 : 0) + (encoded.ends_with("==") ? 1 : 0);
  decoded.resize(static_cast<std::size_t>(size - padding));
  const std::size_t colon = decoded.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return Credentials{decoded.substr(0, colon), decoded.substr(colon + 1)};
}

void Passwords::set_users(std::map<std::string, std::string> hashes) {
  const std::lock_guard lock{mutex_};
  hashes_ = std::move(hashes);
  std::erase_if(known_, [this](const auto& entry) { return !hashes_.contains(entry.first); });
}

bool Passwords::is_known(const Credentials& credentials) const {
  const std::lock_guard lock{mutex_};
  const auto hash = hashes_.find(credentials.user);
  const auto known = known_.find(credentials.user);
  const Digest digest = digest_of(hash != hashes_.end() ? hash->second : "", credentials.password);
  return hash != hashes_.end() && known != known_.end() &&
         CRYPTO_memcmp(digest.data(), known->second.data(), digest.size()) == 0;
}

void Passwords::check(const std::string& peer, Credentials credentials, Done done) {
  if (!worker_) worker_.emplace("passwords", [this](Worker& worker) { run(worker); });
  const std::lock_guard lock{mutex_};
  attempts_.add(peer, {std::move(credentials), std::move(done)});
  if (attempts_.size() > kMostWaiting) answer(attempts_.least_deserving().credentials, false);
  worker_->wake();
}

bool Passwords::shut_down(Time deadline) {
  if (!worker_) return true;
  worker_->request_stop();
  return worker_->wait_until(deadline);
}

/// Answers all who wait with the same credentials. They are a copy, as they may be one of those.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
void Passwords::answer(Credentials credentials, bool was_checked) {
  attempts_.remove_if([&](const Attempt& attempt) {
    if (attempt.credentials == credentials) attempt.done(was_checked);
    return attempt.credentials == credentials;
  });
}

void Passwords::run(Worker& worker) {
  while (!worker.is_stopping()) {
    if (const auto credentials = take_turn()) {
      verify(*credentials);
    } else {
      worker.sleep_until(Clock::now() + std::chrono::hours{1});
    }
  }
}

std::optional<Credentials> Passwords::take_turn() {
  const std::lock_guard lock{mutex_};
  return attempts_.empty() ? std::nullopt : std::optional{attempts_.next().credentials};
}

void Passwords::verify(const Credentials& credentials) {
  std::unique_lock lock{mutex_};
  const auto user = hashes_.find(credentials.user);
  const bool is_user = user != hashes_.end();
  // A name that is nobody's takes as long, so that the time does not tell the names.
  const auto any = is_user ? user : hashes_.begin();
  const std::string hash = any != hashes_.end() ? any->second : "";
  lock.unlock();
  const bool is_right = !hash.empty() && is_hash_of(hash, credentials.password) && is_user;
  lock.lock();

  if (is_right) known_[credentials.user] = digest_of(hash, credentials.password);
  answer(credentials, true);
}

}  // namespace accelstat::http
