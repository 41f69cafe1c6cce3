#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>

#include <optional>
#include <span>
#include <utility>

#include "support/text.hpp"
#include "toolchain/rtl/notes.hpp"

namespace whittle::toolchain::rtl {
namespace {

struct AssemblyLine {
  std::string_view text;      ///< Without the comment of `-dp`.
  std::optional<int> insn{};  ///< The number that stood in that comment.
  bool is_address = false;    ///< Whether it is only a comment with which `-dp` gives an insn's address.
  bool follows_empty_asm = false;
  int number = 0;  ///< In the new text.

  bool is_instruction() const {
    return !text.empty() && is_space(text[0]) && !trim(text).empty() && is_word(trim(text)[0]);
  }
  bool is_directive() const { return text.starts_with("\t."); }
  /// The label that it defines, as "NAME:" or as "NAME = .".
  std::string_view label() const {
    if (text.empty() || is_space(text[0])) return {};
    const size_t end = text.ends_with(" = .") ? text.size() - 4 : text.find(':');
    return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
  }
  /// The number of a label such as ".L12" or "$L12".
  std::optional<int> code_label() const {
    const std::string_view name = label();
    int value = 0;
    return name.size() > 2 && name[1] == 'L' && absl::SimpleAtoi(std::string(name.substr(2)), &value)
               ? std::optional(value)
               : std::nullopt;
  }
};

bool is_numbered(const AssemblyLine& line) { return line.insn.has_value(); }

/// The comment reads like "\t# 17\t[c=4 l=4]  addsi3/1".
AssemblyLine line_of(std::string_view text) {
  AssemblyLine line{.text = text};
  line.is_address = text.size() > 4 && text.substr(1).starts_with(" 0x") && !is_word(text[0]) && !is_space(text[0]) &&
                    leading(text.substr(4), is_word).size() == text.size() - 4;
  const size_t cost = text.rfind("\t[c=");
  const size_t start =
      cost == std::string_view::npos || cost == 0 ? std::string_view::npos : text.rfind('\t', cost - 1);
  if (start == std::string_view::npos) return line;
  const std::vector<std::string> words = split(text.substr(start + 1, cost - start - 1), " ");
  if (int number = 0; words.size() == 2 && absl::SimpleAtoi(words[1], &number)) {
    line.text = text.substr(0, start == 0 ? 0 : text.find_last_not_of('\t', start) + 1);
    line.insn = number;
  }
  return line;
}

/// Ties the insns of one function to its lines.
class Aligner {
 public:
  Aligner(const DumpedFunction& dumped, std::span<AssemblyLine> lines) : dumped_(dumped), lines_(lines) {
    for (size_t i = 0; i < lines.size(); ++i) {
      if (const std::optional<int> insn = lines[i].insn) insn_lines_.emplace(*insn, i);
      if (const std::optional<int> label = lines[i].code_label()) label_lines_.emplace(*label, i);
    }
  }

  /// Whether each numbered line has its insn, in the same order, and each call and volatile access has its line.
  bool is_lined_up() const {
    size_t found = 0;
    size_t last = 0;
    for (const Insn& insn : dumped_.insns) {
      const std::optional<size_t> line = line_for(insn);
      if (!line && (insn.kind == Insn::Kind::Call || insn.is_volatile) && !insn.has_unspec) return false;
      if (!line) continue;
      if (*line < std::exchange(last, *line)) return false;
      found += insn.kind == Insn::Kind::Label ? 0 : 1;
    }
    return dumped_.has_dataflow && !lines_.empty() && std::cmp_equal(found, std::ranges::count_if(lines_, is_numbered));
  }

  /// Marks the line before which each empty `asm` stands. One that follows another `asm` needs no mark.
  void mark_empty_asms() {
    size_t previous = 0;
    bool follows_asm = false;
    for (const Insn& insn : dumped_.insns) {
      if (insn.kind == Insn::Kind::EmptyAsm && !follows_asm) lines_[end_of_text(previous)].follows_empty_asm = true;
      const std::optional<size_t> line = line_for(insn);
      follows_asm = !line && (follows_asm || insn.kind == Insn::Kind::EmptyAsm || insn.kind == Insn::Kind::Asm);
      previous = line.value_or(previous);
    }
  }

  /// An insn may take several lines, of which one has its number. A line without one is from either neighbour.
  void note_lines(FunctionNotes& notes) const {
    std::vector<const Insn*> owners(lines_.size());
    for (const Insn& insn : dumped_.insns) {
      if (const std::optional<size_t> line = line_for(insn); line && insn.kind != Insn::Kind::Label)
        owners[*line] = &insn;
    }
    std::vector<const Insn*> next = owners;
    for (size_t i = next.size() - 1; i-- > 0;) next[i] = next[i] == nullptr ? next[i + 1] : next[i];
    const Insn nothing;
    const Insn* previous = &nothing;
    for (size_t i = 0; i < lines_.size(); ++i) {
      previous = owners[i] == nullptr ? previous : owners[i];
      if (owners[i] == nullptr && !lines_[i].is_instruction()) continue;
      note_line(lines_[i].number, *previous, next[i] == nullptr ? nothing : *next[i], notes);
    }
  }

