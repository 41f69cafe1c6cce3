#include "elf/scanner.hpp"

#include "elf/inline_tables.hpp"
#include "ir/function.hpp"
#include "support/extent.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::elf {
namespace {

using data::Tracker;
using Use = Tracker::Use;

class FunctionScanner {
 public:
  FunctionScanner(Scanned& program, const Section& section, std::string name, std::span<const Item> items)
      : program_(program),
        section_(section),
        name_(std::move(name)),
        isa_(*program.layout.target.isa),
        start_(items.front().address),
        end_(items.back().end()),
        inline_tables_(inline_tables(program.layout.object, section, items)) {
    for (const Item& item : items) {
      if (!item.instruction) continue;
      insn_at_[item.address] = items_.size();
      items_.push_back(&item);
    }
  }

  void run() {
    for (size_t index = 0; index < items_.size(); ++index) add_insn(index);
    for (size_t index = 0; index < items_.size(); ++index) find_table_after(index);
    for (size_t index = 0; index < items_.size(); ++index) follow_inline_table(index);
    join_halves();
    std::map<isa::Reg, Term> entry;
    for (const auto& [reg, symbol] : program_.pointers) entry[reg] = term::constant(symbol->value, isa_.word);
    const auto literal = [&](const Term& address, unsigned bytes) { return literal_at(address, bytes); };
    // The cases of one table may lead to another.
    std::optional<Tracker> tracker;
    do tracker.emplace(program_.layout.target, insns_, entry, literal);
    while (find_tables(*tracker));
    find_suspects(*tracker);
    find_known_jumps(*tracker);
  }

 private:
  /// A placeholder symbol for a number, so that the tracker's terms show where the number flows.
  Term marked(std::string_view what, size_t index, Bits value) {
    const Term symbol = isa::symbol(fmt::format("{} {}", what, index), isa_.word);
    marks_[symbol] = value;
    return symbol;
  }
  Bits value_of(const Term& value) const {
    return term::evaluate(value, [&](const Term& symbol) { return marks_.contains(symbol) ? marks_.at(symbol) : 0; });
  }

  static bool makes_constant(const isa::Effect& effect) {
    return std::ranges::any_of(effect.writes, [](const auto& write) { return write.second.is_const(); });
  }

  void add_insn(size_t index) {
    const Item& item = *items_[index];
    const ir::Instruction plain(*item.instruction, 0);
    isa::Instruction instruction = plain.unconditional();
    if (!plain.effect->target) mark_lower_part(index, instruction);
    instruction.place = marked("place", index, item.address);
    const bool follows_link = index > 0 && insns_.back().effect.written[program_.layout.target.abi.link] &&
                              insns_.back().effect.reads.none() && !insns_.back().effect.target;
    Tracker::Step& insn =
        insns_.emplace_back(Tracker::Step{.effect = effect_of(instruction),
                                          .is_predicated = bool{plain.effect->predicate},
                                          .is_call = plain.link() || (follows_link && plain.effect->target)});
    if (!insn.effect.target) {
      const auto lower = lower_parts_.find(index);
      insn.is_origin = lower == lower_parts_.end()
                           ? !makes_constant(insn.effect) || upper_value(index) || label_operand(*instruction.form)
                           : !lower->second.base || program_.pointers.contains(*lower->second.base);
      return;
    }
    const bool is_direct = label_operand(*instruction.form) && !insn.effect.touches_memory();
    const auto target = is_direct
                            ? insn_at_.find(instruction.arguments[label_operand(*instruction.form).value_or(0)].value)
                            : insn_at_.end();
    if (target != insn_at_.end()) insn.targets.push_back(target->second);
    insn.may_leave = insn.is_call || target == insn_at_.end();
  }

