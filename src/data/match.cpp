#include "data/match.hpp"

#include "data/reach.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::data {
namespace {

/// A function with other terms for some of its symbols.
ir::Function renamed(ir::Function function, const std::map<std::string, Term>& symbols) {
  if (symbols.empty()) return function;
  term::Substitution rename;
  for (const auto& [name, value] : symbols) rename.set(isa::symbol(name, value.width()), value);
  auto literals = std::make_shared<ir::Literals>(*function.literals);
  literals->by_label.clear();
  std::set<std::string> names = function.symbols();
  while (!names.empty()) {
    const std::string name = names.extract(names.begin()).value();
    const auto found = function.literals->by_label.find(name);
    const std::optional<std::string> label = symbols.contains(name) ? isa::symbol_name(symbols.at(name)) : name;
    if (found == function.literals->by_label.end() || !label || literals->by_label.contains(*label)) continue;
    for (Term& byte : (literals->by_label[*label] = found->second).bytes) {
      for (const Term& symbol : term::variables(byte)) names.insert(isa::symbol_name(symbol).value_or(""));
      byte = rename(byte);
    }
  }
  function.literals = std::move(literals);
  for (ir::Instruction& insn : function.insns) {
    if (!insn.instruction.has_symbol()) continue;
    for (isa::Argument& argument : insn.instruction.arguments) {
      if (!argument.symbolic) continue;
      argument.symbolic = std::make_shared<isa::Symbolic>(
          isa::Symbolic{.value = rename(argument.symbolic->value), .text = argument.symbolic->text});
    }
    insn.effect = shared_effect_of(insn.instruction);
  }
  return function;
}

class Matcher {
 public:
  Matcher(Comparison& files, const ir::Function& a, const ir::Function& b)
      : files_(files),
        a_{.function = a, .map = files.a, .reach = reach_of(a, files.target, files.a)},
        b_{.function = b, .map = files.b, .reach = reach_of(b, files.target, files.b)} {}

  Match run() {
    borrow(a_, b_);
    borrow(b_, a_);
    pair_by_name();
    pair_by_contents();
    check_nameless_neighbours();
    for (const Side* side : {&a_, &b_}) {
      for (const auto& [name, base] : side->reach.bases) tie(base);
    }
    check_overlaps();
    check_hidden();
    check_numbers();
    check_unshared(a_, b_);
    check_unshared(b_, a_);
    return {.a = renamed(a_.function, symbols_of(a_)),
            .b = renamed(b_.function, symbols_of(b_)),
            .against_proof = against_proof_.empty() ? "" : "the code agrees, but " + against_proof_,
            .against_refutation = against_refutation_,
            .assumptions = assumptions()};
  }

 private:
  struct Side {
    const ir::Function& function;
    const Map& map;
    Reach reach;
    std::vector<const Object*> objects{};  ///< All that it reaches in its own file.
    std::set<const Object*> accessed{};    ///< Those that lie at a base which it loads or stores through.
  };
  /// Records that an object lies at a fixed distance from another.
  struct Link {
    const Object* root = nullptr;
    Bits distance = 0;
  };

  static void set_once(std::string& reason, const std::string& text) {
    if (reason.empty()) reason = text;
  }
  void doubt_both(const std::string& text) {
    set_once(against_proof_, text);
    set_once(against_refutation_, text);
  }

  /// Resolves a symbol that only the other file defines to the object in that file.
  static void borrow(Side& side, const Side& other) {
    std::set<const Object*> seen;
    for (const auto& [name, base] : side.reach.bases) {
      for (const Object* object : base.objects) {
        if (seen.insert(object).second) side.objects.push_back(object);
        if (base.is_accessed) side.accessed.insert(object);
      }
    }
    std::erase_if(side.reach.others, [&](const std::string& name) {
      const auto label = other.map.labels.find(name);
      const Object* const object =
          label == other.map.labels.end() ? nullptr : other.map.object_at(label->second.address);
      if (object == nullptr || object->is_code || side.map.find(name) || side.map.code_labels.contains(name) ||
          is_called(side, name))
        return false;
      side.reach.bases[name] = {.address = label->second.address, .objects = {object}};
      return true;
    });
  }

  /// The representative of a matched pair of objects, which is the one in A.
  const Object* node_of(const Object* object) const { return twins_.contains(object) ? twins_.at(object) : object; }

  void pair(const Object* ours, const Object* theirs) {
    twins_[theirs] = ours;
    paired_.insert({ours, theirs});
  }

