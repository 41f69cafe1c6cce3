#include "data/comparison.hpp"

#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::data {
namespace {

/// The offset may lie before or after the bytes.
uint8_t byte_at(const Object& object, Bits offset) {
  return offset < object.bytes.size() ? static_cast<uint8_t>(object.bytes[offset]) : 0;
}

Bits word_at(const Object& object, Bits offset, const isa::Isa& isa) {
  const unsigned size = isa.word / 8;
  Bits value = 0;
  for (unsigned i = 0; i < size; ++i)
    value = value << 8 | byte_at(object, offset + (isa.big_endian ? i : size - 1 - i));
  return value;
}

bool has_name(const Object& object) { return !object.is_nameless || object.is_writable; }

}  // namespace

std::string quoted_name(const Object& object) {
  const std::string& name = object.names[0];
  return name.starts_with(".(") ? name.substr(2, name.size() - 3) : fmt::format("'{}'", name.substr(0, name.find('^')));
}

Comparison::Comparison(const isa::Target& for_target, const Map& of_a, const Map& of_b)
    : target(for_target), a(of_a), b(of_b) {
  std::map<std::string, const Object*> by_name;
  for (const auto& [start, object] : a.objects) {
    for (const std::string& name : object.names) {
      if (has_name(object)) by_name.emplace(name, &object);
    }
  }
  for (const auto& [start, object] : b.objects) {
    const auto name = std::ranges::find_if(object.names, [&](const std::string& one) { return by_name.contains(one); });
    if (name == object.names.end() || !has_name(object)) continue;
    const Object* const twin = by_name.at(*name);
    if (!namesakes_.emplace(twin, &object).second) continue;
    namesakes_.emplace(&object, twin);
    displacements_.insert(object.address - twin->address);
    displacements_.insert(object.end() - twin->end());
  }
}

const Object* Comparison::namesake(const Object& object) const {
  const auto found = namesakes_.find(&object);
  return found == namesakes_.end() ? nullptr : found->second;
}

std::string Comparison::difference(const Object& of_a, const Object& of_b) {
  require(of_a, of_b);
  return settle();
}

std::string Comparison::difference(const Number& number) {
  if (number.reach ? has_stayed(a, number.value, *number.reach) && has_stayed(b, number.value, *number.reach)
                   : are_same_words(number.value, number.value))
    return settle();
  assumed_.clear();
  pending_.clear();
  return fmt::format("{:#x} may be an address, and the files hold different things there", number.value);
}

bool Comparison::has_stayed(const Map& map, Bits address, Bits reach) {
  const auto is_in_place = [&](const Object* object) {
    if (object->is_nameless && object->bytes.empty()) return true;
    const Object* const twin = (&map == &a ? b : a).object_at(object->address);
    if (twin == nullptr || twin->address != object->address || (has_name(*object) && namesake(*object) != twin))
      return false;
    require(&map == &a ? *object : *twin, &map == &a ? *twin : *object);
    return true;
  };
  std::set<size_t> blocks;
  auto near = map.objects.upper_bound(address);
  if (near != map.objects.begin() && std::prev(near)->second.end() + reach >= address) --near;
  for (; near != map.objects.end() && near->first <= address + reach; ++near) {
    const bool is_new = !near->second.is_code && blocks.insert(near->second.block).second;
    if (is_new && !std::ranges::all_of(map.block_of(near->second), is_in_place)) return false;
  }
  return true;
}

bool Comparison::may_have_moved(Bits in_a, Bits in_b) const {
  constexpr Bits kMargin = 256;
  const auto is_near = [&](const Map& map, Bits number) {
    return map.object_at(number) != nullptr || map.object_at(number + kMargin) != nullptr;
  };
  return in_a != in_b && is_near(a, in_a) && is_near(b, in_b) && displacements_.contains(in_b - in_a);
}

