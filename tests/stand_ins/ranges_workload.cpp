// A program with ranges. Each argument is a command, in which `on NAME` makes a thread for the
// commands up to `join`, and `fork` a child. Tags may hold \x20 and the like.

#include <accelstat/ranges.h>
#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <span>
#include <sstream>
#include <thread>
#include <vector>

namespace {

using Words = std::vector<std::string>;
using Script = std::span<char* const>;

unsigned number(const std::string& word) { return std::stoul(word, nullptr, 0); }

std::string unescaped(std::string word) {
  for (auto at = word.find("\\x"); at != std::string::npos; at = word.find("\\x", at + 1)) {
    word.replace(at, 4, 1, static_cast<char>(std::stoi(word.substr(at + 2, 2), nullptr, 16)));
  }
  return word;
}

template <class Function>
Function* cuda(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), name));
}

void leave_by_exception(const Words& w) {
  try {
    ACCELSTAT_SCOPE(number(w[1]), number(w[2]), std::string{w[3]}.c_str(), nullptr);
    accelstat_set_filter(0, 0);
    throw std::runtime_error{"thrown"};
  } catch (const std::runtime_error&) {
    accelstat_set_filter(UINT32_MAX, ACCELSTAT_LEVEL_DEFAULT);
  }
}

void many(const Words& w, const std::string& tag, unsigned index) {
  ACCELSTAT_SCOPE(0, 30, tag.c_str(), w[0].c_str());
  if (w[0] == "slowly" && index % 20 == 0) ::usleep(1000);
}

void await(const std::string& path) {
  for (int waits = 0; waits < 6000 && !std::filesystem::exists(path); ++waits) ::usleep(10'000);
}

// CHANNEL LEVEL TAG, and then what the command needs.
// clang-format off
const std::map<std::string, std::function<void(const Words&)>>& commands() {
  static const std::map<std::string, std::function<void(const Words&)>> all{
    {"mark", [](const Words& w) { ACCELSTAT_MARK(number(w[1]), number(w[2]), w[3].c_str(), w[4].c_str()); }},
    {"begin", [](const Words& w) { ACCELSTAT_BEGIN(number(w[1]), number(w[2]), w[3].c_str(), w[4].c_str()); }},
    {"end", [](const Words& w) { ACCELSTAT_END(number(w[1]), number(w[2]), w[3].c_str()); }},
    {"range", [](const Words& w) { accelstat_end_range(accelstat_begin(number(w[1]), number(w[2]), w[3].c_str(), w[4].c_str(), "work", "DLA")); }},
    {"throw", leave_by_exception},
    {"async-begin", [](const Words& w) { ACCELSTAT_ASYNC_BEGIN(number(w[1]), number(w[2]), w[3].c_str(), nullptr, number(w[4])); }},
    {"async-end", [](const Words& w) { ACCELSTAT_ASYNC_END(number(w[1]), number(w[2]), w[3].c_str(), number(w[4])); }},
    {"cuda-begin", [](const Words& w) { ACCELSTAT_CUDA_BEGIN(number(w[1]), number(w[2]), w[3].c_str(), nullptr, nullptr); }},
    {"cuda-end", [](const Words& w) { ACCELSTAT_CUDA_END(number(w[1]), number(w[2]), w[3].c_str(), nullptr); }},
    // COUNT TAG
    {"repeat", [](const Words& w) { for (unsigned i = 0; i < number(w[1]); ++i) many(w, w[2], i); }},
    {"slowly", [](const Words& w) { for (unsigned i = 0; i < number(w[1]); ++i) many(w, w[2], i); }},
    {"tags", [](const Words& w) { for (unsigned i = 0; i < number(w[1]); ++i) many(w, w[2] + std::to_string(i), i); }},
    {"leak", [](const Words& w) { for (unsigned i = 0; i < number(w[1]); ++i) ACCELSTAT_BEGIN(0, 30, w[2].c_str(), nullptr); }},
    {"leak-async", [](const Words& w) { for (unsigned i = 0; i < number(w[1]); ++i) ACCELSTAT_ASYNC_BEGIN(0, 30, w[2].c_str(), nullptr, i); }},

    {"queue", [](const Words& w) { cuda<void(std::uint64_t)>("stand_in_queue")(number(w[1])); }},
    {"capture", [](const Words& w) { std::cout << "capture was " << cuda<int(unsigned)>("stand_in_capture")(number(w[1])) << '\n'; }},
    {"events", [](const Words&) { std::cout << "live events " << cuda<int()>("stand_in_live_events")() << '\n'; }},
    {"filter", [](const Words& w) { accelstat_set_filter(number(w[1]), number(w[2])); }},
    {"set", [](const Words& w) { const char* fault = accelstat_configure(w[1].c_str(), w[2].c_str()); std::cout << (fault != nullptr ? fault : "set") << '\n'; }},
    {"flush", [](const Words&) { accelstat_flush(); }},
    {"sleep", [](const Words& w) { ::usleep(number(w[1]) * 1000); }},
    {"say", [](const Words& w) { std::cout << w[1] << '\n'; }},
    {"await", [](const Words& w) { await(w[1]); }},
    {"end-thread", [](const Words&) { ::pthread_exit(nullptr); }},
    {"close-all", [](const Words&) { ::close_range(3, ~0U, 0); }}};
  return all;
}
// clang-format on

Words words_of(const char* command) {
  Words words;
  std::istringstream text{command};
  for (std::string word; text >> word;) words.push_back(unescaped(word));
  words.resize(5);
  return words;
}

void obey(Script script) {
  for (const char* command : script) commands().at(words_of(command)[0])(words_of(command));
}

void in_child(Script script) {
  const pid_t child = ::fork();
  if (child == 0) {
    obey(script);
    accelstat_flush();
    ::_exit(0);
  }
  std::cout << "child " << child << '\n';
  ::waitpid(child, nullptr, 0);
}

}  // namespace

int main(int count, char** arguments) {
  std::cout << std::unitbuf;
  for (Script rest = Script{arguments, static_cast<std::size_t>(count)}.subspan(1);
       !rest.empty();) {
    const Words words = words_of(rest[0]);
    if (words[0] != "on" && words[0] != "fork") {
      obey(rest.first(1));
      rest = rest.subspan(1);
      continue;
    }
    const Script block{rest.begin() + 1, std::ranges::find(rest, std::string_view{"join"})};
    if (words[0] == "fork") {
      in_child(block);
    } else {
      std::thread{[&] {
        ::prctl(PR_SET_NAME, words[1].c_str());
        obey(block);
      }}.join();
    }
    rest = rest.subspan(block.size() + 2);
  }
}
