#include "opt/regions/slices.hpp"

#include <ranges>
#include <set>

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using ValueId = Dag::ValueId;

constexpr size_t kMostInputs = 4;
constexpr size_t kMostOutputs = 3;
constexpr size_t kMostTouches = 2;
constexpr size_t kSmallestWideSlice = 5;

}  // namespace

/// Makes a slice again on a scratch graph, with variables for what comes into it.
class Slicer::RegionMaker {
 public:
  explicit RegionMaker(Slicer& slicer)
      : slicer_(slicer),
        dag_(slicer.dag_),
        demanded_(slicer.demanded_),
        memory_(slicer.memory_),
        flags_(isa::members(dag_.isa->flags)),
        scratch_(slicer.scratch_),
        region_(slicer.shared_) {
    scratch_.values.resize(dag_.values.size());
  }

  std::optional<Region> make(const Slice& slice, bool is_wide = false) {
    for (const size_t index : slice) add_node(index, slice);
    if (!flags_out_.flags.empty()) region_.outputs.push_back(flags_out_);
    if (!flags_in_.flags.empty()) region_.inputs.push_back(flags_in_);
    const std::vector<Term> needed = region_.variables();
    std::erase_if(region_.inputs, [&](const Region::Value& input) {
      return search::is_held(input.kind) && !input.term.is_const() && !contains(needed, term::variables(input.term)[0]);
    });
    const auto is_held = [](const Region::Value& value) { return search::is_held(value.kind); };
    const auto is_unsure = [](const Region::Value& output) { return !verify::undefined_bits(output.term).is_zero(); };
    const bool fits = std::cmp_less_equal(std::ranges::count_if(region_.inputs, is_held), kMostInputs) &&
                      region_.outputs.size() <= kMostOutputs - (region_.touches.empty() ? 1 : 0);
    if ((!fits && !is_wide) || region_.outputs.empty() || std::ranges::any_of(region_.outputs, is_unsure) ||
        !region_.complete())
      return std::nullopt;
    return std::move(region_);
  }

 private:
  std::optional<unsigned> flag_bit(ValueId value) const {
    const auto found = value == Dag::kNone ? flags_.end() : std::ranges::find(flags_, dag_.values[value].file);
    return found == flags_.end() ? std::nullopt : std::optional(static_cast<unsigned>(found - flags_.begin()));
  }

  void add_input(ValueId value) {
    Term& term = scratch_.values[value].term = dag_.values[value].term;
    // Two values of one flag cannot come in together, so the second is left to rule the region out.
    if (const auto bit = flag_bit(value); bit && flags_in_.flags.emplace(flags_[*bit], value).second) {
      flags_in_.term = term::variable("@flags", static_cast<unsigned>(flags_.size()));
      term = term::extract(flags_in_.term, *bit, 1);
    } else {
      term = stand_in(term, region_.inputs.size());
      region_.inputs.push_back(region_.value_at(value, term));
    }
  }

  void add_output(ValueId value, const Term& term) {
    if (const auto bit = flag_bit(value); bit && flags_out_.flags.emplace(flags_[*bit], value).second) {
      const Term wide = term::zext(term, static_cast<unsigned>(flags_.size()));
      const Term placed = wide << term::like(wide, *bit);
      flags_out_.term = flags_out_.term ? flags_out_.term | placed : placed;
      flags_out_.demanded |= Bits{1} << *bit;
    } else {
      Region::Value& output = region_.outputs.emplace_back(region_.value_at(value, term));
      if (const Bits all = term::ones(term.width()); (demanded_[value] & all) != all)
        output.demanded = demanded_[value] & all;
    }
  }

  void add_access(const isa::Access& access, size_t index, const Dag::Node& again) {
    const auto may_store = [](const Dag::Node& node) {
      return node.is_pinned && (node.accesses.empty() || std::ranges::any_of(node.accesses, &isa::Access::is_store));
    };
    size_t first = 0;
    while (first < region_.touches.size() &&
           std::ranges::any_of(std::span(dag_.nodes).first(index).subspan(region_.touches[first].node), may_store))
      ++first;
    const Term known = region_.repeated_load(access, first);
    if (!known) region_.add_touch(access, index, memory_ == verify::MemoryRule::Plain);
    for (const ValueId value : known ? again.writes : std::vector<ValueId>()) {
      if (value != Dag::kNone)
        scratch_.values[value].term = term::substitute(scratch_.values[value].term, access.value, known);
    }
  }