void Comparison::require(const Object& of_a, const Object& of_b) {
  if (!alike_.contains({&of_a, &of_b}) && assumed_.emplace(&of_a, &of_b).second) pending_.emplace_back(&of_a, &of_b);
}

std::string Comparison::settle() {
  std::string problem;
  while (!pending_.empty() && problem.empty()) {
    const auto [of_a, of_b] = pending_.back();
    pending_.pop_back();
    if (of_a->is_opaque || of_b->is_opaque) {
      problem = fmt::format("{} holds data that whittle cannot read", quoted_name(of_a->is_opaque ? *of_a : *of_b));
    } else if (!are_alike(*of_a, *of_b)) {
      problem = fmt::format("the files hold different data at {}", quoted_name(*of_a));
    }
  }
  if (problem.empty()) alike_.merge(assumed_);
  assumed_.clear();
  pending_.clear();
  return problem;
}

bool Comparison::are_alike(const Object& of_a, const Object& of_b) {
  if (of_a.is_code || of_b.is_code) return of_a.is_code == of_b.is_code;
  // A linker gathers sections under other names, and only a symbol or an assembler's label shows where an object ends.
  const bool has_sections = (a.kind == Map::Kind::Program) == (b.kind == Map::Kind::Program);
  const bool has_sizes = (a.kind == Map::Kind::Source && b.kind == Map::Kind::Source)
                             ? has_name(of_a) || has_name(of_b)
                             : !of_a.is_nameless && !of_b.is_nameless && of_a.is_bounded && of_b.is_bounded;
  return of_a.is_writable == of_b.is_writable && (!has_sections || of_a.section == of_b.section) &&
         (!has_sizes || of_a.size == of_b.size) && have_same_contents(of_a, of_b);
}

bool Comparison::have_same_contents(const Object& of_a, const Object& of_b) {
  const isa::Isa& isa = *target.isa;
  const unsigned word = isa.word / 8;
  const auto extent = [](const Object& object) {
    return std::max<Bits>(object.bytes.size(), object.pointers.empty() ? 0 : object.pointers.rbegin()->first + 1);
  };
  const auto pointer_at = [&](const Map& map, const Object& object, Bits offset) {
    if (map.kind == Map::Kind::Program && (object.address + offset) % word == 0)
      return Object::Pointer{.value = term::constant(word_at(object, offset, isa), isa.word), .size = word};
    return object.pointers.contains(offset) ? object.pointers.at(offset) : Object::Pointer();
  };
  // The first bytes of a pointer may be zeros that have been taken for padding.
  const Bits lead = a.kind == Map::Kind::Program && b.kind == Map::Kind::Program ? word - 1 : 0;
  for (Bits at = 0; at < lead + std::max(extent(of_a), extent(of_b));) {
    const Bits offset = at - lead;
    const Object::Pointer ours = pointer_at(a, of_a, offset);
    const Object::Pointer theirs = pointer_at(b, of_b, offset);
    if (ours.value && theirs.value) {
      if (ours.size != theirs.size || !are_same_pointers(ours.value, theirs.value)) return false;
      at += ours.size;
    } else if ((ours.value && !ours.value.is_const()) || (theirs.value && !theirs.value.is_const()) ||
               byte_at(of_a, offset) != byte_at(of_b, offset)) {
      return false;
    } else {
      ++at;
    }
  }
  return true;
}

bool Comparison::are_same_pointers(const Term& in_a, const Term& in_b) {
  if (in_a.is_const() && in_b.is_const()) return are_same_words(in_a.value(), in_b.value());
  const std::vector<Term> ours = term::variables(in_a);
  const std::vector<Term> theirs = term::variables(in_b);
  const auto is_plain = [](const Term& value, const std::vector<Term>& symbols) {
    return symbols.empty() ||
           (symbols.size() == 1 && value.width() == symbols[0].width() && (value - symbols[0]).is_const());
  };
  if (is_plain(in_a, ours) && is_plain(in_b, theirs)) return are_same_places(place_of(a, in_a), place_of(b, in_b));
  // Such as the distance between two labels.
  if (ours.size() != theirs.size()) return false;
  term::Substitution rename;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!are_same_places(place_of(a, ours[i]), place_of(b, theirs[i]))) return false;
    rename.set(theirs[i], ours[i]);
  }
  return rename(in_b) == in_a;
}