  /// An instruction that adds an operand to a register, or to nothing, may hold the lower part of an address there.
  void mark_lower_part(size_t index, isa::Instruction& instruction) {
    const Term address = marked("lower", index, 0);
    for (const Field& field : fields_of(instruction, address)) {
      if (field.value != term::extract(address, 0, field.value.width())) continue;
      isa::Instruction symbolic = instruction;
      symbolic.arguments[field.operand] = {
          .symbolic = std::make_shared<isa::Symbolic>(isa::Symbolic{.value = field.value, .text = ""})};
      const isa::Effect effect = effect_of(symbolic);
      if (!effect.touches_memory() && effect.writes.size() != 1) return;
      const Term offset = term::sext(field.value, isa_.word);
      const Term base = (effect.touches_memory() ? effect.accesses[0].address : effect.writes[0].second) - offset;
      const std::optional<isa::Reg> reg = isa_.register_of(base);
      if (!reg && !base.is_zero()) return;
      marks_[address] = instruction.arguments[field.operand].value;
      const bool is_copy = reg && marks_[address] == 0 && !effect.touches_memory() && effect.writes[0].first != *reg;
      lower_parts_[index] = {.operand = field.operand,
                             .applied = field.applied,
                             .base = reg,
                             .offset = value_of(offset),
                             .is_copy = is_copy};
      if (!is_copy) instruction = std::move(symbolic);
      return;
    }
  }

  std::optional<Term> literal_at(const Term& address, unsigned bytes) const {
    const Section* const home = address.is_const() ? program_.layout.section_at(address.value(), section_) : nullptr;
    if (home == nullptr || !home->is_code || home->is_writable || !lies_within(address.value(), bytes, home->end()))
      return std::nullopt;
    return term::constant(program_.layout.object.number_at(*home, address.value(), bytes), 8 * bytes);
  }

  /// A table ends at the first entry that leads to none of the function's instructions, or at `end`. Says whether it
  /// has any.
  bool read_table(Addresses::Table table, const Section& home, Bits address, Bits end, bool is_signed,
                  const std::set<size_t>& jumps) {
    table.section = &section_;
    table.is_within_function = address >= start_ && address < end_;
    std::vector<size_t> cases;
    for (Bits at = address; at + table.entry_bytes <= end; at += table.entry_bytes) {
      Bits entry = program_.layout.object.number_at(home, at, table.entry_bytes);
      if (is_signed) entry = static_cast<Bits>(term::as_signed(entry, 8 * table.entry_bytes));
      const Bits target = ((entry * table.scale) + (table.is_relative ? address : 0)) & term::ones(isa_.word);
      const auto insn = insn_at_.find(target & ~isa_.state_mask());
      if (insn == insn_at_.end() || insn->second == 0) break;
      table.targets.push_back(target);
      cases.push_back(insn->second);
    }
    if (cases.empty()) return false;
    for (const size_t jump : jumps) insns_[jump].targets = cases;
    table_jumps_.insert(jumps.begin(), jumps.end());
    tables_[address] = std::move(table);
    return true;
  }

  /// For a call to a routine that jumps by the table after the call. The group of the spec's pattern that matches says
  /// whether the entries are unsigned bytes, signed bytes, unsigned halfwords or signed halfwords.
  void find_table_after(size_t index) {
    const Item& call = *items_[index];
    const std::optional<size_t> operand = label_operand(*call.instruction->form);
    if (!isa_.dialect.table_callees || !insns_[index].is_call || !operand || index + 1 == items_.size()) return;
    const data::Object* const callee = program_.map.object_at(call.instruction->arguments[*operand].value);
    std::smatch groups;
    if (callee == nullptr || !matches(callee->names[0], *isa_.dialect.table_callees) ||
        !std::regex_match(callee->names[0], groups, *isa_.dialect.table_callees))
      return;
    for (unsigned group = 1; group < std::min<size_t>(groups.size(), 5); ++group) {
      if (!groups[group].matched) continue;
      read_table({.entry_bytes = (group + 1) / 2, .scale = call.isa->granule, .is_relative = true}, section_,
                 call.end(), items_[index + 1]->address, group % 2 == 0, {index});
    }
  }

  void follow_inline_table(size_t jump) {
    const auto table = inline_tables_.find(items_[jump]->end());
    if (table == inline_tables_.end()) return;
    for (const Bits target : table->second.targets) insns_[jump].targets.push_back(insn_at_.at(target));
    table_jumps_.insert(jump);
  }

  /// Finds where one instruction sets a register and a later one replaces its upper half, with no way in between them.
  void join_halves() {
    std::set<size_t> joins;
    for (const Tracker::Step& insn : insns_) joins.insert(insn.targets.begin(), insn.targets.end());
    std::map<Reg, size_t> setters;
    for (size_t index = 0; index < insns_.size(); ++index) {
      if (joins.contains(index)) setters.clear();
      const isa::Effect& effect = insns_[index].effect;
      const auto setter = effect.writes.size() == 1 ? setters.find(effect.writes[0].first) : setters.end();
      if (setter != setters.end() && effect.writes[0].second.is(term::Op::Concat)) join(setter->second, index);
      for (const auto& [reg, value] : effect.writes) setters[reg] = index;
    }
  }

