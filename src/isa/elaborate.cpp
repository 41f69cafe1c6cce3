#include "isa/elaborate.hpp"

#include "isa/expand.hpp"
#include "support/text.hpp"
#include "term/invert.hpp"
#include "term/walk.hpp"

namespace whittle::isa {

using spec::Statement;

const Rules& Form::rules() const {
  std::call_once(once_.back(), [&] { rules_ = std::make_unique<Rules>(Elaborator(*isa).rules_of(*this)); });
  return *rules_;
}

const Meaning& Form::meaning(Hazards hazards) const {
  const auto view = static_cast<size_t>(hazards);
  std::call_once(once_[view],
                 [&] { meanings_[view] = std::make_unique<Meaning>(Elaborator(*isa).meaning_of(*this, hazards)); });
  return *meanings_[view];
}

std::string Form::pattern() const {
  std::string text = syntax.empty() ? mnemonic : mnemonic + ' ';
  for (const Piece& piece : syntax) text += piece.operand < 0 ? piece.text : operands[piece.operand].name;
  return text;
}

Rules Elaborator::rules_of(const Form& form) {
  form_ = &form;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Operand& operand = form.operands[i];
    meaning_.operands.push_back(
        term::variable(fmt::format("#{}.{}", i, operand.name), operand.is_register() ? kRegBits : operand.width));
  }
  meaning_.definitions.resize(form.operands.size());
  mode_ = Mode::Operands;
  clauses(form.binding);
  for (const auto& line : form.entry->expansion) {
    for (const spec::Output& output : line) {
      if (!output.value || spelling_of(form, *output.value)) continue;
      const Value computed = value(*output.value, scope_of(form.binding));
      const Term number = fit(computed, 0, form.where());
      meaning_.outputs[&output] = (computed.is_signed ? term::sext : term::zext)(number, term::kMaxWidth);
    }
  }

  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (meaning_.definitions[i]) find_solution(i);
  }
  return std::move(meaning_);
}

void Elaborator::find_solution(size_t operand) {
  const Term& definition = meaning_.definitions[operand];
  std::optional<size_t> widest;
  for (size_t i = 0; i < form_->operands.size(); ++i) {
    const Operand& field = form_->operands[i];
    if (field.kind != Operand::Kind::Field || !term::mentions(definition, meaning_.operands[i])) continue;
    if (!widest || field.width >= form_->operands[*widest].width) widest = i;
  }
  if (!widest) return;
  const auto [value, mask] =
      term::invert(definition, meaning_.operands[*widest], term::exactly(meaning_.operands[operand])).demand;
  meaning_.solutions.push_back({.operand = operand, .field = *widest, .value = value, .mask = mask});
}

Meaning Elaborator::meaning_of(const Form& form, Hazards hazards) {
  hazards_ = hazards;
  const std::vector<Term> guards = guards_of(form);
  Actions& actions = meaning_.actions;
  actions.fault = actions.jumps = actions.skips_slot = actions.raises = term::truth(false);
  if (form.condition != 0) guard_ = actions.predicate = guards[0];
  run(form.entry->body, scope_of(form.binding));
  if (!actions.skips_slot.is_zero() && !actions.has_slot) fail_at(form.where(), "there is no slot to skip");
  std::vector<Term> roots;
  Actions::each_term(actions, [&](const Term& root) { roots.push_back(root); });
  const auto spans = [&](const Port& port) { return form.operands[port.operand].registers->span > 1; };
  for (Port& port : meaning_.ports) {
    if ((port.operand < 0 || spans(port)) && port.after == port.before) port.after = {};
    if (port.after) roots.push_back(port.after);
  }
  const std::vector<Term> read = term::variables(roots);
  for (Port& port : meaning_.ports) port.is_read = contains(read, port.before);
  std::erase_if(meaning_.ports, [](const Port& port) { return !port.is_read && !port.after; });
  return std::move(meaning_);
}

std::vector<Term> Elaborator::guards_of(const Form& form) {
  form_ = &form;
  mode_ = Mode::Behaviour;
  static_cast<Rules&>(meaning_) = form.rules();
  std::vector<Term> guards;
  for (const Binding* row : form.binding.rows) {
    if (row->choice->is_predicate && form.condition != 0) guards.push_back(fit(row_value(*row, {}), 1, form.where()));
  }
  for (const spec::Expr& guard : form.entry->guards) guards.push_back(sized(guard, scope_of(form.binding), 1));
  return guards;
}

