#include "toolchain/rtl/dump.hpp"

#include <charconv>

#include "support/text.hpp"

namespace whittle::toolchain::rtl {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

bool has(std::string_view text, std::string_view part) { return text.find(part) != kNotFound; }

/// What follows the first `start`, up to any of the characters `ends`.
std::string_view after(std::string_view text, std::string_view start, const char* ends) {
  const size_t at = text.find(start);
  if (at == kNotFound) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find_first_of(ends));
}

/// Calls `visit` with the position of each `part`.
template <typename Visit>
void each(std::string_view text, std::string_view part, Visit visit) {
  for (size_t at = text.find(part); at != kNotFound; at = text.find(part, at + 1)) visit(at);
}

int number_in(std::string_view word) {
  int number = -1;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

/// A name that starts with a star is to be written as it is.
std::string symbol_of(std::string_view name) { return std::string(name.substr(name.starts_with('*') ? 1 : 0)); }

/// Reads a list such as "1 [ra] 2 [sp]".
Registers listed_registers(std::string_view line) {
  Registers registers;
  each(line, "[", [&](size_t at) { registers.push_back({.name = std::string(after(line.substr(at), "[", "]"))}); });
  return registers;
}

/// Reads the start of text such as "(reg/v:SI 10 a0 [83])".
Register register_at(std::string_view text) {
  const std::vector<std::string> words = split(after(text, ":", ")\n"), " ");
  return words.size() < 3 ? Register{} : Register{.name = words[2], .mode = words[0]};
}

/// An insn's pattern, without its REG_NOTES. Its last line ends with the insn's code: "{name}", or -1 for an insn that
/// has no pattern in the machine description.
std::string_view pattern_of(std::string_view insn) {
  for (size_t end = insn.find('\n'); end != kNotFound; end = insn.find('\n', end + 1)) {
    const std::string_view next = trim(insn.substr(end, insn.find('\n', end + 1) - end));
    const bool starts_notes = next.starts_with("(nil)") || has(next.substr(0, next.find(' ')), "_list:REG_");
    const std::string_view head = insn.substr(0, end);
    if (starts_notes && (head.ends_with('}') || head.ends_with(" -1"))) return head;
  }
  return insn;
}

Call call_in(std::string_view insn, std::string_view pattern) {
  Call call{.is_tail = has(insn.substr(0, insn.find(' ')), "/j"),
            .never_returns = has(insn, ":REG_NORETURN "),
            .returns_twice = has(insn, ":REG_SETJMP ")};
  const size_t operation = pattern.find("(call (mem");
  const size_t assignment = operation == kNotFound ? kNotFound : pattern.rfind("(set ", operation);
  if (const std::string_view address = after(pattern, "(call (mem", "\n"); after(address, " (", ":/ ") == "symbol_ref")
    call.callee = symbol_of(after(address, "(\"", "\""));
  each(insn, "(reg", [&](size_t at) {
    const std::string_view before = insn.substr(0, at);
    if (assignment < at && at < operation) {
      call.results.push_back(register_at(insn.substr(at)));
    } else if (before.ends_with("(use ") || (at < pattern.size() && !before.ends_with("(clobber "))) {
      call.reads.push_back(register_at(insn.substr(at)));
    }
  });
  return call;
}

/// A memory operand reads like "(mem/v/c:SI (ADDRESS) [3 name+0 S4 A32])". The flag v means volatile, c a slot that
/// cannot trap, and u a constant. The name of a spill slot is %sfp, and some operands have none.
void note_memory(std::string_view pattern, Insn& insn) {
  size_t operands = 0;
  size_t explained = 0;
  each(pattern, "(mem", [&](size_t at) {
    const std::string_view flags = after(pattern.substr(at), "(mem", ": ");
    insn.is_volatile = insn.is_volatile || has(flags, "/v");
    if (pattern.substr(0, at).ends_with("(call ") || after(pattern.substr(at), " ", " )") == "(scratch") return;
    ++operands;
    explained += has(flags, "/c") || has(flags, "/u") ? 1 : 0;
  });
  size_t spills = 0;
  each(pattern, " %sfp+", [&](size_t) { ++spills; });
  insn.is_spill = operands > 0 && spills == operands && !insn.is_volatile;
  insn.is_vague = explained < operands && (has(pattern, "  S") || has(pattern, "  A"));
}

void read_insn(std::string_view text, DumpedFunction& function) {
  const std::string_view code = after(text, "(", "/: ");
  const std::vector<std::string> numbers = split(after(text, " ", "(\n"), " ");
  if (numbers.empty()) return;
  if (code == "code_label") function.insns.push_back({.kind = Insn::Kind::Label, .number = number_in(numbers.back())});
  const std::string_view first_line = text.substr(0, text.find('\n'));
  // The insns of a delay slot's sequence follow by themselves.
  if (!code.ends_with("insn") || code == "debug_insn" || has(first_line, "(sequence [")) return;

  const std::string_view pattern = pattern_of(text);
  Insn& insn =
      function.insns.emplace_back(Insn{.number = number_in(numbers[0]), .has_unspec = has(pattern, "(unspec")});
  if (const size_t start = std::min(pattern.find("(asm_operands"), pattern.find("(asm_input")); start != kNotFound) {
    const bool is_empty = pattern.substr(pattern.find(' ', start)).starts_with(" (\"\")");
    insn.kind = is_empty ? Insn::Kind::EmptyAsm : Insn::Kind::Asm;
    return;
  }
  note_memory(pattern, insn);
  insn.may_throw = code != "call_insn" && number_in(after(text, ":REG_EH_REGION (const_int ", " ")) > 0;
  if (code == "call_insn") {
    insn.kind = Insn::Kind::Call;
    function.calls.push_back(call_in(text, pattern));
  } else if (const size_t start = text.find('(', 1);
             start != kNotFound && text.substr(start).starts_with("(use (reg")) {
    // `__builtin_return` keeps its results alive in this way only.
    function.at_exit.push_back(register_at(text.substr(start)));
  }
}

bool starts_item(std::string_view line) {
  if (line.starts_with('(') || line.starts_with(";;")) return true;
  const std::string_view code = trim(line).starts_with('(') ? after(line, "(", "/: ") : "";
  return code == "insn" || code == "jump_insn" || code == "call_insn";
}

class DumpReader {
 public:
  std::vector<DumpedFunction> run(std::string_view dump) {
    size_t start = 0;
    for (size_t at = 0; at < dump.size();) {
      const size_t end = std::min(dump.find('\n', at), dump.size() - 1) + 1;
      if (starts_item(dump.substr(at, end - at))) {
        read(trim(dump.substr(start, at - start)));
        start = at;
      }
      at = end;
    }
    read(trim(dump.substr(start)));
    return std::move(functions_);
  }

 private:
  void read(std::string_view item) {
    const std::string_view line = item.substr(0, item.find('\n'));
    // ";; Function PRINTABLE NAME (SYMBOL, funcdef_no=..."
    if (const size_t end = line.rfind(", funcdef_no="); line.starts_with(";; Function ") && end != kNotFound) {
      const size_t start = line.rfind(" (", end) + 2;
      functions_.push_back({.name = symbol_of(line.substr(start, end - start))});
      lists_ = 0;
    }
    if (functions_.empty()) return;
    DumpedFunction& function = functions_.back();
    if (item.starts_with('(')) read_insn(item, function);
    const std::array lists{std::pair(";;  exit block uses ", &function.at_exit),
                           std::pair(";;  hardware regs used ", &function.globals),
                           std::pair(";;  regular block artificial uses ", &function.always_live)};
    for (const auto& [heading, registers] : lists) {
      if (!line.starts_with(heading)) continue;
      *registers = listed_registers(line);
      function.has_dataflow = ++lists_ == lists.size();
    }
  }

  std::vector<DumpedFunction> functions_;
  size_t lists_ = 0;  ///< How many lists of registers the present function has had.
};

}  // namespace

std::vector<DumpedFunction> read_dump(std::string_view dump) { return DumpReader().run(dump); }

}  // namespace whittle::toolchain::rtl