bool Comparison::are_same_words(Bits in_a, Bits in_b) {
  const Place ours = place_of(a, in_a);
  const Place theirs = place_of(b, in_b);
  const bool is_address =
      (ours.object != nullptr || !ours.symbol.empty()) && (theirs.object != nullptr || !theirs.symbol.empty());
  if (in_a == in_b && (in_a == 0 || !is_address)) return true;
  if (in_a == in_b && (ours.offset != theirs.offset || ours.object == nullptr || theirs.object == nullptr ||
                       ours.object->is_code != theirs.object->is_code))
    return is_plain_number(in_a);
  return is_address && are_same_places(ours, theirs);
}

/// Whether a number is known not to be a pointer. If it is the same in both programs although the data at that address
/// has moved, it does not point to that data. It could point to other data in B only if the objects around it had been
/// changed or reordered.
bool Comparison::is_plain_number(Bits number) const {
  const Object* const ours = a.object_at(number);
  const Object* const theirs = b.object_at(number);
  if (ours == nullptr || theirs == nullptr || ours->is_code || theirs->is_code) return true;
  const auto layout = [](const Map& map, const Object& object) {
    std::vector<std::pair<std::string, Bits>> all;
    for (const Object* member : map.block_of(object)) {
      if (!member->is_nameless) all.emplace_back(member->names[0], member->size);
      if (member->is_nameless && !member->bytes.empty()) all.emplace_back("", member->bytes.size());
    }
    return all;
  };
  return layout(a, *ours) == layout(b, *theirs);
}

bool Comparison::are_same_places(const Place& in_a, const Place& in_b) {
  if (in_a.offset != in_b.offset) return false;
  if (in_a.object == nullptr && in_b.object == nullptr) return in_a.symbol == in_b.symbol && !in_a.symbol.empty();
  if (in_a.object == nullptr) return contains(in_b.object->names, in_a.symbol);
  if (in_b.object == nullptr) return contains(in_a.object->names, in_b.symbol);
  const bool are_namesakes = namesake(*in_b.object) == in_a.object;
  if (!are_namesakes && !(is_known_by_contents(*in_a.object) && is_known_by_contents(*in_b.object))) return false;
  require(*in_a.object, *in_b.object);
  return true;
}

Comparison::Place Comparison::place_of(const Map& map, const Term& pointer) const {
  if (pointer.is_const()) return place_of(map, pointer.value());
  const Term symbol = term::variables(pointer)[0];
  const auto addend = static_cast<Bits>(term::as_signed((pointer - symbol).value(), pointer.width()));
  const std::string name = isa::symbol_name(symbol).value_or("");
  // Only a function itself jumps to its labels, and its own proof compares its tables.
  if (map.code_labels.contains(name)) return {.symbol = "within " + map.code_labels.at(name)};
  const std::optional<Map::Label> label = map.find(name);
  const Object* const object = label ? map.object_at(label->address + (label->is_anchor ? addend : 0)) : nullptr;
  if (!label || object == nullptr) return {.symbol = name, .offset = addend};
  return {.object = object, .offset = label->address + addend - object->address};
}

Comparison::Place Comparison::place_of(const Map& map, Bits address) const {
  if (const auto marker = map.markers.find(address); marker != map.markers.end()) return {.symbol = marker->second};
  const Object* const object = map.object_at(address);
  if (object == nullptr) return {};
  if (!object->is_code) return {.object = object, .offset = address - object->address};
  return (address & ~target.isa->state_mask()) == object->address ? Place{.object = object} : Place();
}

}  // namespace whittle::data
