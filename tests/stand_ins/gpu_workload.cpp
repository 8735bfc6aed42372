// gpu_workload RUNTIME-LIBRARY runs the script on its input, and prints nothing unless told to.
//   launch THREAD GPU KERNEL NANOSECONDS COUNT GRAPH-SIZE
//   until FILE THREAD GPU KERNEL   launches kernels of 1 us, and then prints how many
//   fork-and-launch COUNT          in a child, whose pid it prints
//   skip SECONDS                   moves this process's monotonic clock on
//   memory                         prints what the tool takes of the GPU's
//   await FILE | state NUMBER | say WORD | fork | close FILE | profile | load LIBRARY

#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <thread>

#include "tests/stand_ins/runtime.hpp"

namespace {

std::atomic<int> skipped_seconds;  // NOLINT(*-avoid-non-const-global-variables)

/// It lives to the end of the program.
class NamedThread {
 public:
  explicit NamedThread(const std::string& name) {
    ::sem_init(&has_task_, 0, 0);
    ::sem_init(&is_done_, 0, 0);
    std::thread{[this, name] {
      ::prctl(PR_SET_NAME, name.c_str());
      for (;; ::sem_post(&is_done_)) {
        ::sem_wait(&has_task_);
        task_();
      }
    }}.detach();
  }

  void run(std::function<void()> task) {
    task_ = std::move(task);
    ::sem_post(&has_task_);
    ::sem_wait(&is_done_);
  }

 private:
  std::function<void()> task_;
  sem_t has_task_{};
  sem_t is_done_{};
};

template <class Value = std::string>
Value next() {
  Value value{};
  std::cin >> value;
  return value;
}

void wait_until(const std::function<bool()>& is_over) {
  for (int waits = 0; !is_over(); ++waits) {
    if (waits == 30'000) std::_Exit(3);
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

void await_file(const std::string& file, const std::function<void()>& meanwhile) {
  wait_until([&] {
    meanwhile();
    return ::access(file.c_str(), F_OK) == 0;
  });
}

void in_child(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    work();
    std::exit(0);
  }
  int status = 0;
  if (::waitpid(child, &status, 0) != child || status != 0) std::_Exit(4);
}

/// As daemons do. Whatever had those numbers must not write to the file that has them now.
void replace_descriptors(const std::string& file) {
  const int opened = ::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  for (int number = 3; number < 16; ++number) ::dup2(opened, number);
}

/// As PyTorch's profiler does. The program must have been started with a CUPTI.
void take_over_cupti() {
  using OnRequest = void(std::uint8_t**, std::size_t*, std::size_t*);
  using OnComplete = void(void*, std::uint32_t, std::uint8_t*, std::size_t, std::size_t);
  void* call = ::dlsym(RTLD_DEFAULT, "cuptiActivityRegisterCallbacks");
  // NOLINTBEGIN(*-no-malloc,*-owning-memory)
  reinterpret_cast<int (*)(OnRequest*, OnComplete*)>(call)(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* /*most*/) {
        *size = 65536;
        *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
      },
      [](void*, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t) {
        std::free(buffer);
      });
  // NOLINTEND(*-no-malloc,*-owning-memory)
}

class Script {
 public:
  explicit Script(void* runtime)
      : launch_(reinterpret_cast<decltype(launch_)>(::dlsym(runtime, "stand_in_launch"))),
        state_(reinterpret_cast<decltype(state_)>(::dlsym(runtime, "stand_in_state"))),
        tool_bytes_(
            reinterpret_cast<decltype(tool_bytes_)>(::dlsym(runtime, "stand_in_tool_bytes"))) {}

  void obey(const std::string& command) {
    if (command == "launch") launch();
    if (command == "until") launch_until(next());
    if (command == "await") await_file(next(), [] {});
    if (command == "state") wait_until([this, wanted = next<int>()] { return state_() == wanted; });
    if (command == "say") std::cout << next() << '\n' << std::flush;
    if (command == "fork") in_child([] {});
    if (command == "fork-and-launch") launch_in_child(next<int>());
    if (command == "skip") skipped_seconds += next<int>();
    if (command == "memory") std::cout << tool_bytes_() << '\n' << std::flush;
    if (command == "load" && ::dlopen(next().c_str(), RTLD_NOW) == nullptr) std::_Exit(5);
    if (command == "close") replace_descriptors(next());
    if (command == "profile") take_over_cupti();
  }

 private:
  NamedThread& thread_named(const std::string& name) {
    NamedThread*& thread = threads_[name];
    if (thread == nullptr) thread = new NamedThread{name};  // NOLINT(*-owning-memory)
    return *thread;
  }

  void launch() {
    NamedThread& thread = thread_named(next());
    stand_in::Work work{next<std::uint32_t>(), next<std::uint64_t>(), next<std::uint64_t>()};
    const auto count = next<int>();
    work.graph_size = next<std::uint32_t>();
    thread.run([&] {
      for (int each = 0; each < count; ++each) launch_(work);
    });
  }

  void launch_in_child(int count) {
    in_child([&] {
      for (int each = 0; each < count; ++each) launch_({0, 1, 1000});
      std::cout << ::getpid() << '\n' << std::flush;
    });
  }

  void launch_until(const std::string& file) {
    NamedThread& thread = thread_named(next());
    const stand_in::Work work{next<std::uint32_t>(), next<std::uint64_t>(), 1000};
    int count = 0;
    await_file(file, [&] {
      thread.run([&] { launch_(work); });
      ++count;
    });
    std::cout << count << '\n' << std::flush;
  }

  decltype(&stand_in_launch) launch_;
  decltype(&stand_in_state) state_;
  decltype(&stand_in_tool_bytes) tool_bytes_;
  std::map<std::string, NamedThread*> threads_;
};

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto status = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_MONOTONIC) time->tv_sec += skipped_seconds;
  return status;
}

int main(int count, char** words) {
  void* runtime = count == 2 ? ::dlopen(words[1], RTLD_NOW) : nullptr;
  if (runtime == nullptr) return 2;
  reinterpret_cast<void (*)()>(::dlsym(runtime, "stand_in_start"))();
  // With C's buffer, a child's exit would rewind the script.
  std::ios::sync_with_stdio(false);
  Script script{runtime};
  for (std::string command; std::cin >> command;) script.obey(command);
}
