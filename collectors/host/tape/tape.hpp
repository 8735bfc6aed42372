#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>

namespace accelstat::host {

/// The answers that the machine gave to the collectors that poll it. `accelstat record` writes them
/// down, and `accelstat replay` gives them to the same collectors again. The daemon has no tape.
class Tape {
 public:
  using Ask = std::function<nlohmann::json()>;

  /// Makes a tape this thread's, or with null takes it away, for as long as it lives.
  class Use {
   public:
    explicit Use(Tape* tape) : before_(std::exchange(current(), tape)) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { current() = before_; }

   private:
    Tape* before_;
  };

  virtual ~Tape() = default;

  /// A recording calls `ask`. A replay does not, and gives null for a question that it lacks.
  virtual nlohmann::json answer(const std::string& question, const Ask& ask) = 0;
  [[nodiscard]] virtual bool is_replay() const = 0;

  /// This thread's; null as a rule.
  static Tape*& current() {
    static thread_local Tape* tape = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
    return tape;
  }
};

inline bool is_replaying() { return Tape::current() != nullptr && Tape::current()->is_replay(); }

}  // namespace accelstat::host
