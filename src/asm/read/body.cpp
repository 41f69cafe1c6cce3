#include "asm/read/body.hpp"

#include "analysis/indirect_jumps.hpp"
#include "asm/read/barriers.hpp"
#include "asm/read/split_functions.hpp"
#include "asm/read/tables.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

using Kind = Statement::Kind;

/// Whether an instruction reads its own address for more than a return address.
bool reads_own_address(const Instruction& insn, const Term& address) {
  const isa::Effect& effect = *insn.effect;
  const auto has_it = [&](const Term& value) { return value && term::mentions(value, address); };
  if (std::ranges::any_of(effect.accesses,
                          [&](const isa::Access& access) { return has_it(access.address) || has_it(access.value); }))
    return true;
  if (effect.target) return effect.reads.any() && has_it(effect.target) && !insn.instruction.has_symbol();
  return std::ranges::any_of(effect.writes, [&](const auto& write) { return has_it(write.second); });
}

void set_place(Instruction& insn, const Term& place) {
  insn.instruction.place = place;
  insn.effect = shared_effect_of(insn.instruction);
  insn.is_pinned = true;
}

class BodyReader {
 public:
  BodyReader(const Module& module, Function& function)
      : module_(module), statements_(module.source.statements), function_(function), insns_(function.insns) {}

  void run() {
    for (const size_t index : function_.statements) {
      try {
        read(index);
      } catch (const Unsupported& limit) {
        refuse(limit.what());
      }
    }
    commit_labels();
    check_last_prefix();
    if (!loop_end_.empty()) refuse("its hardware loop does not end within it");
    find_branch_tables();
    for (size_t i = 0; i < insns_.size(); ++i) check_own_address(i);
    find_entries(module_, function_, anchors_, entries_);
    spread_pins();
    function_.entries = std::make_shared<ir::Entries>(std::move(entries_));
  }

 private:
  void refuse(const std::string& why) {
    if (function_.obstacle.empty()) function_.obstacle = why;
  }
  const isa::Dialect& dialect() const { return function_.isa->dialect; }

  void read(size_t index) {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    if (!cold_start_ && line.section != module_.lines[function_.statements[0]].section) start_cold_part(index);
    if (cold_start_ && statement.kind == Kind::Instruction && line.section != module_.lines[*cold_start_].section)
      refuse("its parts take turns in the file");
    if (line.condition != 0) check_under_prefix(index);
    if (const std::optional<std::string> label = module_.symbols.label_at(index)) {
      note_label(*label, index);
    } else if (statement.is_inline_mark()) {
      if (!is_dead() || !labels_.empty()) add({fence_at(module_, index)}, index);
    } else if (statement.kind == Kind::Instruction) {
      read_instruction(index);
    } else if (!line.obstacle.empty()) {
      pending_ = line.obstacle;
    } else if (statement.kind == Kind::Directive && line.is_harmless) {
      if (alignment_of(statement, dialect())) alignment_ = {index, insns_.size()};
    } else if (statement.kind == Kind::Directive) {
      read_directive(index);
    }
  }

  /// The instructions that a prefix covers must follow it with nothing between, and only the last may jump.
  void check_under_prefix(size_t index) {
    const Statement& statement = statements_[index];
    const Line& line = module_.lines[index];
    const bool emits = statement.kind == Kind::Directive &&
                       (!line.is_harmless || statement.name.ends_with("align") || statement.is_inline_mark());
    if (emits || insns_.empty() || insns_.back().effect->target ||
        (statement.kind == Kind::Instruction && !labels_.empty()))
      refuse("a label, a directive or a jump stands among the instructions that a prefix covers");
  }

  void check_last_prefix() {
    isa::PrefixState prefixes;
    for (const Instruction& insn :
         function_.isa != nullptr && function_.isa->has_prefixes() ? std::span(insns_) : std::span<Instruction>())
      prefixes.pass(insn.instruction.form);
    if (prefixes.condition() != 0) refuse("a prefix covers instructions past its end");
  }

  /// Starts the cold part, which the compiler put in another section. It stays unchanged, as do the jumps to it.
  void start_cold_part(size_t index) {
    if (!labels_.empty() || (!is_dead() && !ends_with_call(true))) refuse("control runs off the end of its first part");
    cold_start_ = index;
    entries_.islands.insert(index);
    for (Instruction& insn : insns_) {
      const auto target = insn.effect->target ? module_.labels.find(isa::symbol_name(insn.effect->target).value_or(""))
                                              : module_.labels.end();
      if (target != module_.labels.end() && target->second > index && ir::is_local_label(target->first))
        insn.is_pinned = true;
    }
  }

