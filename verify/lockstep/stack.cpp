#include "verify/lockstep/stack.hpp"

#include <absl/container/flat_hash_map.h>

namespace whittle::verify::lockstep {
namespace {

/// What a place holds, as far as the stack is concerned.
struct Hold {
  enum class Kind : uint8_t {
    Other,
    Number,
    Entry,    ///< What a register held on entry.
    Part,     ///< The low bits of that.
    Stack,    ///< The stack pointer on entry plus a number.
    Tainted,  ///< Anything that may have been made from the stack pointer.
  };
  Kind kind = Kind::Other;
  Bits value = 0;

  static Hold of(Kind kind, Bits value) { return {.kind = kind, .value = value}; }
  bool operator==(const Hold&) const = default;
  bool is_stacked() const { return kind == Kind::Stack || kind == Kind::Tainted; }
  Hold blurred() const { return {.kind = is_stacked() ? Kind::Tainted : Kind::Other}; }
  Hold meet(const Hold& other) const { return *this == other ? *this : (is_stacked() ? *this : other).blurred(); }
};

class Tracer {
 public:
  Tracer(const Program& program, StackTrace& trace)
      : program_(program),
        abi_(program.contract->target->abi),
        trace_(trace),
        known_bits_(term::ones(std::countr_one(program.contract->entry[abi_.stack_pointer].facts().zeros))) {}

  void run() {
    Holds start{.places = std::vector<Hold>(program_.first_cell), .saves = {}, .former_depth = {}};
    for (size_t reg = 0; reg < program_.isa->registers.size(); ++reg) start.places[reg] = Hold::of(Kind::Entry, reg);
    start.places[abi_.stack_pointer] = start.places[program_.place(Temporary::Origin)] = Hold::of(Kind::Stack, 0);
    arrive(0, start);
    while (!pending_.empty()) {
      Position at = program_.order[pending_.extract(pending_.begin()).value()];
      Holds holds = waiting_.at(at);
      if (!program_.ops[at].is_join) waiting_.erase(at);
      for (visit(at, holds); program_.ops[at].next.size() == 1 && !program_.ops[program_.ops[at].next[0]].is_join;)
        visit(at = program_.ops[at].next[0], holds);
      for (const Position next : program_.ops[at].next) arrive(next, holds);
    }
  }

 private:
  using Kind = Hold::Kind;
  /// A register's value on entry, in the frame.
  struct Save {
    int64_t offset;
    unsigned bytes;
    Hold hold;
    bool operator==(const Save&) const = default;
  };
  struct Holds {
    std::vector<Hold> places;
    std::vector<Save> saves;
    std::optional<int64_t> former_depth;
  };

  void arrive(Position at, const Holds& holds) {
    const auto [known, is_new] = waiting_.try_emplace(at, holds);
    if (is_new || merge(known->second, holds, at)) pending_.insert(program_.ops[at].rank);
  }

  bool merge(Holds& known, const Holds& other, Position at) const {
    if (!program_.ops[at].is_join) {
      known = other;
      return true;
    }
    const auto is_lost = [&](const Save& save) { return std::ranges::find(other.saves, save) == other.saves.end(); };
    bool has_changed = std::erase_if(known.saves, is_lost) > 0;
    for (size_t place = 0; place < known.places.size(); ++place) {
      const Hold met = known.places[place].meet(other.places[place]);
      has_changed = std::exchange(known.places[place], met) != met || has_changed;
    }
    return has_changed;
  }

  /// The low bits of an address on the stack are known.
  std::optional<Hold> stack_operation(const Term& term, const Hold& a, const Hold& b) const {
    const Bits all = term::ones(term.width());
    const bool with_number = b.kind == Kind::Number;
    if (term.is(term::Op::Add) && with_number) return Hold::of(Kind::Stack, (a.value + b.value) & all);
    if (term.is(term::Op::Sub) && with_number) return Hold::of(Kind::Stack, (a.value - b.value) & all);
    if (term.is(term::Op::And) && with_number && (b.value | known_bits_) == all)
      return Hold::of(Kind::Stack, a.value & b.value);
    if (term.is(term::Op::And) && with_number && b.value <= known_bits_)
      return Hold::of(Kind::Number, a.value & b.value);
    if (term.is(term::Op::Extract) && (all << term.value()) <= known_bits_)
      return Hold::of(Kind::Number, (a.value >> term.value()) & all);
    return std::nullopt;
  }

  Hold operation(const Term& term, std::array<Hold, 3> operands) const {
    auto& [a, b, c] = operands;
    const std::span<const Hold> used(operands.data(), term.args().size());
    if (term.is(term::Op::Ite) && a.kind == Kind::Number) return a.value != 0 ? b : c;
    if (std::ranges::all_of(used, [](const Hold& hold) { return hold.kind == Kind::Number; }))
      return Hold::of(Kind::Number, term::compute(term.how(), a.value, b.value, c.value));
    if (term.is(term::Op::Extract) && term.value() == 0 && a.kind == Kind::Entry) return Hold::of(Kind::Part, a.value);
    // A load may rotate its word by the low bits of its address.
    if (term.is(term::Op::Rotr) && b == Hold::of(Kind::Number, 0)) return a;
    if (std::ranges::none_of(used, &Hold::is_stacked)) return {};
    if (b.kind == Kind::Stack && term::is_commutative(term.op())) std::swap(a, b);
    return (a.kind == Kind::Stack ? stack_operation(term, a, b) : std::nullopt).value_or(Hold{.kind = Kind::Tainted});
  }