Scope Elaborator::scope_of(const Binding& binding, Scope scope) {
  for (const auto& [name, index] : binding.operands) {
    const Operand& operand = form_->operands[index];
    scope[std::string(name)] = operand.is_register() && mode_ == Mode::Behaviour
                                   ? spanned_value({.operand = index}, operand.registers->span)
                                   : Value{.term = meaning_.operands[index]};
  }
  for (const Binding* row : binding.rows) scope[std::string(row->name)] = {.row = row};
  return scope;
}

void Elaborator::clauses(const Binding& binding) {
  for (const Binding* row : binding.rows) clauses(*row);
  const Scope scope = scope_of(binding);
  for (const spec::Definition& definition : binding.pattern->definitions) {
    const Term& defined = scope.at(definition.name).term;
    const auto index = static_cast<size_t>(std::ranges::find(meaning_.operands, defined) - meaning_.operands.begin());
    meaning_.definitions[index] = sized(definition.value, scope, defined.width());
    for (size_t other = 0; other < form_->operands.size(); ++other) {
      if (form_->operands[other].is_derived && term::mentions(meaning_.definitions[index], meaning_.operands[other])) {
        fail_at(definition.value.where, "'with' may use only encoded operands, and '{}' is none",
                form_->operands[other].name);
      }
    }
  }
  for (const spec::Expr& condition : binding.pattern->conditions) {
    meaning_.conditions.push_back(sized(condition, scope, 1));
  }
}

Value Elaborator::port_value(Port wanted) {
  std::vector<Port>& ports = meaning_.ports;
  const auto identity = [](const Port& port) { return std::tuple(port.operand, port.fixed, port.list, port.part); };
  auto port = std::ranges::find(ports, identity(wanted), identity);
  if (port == ports.end()) {
    const Operand* const operand = wanted.operand < 0 ? nullptr : &form_->operands[wanted.operand];
    const Register& model = isa_.registers[operand == nullptr ? wanted.fixed : operand->registers->first + wanted.part];
    const std::string name = operand == nullptr ? (wanted.list < 0 ? "$" : "$list.") + model.name
                                                : fmt::format("${}.{}", wanted.operand, operand->name);
    wanted.before = term::variable(name + std::string(wanted.part, '+'), model.value.width());
    port = ports.insert(port, std::move(wanted));
  }
  return {.term = is_ignored(*port) ? term::truth(false) : port->before,
          .port = static_cast<int>(port - ports.begin())};
}

Value Elaborator::spanned_value(Port first, unsigned span) {
  Value whole = port_value(first);
  for (; whole.span < span; ++whole.span) {
    ++(first.operand < 0 ? first.fixed : first.part);
    whole.term = term::concat(port_value(first).term, whole.term);
  }
  return whole;
}

void Elaborator::need_behaviour(const Location& where) const {
  if (mode_ != Mode::Behaviour) fail_at(where, "only an instruction's behaviour can do this");
}

Value Elaborator::run(const spec::Block& block, Scope scope, const spec::Signature* returning) {
  for (const Statement& statement : block) {
    if (statement.kind != Statement::Kind::Return) {
      execute(statement, scope);
    } else if (returning != nullptr && &statement == &block.back()) {
      return results(*returning, statement.args, scope);
    } else {
      fail_at(statement.where, "'return' can only be the last statement of a helper");
    }
  }
  return {};
}

void Elaborator::execute(const Statement& statement, Scope& scope) {
  using enum Statement::Kind;
  Actions& actions = meaning_.actions;
  if (statement.kind != Let) need_behaviour(statement.where);
  switch (statement.kind) {
    case Let: scope[statement.names[0]] = value(statement.args[0], scope); break;
    case Assign: assign(statement, scope); break;
    case Do:
      if (value(statement.args[0], scope).term) fail_at(statement.where, "the value is not used");
      break;
    case If: {
      const Term condition = sized(statement.args[0], scope, 1);
      guarded(condition, [&] { return run(statement.then, scope); });
      guarded(~condition, [&] { return run(statement.otherwise, scope); });
      break;
    }
    case For: each_member(statement, scope); break;
    case Rotate:
      if (isa_.window == nullptr) fail_at(statement.where, "'rotate' needs the setting 'window'");
      actions.rotation = term::ite(guard_, sized(statement.args[0], scope, isa_.word), term::constant(0, isa_.word));
      break;
    case Goto:
    case DelayedGoto: jump(statement, scope); break;
    case SkipSlot: actions.skips_slot = actions.skips_slot | guard_; break;
    case Fault: actions.fault = actions.fault | (guard_ & member_); break;
    case Trap:
    case System:
      if (statement.args.size() != 1) fail_at(statement.where, "expected one code");
      raise(statement.kind == Trap ? Event::Trap : Event::System, sized(statement.args[0], scope), statement.where);
      break;
    case Barrier: raise(Event::Barrier, term::truth(false), statement.where); break;
    case Leave: raise(Event::Leave, term::truth(false), statement.where); break;
    case Return: break;
  }
}