  void note_label(const std::string& label, size_t index) {
    if (label == loop_end_) {
      loop_end_.clear();
      end_loop();
    }
    last_label_ = {label, index};
    // Labels that only debug information refers to are ignored, so that `-g` does not change the code.
    if (label == function_.name || !ir::is_local_label(label) || module_.references.contains(label) ||
        module_.globals.contains(label))
      labels_.emplace_back(label, index);
  }

  void commit_labels() {
    for (const auto& [label, statement] : std::exchange(labels_, {})) function_.labels[label] = insns_.size();
  }

  /// The last instruction read; or, if that is in a delay slot, its jump.
  const Instruction* last_node() const {
    if (insns_.empty()) return nullptr;
    return insns_.size() > 1 && insns_[insns_.size() - 2].effect->has_slot ? &insns_[insns_.size() - 2]
                                                                           : &insns_.back();
  }

  /// Whether control cannot run on from the last instruction.
  bool is_dead() const {
    const Instruction* const last = last_node();
    if (last == nullptr || insns_.back().effect->has_slot) return false;
    const isa::Effect& effect = *last->effect;
    const bool is_call = last->is_glued && last != insns_.data() && analysis::hand_made_link(*(last - 1), *last);
    return (last->never_passes() && !is_call) || entries_.dead_ends.contains(last->statement) || is_far_jump(*last) ||
           ((effect.event == isa::Event::Trap || effect.event == isa::Event::Leave) && effect.raises.is_ones());
  }

  /// Whether a call to a label of this function serves as a long jump. `analysis::Cfg` verifies the guess.
  bool is_far_jump(const Instruction& insn) const {
    const std::string callee = insn.effect->target ? isa::symbol_name(insn.effect->target).value_or("") : "";
    const auto defined = module_.labels.find(callee);
    return insn.effect->jumps.is_ones() && defined != module_.labels.end() && ir::is_local_label(callee) &&
           callee != function_.name && std::ranges::binary_search(function_.statements, defined->second);
  }

  bool is_jumped_to(const std::string& label) const {
    const auto uses = module_.references.find(label);
    return uses != module_.references.end() && std::ranges::any_of(uses->second, [&](size_t use) {
             return std::ranges::any_of(module_.lines[use].insns, [](const Instruction& insn) {
               return insn.effect->target && !insn.effect->touches_memory();
             });
           });
  }

  void read_directive(size_t index) {
    const Statement& statement = statements_[index];
    const bool is_entered = std::ranges::any_of(labels_, [&](const auto& label) { return is_jumped_to(label.first); });
    const bool is_raw = statement.is_one_of(dialect().raw_instructions);
    const bool is_pool = module_.literals->pooled.contains(index) || statement.is_one_of(dialect().pool);
    if (std::vector<Instruction> insns = routine_insns(module_, index); !insns.empty()) {
      add(std::move(insns), index);
    } else if (is_fixed(statement)) {
      lead_ = lead_.value_or(index);
    } else if (!is_raw && (!is_entered || is_pool) && (is_dead() || ends_with_call(is_pool))) {
      add_data(index, is_entered);
    } else if (is_raw || (datum_size(statement, dialect()) != 0 && statement.is_inline && !is_pool)) {
      add({opaque_insn(module_, index)}, index);
    } else {
      pending_ = fmt::format("the directive '{}' stands among its instructions", statement.name);
    }
  }

  bool is_fixed(const Statement& statement) const {
    return dialect().fixed && matches(statement.text(), *dialect().fixed);
  }

  /// Returns whether the last instruction is a call that does not come back to the data after it.
  bool ends_with_call(bool is_pool) {
    const Instruction* const call = last_node();
    if (call == nullptr || !call->effect->jumps.is_ones()) return false;
    const std::string callee = isa::symbol_name(call->effect->target).value_or("");
    if (dialect().table_callees && matches(callee, *dialect().table_callees) && !labels_.empty() &&
        !defines_own(module_, callee)) {
      insns_.back() = dispatch_insn(*call, labels_.back().first, module_.target.abi);
    } else if (is_pool) {
      entries_.dead_ends.insert(call->statement);
      insns_[static_cast<size_t>(call - insns_.data())].is_pinned = true;
    }
    return is_dead();
  }

