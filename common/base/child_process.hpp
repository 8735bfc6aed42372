#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <optional>
#include "common/base/bytes.hpp"
#include "common/base/clock.hpp"
#include "common/base/file.hpp"
#include "common/base/result.hpp"

namespace accelstat {

/// A process for code that bad input can crash or hang, and a pipe from it. It is killed with its
/// owner.
class ChildProcess {
 public:
  ChildProcess() = default;
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { end(); }

  /// `launch` is given the pipe's writing end, and returns the pid.
  Result<void> start(const std::function<Result<pid_t>(int pipe)>& launch);
  /// How many bytes came; 0 once it has closed the pipe. Absent if none came in time.
  std::optional<std::size_t> read(std::span<char> buffer, Duration timeout);
  /// Kills it. Returns how it ended, as waitpid() says.
  int end();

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

  /// Runs `body` in a fork, so the program must have no other thread. It prints nothing and leaves
  /// no core file.
  /// Passes each message, all of `message_size` bytes, to `take`. A child that stays at one place
  /// for `timeout` is killed.
  static Outcome run(const std::function<Result<void>(Child&)>& body, std::size_t message_size,
                     const std::function<void(Bytes)>& take, Duration timeout);

 private:
  pid_t pid_ = 0;
  Descriptor pipe_;
};

}  // namespace accelstat
