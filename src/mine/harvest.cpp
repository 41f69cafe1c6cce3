#include "mine/harvest.hpp"

#include <cmath>
#include <numeric>

#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::mine {
namespace {

using Insns = std::vector<size_t>;
using Key = std::vector<uint64_t>;

/// The most unrelated instructions within a window. They hide it from a compiler's peepholes, so windows with more are
/// of little use.
constexpr size_t kMostBetween = 3;

/// Groups the instructions of a window that are related: one feeds another, they share an input, or both make
/// constants.
class Connectivity {
 public:
  Connectivity(const rules::Block& block, const Insns& insns, const RegSet& live) : group_(insns.size()) {
    std::iota(group_.begin(), group_.end(), 0);
    std::vector<const isa::Effect*> effects;
    for (const size_t insn : insns) effects.push_back(block.insns[insn].effect.get());
    const RegSet& flags = block.insns[0].instruction.form->isa->flags;
    const auto computes = [](const isa::Effect& effect) { return !effect.touches_memory() && !effect.transfers(); };
    for (size_t i = 0; i < effects.size(); ++i) {
      const isa::Effect& early = *effects[i];
      RegSet made = early.written;
      RegSet shared = early.reads & ~early.written & ~flags & ~block.fixed;
      bool is_needed = !computes(early);
      for (size_t k = i + 1; k < effects.size(); ++k) {
        const isa::Effect& late = *effects[k];
        const bool feeds = (made & late.reads).any();
        const bool both_make_constants = early.reads.none() && late.reads.none() && computes(early) && computes(late);
        if (feeds || both_make_constants || ((shared & late.reads).any() && (computes(early) || computes(late))))
          join(i, k);
        is_needed = is_needed || feeds;
        made &= ~late.written;
        shared &= ~late.written;
      }
      all_are_needed_ = all_are_needed_ && (is_needed || (made & live).any());
    }
    any_computes_ = std::ranges::any_of(effects, [&](const isa::Effect* effect) { return computes(*effect); });
  }

  /// The window must be one group and compute something. No result may be unused: such an instruction has a purpose
  /// that we cannot see.
  bool is_worth_a_search() const {
    return all_are_needed_ && any_computes_ && std::ranges::count(group_, group_[0]) == std::ssize(group_);
  }

 private:
  void join(size_t a, size_t b) { std::ranges::replace(group_, size_t{group_[b]}, size_t{group_[a]}); }

  std::vector<size_t> group_;
  bool all_are_needed_ = true;
  bool any_computes_ = false;
};

class Harvester {
 public:
  Harvester(const Corpus& corpus, size_t length)
      : isa_(*corpus.target.isa), length_(length), classes_of_(isa_.registers.size()) {
    for (unsigned bit = 0; const auto& [name, known] : isa_.classes) {
      for (const Reg reg : isa::members(known.members)) classes_of_[reg] |= uint64_t{1} << (bit % 64);
      ++bit;
    }
    for (const Corpus::CorpusBlock& passage : corpus.passages) {
      Insns insns;
      extend(passage.block, insns);
    }
  }

  std::vector<Sample> choose(size_t most) {
    std::vector<std::pair<double, Sample*>> ranked;
    for (Shape& shape : shapes_) {
      std::ranges::stable_sort(shape.instances, std::greater(), &Instance::count);
      for (size_t i = 0; i < shape.instances.size(); ++i) {
        // If the first few of a shape give nothing, the rest are less and less likely to.
        const double promise = shape.instances[i].count + (shape.count / std::pow(static_cast<double>(i) + 1, 2));
        ranked.emplace_back(promise, &shape.instances[i].sample);
      }
    }
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Sample*>::first);
    ranked.resize(std::min(most, ranked.size()));
    std::vector<Sample> chosen;
    chosen.reserve(ranked.size());
    for (const auto& [promise, sample] : ranked) chosen.push_back(std::move(*sample));
    return chosen;
  }

 private:
  struct Instance {
    Sample sample;
    double count = 0;
  };
  struct Shape {
    std::vector<Instance> instances;
    absl::flat_hash_map<Key, size_t> by_numbers;
    double count = 0;
  };