  /// Makes the second instruction the origin of a whole word, if a pair of relocations could give that.
  void join(size_t first, size_t second) {
    const Term low = upper_value(first);
    isa::Effect& effect = insns_[second].effect;
    const auto [reg, made] = effect.writes[0];
    const Term whole = low ? term::substitute(made, isa_.registers[reg].value, low) : made;
    if (!whole.is_const() || insns_[first].is_predicated != insns_[second].is_predicated) return;
    AddressCandidate candidate{.value = whole.value()};
    const Term address = isa::symbol("", isa_.word);
    for (const size_t index : {first, second}) {
      for (const Field& field : fields_of(*items_[index]->instruction, address)) {
        const unsigned width = field.value.width();
        if (field.value != term::extract(address, index == first ? 0 : isa_.word - width, width)) continue;
        candidate.operands[items_[index]->address] = {
            .operand = field.operand, .applied = field.applied, .address = whole.value()};
      }
    }
    if (candidate.operands.size() != 2) return;
    address_candidates_[second] = std::move(candidate);
    effect.writes[0].second = whole;
    effect.reads.reset(reg);
    insns_[first].is_origin = false;
    insns_[second].is_origin = true;
  }

  /// Returns whether it found new jump tables.
  bool find_tables(const Tracker& tracker) {
    std::map<Bits, std::set<size_t>> jumps;
    std::set<std::pair<size_t, Bits>> added;
    for (const Use& use : tracker.uses()) {
      if (use.kind == Use::Kind::Table && !insns_[use.step].is_call) jumps[value_of(use.track.value)].insert(use.step);
      if (use.kind == Use::Kind::Jump) added.emplace(use.step, value_of(use.track.value));
    }
    const size_t before = tables_.size();
    for (const auto& [address, insns] : jumps) {
      const Section* const home = program_.layout.section_at(address, section_);
      if (home == nullptr || home->is_writable || home->bytes.empty()) continue;
      const auto next = jumps.upper_bound(address);
      const Bits end = next == jumps.end() ? home->end() : std::min(next->first, home->end());
      // On a 64-bit machine, most tables have 32-bit entries. Read as 64 bits, two of those give no valid target.
      for (const unsigned bytes : {isa_.word / 8, std::min(isa_.word / 8, 4U)}) {
        const Addresses::Table table{.entry_bytes = bytes, .is_relative = added.contains({*insns.begin(), address})};
        if (read_table(table, *home, address, end, true, insns)) break;
      }
    }
    return tables_.size() > before;
  }

  void find_suspects(const Tracker& tracker) {
    for (const auto& [index, literal] : tracker.literals())
      address_candidates_[index] = {.value = literal.first.value(), .word = literal.second.value()};
    for (const bool are_copies : {false, true}) {
      for (const auto& [index, lower] : lower_parts_) {
        if (lower.is_copy == are_copies) find_upper_part(tracker, index, lower);
      }
    }
    Findings& found = program_.functions[name_];
    for (const Use& use : tracker.uses()) note_use(use);
    for (size_t index = 0; index + 1 < insns_.size(); ++index) {
      for (const auto& [reg, value] : insns_[index].effect.writes) {
        if (const Term known = tracker.known(index + 1, reg)) found.constants.insert(value_of(known));
      }
    }
    for (auto& [origin, suspect] : address_candidates_) {
      found.constants.insert(suspect.value);
      found.suspects.push_back(std::move(suspect));
    }
    for (size_t index = 0; index + 1 < insns_.size(); ++index) {
      if (is_read_once(tracker, index)) program_.addresses.read_once.insert(items_[index]->address);
    }
  }

  /// Whether an instruction computes with its own address, and only the next reads the result.
  bool is_read_once(const Tracker& tracker, size_t origin) const {
    const isa::Effect& effect = insns_[origin].effect;
    if (effect.writes.size() != 1 || effect.reads.any() || effect.writes[0].second.is_const() ||
        effect.touches_memory() || effect.target || lower_parts_.contains(origin))
      return false;
    const isa::Reg reg = effect.writes[0].first;
    for (size_t index = 0; index < insns_.size(); ++index) {
      if (index != origin + 1 && insns_[index].effect.reads[reg] && tracker.tracks(index, reg).contains(origin))
        return false;
    }
    return true;
  }

