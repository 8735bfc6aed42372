#include <algorithm>
#include <thread>

#include "common/base/text.hpp"
#include "daemon/cli/columns.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/control.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/cli/top_table.hpp"
#include "daemon/cli/top_text.hpp"

namespace accelstat::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kNoDevice = "The daemon has no device. accelstat doctor says why.";

constexpr std::string_view kMarks = "~ estimated  * self-reported";

activity::Node node_in(const control::Reply& reply) {
  std::vector<activity::Notice> notices;
  notices.reserve(reply.warnings.size());
  for (const std::string& warning : reply.warnings) notices.push_back({"note", warning});
  return activity::node_of(reply.node, reply.activity, notices);
}

/// What the keys have chosen, and the screen that follows from it.
class TopScreen {
 public:
  explicit TopScreen(TopChoices choices) : choices_(std::move(choices)) {}

  void update(const Result<control::Reply>& reply) {
    node_ = reply ? node_in(*reply) : activity::Node{node_.name};
    trouble_ = reply ? "" : printable(reply.error().message);
    if (reply && node_.devices.empty()) trouble_ = kNoDevice;
  }

  /// Returns false to quit.
  bool press(std::string_view key) {
    if (key == "\003" || (key == "q" && !is_typing_)) return false;
    if (is_typing_) {
      type(key);
    } else {
      command(key);
    }
    return true;
  }

  std::string draw(Terminal::Size size) {
    lines_ = top_lines(node_, choices_, size.columns);
    if (!trouble_.empty()) lines_.push_back({trouble_});
    page_ = std::max<std::size_t>(growth(3, size.rows), 1);
    // The cursor stays with its process as the order changes.
    const auto chosen = std::ranges::find(lines_, cursor_key_, &TopLine::key);
    if (!cursor_key_.empty() && chosen != lines_.end())
      cursor_ = static_cast<std::size_t>(chosen - lines_.begin());
    cursor_ = std::clamp<std::size_t>(cursor_, 1, lines_.size() - 1);
    first_ = std::clamp(std::min(first_, growth(page_, lines_.size())),
                        std::max<std::size_t>(growth(page_, cursor_ + 1), 1), cursor_);

    std::string screen = "\033[H";
    const auto put = [&](std::string_view style, const std::string& text) {
      screen += fmt::format("\033[2K\033[{}m{}\033[m", style, shorten(text, size.columns));
    };
    put("1", node_text(node_));
    screen += "\n";
    put("4", lines_.front().text);
    for (std::size_t line = first_; line < first_ + page_; ++line) {
      screen += "\n";
      const TopLine& shown = line < lines_.size() ? lines_[line] : TopLine{};
      put(fmt::format("{};{}", shown.style, line == cursor_ ? 7 : 27), shown.text);
    }
    screen += "\n";
    put("2", footer());
    return screen;
  }

 private:
  void type(std::string_view key) {
    std::string& filter = choices_.filter;
    is_typing_ = key != "\n" && key != "\033";
    if (key == "\033") {
      filter.clear();
    } else if (key == "\177" || key == "\b") {
      while (!filter.empty() && (filter.back() & 0xC0) == 0x80) filter.pop_back();
      if (!filter.empty()) filter.pop_back();
    } else if (static_cast<unsigned char>(key.front()) >= ' ') {
      filter += key;
    }
  }

  void command(std::string_view key) {
    if (key == "/") is_typing_ = true;
    if (key == "/" || key == "\033") choices_.filter.clear();
    if (key == "s") choices_.sort = (choices_.sort + 1) % kTopFigures.size();
    if (key == "t") {
      choices_.shows_threads = !choices_.shows_threads;
      choices_.toggled.clear();
    }
    if ((key == "\n" || key == " ") && choices_.toggled.erase(lines_[cursor_].key) == 0) {
      choices_.toggled.insert(lines_[cursor_].key);
    }
    if (key == "j" || key == "\033[B" || key == "\033OB") move_to(cursor_ + 1);
    if (key == "k" || key == "\033[A" || key == "\033OA") move_to(cursor_ - 1);
    if (key == "\033[6~") move_to(cursor_ + page_);
    if (key == "\033[5~") move_to(growth(page_, cursor_));
  }

  void move_to(std::size_t line) {
    cursor_ = std::clamp<std::size_t>(line, 1, lines_.size() - 1);
    cursor_key_ = lines_[cursor_].key;
  }

  [[nodiscard]] std::string footer() const {
    const std::string filter = printable(choices_.filter);
    if (is_typing_) return fmt::format("filter: {}_", filter);
    return fmt::format("q quit  s sort  / filter{}  Enter threads  t details  {}",
                       filter.empty() ? "" : ": " + filter, kMarks);
  }

  TopChoices choices_;
  activity::Node node_;
  std::string trouble_;
  bool is_typing_ = false;
  std::vector<TopLine> lines_;  ///< as last drawn: the heading, and at least one more
  std::size_t page_ = 1;
  std::size_t first_ = 1;
  std::size_t cursor_ = 1;
  std::string cursor_key_;
};

Exit show_live(const TopChoices& choices, const Settings& settings) {
  Terminal terminal;
  TopScreen screen{choices};
  for (Time next_update;;) {
    if (Clock::now() >= next_update) {
      screen.update(ask_activity(settings));
      next_update = Clock::now() + 1s;
    }
    if (print(screen.draw(Terminal::size())) != Exit::done) return Exit::failed;
    const std::string typed = terminal.read_keys(next_update - Clock::now());
    for (std::string_view keys = typed; !keys.empty();) {
      if (!screen.press(take_key(keys))) return Exit::done;
    }
  }
}

}  // namespace

Exit run(const TopCommand& command, const Settings& settings) {
  auto reply = ask_activity(settings);
  if (reply && Terminal::is_there()) return show_live({command.sort, command.filter}, settings);
  // A daemon that has just started has no rates yet.
  const Time deadline = Clock::now() + 3s;
  const auto is_new = [](const activity::Device& each) {
    return each.is_present && each.seconds == 0;
  };
  while (reply && std::ranges::any_of(reply->activity, is_new) && Clock::now() < deadline) {
    std::this_thread::sleep_for(200ms);
    reply = ask_activity(settings);
  }
  if (!reply) return report_error(reply.error(), Exit::failed);
  const activity::Node node = node_in(*reply);
  if (node.devices.empty()) return print(fmt::format("{}\n", kNoDevice));
  std::string table = node_text(node) + "\n";
  for (const TopLine& line : top_lines(node, {command.sort, command.filter, true}, 1000))
    table += line.text + "\n";
  return print(fmt::format("{}{}\n", table, kMarks));
}

}  // namespace accelstat::cli