  void pair_by_name() {
    for (const Side* side : {&a_, &b_}) {
      std::vector<const Object*> all = side->objects;
      for (const auto& [name, base] : side->reach.bases)
        all.insert(all.end(), base.neighbours.begin(), base.neighbours.end());
      for (const Object* object : all) {
        if (object->is_code) doubt_both(fmt::format("it uses an address within the function {}", quoted_name(*object)));
        const Object* const twin = files_.namesake(*object);
        if (twin == nullptr || paired_.contains(object)) continue;
        const auto [ours, theirs] = side == &a_ ? std::pair(object, twin) : std::pair(twin, object);
        pair(ours, theirs);
        set_once(against_proof_, files_.difference(*ours, *theirs));
      }
    }
  }

  void pair_by_contents() {
    const auto is_free = [&](const Object* object) {
      return !paired_.contains(object) && Comparison::is_known_by_contents(*object);
    };
    for (const bool needs_same_label : {true, false}) {
      for (const Object* ours : a_.objects) {
        for (const Object* theirs : b_.objects) {
          if (is_free(ours) && is_free(theirs) && (!needs_same_label || ours->names[0] == theirs->names[0]) &&
              files_.difference(*ours, *theirs).empty())
            pair(ours, theirs);
        }
      }
    }
  }

  void check_nameless_neighbours() {
    const auto nameless = [](const Side& side) {
      std::vector<const Object*> all;
      for (const auto& [name, base] : side.reach.bases)
        std::ranges::copy_if(base.neighbours, std::back_inserter(all),
                             [](const Object* object) { return object->is_nameless && !object->bytes.empty(); });
      return all;
    };
    for (const Object* ours : nameless(a_)) {
      for (const Object* theirs : nameless(b_)) {
        if (ours->names == theirs->names) set_once(against_proof_, files_.difference(*ours, *theirs));
      }
    }
  }

  Link link_of(const Object* object) const {
    Link link{.root = node_of(object)};
    while (links_.contains(link.root))
      link = {.root = links_.at(link.root).root, .distance = link.distance + links_.at(link.root).distance};
    return link;
  }

  /// Requires the objects reached from one base to keep their distances from each other.
  void tie(const Base& base) {
    for (const Object* object : base.objects) {
      nodes_.insert(node_of(object));
      const Link first = link_of(base.objects[0]);
      const Link own = link_of(object);
      const Bits distance = first.distance + object->address - base.objects[0]->address;
      if (own.root != first.root) {
        links_[own.root] = {.root = first.root, .distance = distance - own.distance};
      } else if (own.distance != distance) {
        doubt_both(fmt::format("{} lies elsewhere in each file among the data that it reaches from one address",
                               quoted_name(*object)));
      }
    }
  }

  void check_overlaps() {
    std::map<std::pair<std::string, int64_t>, std::vector<const Object*>> places;
    for (const Object* node : nodes_) {
      const Link link = link_of(node);
      places[{symbol_name_of(link.root), static_cast<int64_t>(link.distance)}].push_back(node);
    }
    // The zeros at the end of a nameless constant in an ELF file may be padding.
    const auto size_of = [&](const Object& object) {
      return object.is_nameless && a_.map.kind != Map::Kind::Source ? std::max<Bits>(object.bytes.size(), 1)
                                                                    : object.size;
    };
    const Object* last = nullptr;
    for (auto& [place, objects] : places) {
      std::ranges::sort(objects, {}, &Object::names);
      for (const Object* object : objects) {
        if (last != nullptr && link_of(last).root == link_of(object).root &&
            link_of(object).distance - link_of(last).distance < size_of(*last))
          doubt_both(fmt::format("the files hold different data at {}", quoted_name(*last)));
        last = object;
      }
    }
  }

  /// A label with a use that we cannot analyse is not renamed, so it must mean the same in both files.
  void check_hidden() {
    for (const auto& [name, ours] : a_.reach.bases) {
      const auto theirs = b_.reach.bases.find(name);
      if (theirs != b_.reach.bases.end() && (ours.is_hidden || theirs->second.is_hidden) &&
          term_of(ours) != term_of(theirs->second))
        set_once(against_proof_, fmt::format("the files hold different data at '{}'", name));
    }
  }

  void check_numbers() {
    const auto numbers = [](const Side& side) {
      return side.map.numbers.contains(side.function.name) ? side.map.numbers.at(side.function.name)
                                                           : std::vector<Number>();
    };
    if (a_.map.kind != Map::Kind::Program || b_.map.kind != Map::Kind::Program) return;
    for (const Side* side : {&a_, &b_}) {
      for (const Number& number : numbers(*side)) set_once(against_proof_, files_.difference(number));
    }
    for (const Number& ours : numbers(a_)) {
      for (const Number& theirs : numbers(b_)) {
        if (files_.may_have_moved(ours.value, theirs.value))
          set_once(against_refutation_, fmt::format("{:#x} in A and {:#x} in B may be one address that has moved",
                                                    ours.value, theirs.value));
      }
    }
  }