  void add_node(size_t index, const Slice& slice) {
    const Dag::Node& node = slicer_.node_at(index);
    const bool is_jump = index == dag_.nodes.size();
    std::vector<ValueId> reads = node.reads;
    for (ValueId& value : reads) {
      if (value == Dag::kNone || dag_.is_wired(value) || (node.instruction.has_symbol() && !is_jump)) continue;
      if (remade_.emplace(value, value).second) add_input(value);
      value = remade_.at(value);
    }
    const Dag::Node again = scratch_.make_node(node.instruction, std::move(reads));
    for (const isa::Access& access : again.accesses) add_access(access, index, again);
    for (size_t port = 0; port < node.writes.size(); ++port) {
      remade_[node.writes[port]] = again.writes[port];
      if (again.writes[port] != Dag::kNone && !flag_bit(node.writes[port]))
        region_.old_values += scratch_.values[again.writes[port]].term.hash();
      if (slicer_.is_needed_outside(node.writes[port], slice))
        add_output(node.writes[port], scratch_.values[again.writes[port]].term);
    }
    region_.old_code.push_back(node.instruction);
    if (is_jump) {
      // A branch's test says whether what follows it runs.
      region_.has_jump = true;
      region_.outputs.push_back({.term = node.instruction.form->unpredicated != nullptr ? again.jumps : ~again.jumps,
                                 .kind = search::kTruth});
    } else {
      region_.nodes.push_back(index);
    }
  }

  const Slicer& slicer_;
  const Dag& dag_;
  const std::vector<Bits>& demanded_;
  verify::MemoryRule memory_;
  std::vector<Reg> flags_;
  Dag& scratch_;
  Region region_;
  std::map<ValueId, ValueId> remade_;
  Region::Value flags_in_{.kind = search::kFlags};
  Region::Value flags_out_{.kind = search::kFlags, .demanded = 0};
};

Slicer::Slicer(std::shared_ptr<const Dag> dag, verify::MemoryRule memory)
    : shared_(std::move(dag)),
      dag_(*shared_),
      memory_(memory),
      demanded_(dag_.demanded()),
      users_(dag_.values.size()),
      scratch_(dag_) {
  for (size_t node = 0; node < dag_.nodes.size() + (dag_.jump ? 1 : 0); ++node) {
    for (const ValueId value : node_at(node).reads) {
      if (value != Dag::kNone) users_[value].push_back(node);
    }
  }
  for (const auto& [reg, value] : dag_.exits) users_[value].push_back(SIZE_MAX);
}

std::optional<Region> Slicer::region_of(const Slice& slice, bool is_wide) {
  return RegionMaker(*this).make(slice, is_wide);
}

std::vector<Slice> Slicer::slices(size_t largest) const {
  const auto computes = [&](size_t member) { return member < dag_.nodes.size() && is_free(member); };
  const auto candidates = std::views::reverse(std::views::iota(size_t{0}, dag_.nodes.size()));
  std::set<Slice> seen;
  std::vector<Slice> found;
  const auto grow = [&](Slice slice, Growth growth) {
    while (true) {
      if (seen.insert(slice).second && std::ranges::any_of(slice, computes)) found.push_back(slice);
      if (slice.size() == largest) return;
      const auto next = std::ranges::find_if(candidates, [&](size_t node) { return joins(node, slice, growth); });
      if (next == candidates.end()) return;
      slice.insert(*next);
    }
  };
  for (size_t root = dag_.nodes.size() + (has_plain_branch() ? 1 : 0); root-- > 0;) {
    if (root < dag_.nodes.size() && !is_free(root) && !is_plain_access(root)) continue;
    for (const Growth growth : {Growth::Private, Growth::Shared, Growth::Memory}) grow({root}, growth);
  }
  std::ranges::stable_sort(found, {}, &Slice::size);
  return found;
}