  /// An operand that may be the lower part of an address.
  struct LowerPart {
    size_t operand = 0;
    std::string applied;
    std::optional<isa::Reg> base;
    Bits offset = 0;
    bool is_copy = false;  ///< Whether it adds zero into another register, and so may only copy an upper part.
  };

  /// The operand of an instruction that makes a constant, if a relocation operator would put the same there for an
  /// address.
  std::optional<Addresses::Part> upper_part(size_t origin, Bits address) const {
    isa::Instruction instruction = *items_[origin]->instruction;
    instruction.short_form = nullptr;
    for (const Field& field : fields_of(instruction, term::constant(address, isa_.word))) {
      if (field.value.is_const(instruction.arguments[field.operand].value) && !lower_parts_.contains(origin))
        return Addresses::Part{.operand = field.operand, .applied = field.applied, .address = address};
    }
    return std::nullopt;
  }

  /// The constant that an instruction makes from no register, if it may be the upper part of an address.
  Term upper_value(size_t origin) const {
    const isa::Effect& effect = insns_[origin].effect;
    const bool is_constant = effect.writes.size() == 1 && effect.writes[0].second.is_const() &&
                             !items_[origin]->instruction->form->is_pseudo();
    return is_constant && upper_part(origin, effect.writes[0].second.value()) ? effect.writes[0].second : Term();
  }

  void find_upper_part(const Tracker& tracker, size_t index, const LowerPart& lower) {
    const Bits place = items_[index]->address;
    const auto part = [&](Bits base) {
      return Addresses::Part{
          .operand = lower.operand, .applied = lower.applied, .address = (base + lower.offset) & term::ones(isa_.word)};
    };
    if (!lower.base) {
      address_candidates_[index] = {.value = part(0).address, .operands = {{place, part(0)}}, .is_small = true};
      return;
    }
    for (const auto& [origin, track] : tracker.tracks(index, *lower.base)) {
      if (origin == Tracker::kEntry) {
        if (!program_.pointers.contains(*lower.base) || track.is_indexed) continue;
        const Symbol& pointer = *program_.pointers.at(*lower.base);
        AddressCandidate& suspect = address_candidates_[index] = {
            .value = part(pointer.value).address, .operands = {{place, part(pointer.value)}}, .is_accessed = true};
        suspect.operands[place].base = program_.labels.name_of(pointer);
      } else if (track.value == upper_value(origin) && !track.is_computed &&
                 !(lower.is_copy && address_candidates_.contains(origin))) {
        const Addresses::Part own = part(track.value.value());
        const std::optional<Addresses::Part> upper = upper_part(origin, own.address);
        if (!upper) continue;
        AddressCandidate& suspect =
            address_candidates_.try_emplace(origin, AddressCandidate{.value = own.address}).first->second;
        suspect.value = std::min(suspect.value, own.address);
        if (suspect.value == own.address) suspect.operands[items_[origin]->address] = *upper;
        suspect.operands[place] = own;
      }
    }
  }

  void note_use(const Use& use) {
    if (use.origin == Tracker::kEntry || use.kind == Use::Kind::Table) return;
    const bool is_base = use.kind == Use::Kind::Spill || (use.kind == Use::Kind::Access && !use.track.is_computed);
    // The lower part may be added where that is not seen, as after a spill.
    if (const Term upper = upper_value(use.origin); upper && is_base && !address_candidates_.contains(use.origin))
      address_candidates_[use.origin] = {.value = upper.value(),
                                         .reach = (upper.value() & -upper.value()) == 0
                                                      ? 0
                                                      : std::min<Bits>(upper.value() & -upper.value(), 1 << 16) / 2};
    const auto suspect = address_candidates_.find(use.origin);
    if (suspect == address_candidates_.end()) return;
    suspect->second.is_accessed = suspect->second.is_accessed || (is_base && use.kind == Use::Kind::Access);
    suspect->second.is_indexed =
        suspect->second.is_indexed || (use.track.is_indexed && !use.track.is_computed) || use.kind == Use::Kind::Spill;
    suspect->second.is_operand =
        suspect->second.is_operand || (use.kind == Use::Kind::Operand && !use.track.is_indexed && !use.track.is_stale);
  }

