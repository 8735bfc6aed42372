#pragma once

#include <termios.h>

#include <csignal>
#include <string>
#include <string_view>

#include "common/base/clock.hpp"
#include "common/base/file.hpp"

namespace accelstat::cli {

/// Removes and returns one key: a byte, or an escape sequence. There must be one.
std::string_view take_key(std::string_view& keys);

/// The whole screen, and keys as they are pressed. It speaks only what every terminal since the
/// VT100 knows or ignores, as the image has no terminfo.
class Terminal {
 public:
  struct Size {
    std::size_t columns;
    std::size_t rows;
  };

  static bool is_there();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  static Size size();
  /// What was typed. It returns early if the size changes. A signal to end comes as Ctrl-C.
  std::string read_keys(Duration timeout);

 private:
  void take();
  void give_back() const;

  termios before_{};
  sigset_t mask_before_{};
  Descriptor signals_;
};

}  // namespace accelstat::cli