std::vector<Slice> Slicer::wide_slices() const {
  Slice taken;
  std::vector<Slice> found;
  const auto nodes = std::views::iota(size_t{0}, dag_.nodes.size());
  for (const size_t root : nodes) {
    if (taken.contains(root) || !is_free(root)) continue;
    Slice slice{root};
    const auto is_next = [&](size_t node) { return joins(node, slice, Growth::Shared); };
    for (auto next = std::ranges::find_if(nodes, is_next); next != nodes.end();
         next = std::ranges::find_if(nodes, is_next))
      slice.insert(*next);
    taken.insert(slice.begin(), slice.end());
    if (slice.size() >= kSmallestWideSlice) found.push_back(std::move(slice));
  }
  return found;
}

std::optional<Slice> Slicer::everything() const {
  Slice slice;
  for (size_t node = 0; node < dag_.nodes.size(); ++node) {
    if (!is_free(node) && !is_plain_access(node)) return std::nullopt;
    slice.insert(node);
  }
  if (has_plain_branch()) slice.insert(dag_.nodes.size());
  return slice;
}

const Dag::Node& Slicer::node_at(size_t index) const {
  return index < dag_.nodes.size() || !dag_.jump ? dag_.nodes.at(index) : *dag_.jump;
}

bool Slicer::is_needed_outside(ValueId value, const Slice& slice) const {
  return value != Dag::kNone && std::ranges::any_of(users_[value], [&](size_t user) { return !slice.contains(user); });
}

bool Slicer::is_free(size_t index) const {
  const Dag::Node& node = dag_.nodes[index];
  return !node.is_pinned && (!node.instruction.has_symbol() || dag_.is_constant(node));
}

bool Slicer::is_plain_access(size_t index) const {
  const Dag::Node& node = node_at(index);
  const auto must_stay = [&](ValueId value) { return value != Dag::kNone && dag_.values[value].must_stay; };
  const isa::Actions& actions = node.instruction.form->meaning().actions;
  return node.accesses.size() == 1 && actions.accesses.size() == 1 && actions.accesses[0].guard.is_ones() &&
         !node.instruction.has_symbol() && std::ranges::none_of(node.writes, must_stay);
}

/// Whether the jump does nothing but go one way or another.
bool Slicer::has_plain_branch() const {
  if (!dag_.jump) return false;
  const Dag::Node& jump = *dag_.jump;
  const isa::Actions& actions = jump.instruction.form->meaning().actions;
  for (size_t i = 0; i < jump.ports().size(); ++i) {
    const bool is_target = term::mentions(actions.target, jump.ports()[i].before);
    if (jump.writes[i] != Dag::kNone || (is_target && !(actions.predicate && dag_.is_entry(jump.reads[i]))))
      return false;
  }
  return !actions.jumps.is_const() && actions.accesses.empty() && actions.skips_slot.is_zero();
}

bool Slicer::feeds(size_t from, size_t to) const {
  const auto is_read = [&](ValueId value) { return value != Dag::kNone && contains(node_at(to).reads, value); };
  return std::ranges::any_of(node_at(from).writes, is_read);
}

bool Slicer::reads_base_of(size_t reader, size_t access) const {
  const Dag::Node& node = node_at(access);
  for (size_t i = 0; i < node.ports().size() && !node.accesses.empty(); ++i) {
    const ValueId value = node.reads[i];
    if (value == Dag::kNone ||
        !term::mentions(node.instruction.form->meaning().actions.accesses[0].address, node.ports()[i].before))
      continue;
    if (is_free(reader) && (!dag_.values[value].must_stay || dag_.is_entry(value)) &&
        contains(dag_.nodes[reader].reads, value))
      return true;
  }
  return false;
}

bool Slicer::joins(size_t node, const Slice& slice, Growth growth) const {
  const auto is_access = [&](size_t member) { return is_plain_access(member); };
  const bool has_room =
      growth == Growth::Memory && std::cmp_less(std::ranges::count_if(slice, is_access), kMostTouches);
  if (slice.contains(node) || !(is_free(node) || (has_room && is_plain_access(node)))) return false;
  const auto touches = [&](size_t member) {
    if (feeds(node, member) || (growth != Growth::Private && feeds(member, node))) return true;
    return growth == Growth::Memory &&
           (reads_base_of(node, member) || (member < dag_.nodes.size() && reads_base_of(member, node)));
  };
  const auto is_shared = [&](ValueId value) { return is_needed_outside(value, slice); };
  return std::ranges::any_of(slice, touches) &&
         (growth != Growth::Private || std::ranges::none_of(dag_.nodes[node].writes, is_shared));
}

}  // namespace whittle::opt
