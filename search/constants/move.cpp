#include "search/constants/move.hpp"

#include <fmt/format.h>

#include "isa/encoding.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::search::derivation {
namespace {

using Wiring = std::vector<uint8_t>;

std::vector<Wiring> wirings(size_t inputs, bool has_zero) {
  constexpr uint8_t kZero = Move::kZero;
  std::vector<Wiring> found;
  if (inputs == 2) found.push_back({0, 0});
  if (has_zero && inputs == 1) found.push_back({kZero});
  if (has_zero && inputs == 2) found.insert(found.end(), {{0, kZero}, {kZero, 0}});
  Wiring order{0, 1, 2};
  order.resize(inputs);
  do {
    found.push_back(order);
  } while (std::ranges::next_permutation(order).found);
  return found;
}

/// Whether an operation gives a word that depends on nothing but a value of kind `from`: a read of an accumulator, or
/// a subtraction of a word from itself that leaves the borrow.
bool is_tail(const Operation& operation, Kind from, Kind kind) {
  constexpr int kTrials = 16;
  const auto inputs_of = [&](Kind any) { return std::ranges::count(operation.inputs, any, &Operation::Place::kind); };
  if (operation.role != Operation::Role::Compute || !operation.immediates.empty() || operation.outputs.size() != 1 ||
      operation.outputs[0].kind != kind || inputs_of(from) != 1 || inputs_of(kind) + 1 != std::ssize(operation.inputs))
    return false;
  const Term& source = std::ranges::find(operation.inputs, from, &Operation::Place::kind)->term;
  term::Random random(0);
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto with_words = [&, value = random.next()](Bits word) {
      return term::evaluate(operation.outputs[0].term,
                            [&](const Term& input) { return input == source ? value : word; });
    };
    if (with_words(0) != with_words(random.next())) return false;
  }
  return true;
}

class MoveFinder {
 public:
  MoveFinder(const Vocabulary& vocabulary, Kind kind, bool has_zero)
      : operations_(vocabulary.operations()), width_(vocabulary.isa().word), kind_(kind), has_zero_(has_zero) {}

  std::vector<Move> run() {
    for (const Operation& operation : operations_) {
      if (!takes_words(operation)) continue;
      for (size_t output = 0; output < operation.outputs.size(); ++output) {
        const Operation::Place& place = operation.outputs[output];
        if (place.kind == kind_) {
          if (operation.role == Operation::Role::Compute && place.term.width() == width_)
            add(operation, output, nullptr);
        } else if (place.kind != kFlags || is_plain_comparison(operation)) {
          for (const Operation* tail : tails_from(place.kind)) add(operation, output, tail);
        }
      }
    }
    return std::move(moves_);
  }

 private:
  bool takes_words(const Operation& operation) const {
    const auto is_word = [&](const Operation::Place& input) {
      return input.kind == kind_ && input.term.width() == width_;
    };
    return !operation.is_test() && std::ranges::all_of(operation.inputs, is_word) &&
           operation.immediates.size() <= Immediates().size() &&
           operation.inputs.size() + (operation.immediates.empty() ? 0 : 1) <= kMostArguments;
  }

  static bool is_plain_comparison(const Operation& operation) {
    return operation.outputs.size() == 1 && operation.inputs.size() + operation.immediates.size() == 2;
  }

  const std::vector<const Operation*>& tails_from(Kind from) {
    const auto [entry, is_new] = tails_.try_emplace(from);
    for (size_t i = 0; is_new && i < operations_.size(); ++i) {
      if (is_tail(operations_[i], from, kind_)) entry->second.push_back(&operations_[i]);
    }
    return entry->second;
  }

