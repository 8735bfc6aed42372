#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/base/bytes.hpp"
#include "common/base/clock.hpp"
#include "common/base/result.hpp"

namespace accelstat {

/// Runs code that bad input can crash or hang in a child process, which prints nothing and leaves
/// no core file. It forks and does not exec, so the program must have no other thread.
class ChildProcess {
 public:
  class Child {
   public:
    /// Says how far it has come, which also shows that it is alive.
    void set_place(std::uint64_t place);
    void send(Bytes message);

   private:
    friend ChildProcess;
    struct SharedStatus;

    Child(SharedStatus& shared, int pipe) : shared_(shared), pipe_(pipe) {}
    [[noreturn]] void run(const std::function<Result<void>(Child&)>& body);
    void flush();

    SharedStatus& shared_;
    int pipe_;
    std::string unsent_;
  };

  struct Outcome {
    /// That of `body`; else Reason::corrupt, and how the child ended.
    Result<void> result;
    std::uint64_t place = 0;  ///< the last that it set
  };

  /// Passes each message, all of `message_size` bytes, to `take`. A child that stays at one place
  /// for `timeout` is killed.
  static Outcome run(const std::function<Result<void>(Child&)>& body, std::size_t message_size,
                     const std::function<void(Bytes)>& take, Duration timeout);
};

}  // namespace accelstat
