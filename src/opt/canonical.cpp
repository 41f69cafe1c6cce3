#include "opt/canonical.hpp"

#include <absl/strings/str_join.h>

#include <bit>
#include <sstream>

#include "ir/own_literals.hpp"
#include "isa/expression.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using term::Term;

/// The flags of an instruction that a version keeps.
constexpr std::array kFlags{
    &ir::Instruction::is_pinned,   &ir::Instruction::is_glued,   &ir::Instruction::is_spill,
    &ir::Instruction::is_volatile, &ir::Instruction::is_fixed,   &ir::Instruction::is_deliberate,
    &ir::Instruction::is_far,      &ir::Instruction::is_aligned, &ir::Instruction::is_padded};

/// What an encoded argument is.
enum ArgumentKind : uint8_t { kPlainArgument, kOldOperand, kOldLabel, kNewLabel, kOldLabelPlus };

template <typename... Words>
void put(std::string& text, const Words&... words) {
  (fmt::format_to(std::back_inserter(text), "{} ", words), ...);
}

template <typename Number = size_t>
Number take(std::istream& text) {
  uint64_t number = 0;
  text >> number;
  return static_cast<Number>(number);
}

uint64_t hash_or_zero(const Term& value) { return value ? value.hash() : 0; }

std::string members_of(const isa::RegSet& set) { return fmt::format("{{{}}}", fmt::join(isa::members(set), ",")); }

/// The entries of a map by callee that are for one of `names`.
template <typename Map>
Map only(const Map& all, const std::map<std::string, std::string>& names) {
  Map kept;
  for (const auto& [name, canonical] : names) {
    if (const auto entry = all.find(name); entry != all.end()) kept.emplace(canonical, entry->second);
  }
  return kept;
}

void put_contract(std::string& text, const analysis::Contract& contract) {
  put(text, static_cast<int>(contract.unknowns), members_of(contract.results), members_of(contract.at_return),
      members_of(contract.reserved), contract.may_have_volatile_slots, contract.has_plain_memory);
  for (const Term& value : contract.entry) put(text, value.hash());
  for (const auto& callees : {contract.callees, contract.summaries}) {
    put(text, "callees");
    for (const auto& [id, callee] : callees ? *callees : analysis::Callees()) {
      put(text, static_cast<int>(id.kind), id.name);
      for (const isa::RegSet& set : {callee.reads, callee.clobbers, callee.passes, callee.globals, callee.diverges})
        put(text, members_of(set));
    }
  }
  for (const auto& [name, registers] : contract.unpromised) put(text, name, members_of(registers));
}

void put_facts(std::string& text, const ir::CompilerFacts& facts) {
  put(text, "facts", members_of(facts.at_return), members_of(facts.globals), members_of(facts.always_live),
      facts.has_frame_pointer, facts.calls_returns_twice, facts.has_volatile, facts.has_only_plain_accesses);
  for (const auto& [name, call] : facts.calls)
    put(text, name, members_of(call.reads), members_of(call.results), call.never_returns);
}

}  // namespace

CanonicalFunction::CanonicalFunction(const ir::Function& original, analysis::Contract contract)
    : original_(original), function_(original), contract_(std::move(contract)) {
  function_.spare_label = 1;
  rename_code();
  rename_entries();
  rename_literals();
  narrow_contract();
  index();
}

const std::string& CanonicalFunction::rename(const std::string& name) {
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  std::string canonical = name;
  if (isa::is_unknown_relocation(name)) {
    // Such as "%gp_rel .LC7 #5ad3": the operator, its symbols, and a hash of its operand.
    const std::vector<std::string> words = split(name, " ");
    canonical = words[0];
    for (size_t i = 1; i + 1 < words.size(); ++i) canonical += ' ' + rename(words[i]);
    canonical += fmt::format(" #{}", met_.size());
  } else if (!name.empty() && name != "." && ir::is_local_label(name)) {
    const bool is_implied = ir::is_implied_label(name);
    canonical =
        fmt::format("{}{}{}", is_implied ? ".^" : ".L", met_.size(), !is_implied && contains(name, '^') ? "^" : "");
  }
  numbers_[canonical] = met_.size();
  met_.push_back(name);
  return names_[name] = std::move(canonical);
}

