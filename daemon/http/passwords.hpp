#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/base/worker.hpp"
#include "daemon/http/fair_queue.hpp"

namespace accelstat::http {

struct Credentials {
  std::string user;
  std::string password;

  bool operator==(const Credentials&) const = default;
};

/// From an Authorization header of the Basic scheme.
std::optional<Credentials> parse_basic_auth(std::string_view header);

/// Checks passwords against bcrypt hashes. A hash is slow by design, so one thread computes them,
/// and a password that was right once is known at no cost.
class Passwords {
 public:
  /// Called on any thread. It must not call back.
  using Done = std::function<void(bool was_checked)>;

  void set_users(std::map<std::string, std::string> hashes);

  [[nodiscard]] bool is_known(const Credentials& credentials) const;

  /// After `done(true)`, is_known() is the answer.
  void check(const std::string& peer, Credentials credentials, Done done);

  /// Returns whether the thread had ended by `deadline`.
  bool shut_down(Time deadline);

 private:
  using Digest = std::array<unsigned char, 32>;

  struct Attempt {
    Credentials credentials;
    Done done;
  };

  void run(Worker& worker);
  std::optional<Credentials> take_turn();
  void verify(const Credentials& credentials);
  void answer(Credentials credentials, bool was_checked);

  mutable std::mutex mutex_;
  std::map<std::string, std::string> hashes_;  ///< by user
  std::map<std::string, Digest> known_;        ///< by user: of the hash and its password
  FairQueue<Attempt> attempts_;
  std::optional<Worker> worker_;
};

}  // namespace accelstat::http