  Hold evaluate(const Expression& expression, const Holds& holds) const {
    absl::InlinedVector<Hold, 16> values;
    for (const Formula::Node& node : expression.formula->nodes) {
      if (node.input >= 0) {
        const Place place = expression.inputs[static_cast<size_t>(node.input)];
        values.push_back(place < Expression::kUndefined ? holds.places[place] : Hold{});
      } else if (!node.term[0]) {
        values.push_back(node.term.is_const() ? Hold::of(Kind::Number, node.term.value()) : Hold{});
      } else {
        values.push_back(
            operation(node.term, {values[node.operands[0]], values[node.operands[1]], values[node.operands[2]]}));
      }
    }
    return values.back();
  }

  int64_t offset_of(const Hold& hold) const { return term::as_signed(hold.value, program_.isa->word); }

  void leak(const Hold& hold) {
    trace_.escapes = trace_.escapes || hold.is_stacked();
    if (hold.kind == Kind::Stack) trace_.passed.insert(offset_of(hold));
  }

  void visit(Position at, Holds& holds) {
    const Op& op = program_.ops[at];
    StackTrace::Note& note = trace_.notes[at] = {.former_depth = holds.former_depth};
    const Hold& pointer = holds.places[abi_.stack_pointer];
    if (pointer.kind == Kind::Stack) note.depth = abi_.stack_grows_up ? offset_of(pointer) : -offset_of(pointer);
    trace_.escapes = trace_.escapes || !note.depth;
    holds.former_depth = note.depth;
    if (op.kind == Op::Kind::Assign) assign(op, holds);
    if (op.kind == Op::Kind::Access) access(*op.access, holds, note);
    if (op.kind == Op::Kind::Call) call(program_.meetings[op.meeting].callee, holds);
    if (op.kind != Op::Kind::Exit || program_.meetings[op.meeting].exit != Exit::Jump) return;
    const Hold link = Hold::of(Kind::Entry, abi_.link);
    if (holds.places[program_.place(Temporary::Target)] == link) note.way = StackTrace::Way::Return;
    // A jump to a named function, with the stack and the return address as they came, is a call that returns for us.
    if (program_.meetings[op.meeting].names_function && note.depth == 0 && holds.places[abi_.link] == link)
      note.way = StackTrace::Way::TailCall;
  }

  void assign(const Op& op, Holds& holds) const {
    absl::InlinedVector<Hold, 8> results;
    for (const auto& [place, expression] : op.assignments->writes) {
      const bool is_target = op.compiled != nullptr && place == program_.place(Temporary::Target);
      if (is_target) {
        const Hold& pointer = holds.places[abi_.stack_pointer];
        const bool is_aligned = pointer.kind == Kind::Stack && pointer.value % (program_.isa->word / 8) == 0;
        results.push_back(op.compiled->jumps_through && (is_aligned || expression.inputs.size() == 1)
                              ? holds.places[*op.compiled->jumps_through]
                              : Hold{});
      } else {
        results.push_back(evaluate(expression, holds));
      }
    }
    for (size_t i = 0; i < results.size(); ++i) holds.places[op.assignments->writes[i].first] = results[i];
  }

  void access(const Compiled::Access& access, Holds& holds, StackTrace::Note& note) {
    const Hold guard = evaluate(access.guard, holds);
    const Hold address = evaluate(access.address, holds);
    holds.places[access.loaded] = {};
    note.is_idle = guard == Hold::of(Kind::Number, 0);
    if (note.is_idle) return;
    const Hold value = access.stored ? evaluate(*access.stored, holds) : Hold{};
    leak(value);
    trace_.escapes = trace_.escapes || address.kind == Kind::Tainted;
    if (address.kind != Kind::Stack) return;
    const int64_t offset = offset_of(address);
    note.offset = offset;
    for (const Save& save : holds.saves) {
      if (!access.is_store && save.offset == offset && save.bytes == access.bytes)
        holds.places[access.loaded] = save.hold;
    }
    if (!access.is_store) return;
    std::erase_if(holds.saves, [&](const Save& save) {
      return save.offset < offset + access.bytes && offset < save.offset + save.bytes;
    });
    if (guard.kind != Kind::Number || (value.kind != Kind::Entry && value.kind != Kind::Part)) return;
    note.stored = static_cast<isa::Reg>(value.value);
    note.stores_all = value.kind == Kind::Entry;
    if (note.stores_all && (abi_.saved[value.value] || value.value == abi_.link))
      holds.saves.push_back({.offset = offset, .bytes = access.bytes, .hold = value});
  }

  void call(const code::Callee& callee, Holds& holds) {
    for (size_t reg = 0; reg < program_.isa->registers.size(); ++reg) {
      Hold& hold = holds.places[reg];
      if (callee.reads[reg] && reg != abi_.stack_pointer) leak(hold);
      if (callee.clobbers[reg]) hold = callee.passes[reg] || reg == abi_.stack_pointer ? hold.blurred() : Hold{};
    }
  }

  const Program& program_;
  const isa::Abi& abi_;
  StackTrace& trace_;
  Bits known_bits_;
  absl::flat_hash_map<Position, Holds> waiting_;
  std::set<uint32_t> pending_;  ///< Ranks.
};

}  // namespace

StackTrace::StackTrace(const Program& program) : notes(program.ops.size()) { Tracer(program, *this).run(); }

}  // namespace whittle::verify::lockstep