  bool may_take(const rules::Block& block, size_t index) {
    const ir::Instruction& insn = block.insns[index];
    const auto [known, is_new] = is_allowed_.try_emplace(insn.instruction.form);
    if (is_new) known->second = rules::objection_to(*insn.instruction.form).empty();
    return known->second && (insn.effect->written & block.fixed).none() &&
           (!insn.instruction.has_symbol() || insn.effect->target);
  }

  void extend(const rules::Block& block, Insns& insns) {
    if (insns.size() == length_) {
      const std::vector<rules::Window> windows = rules::windows_of(block, insns);
      if (!windows.empty() && Connectivity(block, insns, windows[0].live).is_worth_a_search()) note(block, windows[0]);
      return;
    }
    const size_t end =
        insns.empty() ? block.insns.size() : std::min(block.insns.size(), insns[0] + insns.size() + kMostBetween + 1);
    for (size_t insn = insns.empty() ? 0 : insns.back() + 1; insn < end; ++insn) {
      if (!may_take(block, insn)) continue;
      insns.push_back(insn);
      extend(block, insns);
      insns.pop_back();
    }
  }

  /// The keys of a window's shape and of its immediates. The offset of a load or store seldom matters.
  std::pair<Key, Key> keys_of(const rules::Block& block, const rules::Window& window) const {
    Key shape;
    Key numbers;
    std::vector<Bits> seen;
    RegSet written;
    for (const size_t index : window.insns) {
      const ir::Instruction& insn = block.insns[index];
      const isa::Form& form = *insn.instruction.form;
      shape.insert(shape.end(), {std::bit_cast<uintptr_t>(&form), insn.instruction.bytes()});
      written |= insn.effect->written;
      for (size_t i = 0; i < form.operands.size(); ++i) {
        const Bits value = insn.instruction.arguments[i].value;
        if (!form.operands[i].is_register()) {
          if (!insn.effect->touches_memory()) numbers.push_back(value);
          shape.push_back(value == 0 && !insn.effect->touches_memory() ? 1 : 0);
          continue;
        }
        if (!contains(seen, value)) seen.push_back(value);
        shape.insert(shape.end(),
                     {static_cast<uint64_t>(std::ranges::find(seen, value) - seen.begin()), classes_of_[value],
                      isa_.registers[value].is_wired ? 2U : static_cast<unsigned>(window.live[value])});
        written.reset(value);
      }
    }
    shape.push_back((written & window.live).count());
    return {std::move(shape), std::move(numbers)};
  }

  void note(const rules::Block& block, const rules::Window& window) {
    auto [key, numbers] = keys_of(block, window);
    const size_t number = by_key_.try_emplace(std::move(key), shapes_.size()).first->second;
    Shape& shape = number == shapes_.size() ? shapes_.emplace_back() : shapes_[number];
    const size_t instance = shape.by_numbers.try_emplace(std::move(numbers), shape.instances.size()).first->second;
    if (instance == shape.instances.size()) {
      shape.instances.push_back({.sample = {block, window}});
      shape.instances.back().sample.shape = number;
    }
    const double weight = 1 / static_cast<double>(window.insns.back() - window.insns.front() + 2 - length_);
    shape.count += weight;
    shape.instances[instance].count += weight;
  }

  const isa::Isa& isa_;
  size_t length_;
  std::vector<uint64_t> classes_of_;  ///< For each register, a bit for each class that holds it.
  absl::flat_hash_map<const isa::Form*, bool> is_allowed_;
  absl::flat_hash_map<Key, size_t> by_key_;
  std::vector<Shape> shapes_;
};

}  // namespace

Sample::Sample(const rules::Block& in, const rules::Window& window)
    : block(&in), insns(window.insns), dead(~window.live & in.insns[0].instruction.form->isa->writable()) {
  for (const size_t insn : insns) code.push_back(in.insns[insn].instruction);
  if (code.back().has_symbol()) code.back().short_form = isa::short_form_of(code.back());
}

std::vector<Sample> harvest(const Corpus& corpus, size_t length, size_t most) {
  return Harvester(corpus, length).choose(most);
}

}  // namespace whittle::mine