Term CanonicalFunction::rename(const Term& value) {
  if (!value) return value;
  return term::Substitution([&](const Term& part) {
    return isa::symbol_name(part) ? isa::symbol(rename(part.name()), part.width()) : part;
  })(value);
}

std::set<std::string> CanonicalFunction::rename(const std::set<std::string>& names) {
  std::set<std::string> renamed;
  for (const std::string& name : names) renamed.insert(rename(name));
  return renamed;
}

void CanonicalFunction::rename_code() {
  for (ir::Instruction& insn : function_.insns) {
    isa::Instruction& instruction = insn.instruction;
    if (!instruction.has_symbol() && !instruction.place) continue;
    for (isa::Argument& argument : instruction.arguments) {
      if (argument.symbolic)
        argument.symbolic = std::make_shared<isa::Symbolic>(
            isa::Symbolic{.value = rename(argument.symbolic->value), .text = argument.symbolic->text});
    }
    instruction.place = rename(instruction.place);
    insn.effect = shared_effect_of(instruction);
  }
  // Labels that nothing names, such as those of debug information, are left out.
  std::vector<std::pair<size_t, std::string>> labels;
  for (const auto& [label, index] : original_.labels) {
    if (names_.contains(label) || original_.entries->names(label) || label == original_.name ||
        !ir::is_local_label(label))
      labels.emplace_back(index, label);
  }
  std::ranges::sort(labels);
  function_.labels.clear();
  for (const auto& [index, label] : labels) function_.labels[rename(label)] = index;
  function_.name = rename(original_.name);
}

void CanonicalFunction::rename_entries() {
  ir::Entries entries = *original_.entries;
  for (ir::Table& table : entries.tables) {
    table.label = rename(table.label);
    for (ir::Table::Datum& datum : table.data) datum.value = rename(datum.value);
    table.targets = rename(table.targets);
    const auto& all = original_.entries->tables;
    table.text = std::to_string(std::ranges::find(all, table.text, &ir::Table::text) - all.begin());
  }
  for (auto& [statement, label] : entries.landings) label = rename(label);
  entries.loose = rename(entries.loose);
  entries.named = rename(entries.named);
  function_.entries = std::make_shared<ir::Entries>(std::move(entries));
}

void CanonicalFunction::rename_literals() {
  const ir::Literals& all = *original_.literals;
  ir::Literals own(*original_.isa);
  // A literal may be the address of another, so the names grow as this goes.
  for (size_t next = 0; next < met_.size(); ++next) {  // NOLINT(modernize-loop-convert)
    const auto literal = all.by_label.find(met_[next]);
    if (literal == all.by_label.end()) continue;
    ir::Literals::Literal& renamed = own.by_label[rename(literal->first)] = literal->second;
    for (Term& byte : renamed.bytes) byte = rename(byte);
    if (all.pooled.contains(renamed.statements[0])) own.pooled.insert(renamed.statements[0]);
  }
  function_.literals = std::make_shared<ir::Literals>(std::move(own));
  function_.own_literals = rename(original_.own_literals);
}

void CanonicalFunction::narrow_contract() {
  rename(std::string());
  for (std::shared_ptr<const analysis::Callees>* callees : {&contract_.callees, &contract_.summaries}) {
    if (!*callees) continue;
    analysis::Callees own = only(**callees, names_);
    for (const auto kind : {analysis::CalleeId::Kind::External, analysis::CalleeId::Kind::Custom})
      own[kind] = (*callees)->at(kind);
    *callees = std::make_shared<analysis::Callees>(std::move(own));
  }
  contract_.unpromised = only(contract_.unpromised, names_);
  if (!function_.facts) return;
  ir::CompilerFacts facts = *function_.facts;
  facts.calls = only(facts.calls, names_);
  function_.facts = std::make_shared<ir::CompilerFacts>(std::move(facts));
}

void CanonicalFunction::index() {
  for (size_t index = 0; index < function_.insns.size(); ++index) {
    statements_.push_back(function_.insns[index].statement);
    const isa::Arguments& arguments = function_.insns[index].instruction.arguments;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i].symbolic) operands_.try_emplace(arguments[i].symbolic->value, index, i);
    }
  }
  const std::set<size_t>& islands = function_.entries->islands;
  statements_.insert(statements_.end(), islands.begin(), islands.end());
  std::ranges::sort(statements_);
  statements_.erase(std::ranges::unique(statements_).begin(), statements_.end());
}

