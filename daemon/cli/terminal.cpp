#include "daemon/cli/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/signals.hpp"
#include "daemon/cli/console.hpp"

namespace accelstat::cli {

std::string_view take_key(std::string_view& keys) {
  std::size_t size = 1;
  if (keys.starts_with("\033[") || keys.starts_with("\033O")) {
    size = std::min(keys.find_first_not_of("0123456789;", 2), keys.size() - 1) + 1;
  }
  const std::string_view key = keys.substr(0, size);
  keys.remove_prefix(size);
  return key;
}

bool Terminal::is_there() { return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1; }

Terminal::Terminal() {
  const auto [watched, before] =
      block_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH});
  mask_before_ = before;
  signals_ = Descriptor{::signalfd(-1, &watched, SFD_CLOEXEC)};
  take();
}

Terminal::~Terminal() {
  give_back();
  ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Terminal::take() {
  ::tcgetattr(STDIN_FILENO, &before_);
  termios keys = before_;
  keys.c_lflag &= ~tcflag_t{ICANON | ECHO};
  ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  print("\033[?1049h\033[?25l\033[?7l");  // the other screen, no cursor, no wrapping
}

void Terminal::give_back() const {
  print("\033[?7h\033[?25h\033[?1049l");
  ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
}

Terminal::Size Terminal::size() {
  winsize window{};
  const bool is_known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0;
  return is_known ? Size{window.ws_col, window.ws_row} : Size{80, 24};
}

std::string Terminal::read_keys(Duration timeout) {
  std::array watched{pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{signals_.get(), POLLIN, 0}};
  const auto time = std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Duration{}));
  if (::poll(watched.data(), watched.size(), static_cast<int>(time.count())) <= 0) return "";
  if (watched[1].revents == 0) {
    std::array<char, 256> keys{};
    const ssize_t count = ::read(STDIN_FILENO, keys.data(), keys.size());
    return count > 0 ? std::string{keys.data(), static_cast<std::size_t>(count)} : "\003";
  }
  signalfd_siginfo signal{};
  if (::read(signals_.get(), &signal, sizeof signal) <= 0 || signal.ssi_signo == SIGWINCH)
    return "";
  if (signal.ssi_signo != SIGTSTP) return "\003";
  give_back();
  std::ignore = std::raise(SIGSTOP);
  take();
  return "";
}

}  // namespace accelstat::cli
