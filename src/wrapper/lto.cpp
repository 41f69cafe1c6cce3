#include "wrapper/lto.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <set>

#include "support/compiler_options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::wrapper {
namespace {

/// The command line of the nearest lto-wrapper among the ancestors of this process. It lists the objects.
Command lto_wrapper_command() {
  for (pid_t process = getppid(); process > 1;) {
    Command command = command_of(process);
    if (!command.empty() && command[0].ends_with("lto-wrapper")) return with_response_files_opened(command);
    // The line reads "PID (NAME) STATE PARENT ...", and NAME may hold anything.
    const std::string status = read_bytes(fmt::format("/proc/{}/stat", process));
    if (!absl::SimpleAtoi(split(status.substr(status.rfind(')') + 1), " ").at(1), &process)) break;
  }
  return {};
}

/// Adds the options in the section `.gnu.lto_.opts` of an object, which is named as FILE or as ARCHIVE@OFFSET.
void add_recorded_options(std::string object, std::set<Command>& found) {
  size_t offset = 0;
  if (const size_t at = object.rfind("@0x");
      at != std::string::npos && absl::SimpleHexAtoi(object.substr(at + 1), &offset))
    object.resize(at);
  std::error_code missing;
  const size_t size = std::filesystem::file_size(object, missing);
  if (missing || offset >= size) return;
  const int file = open(object.c_str(), O_RDONLY | O_CLOEXEC);
  void* const bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  close(file);
  if (bytes == MAP_FAILED) fail("{}: cannot read the options with which it was compiled", object);
  elf_version(EV_CURRENT);
  Elf* const elf = elf_memory(static_cast<char*>(bytes) + offset, size - offset);
  const absl::Cleanup release = [&] {
    elf_end(elf);
    munmap(bytes, size);
  };
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
    GElf_Shdr header;
    const char* const name =
        gelf_getshdr(section, &header) == nullptr ? nullptr : elf_strptr(elf, names, header.sh_name);
    if (name == nullptr || std::string_view(name) != ".gnu.lto_.opts") continue;
    const Elf_Data* const data = elf_rawdata(section, nullptr);
    if (data == nullptr) continue;
    // After `ld -r`, the section holds one string for each object that went into it.
    const std::string text(static_cast<const char*>(data->d_buf), data->d_size);
    for (const absl::string_view line : absl::StrSplit(text, '\0', absl::SkipEmpty()))
      found.insert(code_options(split_words(std::string(line))));
  }
}

}  // namespace

std::vector<Command> lto_object_options(const Invocation& invocation) {
  const bool is_partition = contains(invocation.compiler_options, "-fltrans");
  if (!is_partition && !contains(invocation.compiler_options, "-flto-partition=none")) return {};
  const Command link = lto_wrapper_command();
  if (link.empty() && !is_partition) return {};
  std::set<Command> found;
  for (size_t i = 1; i < link.size(); ++i) add_recorded_options(link[i], found);
  if (found.empty()) fail("cannot find out with which options the objects of this link were compiled");
  return {found.begin(), found.end()};
}

}  // namespace whittle::wrapper