  void add(const Operation& operation, size_t output, const Operation* tail) {
    const Term zero = term::constant(0, width_);
    for (const Wiring& wiring : wirings(operation.inputs.size(), has_zero_)) {
      Move move{.operation = &operation, .wiring = wiring, .output = output, .tail = tail};
      term::Substitution wire;
      for (size_t i = 0; i < wiring.size(); ++i) {
        wire.set(operation.inputs[i].term, wiring[i] == Move::kZero ? zero : Move::argument(wiring[i], width_));
        if (wiring[i] != Move::kZero) move.arguments = std::max<size_t>(move.arguments, wiring[i] + 1);
      }
      for (size_t i = 0; i < operation.parameters.size(); ++i) {
        const Term& variable = operation.parameter_variables[i];
        wire.set(variable, term::resize(operation.parameters[i], variable.width()));
      }
      move.result = wire(operation.outputs[output].term);
      if (tail != nullptr) {
        if (move.arguments == 0) continue;
        term::Substitution feed;
        for (const Operation::Place& input : tail->inputs)
          feed.set(input.term, input.kind == kind_ ? term::like(input.term, 0) : move.result);
        move.result = feed(tail->outputs[0].term);
      }
      moves_.push_back(std::move(move));
    }
  }

  const std::vector<Operation>& operations_;
  unsigned width_;
  Kind kind_;
  bool has_zero_;
  std::map<Kind, std::vector<const Operation*>> tails_;
  std::vector<Move> moves_;
};

}  // namespace

Term Move::argument(size_t index, unsigned width) { return term::variable(fmt::format("@argument{}", index), width); }

std::vector<Move> moves_of(const Vocabulary& vocabulary, Kind kind, bool has_zero) {
  return MoveFinder(vocabulary, kind, has_zero).run();
}

std::vector<Term> immediates_of(const Operation& operation) {
  std::vector<Term> variables;
  variables.reserve(operation.immediates.size());
  for (const size_t operand : operation.immediates) variables.push_back(operation.form->meaning().operands[operand]);
  return variables;
}

std::optional<Variant> variant_with(const Operation& operation, const Immediates& immediates) {
  const std::array<Bits, 2> values{immediates[0], immediates[1]};
  return variant_of(operation, std::span(values).first(operation.immediates.size()));
}

std::vector<Immediates> list_immediates(const Operation& operation) {
  constexpr int kMostBits = 12;
  if (operation.immediates.empty()) return {{}};
  const isa::Form& form = *operation.form;
  const isa::Meaning& rules = form.meaning();
  term::Tape tape;
  term::Substitution define;
  std::vector<Term> fields;
  std::vector<std::pair<term::Tape::Slot, Bits>> encoded;
  int bits = 0;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    if (form.operands[i].is_register()) continue;
    if (rules.definitions[i]) {
      define.set(rules.operands[i], rules.definitions[i]);
    } else {
      fields.push_back(rules.operands[i]);
      bits += std::popcount(encoded.emplace_back(tape.add(fields.back()), isa::encoded_bits(form, i)).second);
    }
  }
  if (bits > kMostBits) return {};
  Term allowed = term::truth(true);
  for (const Term& condition : rules.conditions) {
    const auto is_field = [&](const Term& variable) { return contains(fields, variable); };
    if (std::ranges::all_of(term::variables(define(condition)), is_field)) allowed = allowed & define(condition);
  }
  const term::Tape::Slot is_allowed = tape.add(allowed);
  std::vector<term::Tape::Slot> written;
  for (const Term& immediate : immediates_of(operation)) written.push_back(tape.add(define(immediate)));

  std::vector<Immediates> found;
  for (int count = 1 << bits; count-- > 0;) {
    tape.run();
    Immediates immediates{};
    for (size_t i = 0; i < written.size(); ++i) immediates[i] = tape[written[i]];
    if (tape[is_allowed] != 0) found.push_back(immediates);
    // Advance to the next encoding, treating the encoded bits of all fields as one counter.
    for (const auto& [slot, mask] : encoded) {
      tape[slot] = (tape[slot] - mask) & mask;
      if (tape[slot] != 0) break;
    }
  }
  return found;
}

}  // namespace whittle::search::derivation