  void add_data(size_t index, bool is_entered) {
    if (last_label_.second + 1 == index && holds_code_addresses(module_, function_, index))
      hold_before_table(last_label_.first);
    // A compiler may put the label of a place that is never reached before a pool.
    std::erase_if(labels_, [&](const auto& label) {
      if (is_entered && is_jumped_to(label.first)) return false;
      entries_.islands.insert(label.second);
      return true;
    });
    if (is_entered) pending_ = "it jumps into its own data";
    entries_.islands.insert(index);
    follows_data_ = true;
  }

  /// The instructions before a table among the code may find it by its distance from them.
  void hold_before_table(const std::string& table) {
    constexpr size_t kFurthest = 4;
    insns_.back().is_pinned = true;
    if (follows_data_) return;
    Bits distance = 0;
    for (size_t i = insns_.size(); i-- > insns_.size() - std::min(kFurthest, insns_.size());) {
      distance += insns_[i].bytes();
      if (!reads_own_address(insns_[i], function_.isa->pc)) continue;
      const Term start = isa::symbol(table, function_.isa->word);
      set_place(insns_[i], start - term::like(start, distance));
      if (alignments_.contains(i)) entries_.leads[insns_[i].statement] = alignments_.at(i);
      glue(i, insns_.size());
    }
  }