 private:
  /// Records the facts for a line that comes from insn `a` or insn `b`, which may be the same.
  static void note_line(int line, const Insn& a, const Insn& b, FunctionNotes& notes) {
    if (a.is_spill && b.is_spill) notes.spill_lines.insert(line);
    if (a.is_volatile || b.is_volatile) notes.volatile_lines.insert(line);
    if ((a.is_volatile && a.has_unspec) || (b.is_volatile && b.has_unspec)) notes.fixed_lines.insert(line);
  }

  std::optional<size_t> line_for(const Insn& insn) const {
    const auto& known = insn.kind == Insn::Kind::Label ? label_lines_ : insn_lines_;
    const auto found = known.find(insn.number);
    return found == known.end() ? std::nullopt : std::optional(found->second);
  }

  /// The line after the text of the insn or label at a line. Directives after a label still belong to it, and so do
  /// further instructions and inner labels after an insn.
  size_t end_of_text(size_t first) const {
    const auto goes_on = [&](const AssemblyLine& line) {
      if (line.insn || line.is_address || line.code_label()) return false;
      if (lines_[first].insn) return line.is_instruction() || !line.label().empty();
      return line.is_directive() || !line.label().empty();
    };
    size_t end = first + 1;
    while (end + 1 < lines_.size() && goes_on(lines_[end])) ++end;
    return std::min(end, lines_.size() - 1);
  }

  const DumpedFunction& dumped_;
  std::span<AssemblyLine> lines_;
  absl::flat_hash_map<int, size_t> insn_lines_;
  absl::flat_hash_map<int, size_t> label_lines_;
};

/// The lines of each function, from its label through its `.size`.
absl::flat_hash_map<std::string_view, std::span<AssemblyLine>> lines_by_function(std::span<AssemblyLine> lines) {
  constexpr std::string_view kSize = "\t.size\t";
  absl::flat_hash_map<std::string_view, size_t> starts;
  absl::flat_hash_map<std::string_view, std::span<AssemblyLine>> found;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view text = lines[i].text;
    if (const std::string_view label = lines[i].label(); !label.empty()) starts.emplace(label, i);
    if (!text.starts_with(kSize)) continue;
    const auto start = starts.find(text.substr(kSize.size(), text.find(',') - kSize.size()));
    if (start != starts.end()) found.emplace(start->first, lines.subspan(start->second, i + 1 - start->second));
  }
  return found;
}

std::string text_of(std::span<AssemblyLine> lines) {
  std::string text;
  int number = 0;
  for (AssemblyLine& line : lines) {
    if (line.follows_empty_asm) {
      text += "#APP\n#NO_APP\n";
      number += 2;
    }
    if (line.is_address) continue;
    text.append(line.text) += '\n';
    line.number = ++number;
  }
  return text;
}

}  // namespace

Command dump_options(const std::string& file) { return {"-dp", "-fdump-rtl-final=" + file}; }

Annotated annotate(std::string_view assembly, std::string_view dump) {
  std::vector<AssemblyLine> lines;
  while (!assembly.empty()) {
    const size_t end = std::min(assembly.find('\n'), assembly.size());
    lines.push_back(line_of(assembly.substr(0, end)));
    assembly.remove_prefix(std::min(end + 1, assembly.size()));
  }
  const std::vector<DumpedFunction> functions = read_dump(dump);
  auto ranges = lines_by_function(lines);
  Annotated annotated{
      .assembly = {},
      .lists_all_functions = !functions.empty() || (dump.empty() && std::ranges::none_of(lines, is_numbered))};
  std::vector<Aligner> aligners;
  for (const DumpedFunction& dumped : functions) {
    Aligner& aligner = aligners.emplace_back(dumped, ranges[dumped.name]);
    const auto has = [&](Insn::Kind kind) {
      return std::ranges::find(dumped.insns, kind, &Insn::kind) != dumped.insns.end();
    };
    const bool is_lined_up = !dumped.insns.empty() && aligner.is_lined_up();
    if (is_lined_up) aligner.mark_empty_asms();
    annotated.functions.push_back(
        {.name = dumped.name,
         .is_lined_up = is_lined_up,
         .at_exit = dumped.at_exit,
         .globals = dumped.globals,
         .always_live = dumped.always_live,
         .calls = dumped.calls,
         .has_volatile = std::ranges::any_of(dumped.insns, &Insn::is_volatile),
         .has_vague_access = std::ranges::any_of(dumped.insns, &Insn::is_vague),
         .has_asm = has(Insn::Kind::Asm) || has(Insn::Kind::EmptyAsm),
         .has_unmarked_asm = dumped.insns.empty() || (!is_lined_up && has(Insn::Kind::EmptyAsm)),
         .has_throwing_insn = std::ranges::any_of(dumped.insns, &Insn::may_throw)});
  }
  annotated.assembly = text_of(lines);
  for (size_t i = 0; i < functions.size(); ++i) {
    if (annotated.functions[i].is_lined_up) aligners[i].note_lines(annotated.functions[i]);
  }
  return annotated;
}

}  // namespace whittle::toolchain::rtl
