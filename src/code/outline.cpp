#include "code/outline.hpp"

#include <absl/strings/numbers.h>

#include <ranges>

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::code {
namespace {

using Kind = Statement::Kind;

class Outliner {
 public:
  explicit Outliner(Module& module)
      : module_(module), statements_(module.source.statements), dialect_(module.target.isa->dialect) {}

  void run() {
    for (size_t i = 0; i < statements_.size(); ++i) survey(i);
    module_.literals = std::make_shared<Literals>(module_);
    for (size_t i = 0; i < statements_.size(); ++i) place(i);
    for (Function& function : module_.functions) {
      gather_steps(function);
      check_entries(function);
      claim_literals(function);
      function.spare_label = highest_label_ + 1;
      function.relax();
    }
    std::erase_if(module_.functions,
                  [](const Function& f) { return f.steps.empty() && f.unreadable.empty() && f.obstacle.empty(); });
  }

 private:
  void survey(size_t index) {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    if (statement.kind == Kind::Directive) survey_directive(statement);
    for (const Step& step : line.steps) {
      const auto callee = step.effect->target ? isa::symbol_name(step.effect->target) : std::nullopt;
      if (callee && step.link()) called_.insert(*callee);
    }
    if (unsigned number = 0; statement.kind == Kind::Label && absl::SimpleAtoi(statement.name, &number))
      highest_label_ = std::max(highest_label_, number);
    if (statement.kind == Kind::Label && std::exchange(is_marked_, false)) typed_.insert(statement.name);
    const bool defines = statement.is_one_of(dialect_.literal);
    if (statement.kind != Kind::Label &&
        (statement.kind != Kind::Directive || defines || !is_harmless(statement, dialect_)))
      note_references(index, defines);
  }

  /// If the statement `defines` its first name, that is no reference.
  void note_references(size_t index, bool defines) {
    const Statement& statement = statements_[index];
    const std::vector<std::string_view> words = names_in(statement.rest);
    for (const std::string_view word : words | std::views::drop(defines ? 1 : 0)) {
      if (is_digit(word[0]) && !word.ends_with('f') && !word.ends_with('b')) continue;
      const Term value = module_.symbols.resolve(word, index);
      const auto start = static_cast<size_t>(word.data() - statement.rest.data());
      const std::string_view after = trim(std::string_view(statement.rest).substr(start + word.size()));
      const bool has_offset = after.starts_with('+') ||
                              trim(std::string_view(statement.rest).substr(0, start)).ends_with('+') ||
                              (after.starts_with('-') && !leading(trim(after.substr(1)), is_digit).empty());
      for (const Term& part : value ? term::variables(value) : std::vector<Term>()) {
        const std::string label = isa::symbol_name(part).value_or("");
        module_.references[label].push_back(index);
        if (has_offset || part != value) offset_references_[label].push_back(index);
      }
    }
  }

  void survey_directive(const Statement& statement) {
    const std::string& name = statement.name;
    if (name == ".include") includes_ = true;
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
    const bool is_local = is_local_label(label);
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
    if (label && !module_.literals->pooled.contains(index) && starts_function(*label, open())) {
      // Two labels in a row name one function.
      const bool is_empty = open() != nullptr && std::ranges::none_of(open()->statements, [&](size_t i) {
                              return statements_[i].kind == Kind::Instruction;
                            });
      if (!is_empty || typed_.contains(*label) != typed_.contains(open()->name)) {
        open_[line.section] = functions.size();
        Function& added = functions.emplace_back();
        added.name = *label;
        added.isa = line.isa;
        added.where = statement.where;
      }
    }
    if (open() == nullptr) return;
    open()->statements.push_back(index);
    const bool ends = statement.name == ".size" || statement.is_one_of(dialect_.function_end);
    if (ends && leading(statement.rest, isa::is_symbol_character) == open()->name) open_.erase(line.section);
  }

  std::string obstacle_at(const Function& function, size_t index) const {
    const Statement& statement = statements_[index];
    const std::string& known = module_.lines[index].obstacle;
    if (!known.empty() || statement.kind != Kind::Directive || is_harmless(statement, dialect_) ||
        state_entered(statement, *function.isa))
      return known;
    const bool is_pool = module_.literals->pooled.contains(index) || statement.is_one_of(dialect_.pool);
    if (is_pool && !function.steps.empty() && function.steps.back().never_passes()) return "";
    return fmt::format("the directive '{}' stands among its instructions", statement.name);
  }

  bool names_weak_number(size_t index) const {
    return std::ranges::any_of(names_in(statements_[index].rest), [&](std::string_view word) {
      const Term value = module_.symbols.is_weak(word) ? module_.symbols.resolve(word, index) : Term();
      return value && value.is_const();
    });
  }

  void gather_steps(Function& function) const {
    std::string pending;  // What would be an obstacle if more instructions followed.
    for (const size_t index : function.statements) {
      const Statement& statement = statements_[index];
      const Line& line = module_.lines[index];
      const std::optional<std::string> label = module_.symbols.label_at(index);
      if (label && !module_.literals->pooled.contains(index)) function.labels[*label] = function.steps.size();
      if (function.unreadable.empty()) function.unreadable = line.unreadable;
      if (pending.empty()) pending = obstacle_at(function, index);
      if (statement.kind != Kind::Instruction) continue;
      if (function.obstacle.empty()) function.obstacle = pending;
      add_instruction(function, index);
    }
    if (includes_) function.obstacle = "the file has an .include, which whittle does not follow";
    const auto marks = [&](size_t mark) {
      return mark > function.statements.front() && mark <= function.statements.back();
    };
    if (std::ranges::any_of(module_.source.skip_marks, marks)) function.protection = "it is marked 'whittle: skip'";
    function.is_weak = std::ranges::any_of(
        function.labels, [&](const auto& label) { return label.second == 0 && module_.symbols.is_weak(label.first); });
  }

  void add_instruction(Function& function, size_t index) const {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    if (function.steps.empty()) function.isa = line.isa;
    if (function.isa != line.isa) function.obstacle = "it changes state between its instructions";
    if (!line.protection.empty()) function.protection = line.protection;
    if (statement.is_inline) function.protection = "it holds inline assembly";
    if (names_weak_number(index)) function.obstacle = "it uses a weak number, which another file may define instead";
    for (const Step& step : line.steps) note_step(function, step, index);
    // Only the first instruction of a macro lands in a slot.
    if (line.steps.size() > 1 && !function.steps.empty() && function.steps.back().effect->has_slot)
      function.is_rigid = true;
    function.steps.insert(function.steps.end(), line.steps.begin(), line.steps.end());
  }

  void note_step(Function& function, const Step& step, size_t index) const {
    const isa::Effect& effect = *step.effect;
    const isa::Isa& isa = *function.isa;
    const Term place = isa::symbol(Symbols::place_of(index), isa.word);
    if (effect.target && term::mentions(effect.target, place))
      function.labels[Symbols::place_of(index)] = function.steps.size();
    if (effect.target && (term::mentions(effect.target, place) ||
                          (effect.target.is(term::Op::Add) && isa::symbol_name(effect.target[0])))) {
      function.is_rigid = true;
      if (isa.has_short_forms()) function.obstacle = "it branches by a count of bytes, which the assembler may change";
    }
    const auto is_own_address = [&](const Term& value) {
      return value && (term::mentions(value, isa.pc) || term::mentions(value, place));
    };
    const auto loads_by_distance = [&](const isa::Access& access) {
      return is_own_address(access.address) || is_own_address(access.value);
    };
    if (std::ranges::any_of(effect.accesses, loads_by_distance) ||
        (effect.target && term::mentions(effect.target, isa.pc) && effect.reads.any()))
      function.obstacle = "it reaches a table or a literal by its own address";
    for (const auto& [reg, value] : effect.writes) {
      if (isa.hardware_loop && reg == isa.hardware_loop->end) function.obstacle = "it has a hardware loop";
      if (effect.target || !is_own_address(value)) continue;
      function.protection = "it computes with its own address";
      if (reg == module_.target.abi.link) function.obstacle = "it makes a return address by hand";
    }
  }

  void claim_literals(Function& function) const {
    function.literals = module_.literals;
    const auto is_own = [&](size_t use) { return std::ranges::binary_search(function.statements, use); };
    for (const std::string& label : function.symbols()) {
      const auto literal = module_.literals->by_label.find(label);
      if (literal != module_.literals->by_label.end() && literal->second.is_removable &&
          module_.references.contains(label) && std::ranges::all_of(module_.references.at(label), is_own))
        function.own_literals.insert(label);
    }
  }

  /// Only the function's own jumps may know of the labels within it.
  void check_entries(Function& function) const {
    const auto is_own_jump = [&](size_t index) {
      return std::ranges::binary_search(function.statements, index) &&
             std::ranges::any_of(module_.lines[index].steps,
                                 [](const Step& step) { return bool{step.effect->target}; });
    };
    const auto is_foreign = [&](size_t index) {
      return !is_own_jump(index) && !module_.lines[index].section.starts_with(".debug");
    };
    const auto has_foreign = [&](const auto& references, const std::string& label) {
      return references.contains(label) && std::ranges::any_of(references.at(label), is_foreign);
    };
    for (const auto& [label, step] : function.labels) {
      if (step == function.steps.size() || !function.obstacle.empty()) continue;
      if (has_foreign(step == 0 ? offset_references_ : module_.references, label) ||
          (step > 0 && module_.globals.contains(label))) {
        function.obstacle = fmt::format("its label {} can be reached from elsewhere, as by a jump table",
                                        label.substr(0, label.find('^')));
      }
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
  std::map<std::string, size_t> open_;  ///< Per section, the function that its next statement belongs to.
  std::map<std::string, std::vector<size_t>> offset_references_;  ///< Those that add something to the label.
  unsigned highest_label_ = 0;                                    ///< Of the numbered ones.
  bool includes_ = false;
  bool is_marked_ = false;  ///< Whether a directive has said that the next label is a function.
};

}  // namespace

void outline(Module& module) { Outliner(module).run(); }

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

}  // namespace whittle::code
