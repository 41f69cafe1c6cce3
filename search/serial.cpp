#include "search/serial.hpp"

#include <istream>
#include <ostream>

namespace whittle::search {
namespace {

template <typename List>
void write_list(std::ostream& text, const List& list) {
  text << list.size() << ' ';
  for (const auto item : list) text << item << ' ';
}

uint64_t read_number(std::istream& text) {
  uint64_t number = 0;
  text >> number;
  return number;
}

template <typename Item>
std::vector<Item> read_list(std::istream& text) {
  std::vector<Item> list(read_number(text));
  for (Item& item : list) text >> item;
  return list;
}

std::vector<size_t> guard_of(const Candidate::Step& step) {
  if (!step.guard) return {};
  return {step.guard->test, step.guard->otherwise};
}

std::span<const Operation> operations_for(const std::optional<Access>& access, bool is_predicated,
                                          const Vocabulary& vocabulary) {
  if (is_predicated) return vocabulary.predicated_compares();
  return access ? vocabulary.operations(*access) : vocabulary.operations();
}

}  // namespace

void write_candidate(std::ostream& text, const Candidate& candidate, const Vocabulary& vocabulary) {
  text << candidate.steps.size() << ' ';
  for (const auto& step : candidate.steps) {
    const Variant& variant = step.variant;
    const Operation& operation = *variant.operation;
    const std::optional<Access>& access = operation.access;
    write_list(text, access ? std::vector<size_t>{access->number, access->is_store ? 1U : 0U, access->bytes,
                                                  access->may_narrow ? 1U : 0U}
                            : std::vector<size_t>());
    const bool is_predicated = operation.form->condition != 0 && !operation.is_test();
    text << is_predicated << ' ' << &operation - operations_for(access, is_predicated, vocabulary).data() << ' ';
    std::vector<Bits> immediates;
    immediates.reserve(operation.immediates.size());
    for (const size_t operand : operation.immediates) immediates.push_back(variant.arguments[operand].value);
    write_list(text, immediates);
    write_list(text, step.inputs);
    write_list(text, guard_of(step));
  }
  write_list(text, candidate.results);
}

Candidate read_candidate(std::istream& text, const Vocabulary& vocabulary) {
  Candidate candidate;
  for (uint64_t count = read_number(text); count > 0; --count) {
    std::optional<Access> access;
    if (const auto words = read_list<size_t>(text); !words.empty())
      access = {.number = words.at(0),
                .is_store = words.at(1) != 0,
                .bytes = static_cast<unsigned>(words.at(2)),
                .may_narrow = words.at(3) != 0};
    const std::span<const Operation> operations = operations_for(access, read_number(text) != 0, vocabulary);
    const size_t index = read_number(text);
    if (index >= operations.size()) throw std::logic_error("a stored candidate has an unknown operation");
    const Operation& operation = operations[index];
    const std::optional<Variant>& variant = vocabulary.variant(operation, read_list<Bits>(text));
    if (!variant) throw std::logic_error("a stored candidate cannot be encoded");
    Candidate::Step& step =
        candidate.steps.emplace_back(Candidate::Step{.variant = *variant, .inputs = read_list<size_t>(text)});
    if (const auto guard = read_list<size_t>(text); !guard.empty())
      step.guard = {.test = guard.at(0), .otherwise = guard.at(1)};
  }
  candidate.results = read_list<size_t>(text);
  return candidate;
}

}  // namespace whittle::search