  void find_known_jumps(const Tracker& tracker) {
    // The tables are numbered in the order of their addresses, which a linker keeps.
    std::set<Bits> entries;
    for (size_t number = 0; auto& [address, table] : tables_) {
      table.label = fmt::format(".L{}.table{}", name_, number++);
      for (size_t i = 0; i < table.targets.size(); ++i) entries.insert(address + (i * table.entry_bytes));
      program_.addresses.tables[address] = table;
    }
    const Bits first = start_ + isa_.state_mask() + 1;
    const auto is_within = [&](const AddressCandidate& suspect) {
      return suspect.value >= first && suspect.value < end_ && !suspect.is_small && !tables_.contains(suspect.value);
    };
    const bool has_other_entries =
        first >= end_ || std::ranges::any_of(program_.functions[name_].suspects, is_within) ||
        std::any_of(program_.data_words.lower_bound(first), program_.data_words.lower_bound(end_),
                    [&](const auto& word) {
                      return !entries.contains(word.second) && insn_at_.contains(word.first & ~isa_.state_mask());
                    });
    for (size_t index = 0; index < insns_.size(); ++index) {
      if (insns_[index].effect.target &&
          (table_jumps_.contains(index) || (!has_other_entries && !tracker.computed_jumps().contains(index))))
        program_.addresses.known_jumps.insert(items_[index]->address);
    }
  }

  Scanned& program_;
  const Section& section_;
  std::string name_;
  const isa::Isa& isa_;
  Bits start_;
  Bits end_;
  std::map<Bits, Addresses::Table> inline_tables_;
  std::vector<const Item*> items_;  ///< One for each instruction.
  std::map<Bits, size_t> insn_at_;
  std::vector<Tracker::Step> insns_;
  term::TermMap<Bits> marks_;
  std::map<size_t, LowerPart> lower_parts_;
  std::map<size_t, AddressCandidate> address_candidates_;  ///< By origin.
  std::map<Bits, Addresses::Table> tables_;
  std::set<size_t> table_jumps_;
};

void find_data_words(Scanned& program, unsigned word) {
  for (const Section& section : program.layout.object.sections) {
    if (!section.is_program || section.bytes.empty()) continue;
    for (Bits at = section.address + (-section.address % word); at + word <= section.end(); at += word) {
      const data::Object* const home = program.map.object_at(at);
      const Bits value = program.layout.object.number_at(section, at, word);
      const data::Object* const target = program.map.object_at(value);
      if (target != nullptr && target->is_code && (home == nullptr || !home->is_code))
        program.data_words.emplace(value, at);
    }
  }
}

/// A function starts at each symbol of a code section that is no object and lies within no other function.
void scan_section(Scanned& program, const Section& section) {
  Decoder decoder;
  const std::vector<Item> items = program.layout.items(section, decoder);
  const auto item_at = [&](Bits address) { return std::ranges::lower_bound(items, address, {}, &Item::address); };
  for (auto at = program.map.objects.lower_bound(section.address);
       at != program.map.objects.end() && section.holds(at->first); ++at) {
    const data::Object& object = at->second;
    if (object.is_nameless || (object.is_bounded && !object.is_code)) continue;
    Bits end = object.end();
    // Code without sizes may have labels of its own between its start and the next global symbol.
    while (!object.is_bounded && std::next(at) != program.map.objects.end() && section.holds(std::next(at)->first) &&
           !std::next(at)->second.is_bounded && !std::next(at)->second.is_global && !std::next(at)->second.is_code)
      end = (++at)->second.end();
    if (item_at(object.address) == item_at(end)) continue;
    FunctionScanner(program, section, object.names[0], {item_at(object.address), item_at(end)}).run();
  }
}

}  // namespace

std::unique_ptr<Scanned> scan(const Object& object, const isa::Target& target) {
  auto program = std::make_unique<Scanned>(object, target);
  for (const auto& [reg, name] : target.abi.symbol_registers) {
    const auto symbol = std::ranges::find(object.symbols, name, &Symbol::name);
    if (symbol != object.symbols.end() && symbol->home != Symbol::Home::Undefined) program->pointers[reg] = &*symbol;
  }
  find_data_words(*program, target.isa->word / 8);
  // On a 64-bit machine, the entries of a table may be halves of words.
  if (target.isa->word > 32) find_data_words(*program, 4);
  for (const Section& section : object.sections) {
    if (section.is_code) scan_section(*program, section);
  }
  return program;
}

}  // namespace whittle::elf
