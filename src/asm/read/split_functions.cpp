#include "asm/read/split_functions.hpp"

#include <absl/strings/numbers.h>

#include <ranges>

#include "asm/read/body.hpp"
#include "asm/read/literals.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

using Kind = Statement::Kind;

class FunctionSplitter {
 public:
  explicit FunctionSplitter(Module& module)
      : module_(module), statements_(module.source.statements), dialect_(module.target.isa->dialect) {}

  void run() {
    for (size_t i = 0; i < statements_.size(); ++i) scan(i);
    module_.literals = std::make_shared<ir::Literals>(read_literals(module_));
    for (size_t i = 0; i < statements_.size(); ++i) place(i);
    for (Function& function : module_.functions) {
      function.literals = module_.literals;
      read_body(module_, function);
      if (!module_.source.doubt.empty()) function.obstacle = module_.source.doubt;
      protect(function);
      claim_literals(function);
      function.spare_label = highest_label_ + 1;
      function.relax();
    }
    std::erase_if(module_.functions, [](const Function& f) {
      return std::ranges::all_of(f.insns, &Instruction::is_fence) && f.unreadable.empty() && f.obstacle.empty();
    });
  }

 private:
  void scan(size_t index) {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    if (statement.kind == Kind::Directive) scan_directive(statement);
    for (const Instruction& insn : line.insns) {
      const auto callee = insn.effect->target ? isa::symbol_name(insn.effect->target) : std::nullopt;
      if (callee && insn.link()) called_.insert(*callee);
      const auto is_suffix = [&](const std::string& suffix) { return statement.rest.ends_with(suffix); };
      if (callee && std::ranges::any_of(dialect_.call_suffixes, is_suffix)) interposable_.insert(*callee);
    }
    if (unsigned number = 0; statement.kind == Kind::Label && absl::SimpleAtoi(statement.name, &number))
      highest_label_ = std::max(highest_label_, number);
    if (statement.kind == Kind::Label && std::exchange(is_marked_, false)) typed_.insert(statement.name);
    if (const std::optional<std::string> label = module_.symbols.label_at(index); label && !line.is_debug)
      module_.labels.emplace(*label, index);
    const bool defines = statement.is_one_of(dialect_.literal);
    if (statement.kind == Kind::Label || (line.is_harmless && !defines)) return;
    if (line.is_debug) {
      note_debug_names(index);
    } else {
      note_references(index, defines);
    }
  }

  void note_debug_names(size_t index) {
    const Statement& statement = statements_[index];
    const bool advances =
        module_.lines[index].section.ends_with("_frame") && statements_[index - 1].text() == ".byte 0x4";
    if (advances && names_in(statement.rest).size() == 2)
      module_.frame_advances.emplace(names_in(statement.rest)[0], index);
    for (const std::string_view word : names_in(statement.rest)) {
      if (!is_digit(word[0])) module_.debug_names.emplace(word);
    }
  }

  /// If the statement `defines` its first name, that is no reference.
  void note_references(size_t index, bool defines) {
    const Statement& statement = statements_[index];
    const std::vector<std::string_view> words = names_in(statement.rest);
    for (const std::string_view word : words | std::views::drop(defines ? 1 : 0)) {
      if (!is_symbol_word(word)) continue;
      const Term value = module_.symbols.resolve(word, index);
      const auto start = static_cast<size_t>(word.data() - statement.rest.data());
      const std::string_view after = trim(std::string_view(statement.rest).substr(start + word.size()));
      // A code pointer may have a mode bit set, as in `.word f+1` for Thumb.
      const bool adds_state =
          after == "+1" && module_.target.isa->state_mask() != 0 && statement.kind == Kind::Directive;
      const bool has_offset = (after.starts_with('+') && !adds_state) ||
                              trim(std::string_view(statement.rest).substr(0, start)).ends_with('+') ||
                              (after.starts_with('-') && !leading(trim(after.substr(1)), is_digit).empty());
      for (const Term& part : value ? term::variables(value) : std::vector<Term>()) {
        const std::string label = isa::symbol_name(part).value_or("");
        module_.references[label].push_back(index);
        if (has_offset || part != value) module_.offset_references.emplace(label, index);
      }
    }
  }

  void scan_directive(const Statement& statement) {
    const std::string& name = statement.name;

    if (statement.is_one_of(dialect_.function_mark)) is_marked_ = true;
    if (name == ".globl" || name == ".global" || name == ".weak") {
      for (const std::string& symbol : statement.arguments()) module_.globals.insert(symbol);
    }
    const std::string first(leading(statement.rest, isa::is_symbol_character));
    if (name == ".type")
      (lower(statement.rest.substr(first.size())).find("func") == std::string::npos ? objects_ : typed_).insert(first);
    if (statement.is_one_of(dialect_.function_start)) typed_.insert(first);
    if (name == ".size" || statement.is_one_of(dialect_.function_end)) ended_.insert(first);
  }