  /// Assembling loses local labels, and linking turns symbols into numbers. So one file may lack a name for a place
  /// that it does refer to, and a difference may be no more than that.
  void check_unshared(const Side& side, const Side& other) {
    const bool has_program = a_.map.kind == Map::Kind::Program || b_.map.kind == Map::Kind::Program;
    const bool is_mixed = has_program && a_.map.kind != b_.map.kind;
    std::set<const Object*> shared;
    for (const auto& [name, base] : other.reach.bases) shared.insert(link_of(base.objects[0]).root);
    for (const Object* object : side.objects) {
      if (shared.contains(link_of(object).root)) continue;
      // A compiler numbers the static variables of functions, as in `count.0`.
      if (object->is_nameless || contains(object->names[0], '.') ||
          (Comparison::is_known_by_contents(*object) && files_.namesake(*object) == nullptr)) {
        set_once(
            against_refutation_,
            fmt::format("they use different data, but only one of the files has the name of {}", quoted_name(*object)));
      } else if (is_mixed || (has_program && !side.accessed.contains(object))) {
        set_once(
            against_refutation_,
            fmt::format("only one of them uses the address of {}, which may be a plain number", quoted_name(*object)));
      }
    }
    for (const std::string& name : side.reach.others) {
      const auto is_pointer = [&](const auto& known) { return known.second == name; };
      const bool may_be_lost = ir::is_local_label(name) || (has_program && (is_mixed || !is_called(side, name))) ||
                               std::ranges::any_of(files_.target.abi.symbol_registers, is_pointer);
      if (may_be_lost && !other.reach.others.contains(name) &&
          (a_.map.kind != Map::Kind::Source || b_.map.kind != Map::Kind::Source))
        set_once(against_refutation_,
                 fmt::format("only one of the files has the name '{}', and the other may mean the same place", name));
    }
  }

  static bool is_called(const Side& side, const std::string& name) {
    return std::ranges::any_of(side.function.insns, [&](const ir::Instruction& insn) {
      return insn.effect->target && isa::symbol_name(insn.effect->target) == name;
    });
  }

  /// The symbol for an object in the proof. It is unique, and differs from every label that has not been renamed.
  std::string symbol_name_of(const Object* node) const {
    const bool is_of_a = a_.map.object_at(node->address) == node;
    if (!node->is_nameless && (is_of_a || files_.namesake(*node) == nullptr)) return node->names[0];
    return fmt::format(
        "{} of {}{}", node->names[0], is_of_a ? 'A' : 'B',
        node->names[0].starts_with(".(") ? fmt::format(" at {:#x}", node->address & term::ones(32)) : "");
  }

  Term term_of(const Base& base) const {
    const Link link = link_of(base.objects[0]);
    const Term root = isa::symbol(symbol_name_of(link.root), files_.target.isa->word);
    return root + term::like(root, link.distance + base.address - base.objects[0]->address);
  }

  std::map<std::string, Term> symbols_of(const Side& side) const {
    std::map<std::string, Term> symbols;
    for (const auto& [name, base] : side.reach.bases) {
      if (const Term value = term_of(base); isa::symbol_name(value) != name) symbols.emplace(name, value);
    }
    return symbols;
  }

  /// Lists the numbers assumed to be addresses. One that is only passed on or compared could be a plain integer.
  std::string assumptions() const {
    std::string lines;
    if (a_.map.kind != Map::Kind::Program || b_.map.kind != Map::Kind::Program) return lines;
    for (const auto& [name, ours] : a_.reach.bases) {
      for (const auto& [other, theirs] : b_.reach.bases) {
        if (!ours.is_accessed && ours.address != theirs.address && term_of(ours) == term_of(theirs))
          lines += fmt::format("  {:#x} in A and {:#x} in B are taken to point into {}\n", ours.address, theirs.address,
                               quoted_name(*ours.objects[0]));
      }
    }
    return lines;
  }

  Comparison& files_;
  Side a_;
  Side b_;
  std::map<const Object*, const Object*> twins_;  ///< For objects of B, that of A.
  std::set<const Object*> paired_;
  std::set<const Object*> nodes_;
  std::map<const Object*, Link> links_;
  std::string against_proof_;
  std::string against_refutation_;
};

}  // namespace

Match match(Comparison& files, const ir::Function& a, const ir::Function& b) { return Matcher(files, a, b).run(); }

}  // namespace whittle::data