/// Only the order of statements counts, and not how many lines of debug information lie between them.
size_t CanonicalFunction::rank_of(size_t statement) const {
  return static_cast<size_t>(std::ranges::lower_bound(statements_, statement) - statements_.begin());
}

std::string CanonicalFunction::key() const {
  std::string text = encode(function_);
  put(text, function_.isa->state, function_.is_rigid, function_.is_weak, function_.name);
  for (const auto& [name, number] : numbers_) put(text, name, number);
  for (const ir::Instruction& insn : function_.insns) {
    const isa::Instruction& instruction = insn.instruction;
    if (instruction.form->is_invented || instruction.place) {
      put(text, instruction.form->mnemonic, instruction.bytes(), hash_or_zero(instruction.place),
          members_of(insn.effect->reads), members_of(insn.effect->written), static_cast<int>(insn.effect->event),
          hash_or_zero(insn.effect->target));
    }
    for (const isa::Argument& argument : instruction.arguments) {
      if (argument.symbolic) put(text, argument.symbolic->value.hash());
    }
  }
  const ir::Entries& entries = *function_.entries;
  for (const ir::Table& table : entries.tables) {
    put(text, "table", table.label, absl::StrJoin(table.targets, ","), table.text, table.alignment,
        table.is_among_code ? rank_of(table.follows) : 0, table.is_among_code, table.is_closed, table.is_private);
    for (const ir::Table::Datum& datum : table.data) put(text, hash_or_zero(datum.value), datum.bytes);
  }
  put(text, "named", absl::StrJoin(entries.named, ","), "loose", absl::StrJoin(entries.loose, ","));
  for (const auto& [statement, label] : entries.landings) put(text, "landing", rank_of(statement), label);
  for (const size_t statement : entries.dead_ends) put(text, "end", rank_of(statement));
  for (const auto& [statement, first] : entries.leads) put(text, "lead", rank_of(statement), rank_of(first));
  for (const size_t statement : entries.islands) put(text, "data", rank_of(statement));
  for (const auto& [label, literal] : function_.literals->by_label) {
    const size_t statement = literal.statements[0];
    put(text, "literal", label, literal.alignment, literal.statements.size(), literal.is_removable,
        function_.literals->pooled.contains(statement), function_.own_literals.contains(label),
        entries.islands.contains(statement) ? rank_of(statement) + 1 : 0);
    for (const Term& byte : literal.bytes) put(text, hash_or_zero(byte));
  }
  if (function_.facts) put_facts(text, *function_.facts);
  put_contract(text, contract_);
  return text;
}

std::string CanonicalFunction::encode(const ir::Function& version) const {
  std::string text;
  put(text, version.spare_label, version.labels.size());
  for (const auto& [label, index] : version.labels) {
    const auto number = version.new_labels.find(label);
    if (number == version.new_labels.end())
      put(text, +kOldLabel, numbers_.at(label), index);
    else
      put(text, +kNewLabel, number->second, index);
  }
  put(text, version.insns.size());
  for (const ir::Instruction& insn : version.insns) write_instruction(text, insn);
  return text;
}

void CanonicalFunction::write_instruction(std::string& text, const ir::Instruction& insn) const {
  const isa::Instruction& instruction = insn.instruction;
  // Only an instruction of the original can have an invented form, or know its own address.
  size_t model = 0;
  if (instruction.form->is_invented || instruction.place) {
    const auto is_model = [&](const ir::Instruction& old) {
      return old.instruction.form == instruction.form && old.instruction.place == instruction.place;
    };
    const auto near = std::ranges::lower_bound(function_.insns, insn.statement, {}, &ir::Instruction::statement);
    auto found = std::find_if(near, function_.insns.end(), is_model);
    if (found == function_.insns.end()) found = std::ranges::find_if(function_.insns, is_model);
    if (found == function_.insns.end()) throw Unsupported("its new code has an instruction that is not of its machine");
    model = static_cast<size_t>(found - function_.insns.begin()) + 1;
  }
  unsigned flags = 0;
  for (const auto flag : kFlags) flags = (flags << 1) | (insn.*flag ? 1 : 0);
  put(text, model, model == 0 ? instruction.form->number : 0,
      instruction.short_form == nullptr ? 0 : instruction.short_form->number + 1, instruction.is_long ? 1 : 0,
      rank_of(insn.statement), flags, insn.share ? *insn.share + 1 : 0,
      insn.probability ? std::bit_cast<uint64_t>(*insn.probability) + 1 : 0, instruction.arguments.size());
  for (const isa::Argument& argument : instruction.arguments) write_argument(text, argument);
}

