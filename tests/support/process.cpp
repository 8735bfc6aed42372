#include "tests/support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "tests/support/eventually.hpp"

namespace accelstat::test {
namespace {

std::vector<char*> pointers(Words& words) {
  std::vector<char*> list;
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace

Process::Process(const Words& command, const Launch& launch) {
  Words arguments = command;
  Words environment = launch.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  const auto argv = pointers(arguments);
  const auto envp = pointers(environment);

  write_file(folder_ / "in", launch.input);
  const auto create = [](const fs::path& path) {
    return Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600)};
  };
  const Descriptor in{::open((folder_ / "in").c_str(), O_RDONLY | O_CLOEXEC)};
  const Descriptor out = create(folder_ / "out");
  Descriptor err = create(folder_ / "err");
  if (!launch.error_path.empty()) err = create(launch.error_path);

  pid_ = ::fork();
  if (pid_ < 0) throw std::runtime_error{"cannot fork"};
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(in.get(), 0);
  ::dup2(out.get(), 1);
  ::dup2(err.get(), 2);
  ::execve(argv[0], argv.data(), envp.data());
  ::_exit(127);
}

Process::~Process() {
  if (has_ended()) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

bool Process::has_ended() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_.has_value();
}

int Process::wait() {
  return eventually([this] { return has_ended(); }) ? *status_ : -1;
}

std::string Process::wait_for_log(const std::string& text) {
  const auto is_logged = [&] { return err().find('\n', err().find(text)) != std::string::npos; };
  eventually([&] { return is_logged() || has_ended(); });
  if (!is_logged()) throw std::runtime_error{"never logged: " + text + "\n" + err()};
  const std::string rest = err().substr(err().find(text) + text.size());
  return rest.substr(0, rest.find_first_of(" \"\n"));
}

Outcome run(const Words& command, const Launch& launch) {
  Process process{command, launch};
  const int status = process.wait();
  return {status, process.out(), process.err()};
}

Words accelstat(Words arguments) {
  arguments.insert(arguments.begin(), binary_dir() / "accelstat");
  const Words prefix = emulator();
  arguments.insert(arguments.begin(), prefix.begin(), prefix.end());
  return arguments;
}

}  // namespace accelstat::test