  bool starts_function(const std::string& label, const Function* open) const {
    if (objects_.contains(label)) return false;
    const std::optional<std::regex>& pattern = module_.target.abi.function_labels;
    if (typed_.contains(label) || (pattern && matches(label, *pattern))) return true;
    const bool is_local = ir::is_local_label(label);
    if (open == nullptr) return !is_local;
    return !ended_.contains(open->name) && (module_.globals.contains(label) || (called_.contains(label) && !is_local));
  }

  void place(size_t index) {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    if (!line.is_code) return;
    std::vector<Function>& functions = module_.functions;
    const auto open = [&] { return open_.contains(line.section) ? &functions[open_.at(line.section)] : nullptr; };
    const std::optional<std::string> label = module_.symbols.label_at(index);
    if (label && !defined_.insert(*label).second && line.obstacle.empty() && statement.kind == Kind::Label) {
      fail_at(statement.where, "'{}' is defined twice", *label);
    }
    const size_t suffix = label ? label->find(".cold") : std::string::npos;
    if (const auto whole =
            label && suffix != std::string::npos ? started_.find(label->substr(0, suffix)) : started_.end();
        whole != started_.end()) {
      open_[line.section] = whole->second;
    } else if (label && !module_.literals->pooled.contains(index) && starts_function(*label, open())) {
      start_function(*label, index);
    }
    if (open() == nullptr) return;
    open()->statements.push_back(index);
    if (statement.kind == Kind::Instruction) filled_.insert(open_.at(line.section));
    const bool ends = statement.name == ".size" || statement.is_one_of(dialect_.function_end);
    const std::string_view ended = ends ? leading(statement.rest, isa::is_symbol_character) : "";
    if (ended == open()->name || ended.starts_with(open()->name + ".cold")) open_.erase(line.section);
  }

  void start_function(const std::string& label, size_t index) {
    const Line& line = module_.lines[index];
    std::vector<Function>& functions = module_.functions;
    // Two labels in a row name one function.
    const auto open = open_.find(line.section);
    if (open != open_.end() && !filled_.contains(open->second) &&
        typed_.contains(label) == typed_.contains(functions[open->second].name))
      return;
    started_[label] = open_[line.section] = functions.size();
    Function& added = functions.emplace_back();
    added.name = label;
    added.isa = line.isa;
    added.where = statements_[index].where;
  }

  void protect(Function& function) const {
    const std::vector<size_t>& marks = module_.source.skip_marks;
    const auto mark = std::ranges::upper_bound(marks, function.statements.front());
    if (statements_[function.statements.front()].is_inline) function.protection = "it is written in inline assembly";
    if (mark != marks.end() && *mark <= function.statements.back())
      function.protection = "it is marked 'whittle: skip'";
    function.is_weak = std::ranges::any_of(function.labels, [&](const auto& label) {
      return label.second == 0 && (module_.symbols.is_weak(label.first) || interposable_.contains(label.first));
    });
  }

  void claim_literals(Function& function) const {
    const auto is_own = [&](size_t use) { return std::ranges::binary_search(function.statements, use); };
    for (const std::string& label : function.symbols()) {
      const auto literal = module_.literals->by_label.find(label);
      const auto is_expanded = [&](size_t index) {
        return statements_[index].is_expanded || statements_[index].is_inline;
      };
      if (literal != module_.literals->by_label.end() && literal->second.is_removable &&
          std::ranges::none_of(literal->second.statements, is_expanded) && module_.references.contains(label) &&
          std::ranges::all_of(module_.references.at(label), is_own))
        function.own_literals.insert(label);
    }
  }

  Module& module_;
  const std::vector<Statement>& statements_;
  const isa::Dialect& dialect_;
  std::set<std::string> typed_;
  std::set<std::string> objects_;
  std::set<std::string> ended_;
  std::set<std::string> called_;

  std::set<std::string> defined_;
  std::map<std::string, size_t> started_;  ///< The functions by name. `f.cold` is a part of `f`.
  std::set<size_t> filled_;                ///< The functions that have an instruction.
  std::map<std::string, size_t> open_;     ///< Per section, the function that its next statement belongs to.
  std::set<std::string> interposable_;     ///< The functions that are called through the PLT or GOT.
  unsigned highest_label_ = 0;             ///< Of the numbered ones.

  bool is_marked_ = false;  ///< Whether a directive has said that the next label is a function.
};

}  // namespace

void split_functions(Module& module) { FunctionSplitter(module).run(); }

bool is_symbol_word(std::string_view word) {
  const std::string_view rest = word.substr(leading(word, is_digit).size());
  return rest.size() == word.size() || rest == "f" || rest == "b";
}

std::vector<std::string_view> names_in(std::string_view text) {
  std::vector<std::string_view> names;
  text = text.substr(0, text.find('"'));
  while (!text.empty()) {
    const std::string_view name = leading(text, isa::is_symbol_character);
    if (!name.empty()) names.push_back(name);
    text.remove_prefix(std::max<size_t>(1, name.size()));
  }
  return names;
}

}  // namespace whittle::assembly
