#include "opt/slices.hpp"

#include <ranges>
#include <set>

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using ValueId = Graph::ValueId;
/// Nodes by their index. One past the last is the jump.
using Slice = std::set<size_t>;

constexpr size_t kMostInputs = 4;
constexpr size_t kMostOutputs = 3;
constexpr size_t kMostTouches = 2;
constexpr size_t kLargestSlice = 7;
constexpr size_t kSmallestWideSlice = 5;

const Graph::Node& node_at(const Graph& graph, size_t index) {
  return index < graph.nodes.size() || !graph.jump ? graph.nodes.at(index) : *graph.jump;
}

bool is_needed_outside(const Graph& graph, ValueId value, const Slice& slice) {
  if (value == Graph::kNone) return false;
  for (size_t node = 0; node < graph.nodes.size() + (graph.jump ? 1 : 0); ++node) {
    if (!slice.contains(node) && contains(node_at(graph, node).reads, value)) return true;
  }
  return contains(graph.exits | std::views::values, value);
}

/// Makes a slice again on a scratch graph, with variables for what comes into it.
class RegionMaker {
 public:
  RegionMaker(const Stretch& stretch, const std::vector<Bits>& demanded, verify::MemoryRule memory)
      : graph_(stretch.graph),
        demanded_(demanded),
        memory_(memory),
        flags_(isa::members(graph_.isa->flags)),
        scratch_(graph_),
        region_(stretch) {}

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
    const auto found = std::ranges::find(flags_, graph_.values[value].file);
    return found == flags_.end() ? std::nullopt : std::optional(static_cast<unsigned>(found - flags_.begin()));
  }

  void add_input(ValueId value) {
    Term& term = scratch_.values[value].term;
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

  void add_node(size_t index, const Slice& slice) {
    const Graph::Node& node = node_at(graph_, index);
    const bool is_jump = index == graph_.nodes.size();
    std::vector<ValueId> reads = node.reads;
    for (ValueId& value : reads) {
      if (value == Graph::kNone || graph_.is_wired(value) || (node.instruction.has_symbol() && !is_jump)) continue;
      if (remade_.emplace(value, value).second) add_input(value);
      value = remade_.at(value);
    }
    const Graph::Node again = scratch_.make_node(node.instruction, std::move(reads));
    for (const isa::Access& access : again.accesses)
      region_.add_touch(access, index, memory_ == verify::MemoryRule::Plain);
    for (size_t port = 0; port < node.writes.size(); ++port) {
      remade_[node.writes[port]] = again.writes[port];
      if (is_needed_outside(graph_, node.writes[port], slice))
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

  const Graph& graph_;
  const std::vector<Bits>& demanded_;
  verify::MemoryRule memory_;
  std::vector<Reg> flags_;
  Graph scratch_;
  Region region_;
  std::map<ValueId, ValueId> remade_;
  Region::Value flags_in_{.kind = search::kFlags};
  Region::Value flags_out_{.kind = search::kFlags, .demanded = 0};
};

class Slicer {
 public:
  Slicer(const Stretch& stretch, verify::MemoryRule memory)
      : stretch_(stretch), graph_(stretch.graph), memory_(memory), demanded_(graph_.demanded()) {}

  std::vector<Region> run() {
    for (size_t root = graph_.nodes.size() + (has_plain_branch() ? 1 : 0); root-- > 0;) {
      if (root < graph_.nodes.size() && !is_free(root) && !is_plain_access(root)) continue;
      for (const Growth growth : {Growth::Private, Growth::Shared, Growth::Memory}) grow(root, growth);
    }
    std::ranges::stable_sort(regions_, {}, [](const Region& region) { return region.old_code.size(); });
    return std::move(regions_);
  }

  std::vector<Region> run_wide() {
    Slice taken;
    const auto nodes = std::views::iota(size_t{0}, graph_.nodes.size());
    for (const size_t root : nodes) {
      if (taken.contains(root) || !is_free(root)) continue;
      Slice slice{root};
      const auto is_next = [&](size_t node) { return joins(node, slice, Growth::Shared); };
      for (auto next = std::ranges::find_if(nodes, is_next); next != nodes.end();
           next = std::ranges::find_if(nodes, is_next))
        slice.insert(*next);
      taken.insert(slice.begin(), slice.end());
      if (slice.size() < kSmallestWideSlice) continue;
      if (std::optional<Region> region = RegionMaker(stretch_, demanded_, memory_).make(slice, true))
        regions_.push_back(std::move(*region));
    }
    return std::move(regions_);
  }

  std::optional<Region> run_all() const {
    Slice slice;
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      if (!is_free(node) && !is_plain_access(node)) return std::nullopt;
      slice.insert(node);
    }
    if (has_plain_branch()) slice.insert(graph_.nodes.size());
    return RegionMaker(stretch_, demanded_, memory_).make(slice);
  }

 private:
  /// Which nodes join a slice, nearest first.
  enum class Growth : uint8_t {
    Private,  ///< Those that serve only the slice.
    Shared,   ///< Any that feed it or that it feeds.
    Memory,   ///< Loads and stores too, and what reads the base of one.
  };

  bool is_free(size_t index) const {
    const Graph::Node& node = graph_.nodes[index];
    return !node.is_pinned && (!node.instruction.has_symbol() || graph_.is_constant(node));
  }

  bool is_plain_access(size_t index) const {
    const Graph::Node& node = node_at(graph_, index);
    const auto must_stay = [&](ValueId value) { return value != Graph::kNone && graph_.values[value].must_stay; };
    const isa::Actions& actions = node.instruction.form->meaning().actions;
    return node.accesses.size() == 1 && actions.accesses.size() == 1 && actions.accesses[0].guard.is_ones() &&
           !node.instruction.has_symbol() && std::ranges::none_of(node.writes, must_stay);
  }

  /// Whether the jump does nothing but go one way or another.
  bool has_plain_branch() const {
    if (!graph_.jump) return false;
    const Graph::Node& jump = *graph_.jump;
    const isa::Actions& actions = jump.instruction.form->meaning().actions;
    for (size_t i = 0; i < jump.ports().size(); ++i) {
      const bool is_target = term::mentions(actions.target, jump.ports()[i].before);
      if (jump.writes[i] != Graph::kNone || (is_target && !(actions.predicate && graph_.is_entry(jump.reads[i]))))
        return false;
    }
    return !actions.jumps.is_const() && actions.accesses.empty() && actions.skips_slot.is_zero();
  }

  bool feeds(size_t from, size_t to) const {
    const auto is_read = [&](ValueId value) {
      return value != Graph::kNone && contains(node_at(graph_, to).reads, value);
    };
    return std::ranges::any_of(node_at(graph_, from).writes, is_read);
  }

  bool reads_base_of(size_t reader, size_t access) const {
    const Graph::Node& node = node_at(graph_, access);
    for (size_t i = 0; i < node.ports().size() && !node.accesses.empty(); ++i) {
      const ValueId value = node.reads[i];
      if (value == Graph::kNone ||
          !term::mentions(node.instruction.form->meaning().actions.accesses[0].address, node.ports()[i].before))
        continue;
      if (is_free(reader) && (!graph_.values[value].must_stay || graph_.is_entry(value)) &&
          contains(graph_.nodes[reader].reads, value))
        return true;
    }
    return false;
  }

  bool joins(size_t node, const Slice& slice, Growth growth) const {
    const auto is_access = [&](size_t member) { return is_plain_access(member); };
    const bool has_room =
        growth == Growth::Memory && std::cmp_less(std::ranges::count_if(slice, is_access), kMostTouches);
    if (slice.contains(node) || !(is_free(node) || (has_room && is_plain_access(node)))) return false;
    const auto touches = [&](size_t member) {
      if (feeds(node, member) || (growth != Growth::Private && feeds(member, node))) return true;
      return growth == Growth::Memory &&
             (reads_base_of(node, member) || (member < graph_.nodes.size() && reads_base_of(member, node)));
    };
    const auto is_shared = [&](ValueId value) { return is_needed_outside(graph_, value, slice); };
    return std::ranges::any_of(slice, touches) &&
           (growth != Growth::Private || std::ranges::none_of(graph_.nodes[node].writes, is_shared));
  }

  void grow(size_t root, Growth growth) {
    const auto computes = [&](size_t member) { return member < graph_.nodes.size() && is_free(member); };
    const auto candidates = std::views::reverse(std::views::iota(size_t{0}, graph_.nodes.size()));
    for (Slice slice{root}; slice.size() <= kLargestSlice;) {
      if (seen_.insert(slice).second && std::ranges::any_of(slice, computes)) {
        if (std::optional<Region> region = RegionMaker(stretch_, demanded_, memory_).make(slice))
          regions_.push_back(std::move(*region));
      }
      const auto next = std::ranges::find_if(candidates, [&](size_t node) { return joins(node, slice, growth); });
      if (next == candidates.end()) break;
      slice.insert(*next);
    }
  }

  const Stretch& stretch_;
  const Graph& graph_;
  verify::MemoryRule memory_;
  std::vector<Bits> demanded_;
  std::set<Slice> seen_;
  std::vector<Region> regions_;
};

}  // namespace

std::vector<Region> slices_of(const Stretch& stretch, verify::MemoryRule memory) {
  Stretch live = stretch;
  live.graph.remove_dead_nodes();
  return Slicer(live, memory).run();
}

std::optional<Region> slice_of_all(const Stretch& stretch) {
  Stretch live = stretch;
  live.graph.remove_dead_nodes();
  return Slicer(live, verify::MemoryRule::Strict).run_all();
}

std::vector<Region> wide_slices_of(const Stretch& stretch) {
  Stretch live = stretch;
  live.graph.remove_dead_nodes();
  return Slicer(live, verify::MemoryRule::Strict).run_wide();
}

}  // namespace whittle::opt
