#include "collectors/simulated/tracefs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "collectors/simulated/machine.hpp"
#include "common/base/bytes.hpp"
#include "common/base/file.hpp"

namespace accelstat::simulated {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPageSize = 4096;

fs::path pipe_of(const fs::path& instance, std::size_t cpu) {
  return instance / fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu);
}

std::string field_line(const std::string& declaration, std::size_t offset, std::size_t size) {
  return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:0;\n", declaration, offset, size);
}

std::string record_of(const host::EventFormat& format, Tracefs::Values values) {
  values["common_type"] = format.id;
  std::string record;
  for (const auto& [name, field] : format.fields) {
    record.resize(std::max(record.size(), field.offset + field.size));
  }
  for (const auto& [name, field] : format.fields) {
    const auto value = values.find(name);
    std::uint64_t number = 0;
    if (field.place == host::TraceField::Place::indirect) {
      const std::string text =
          (value != values.end() ? std::get<std::string>(value->second) : "") + '\0';
      number = (text.size() << 16) | record.size();
      record += text;
    } else if (value != values.end()) {
      number = std::get<std::uint64_t>(value->second);
    }
    std::memcpy(&record[field.offset], &number, std::min(field.size, sizeof number));
  }
  record.resize((record.size() + 3) / 4 * 4);
  return record;
}

std::string page_of(Time time, const std::string& record, std::uint64_t lost) {
  // A head of 0 is followed by the length, and suits a record of any size.
  const std::string data =
      bytes_of(std::uint32_t{0}, static_cast<std::uint32_t>(record.size() + 4)) + record;
  const std::uint64_t commit = data.size() | (lost > 0 ? 3U << 30 : 0);
  std::string page = bytes_of(nanoseconds_of(time), commit) + data + bytes_of(lost);
  page.resize(kPageSize);
  return page;
}

}  // namespace

Tracefs::Tracefs(const fs::path& root) : top_(instances_of(root).parent_path()) {
  fs::create_directories(instances_of(root));
  put_file(top_ / "events/header_page", field_line(" u64 timestamp", 0, 8) +
                                            field_line(" local_t commit", 8, 8) +
                                            field_line(" char data", 16, kPageSize - 16));
  put_file(top_ / "events/ftrace/print/format",
           format_text("print", 5, {{"unsigned long ip", 8}, {"char buf[8]", 8}}));
}

fs::path Tracefs::instances_of(const fs::path& root) {
  return root / "sys/kernel/tracing/instances";
}

std::vector<fs::path> Tracefs::instances() const {
  std::vector<fs::path> folders{top_};
  for (const auto& instance : fs::directory_iterator{top_ / "instances"}) {
    folders.push_back(instance);
  }
  return folders;
}

void Tracefs::add_event(const std::string& system, const std::string& format) {
  const std::string name = format.substr(6, format.find('\n') - 6);
  host::parse_event_format(format).map(
      [&](const host::EventFormat& parsed) { events_[name] = {system, parsed}; });
  for (const fs::path& instance : instances()) {
    put_file(instance / "events" / system / name / "enable", "0\n");
    put_file(instance / "events" / system / name / "format", format);
  }
}

void Tracefs::remove_events(const std::string& system) {
  for (const fs::path& instance : instances()) fs::remove_all(instance / "events" / system);
}

void Tracefs::emit(const std::string& event, std::size_t cpu, Time time, std::uint64_t tid,
                   const Values& values) {
  const auto& [system, format] = events_.at(event);
  Values all = values;
  all["common_pid"] = tid;
  for (const fs::path& instance : instances()) {
    if (!read_file(instance / "events" / system / event / "enable", 16)
             .value_or("")
             .starts_with('1')) {
      continue;
    }
    const Descriptor pipe{::open(pipe_of(instance, cpu).c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
    ::fcntl(pipe.get(), F_SETPIPE_SZ, 256 * kPageSize);
    const std::string page = page_of(time, record_of(format, all), lost_.at(cpu));
    lost_.at(cpu) = ::write(pipe.get(), page.data(), page.size()) < 0 ? lost_.at(cpu) + 1 : 0;
  }
}

std::string Tracefs::format_text(const std::string& event, int id,
                                 const std::vector<std::pair<std::string, std::size_t>>& fields) {
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", event, id) +
                     field_line("unsigned short common_type", 0, 2) +
                     field_line("int common_pid", 4, 4) + "\n";
  std::size_t offset = 8;
  for (const auto& [declaration, size] : fields) {
    offset = (offset + size - 1) / size * size;
    text += field_line(declaration, offset, size);
    offset += size;
  }
  return text + "\nprint fmt: \"\"\n";
}

int Tracefs::make_instance(const fs::path& folder) {
  if (fs::exists(folder)) return EEXIST;
  // Made aside, so that it appears whole.
  const fs::path top = folder.parent_path().parent_path();
  const fs::path next = top / ("next-" + folder.filename().native());
  fs::remove_all(next);
  for (const char* file : {"buffer_percent", "buffer_size_kb", "free_buffer",
                           "options/disable_on_free", "trace_clock", "tracing_on"}) {
    put_file(next / file, "");
  }
  fs::copy(top / "events", next / "events", fs::copy_options::recursive);
  for (const std::size_t cpu : {0U, 1U}) {
    fs::create_directories(pipe_of(next, cpu).parent_path());
    ::mkfifo(pipe_of(next, cpu).c_str(), 0600);
  }
  fs::rename(next, folder);
  return 0;
}

int Tracefs::remove_instance(const fs::path& folder) {
  if (!fs::exists(folder)) return ENOENT;
  // This succeeds only if the FIFO has a reader.
  if (Descriptor{::open(pipe_of(folder, 0).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)}) {
    return EBUSY;
  }
  std::error_code error;
  fs::remove_all(folder, error);
  return error.value();
}

}  // namespace accelstat::simulated