void Elaborator::jump(const Statement& statement, const Scope& scope) {
  Actions& actions = meaning_.actions;
  const Term target = sized(statement.args[0], scope, isa_.word);
  const Term state = statement.args.size() > 1 ? term::resize(sized(statement.args[1], scope), isa_.word) : Term();
  if (guard_.is_zero()) return;
  const bool has_slot = statement.kind == Statement::Kind::DelayedGoto;
  if (actions.target && (actions.has_slot != has_slot || actions.state != state))
    fail_at(statement.where, "all of an instruction's jumps enter one state, and all or none come after a slot");
  actions.has_slot = has_slot;
  actions.state = state;
  actions.target = actions.target ? term::ite(guard_ & member_, target, actions.target) : target;
  actions.jumps = actions.jumps | (guard_ & member_);
}

void Elaborator::each_member(const Statement& statement, Scope scope) {
  const Term list = sized(statement.args[0], scope);
  const auto index = static_cast<size_t>(std::ranges::find(meaning_.operands, list) - meaning_.operands.begin());
  if (index == form_->operands.size() || form_->operands[index].kind != Operand::Kind::List || !member_.is_const())
    fail_at(statement.where, "'for' goes through a list of registers, and does not nest");
  const RegisterClass& listed = *form_->operands[index].registers;
  const std::vector<std::optional<Reg>>& registers = listed.by_code;
  Term rank = term::constant(0, isa_.word);
  for (unsigned bit = 0; bit < registers.size(); ++bit) {
    const std::optional<Reg> reg = registers[bit];
    if (!reg) continue;
    member_ = term::extract(list, bit, 1);
    scope[statement.names[0]] =
        spanned_value({.fixed = *reg, .list = static_cast<int>(index), .bit = bit}, listed.span);
    if (statement.names.size() > 1) scope[statement.names[1]] = {.term = rank};
    run(statement.then, scope);
    rank = rank + term::zext(member_, isa_.word);
  }
  member_ = term::truth(true);
}

void Elaborator::assign(const Statement& statement, const Scope& scope) {
  const Value place = value(statement.args[0], scope);
  if (place.port < 0) fail_at(statement.where, "only a register can be assigned to");
  const Term written = sized(statement.args[1], scope, place.term.width());
  unsigned low = 0;
  for (Port& port : std::span(meaning_.ports).subspan(place.port, place.span)) {
    if (guard_.is_zero() || is_ignored(port)) return;
    const Term part = term::extract(written, std::exchange(low, low + port.before.width()), port.before.width());
    port.after = term::ite(port.list < 0 ? guard_ & member_ : guard_, part, port.after ? port.after : port.before);
  }
}

void Elaborator::raise(Event event, const Term& code, const Location& where) {
  Actions& actions = meaning_.actions;
  if (actions.event != Event::None)
    fail_at(where, "an instruction has at most one 'trap', 'system', 'barrier' or 'leave'");
  actions.event = event;
  actions.raises = guard_;
  actions.code = term::zext(code, term::kMaxWidth);
}

Term Elaborator::access(bool is_store, const Term& address, const Term& data, const Location& where) {
  need_behaviour(where);
  if (data.width() % 8 != 0) fail_at(where, "an access of {} bits is not whole bytes", data.width());
  if (guard_.is_zero()) return is_store ? data : term::like(data, 0);
  Actions& actions = meaning_.actions;
  for (const Access& earlier : actions.accesses) {
    if (!earlier.is_store && (term::mentions(address, earlier.value) || term::mentions(guard_, earlier.value))) {
      fail_at(where, "an access cannot depend on what the same instruction loads");
    }
  }
  const Access& added = actions.accesses.emplace_back(Access{.is_store = is_store,
                                                             .guard = guard_ & member_,
                                                             .address = isa_.first_byte(address, data.width() / 8),
                                                             .requested = address,
                                                             .value = data});
  if (isa_.misaligned == Misaligned::Faults)
    actions.fault = actions.fault | (added.guard & is_misaligned(added, isa_.word));
  return data;
}

unsigned alignment_of(unsigned bytes, unsigned word) {
  const unsigned least = std::min(bytes, word / 8);
  return std::has_single_bit(least) ? least : 1;
}

Term is_misaligned(const Access& access, unsigned word) {
  return term::nonzero(access.requested & term::like(access.requested, alignment_of(access.bytes(), word) - 1));
}

}  // namespace whittle::isa
