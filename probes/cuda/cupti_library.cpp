#include "probes/cuda/cupti_library.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <span>

#include "probes/client/environment.hpp"
#include "probes/client/library.hpp"

namespace accelstat::probes {
namespace {

constexpr int kOldestMajor = 12;
constexpr std::array kCudaFolders{"/usr/local/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64"};

using Path = std::array<char, PATH_MAX>;

/// A file's bytes, which can be changed without changing the file. Empty if it cannot be read.
class FileBytes {
 public:
  explicit FileBytes(const char* path) {
    const int file = ::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return;
    const auto size = static_cast<std::size_t>(::lseek(file, 0, SEEK_END));
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (start != MAP_FAILED) bytes = {static_cast<char*>(start), size};
    ::close(file);
  }
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  ~FileBytes() {
    if (!bytes.empty()) ::munmap(bytes.data(), bytes.size());
  }

  /// Empty unless all of them are in the file.
  template <class Item>
  [[nodiscard]] std::span<Item> items_at(std::size_t offset, std::size_t count) const {
    if (offset > bytes.size() || count > (bytes.size() - offset) / sizeof(Item)) return {};
    return {reinterpret_cast<Item*>(bytes.data() + offset), count};
  }

  std::span<char> bytes;
};

/// The loader gives a loaded library to whoever asks for its soname. This drops the "lib" from it.
bool hide_soname(const FileBytes& library) {
  const auto header = library.items_at<Elf64_Ehdr>(0, 1);
  if (header.empty()) return false;
  for (const auto& segment : library.items_at<Elf64_Phdr>(header[0].e_phoff, header[0].e_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const std::size_t count = segment.p_filesz / sizeof(Elf64_Dyn);
    for (Elf64_Dyn& entry : library.items_at<Elf64_Dyn>(segment.p_offset, count)) {
      if (entry.d_tag == DT_SONAME) entry.d_un.d_val += 3;
    }
    return true;
  }
  return false;
}

/// The loader also knows a library by its path, and the program will use this number again. So the
/// path is spelt as no program would. It has our pid, as "self" would mislead a debugger.
void* open_descriptor(int descriptor) {
  std::array<char, 16> pid{};
  std::array<char, 64> path{};
  const bool has_path =
      ::readlink("/proc/self", pid.data(), pid.size() - 1) > 0 &&
      std::snprintf(path.data(), path.size(), "/proc/%s/./fd/%d", pid.data(), descriptor) > 0;
  return has_path ? open_library(path.data()) : nullptr;
}

void* load_private_copy(const char* path) {
  const FileBytes file{path};
  if (!hide_soname(file) || !fits_in_a_file(file.bytes.size())) return nullptr;
  const int copy = ::memfd_create("accelstat-cupti", MFD_CLOEXEC);
  if (copy < 0) return nullptr;
  const ssize_t written = ::write(copy, file.bytes.data(), file.bytes.size());
  void* library = written == std::ssize(file.bytes) ? open_descriptor(copy) : nullptr;
  ::close(copy);
  return library;
}

void* load_from_folder(const char* folder, const char* name) {
  Path path{};
  return std::snprintf(path.data(), path.size(), "%s/%s", folder, name) > 0
             ? load_private_copy(path.data())
             : nullptr;
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders.
void* load_from_search_path(const char* name) {
  void* program = open_library(nullptr);
  Dl_serinfo sizes{};
  if (::dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return nullptr;
  auto* search = static_cast<Dl_serinfo*>(std::malloc(sizes.dls_size));  // NOLINT(*-no-malloc)
  if (search == nullptr) return nullptr;
  search->dls_size = sizes.dls_size;
  search->dls_cnt = sizes.dls_cnt;
  void* library = nullptr;
  if (::dlinfo(program, RTLD_DI_SERINFO, search) == 0) {
    for (const Dl_serpath& folder : std::span{&search->dls_serpath[0], search->dls_cnt}) {
      if (library == nullptr) library = load_from_folder(folder.dls_name, name);
    }
  }
  std::free(search);  // NOLINT(*-no-malloc)
  return library;
}

/// Whatever its format, the loader's cache holds each library's path as a plain string.
void* load_from_cache(const char* name) {
  const FileBytes cache{"/etc/ld.so.cache"};
  if (cache.bytes.empty()) return nullptr;
  const char* end = cache.bytes.data() + cache.bytes.size();
  for (const char* text = cache.bytes.data(); text < end;) {
    const std::size_t size = ::strnlen(text, static_cast<std::size_t>(end - text));
    const bool is_path = text + size < end && text[0] == '/';
    if (is_path && std::strcmp(std::strrchr(text, '/') + 1, name) == 0) {
      if (void* library = load_private_copy(text)) return library;
    }
    text += size + 1;
  }
  return nullptr;
}

void* load_installed(const char* name) {
  void* library = load_from_search_path(name);
  if (library == nullptr) library = load_from_cache(name);
  for (const char* folder : kCudaFolders) {
    if (library == nullptr) library = load_from_folder(folder, name);
  }
  return library;
}

/// The first that `open` gives of the major versions from `newest` down.
void* newest_of(int newest, void* (*open)(const char*)) {
  for (int major = newest; major >= kOldestMajor; --major) {
    std::array<char, 32> name{};
    if (std::snprintf(name.data(), name.size(), "libcupti.so.%d", major) < 0) break;
    if (void* library = open(name.data())) return library;
  }
  return nullptr;
}

/// The program, if it has linked CUPTI in or loaded it under another name.
void* global_cupti(int newest) {
  void* program = open_library(nullptr);
  int (*get_version)(std::uint32_t*) = nullptr;
  std::uint32_t version = 0;
  if (!bind(program, "cuptiGetVersion", get_version) || get_version(&version) != 0) return nullptr;
  // CUDA 12's versions count up from 18. From CUDA 13 on they are 10000 * major + 100 * minor.
  const int major = std::max(static_cast<int>(version / 10000), kOldestMajor);
  return version >= 18 && major <= newest ? program : nullptr;
}

}  // namespace

void* find_cupti(int driver_version) {
  const int major = driver_version / 1000;
  if (void* own = newest_of(major, loaded_library)) return own;
  if (void* own = global_cupti(major)) return own;
  return newest_of(major, load_installed);
}

}  // namespace accelstat::probes