  void glue(size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      insns_[i].is_pinned = true;
      insns_[i].is_glued = insns_[i].is_glued || i > first;
    }
  }

  void read_instruction(size_t index) {
    const Line& line = module_.lines[index];
    if (!line.obstacle.empty()) refuse(line.obstacle);
    if (!line.protection.empty()) function_.protection = line.protection;
    if (names_weak_number(index)) refuse("it uses a weak number, which another file may define instead");
    if (function_.unreadable.empty()) function_.unreadable = line.unreadable;
    const bool is_unknown = !line.unreadable.empty();
    if (line.insns.empty() || line.insns[0].effect->transfers()) check_foreign(statements_[index]);
    const bool is_call = !line.insns.empty() && line.insns[0].effect->target && line.insns[0].instruction.has_symbol();
    std::vector<Instruction> insns;
    if (is_unknown ? !line.automatic_slots : is_call) insns = routine_insns(module_, index);
    if (insns.empty()) insns = is_unknown ? std::vector{opaque_insn(module_, index)} : line.insns;
    add(std::move(insns), index);
  }

  void check_foreign(const Statement& statement) {
    for (const auto& [pattern, reason] : dialect().foreign_code) {
      if (matches(statement.text(), pattern)) refuse(reason);
    }
  }

  bool names_weak_number(size_t index) const {
    return module_.symbols.has_weak() &&
           std::ranges::any_of(names_in(statements_[index].rest), [&](std::string_view word) {
             const Term value = module_.symbols.is_weak(word) ? module_.symbols.resolve(word, index) : Term();
             return value && value.is_const();
           });
  }

  void add(std::vector<Instruction> added, size_t index) {
    const isa::Isa* const isa = module_.lines[index].isa;
    if (insns_.empty()) function_.isa = isa;
    if (function_.isa != isa && !statements_[index].is_inline_mark())
      refuse("it changes state between its instructions");
    if (!pending_.empty()) refuse(pending_);
    if (!added.empty() && !follows_data_ && !insns_.empty() && alignment_ && alignment_->second == insns_.size())
      added.front().is_aligned = alignment_of(statements_[alignment_->first], dialect()) >= isa->word / 8;
    if (std::exchange(follows_data_, false)) pass_data();
    if (!added.empty()) tie(added.front(), index);
    commit_labels();
    const bool is_in_slot = !insns_.empty() && insns_.back().effect->has_slot;
    if (is_in_slot && !added.empty() && added.front().is_fence())
      refuse("inline assembly holds half of a delayed jump");
    // Only the first instruction of a macro lands in a slot.
    if (is_in_slot && added.size() > 1) function_.is_rigid = true;
    for (Instruction& insn : added) {
      const Statement& own = statements_[insn.statement];
      insn.is_pinned = insn.is_pinned || own.is_inline || own.is_expanded || cold_start_;
      insn.is_glued = insn.is_glued || (insn.is_pinned && !insns_.empty() && is_same_text(insns_.back(), insn));
      note_insn(insn, index);
      insns_.push_back(std::move(insn));
    }
  }

  /// Whether two instructions come from one piece of inline assembly or from one expansion.
  bool is_same_text(const Instruction& first, const Instruction& second) const {
    const Statement& early = statements_[first.statement];
    const Statement& late = statements_[second.statement];
    return (cold_start_ && first.statement > *cold_start_) ||
           (early.is_inline && (late.is_inline || second.is_fence())) ||
           (early.is_expanded && late.is_expanded && early.begin == late.begin);
  }

  /// A jump that only skips over data looks redundant, but must stay.
  void pass_data() {
    const Instruction* const last = last_node();
    if (labels_.empty() && last != nullptr && entries_.dead_ends.contains(last->statement))
      refuse("a call may return past the data that follows it");
    const std::string target =
        last != nullptr && last->effect->target ? isa::symbol_name(last->effect->target).value_or("") : "";
    if (std::ranges::any_of(labels_, [&](const auto& label) { return label.first == target; }))
      insns_[static_cast<size_t>(last - insns_.data())].is_pinned = true;
  }

  /// Ties the first instruction of a statement to what must stay right before it.
  void tie(Instruction& insn, size_t index) {
    if (alignment_ && alignment_->second == insns_.size()) alignments_[insns_.size()] = alignment_->first;
    const bool may_be_fixed = insn.instruction.has_symbol() && !insn.effect->target;
    if (may_be_fixed && is_fixed(statements_[index])) insn.is_pinned = insn.is_glued = true;
    const bool is_anchor =
        !labels_.empty() && reads_own_address(insn, function_.isa->pc) && is_anchor_label(labels_.back().first);
    if (is_anchor) set_place(insn, isa::symbol(labels_.back().first, function_.isa->word));
    if (!labels_.empty() && (is_anchor || (lead_ && labels_.back().second > *lead_))) {
      anchors_.insert(labels_.back().first);
      lead_ = lead_.value_or(labels_.back().second);
    }
    if (!lead_) return;
    insn.is_pinned = true;
    entries_.leads[insn.statement] = *lead_;
    lead_.reset();
  }

  bool is_anchor_label(const std::string& label) const {
    return ir::is_local_label(label) && module_.references.contains(label) && !is_jumped_to(label);
  }

  void note_insn(Instruction& insn, size_t index) {
    const isa::Isa& isa = *function_.isa;
    if (isa.hardware_loop && insn.effect->written[isa.hardware_loop->end] && !insn.is_opaque()) start_loop(insn);
    const isa::Effect& effect = *insn.effect;
    if (!insns_.empty() && effect.target && !insn.link() &&
        analysis::hand_made_link(insns_.back(), insn) == module_.target.abi.link) {
      insns_.back().is_pinned = insn.is_pinned = insn.is_glued = true;
      explained_.insert(insns_.size() - 1);
    }
    if (!insn.instruction.has_symbol()) return;
    const Term place = isa::symbol(Symbols::place_of(index), isa.word);
    const bool counts_from_here = effect.target && term::mentions(effect.target, place) && !effect.touches_memory();
    if (counts_from_here) function_.labels.emplace(Symbols::place_of(index), first_insn_of(index));
    if (counts_from_here || (effect.target && effect.target.is(term::Op::Add) && isa::symbol_name(effect.target[0]))) {
      function_.is_rigid = true;
      if (isa.has_short_forms()) refuse("it branches by a count of bytes, which the assembler may change");
    }
    if (!counts_from_here && reads_own_address(insn, place)) note_own_address(insn);
    if (const auto uses_place =
            [&](const Term& symbol) {
              return isa::is_unknown_relocation(symbol.name()) && contains(symbol.name(), '^');
            };
        std::ranges::any_of(insn.instruction.arguments, [&](const isa::Argument& argument) {
          return argument.symbolic && std::ranges::any_of(term::variables(argument.symbolic->value), uses_place);
        }))
      insn.is_pinned = true;
  }

  size_t first_insn_of(size_t statement) const {
    size_t first = insns_.size();
    while (first > 0 && insns_[first - 1].statement == statement) --first;
    return first;
  }

  void start_loop(Instruction& insn) {
    const isa::Isa& isa = *function_.isa;
    const auto end = std::ranges::find(insn.effect->writes, isa.hardware_loop.value_or(isa::Isa::HardwareLoop{}).end,
                                       &std::pair<Reg, Term>::first);
    if (!loop_end_.empty()) refuse("it has a hardware loop within another");
    loop_end_ = isa::symbol_name(end->second).value_or("?");
    loop_start_ = ".^start of " + loop_end_;
    function_.labels[loop_start_] = insns_.size() + 1;
    const Term start = isa::symbol(loop_start_, isa.word);
    set_place(insn, start - term::like(start, insn.bytes()));
    entries_.named.insert({loop_start_, loop_end_});
  }

  /// Only running into the end repeats the loop, so the last instruction must stay the last.
  void end_loop() {
    if (insns_.back().effect->target) refuse("its hardware loop ends with a jump");
    insns_.back().is_pinned = true;
    insns_.push_back(repeat_insn(*function_.isa, loop_start_, insns_.back().statement));
    insns_.back().is_glued = true;
  }

  /// Finds jumps into a table of branch instructions, by an index that a comparison has just bounded.
  void find_branch_tables() {
    for (size_t i = 1; i < insns_.size(); ++i) {
      const Instruction& jump = insns_[i];
      if (!jump.effect->target || jump.effect->touches_memory() || !reads_own_address(jump, function_.isa->pc))
        continue;
      const std::vector<size_t> row = row_of_branches(function_, i);
      if (row.empty()) continue;
      ir::Table& table = entries_.tables.emplace_back();
      table.label = fmt::format(".^table{}", entries_.tables.size());
      for (const size_t insn : row) {
        const std::string label = fmt::format("{}.{}", table.label, insn - i);
        function_.labels[*table.targets.insert(label).first] = insn;
      }
      table.text = fmt::format("{} branches", row.size());
      set_place(insns_[i], isa::symbol(table.label, function_.isa->word));
      glue(i - 1, row.back() + 1);
    }
  }

  /// Glues together the instructions of a statement, a jump and its delay slot, or a prefix and what it covers, if one
  /// of them is pinned.
  void spread_pins() {
    for (size_t first = 0, last = 0; first < insns_.size(); first = last) {
      size_t latest = insns_[first].statement;
      for (last = first + 1; last < insns_.size(); ++last) {
        const bool is_donor =
            last + 1 < insns_.size() && insns_[last].effect->has_slot && insns_[last + 1].statement <= latest;
        const bool is_covered = module_.lines[insns_[last].statement].condition != 0;
        if (insns_[last].statement > latest && !insns_[last - 1].effect->has_slot && !is_donor && !is_covered) break;
        latest = std::max(latest, insns_[last].statement);
      }
      if (std::ranges::any_of(std::span(insns_).subspan(first, last - first), &Instruction::is_pinned))
        glue(first, last);
    }
  }

  void check_own_address(size_t index) {
    if (!explained_.contains(index) && reads_own_address(insns_[index], function_.isa->pc))
      note_own_address(insns_[index]);
  }

  void note_own_address(const Instruction& insn) {
    if (insn.effect->touches_memory() || insn.effect->target)
      refuse("it reaches a table or a literal by its own address");
    if (insn.effect->written[module_.target.abi.link]) refuse("it makes a return address by hand");
    function_.protection = "it computes with its own address";
  }

  const Module& module_;
  const std::vector<Statement>& statements_;
  Function& function_;
  std::vector<Instruction>& insns_;
  ir::Entries entries_;
  std::vector<std::pair<std::string, size_t>> labels_;  ///< Those since the last instruction, with their statements.
  std::pair<std::string, size_t> last_label_;
  std::set<std::string> anchors_;  ///< The labels that name an instruction's address for its own use.
  std::set<size_t> explained_;     ///< The instructions that make a return address for the next.
  std::string pending_;            ///< What would be an obstacle if more instructions followed.
  std::optional<size_t> lead_;     ///< The statement from which on all belongs to the next instruction.
  std::optional<std::pair<size_t, size_t>>
      alignment_;                        ///< The last statement that aligns, and the instruction after it.
  std::map<size_t, size_t> alignments_;  ///< By instruction, the statement that aligns it.
  std::optional<size_t> cold_start_;
  bool follows_data_ = false;
  std::string loop_start_;
  std::string loop_end_;
};

}  // namespace

void read_body(const Module& module, Function& function) { BodyReader(module, function).run(); }

}  // namespace whittle::assembly