void CanonicalFunction::write_argument(std::string& text, const isa::Argument& argument) const {
  const std::string label = argument.symbolic ? isa::symbol_name(argument.symbolic->value).value_or("") : "";
  if (!argument.symbolic) {
    put(text, +kPlainArgument, argument.value);
  } else if (const auto old = operands_.find(argument.symbolic->value); old != operands_.end()) {
    put(text, +kOldOperand, old->second.first, old->second.second);
  } else if (!label.empty() && numbers_.contains(label)) {
    put(text, +kOldLabel, numbers_.at(label));
  } else if (const std::string_view number = leading(label, is_digit); !number.empty()) {
    put(text, +kNewLabel, number);
  } else if (const auto sum = ir::label_plus(argument.symbolic->value); sum && numbers_.contains(sum->first)) {
    put(text, +kOldLabelPlus, numbers_.at(sum->first), sum->second);
  } else {
    throw Unsupported("its new code has an operand that the old lacks");
  }
}

ir::Function CanonicalFunction::decode(const std::string& text) const {
  std::istringstream words(text);
  ir::Function version = original_.without_code();
  const auto spare_label = take<unsigned>(words);
  for (size_t count = take(words); count > 0; --count) {
    const bool is_new = take(words) == kNewLabel;
    const auto number = take<unsigned>(words);
    version.spare_label = original_.spare_label + number - 1;
    if (is_new)
      version.add_label(take(words));
    else
      version.labels[met_.at(number)] = take(words);
  }
  for (const std::string& label : original_.entry_labels()) {
    if (!names_.contains(label)) version.labels[label] = 0;
  }
  version.spare_label = original_.spare_label + spare_label - 1;
  const size_t count = take(words);
  version.insns.reserve(count);
  while (version.insns.size() < count) version.insns.push_back(read_instruction(words, version));
  return version;
}

ir::Instruction CanonicalFunction::read_instruction(std::istream& text, const ir::Function& version) const {
  const isa::Isa& isa = *original_.isa;
  const size_t model = take(text);
  const size_t form = take(text);
  isa::Instruction instruction = model == 0 ? isa::Instruction{.form = &isa.form(static_cast<uint32_t>(form))}
                                            : original_.insns.at(model - 1).instruction;
  const size_t short_form = take(text);
  instruction.short_form = short_form == 0 ? nullptr : &isa.form(static_cast<uint32_t>(short_form - 1));
  instruction.is_long = take(text) != 0;
  const size_t statement = statements_.at(take(text));
  size_t flags = take(text);
  const size_t share = take(text);
  const size_t probability = take(text);
  instruction.arguments.assign(take(text), {});
  for (isa::Argument& argument : instruction.arguments) {
    const size_t kind = take(text);
    const size_t number = take(text);
    if (kind == kPlainArgument) argument.value = number;
    if (kind == kOldOperand) argument = original_.insns.at(number).instruction.arguments.at(take(text));
    if (kind == kOldLabel) argument.symbolic = version.operand_for(met_.at(number), version.insns.size());
    if (kind == kOldLabelPlus) argument.symbolic = isa::symbolic(met_.at(number), isa.word, take<term::Bits>(text));
    if (kind == kNewLabel)
      argument.symbolic = version.operand_for(ir::new_label(original_.spare_label + number - 1), version.insns.size());
  }
  ir::Instruction insn(std::move(instruction), statement);
  for (const auto flag : std::views::reverse(kFlags)) insn.*flag = (std::exchange(flags, flags >> 1) & 1) != 0;
  if (share != 0) insn.share = share - 1;
  if (probability != 0) insn.probability = std::bit_cast<double>(uint64_t{probability - 1});
  return insn;
}

}  // namespace whittle::opt
