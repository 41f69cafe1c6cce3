// The disassembler against objdump, on every instruction of Debian's C libraries.

#include <charconv>

#include "common/tools.hpp"
#include "elf/layout.hpp"
#include "elf/lift.hpp"
#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

using term::Bits;

struct Library {
  std::string target;
  std::string path;
  size_t least;  ///< It has more instructions than this.
  /// Where objdump has another spelling for an instruction than the spec, and how the spec's is made from it.
  std::vector<std::pair<std::string, std::string>> synonyms;
  std::string not_described{};  ///< The instructions that the spec leaves out.
};

std::vector<Library> libraries() {
  const std::vector<std::pair<std::string, std::string>> riscv{
      {R"(^(add|and|or|xor|sll|srl|sra)(w?\t.*,-?\d.*))", "$1i$2"}};
  const std::vector<std::pair<std::string, std::string>> arm{
      {R"(^(ldr\w*\t\w+, )\[pc(?:, #-?\d+)?\]\t@ \(?(\w+ <.*>)\)?)", "$1$2"},
      {R"(^add(\w*\t\w+, )pc, #(\d+).*)", "adr$1pc+$2"},
      {R"(^(b\w*)\.n(\t.*))", "$1$2"}};
  std::vector<std::pair<std::string, std::string>> thumb2{
      {"APSR", "apsr"},
      {R"(^(\w+)\.[nw](\t.*)?$)", "$1$2"},
      {R"(^(pld\t.*)\]|, #0(\]))", "$1$2"},
      {R"(^pld.*)", "$&, #0]"},
      {R"(^(v?ldr\w*\t.*, )\[pc(?:, #-?\d+)?\]\t@ \(?(\w+ <.*>)\)?)", "$1$2"},
      {R"(^add(\w*\t\w+, )pc, #\d+\t@ \(adr \w+, (.*)\))", "adr$1$2"},
      {R"(^stmdb(\w*\t)sp!, )", "push$1"},
      {R"(^ldmia(\w*\t)sp!, )", "pop$1"},
      {R"(^(vldm|vstm)ia|^(ldm|stm)ia(?=\w*\t\w+,))", "$1$2"},
      {R"(^mov(\w*\t\w+, \w+), (ls[lr]|asr|ror) (.*))", "$2$1, $3"},
      {R"(^mov(\w*\t\w+, \w+), rrx)", "rrx$1"},
      {R"(^rsb(\w*\t\w+, \w+), #0$)", "neg$1"},
      {R"(^(mul\w*\t(\w+), \w+)$|^(add\t(\w+), sp)$)", "$1$3, $2$4"},
      {R"(^(\w+\t)(\w+), (#?\w+)(\t@.*)?$)", "$1$2, $2, $3"},
      {R"(^(v\S*\t.*, #0)\.0$)", "$1"},
      {R"(^(vmov\S*\t\w+, )#\d+\t@ 0x\w+ +(\S+))", "$1#$2"}};
  for (int last = 15; last > 8; --last)
    thumb2.emplace_back(fmt::format("d8-d{}", last), fmt::format("d8-d{}, d{}", last - 1, last));
  thumb2.emplace_back("d8-d8", "d8");
  const std::string picolibc = "/usr/lib/picolibc/riscv64-unknown-elf/lib/";
  const std::string newlib = "/usr/lib/arm-none-eabi/newlib/";
  // NOLINTBEGIN(modernize-use-designated-initializers)
  return {
      {"rv32im", picolibc + "rv32im/ilp32/libc.a", 100'000, riscv},
      {"rv32gc", picolibc + "rv32imafdc/ilp32d/libc.a", 90'000, riscv},
      {"rv32eac", picolibc + "rv32eac/ilp32e/libc.a", 90'000, riscv},
      {"rv64gc", picolibc + "rv64imafdc/lp64d/libc.a", 70'000, riscv},
      {"rv64im", picolibc + "rv64im/lp64/libc.a", 70'000, riscv},
      {"cortex-m3", newlib + "thumb/v7-m/nofp/libc.a", 60'000, thumb2},
      {"cortex-m4f", newlib + "thumb/v7e-m+fp/hard/libc.a", 60'000, thumb2},
      {"armv8-m.main+fp.dp", newlib + "thumb/v8-m.main+dp/hard/libc.a", 60'000, thumb2},
      {"cortex-m23", newlib + "thumb/v8-m.base/nofp/libc.a", 70'000, arm},
      {"arm7", newlib + "libc.a", 60'000, arm},
      {"arm7-thumb", newlib + "thumb/nofp/libc.a", 80'000, arm},
      {"cortex-m0", newlib + "thumb/v6-m/nofp/libc.a", 80'000, arm},
      {"esp8266", "/usr/lib/xtensa-lx106-elf/lib/libc.a", 70'000, {{R"(^or(\t\w+, (\w+)), \2$)", "mov$1"}}},
      {"pic32",
       "/usr/mipsel-linux-gnu/lib/libc.a",
       360'000,
       {{R"(\bs8\b)", "fp"}, {R"(^ror(v?\t.*))", "rotr$1"}},
       R"(.*\$f.*|(bc1[tf]|c[ft]c1)\t.*)"},

  };
  // NOLINTEND(modernize-use-designated-initializers)
}

struct Line {
  std::string_view bytes;
  std::string_view text;
  std::vector<std::string_view> relocations{};
};
struct Listed {
  std::string_view name;
  std::map<Bits, Line> lines{};
};

Bits hex_in(std::string_view text) {
  Bits value = 0;
  text = trim(text);
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

/// The sections of a listing in objdump's layout.
std::vector<Listed> read_listing(std::string_view rest) {
  constexpr std::string_view kHeading = "Disassembly of section ";
  std::vector<Listed> sections;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.starts_with(kHeading)) {
      sections.push_back({.name = line.substr(kHeading.size(), line.size() - kHeading.size() - 1)});
    } else if (line.starts_with("\t\t\t")) {
      sections.back().lines.rbegin()->second.relocations.push_back(line.substr(3));
    } else if (const size_t colon = line.find(":\t"); line.starts_with(' ') && colon != std::string_view::npos) {
      const std::string_view both = line.substr(colon + 2);
      const size_t tab = std::min(both.find('\t'), both.size());
      auto& lines = sections.back().lines;
      lines.emplace_hint(lines.end(), hex_in(line.substr(0, colon)),
                         Line{.bytes = trim(both.substr(0, tab)), .text = trim(both.substr(tab))});
    }
  }
  return sections;
}

std::string decimal(const std::string& number, bool is_negative, Bits base) {
  const Bits value = std::stoull(number, nullptr, 0);
  return std::to_string(static_cast<uint32_t>(is_negative ? base - value : base + value));
}

/// The text without comments, spaces, register prefixes and the names of addresses, and with numbers in decimal.
/// Nothing stands for an address if `hides_address` is set.
std::string normal(std::string_view text, Bits pc, bool hides_address = false) {
  text = trim(text.substr(0, std::min(text.find(" # "), text.find("\t@"))));
  const bool has_address = text.ends_with('>');
  if (has_address) text = text.substr(0, text.find(" <"));
  std::string result;
  while (!text.empty()) {
    const bool is_relative = text.starts_with("pc+");
    const bool is_negative = text.size() > 1 && text[0] == '-' && is_digit(text[1]);
    text.remove_prefix((is_relative ? 3 : 0) + (is_negative ? 1 : 0));
    const std::string word(text.substr(0, std::max<size_t>(1, leading(text, is_word).size())));
    text.remove_prefix(word.size());
    if (has_address && text.empty()) {
      if (!hides_address) result += std::to_string(hex_in(word.substr(word.find('x') + 1)));
    } else if (is_digit(word[0])) {
      result += decimal(word, is_negative, is_relative ? pc : 0);
    } else if (word != " " && word != "$") {
      result += word;
    }
  }
  return result;
}

bool is_data(const Line& line) { return line.text.empty() || line.text.starts_with('.'); }

class Comparison {
 public:
  explicit Comparison(const Library& library)
      : isa_(*target(library.target).isa), not_described_(library.not_described) {
    for (const auto& [pattern, spelling] : library.synonyms) synonyms_.emplace_back(pattern, spelling);
  }

  void compare(const Listed& theirs, const Listed& ours) {
    if (theirs.name != ours.name) faults.push_back(fmt::format("section {} for {}", ours.name, theirs.name));
    size_t shared = 0;
    for (const auto& [address, line] : theirs.lines) {
      if (is_data(line)) continue;
      const auto found = ours.lines.find(address);
      const Line own = found == ours.lines.end() ? Line() : found->second;
      shared += is_data(own) ? 0 : 1;
      if (!(is_data(own) ? may_be_data(line) : agree(line, own, theirs.name, address)))
        faults.push_back(
            fmt::format("{}+{:#x}: {} '{}' is shown as '{}'", theirs.name, address, line.bytes, line.text, own.text));
    }
    instructions += shared;
    if (std::cmp_not_equal(shared,
                           std::ranges::count_if(ours.lines, [](const auto& line) { return !is_data(line.second); })))
      faults.push_back(fmt::format("{}: data is shown as instructions", theirs.name));
  }

  size_t instructions = 0;
  std::vector<std::string> faults;

 private:
  /// objdump takes three zeros of padding for an instruction of that size.
  bool may_be_data(const Line& line) const {
    return line.bytes == "000000" || std::regex_match(std::string(line.text), not_described_);
  }

  bool agree(const Line& theirs, const Line& ours, std::string_view section, Bits address) {
    if (theirs.bytes != ours.bytes || !std::ranges::equal(theirs.relocations, ours.relocations, is_same_relocation))
      return false;
    if (!agreed_.emplace(theirs.text, ours.text).second) return true;
    // Of a jump to another section, objdump shows the bits that the linker will overwrite.
    const bool leaves = std::ranges::any_of(theirs.relocations, [&](std::string_view relocation) {
      const std::string_view symbol = relocation.substr(relocation.find('\t') + 1);
      return theirs.text.ends_with('>') && !symbol.starts_with(".L") && symbol.substr(0, symbol.find('+')) != section;
    });
    const Bits pc = address + isa_.fetch_ahead;
    const std::string own = normal(ours.text, pc, leaves);
    std::string text(theirs.text);
    for (size_t i = 0; normal(text, pc, leaves) != own; ++i) {
      if (i == synonyms_.size()) return false;
      text = std::regex_replace(text, synonyms_[i].first, synonyms_[i].second);
    }
    return true;
  }

  /// Each is "ADDRESS: TYPE\tSYMBOL". A type that the spec does not know is shown by its number.
  static bool is_same_relocation(std::string_view theirs, std::string_view ours) {
    const size_t type = ours.find(": R_") + 4;
    if (!is_digit(ours[type])) return theirs == ours;
    return theirs.starts_with(ours.substr(0, type)) && theirs.ends_with(ours.substr(ours.find('\t')));
  }

  const isa::Isa& isa_;
  std::regex not_described_;
  std::vector<std::pair<std::regex, std::string>> synonyms_;
  std::set<std::pair<std::string_view, std::string_view>> agreed_;
};

std::string some_of(const std::vector<std::string>& faults) {
  return fmt::to_string(fmt::join(std::span(faults).first(std::min<size_t>(faults.size(), 12)), "\n"));
}

/// Whether an instruction gives its bytes again, both as it was decoded and as its text is read.
bool encodes_again(const isa::Instruction& decoded, Bits address, Bits bytes) {
  isa::Parsed parsed = isa::parse(*decoded.form->isa, isa::print(decoded));
  if (encode(decoded, address) != bytes || parsed.instructions.size() != 1) return false;
  parsed.instructions[0].short_form = decoded.short_form;
  return encode(parsed.instructions[0], address) == bytes;
}

}  // namespace

TEST_CASE("disasm agrees with objdump on every instruction of the C library") {
  const Library library = GENERATE(from_range(libraries()));
  INFO(library.path);
  const std::string reference = must_run({binutil(target(library.target), "objdump"), "-drz", library.path});
  const Outcome outcome = whittle({"disasm", library.path});
  CHECK(has(outcome.out.substr(0, outcome.out.find('\n') + 1), ": target " + library.target + '\n'));
  const std::vector<Listed> theirs = read_listing(reference);
  const std::vector<Listed> ours = read_listing(outcome.out);
  REQUIRE(ours.size() == theirs.size());
  Comparison comparison(library);
  for (size_t i = 0; i < ours.size(); ++i) comparison.compare(theirs[i], ours[i]);
  INFO(some_of(comparison.faults));
  CHECK(comparison.faults.empty());
  CHECK(comparison.instructions > library.least);
}

TEST_CASE("every instruction of the C library is encoded to its own bytes again") {
  const Library library = GENERATE(from_range(libraries()));
  const elf::File file = elf::read_file(library.path);
  std::vector<std::string> faults;
  std::set<std::pair<const isa::Isa*, Bits>> seen;
  size_t count = 0;
  elf::Decoder decoder;
  for (const elf::Object& object : file.objects) {
    const elf::Layout layout(object, target(library.target));
    for (const elf::Section& section : object.sections) {
      for (const elf::Item& item : section.is_code ? layout.items(section, decoder) : std::vector<elf::Item>()) {
        if (!item.instruction) continue;
        ++count;
        const Bits bytes = object.number_at(section, item.address, item.size);
        const bool is_new = seen.emplace(item.isa, bytes).second;
        if (is_new ? !encodes_again(*item.instruction, item.address, bytes)
                   : encode(*item.instruction, item.address) != bytes)
          faults.push_back(fmt::format("{}: {:x} {}", object.name, bytes, isa::print(*item.instruction)));
      }
    }
  }
  INFO(some_of(faults));
  CHECK(faults.empty());
  CHECK(count > library.least);
}

TEST_CASE("the functions of the C library are read back from the assembly that they are lifted to") {
  const Library library = GENERATE(from_range(libraries()));
  const elf::File file = elf::read_file(library.path);
  std::vector<std::string> faults;
  size_t understood = 0;
  for (size_t i = 0; i < file.objects.size(); i += std::max(1, 12 / scale())) {
    const auto module = elf::lift(file.objects[i], target(library.target));
    for (const ir::Function& function : module->functions) {
      if (!function.unreadable.empty()) faults.push_back(function.unreadable);
      understood += function.obstacle.empty() ? 1 : 0;
    }
  }
  INFO(library.path << '\n' << some_of(faults));
  CHECK(faults.empty());
  CHECK(understood > 20);
}

}  // namespace whittle::test
