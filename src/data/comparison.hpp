#pragma once

#include "data/map.hpp"

namespace whittle::data {

using term::Bits;
using term::Term;

/// Decides which data objects of two files, A and B, are equivalent, and caches the answers. The maps must outlive it.
class Comparison {
 public:
  Comparison(const isa::Target& for_target, const Map& of_a, const Map& of_b);

  const isa::Target& target;
  const Map& a;
  const Map& b;

  /// The object of the other file that has the same name, or null. Nameless constants have none.
  const Object* namesake(const Object& object) const;
  /// Whether an object is identified by its contents rather than its name, as a string literal is.
  static bool is_known_by_contents(const Object& object) {
    return !object.is_writable && !object.is_global && !object.is_code;
  }

  /// Empty if two objects have the same size, section and initial contents, and the same holds for all that they point
  /// to. Otherwise a clause such as "the files hold different data at 'table'".
  std::string difference(const Object& of_a, const Object& of_b);
  /// The same for a number that stands in two linked programs, and that may be an address.
  std::string difference(const Number& number);
  /// Whether two linked programs may mean the same place by two numbers.
  bool may_have_moved(Bits in_a, Bits in_b) const;

 private:
  /// What a pointer points to: an offset from an object, or from a symbol that is not defined as data.
  struct Place {
    const Object* object = nullptr;
    std::string symbol{};
    Bits offset = 0;
  };
  using Pair = std::pair<const Object*, const Object*>;

  std::string settle();
  void require(const Object& of_a, const Object& of_b);
  bool are_alike(const Object& of_a, const Object& of_b);
  bool have_same_contents(const Object& of_a, const Object& of_b);
  bool are_same_pointers(const Term& in_a, const Term& in_b);
  bool are_same_words(Bits in_a, Bits in_b);
  bool are_same_places(const Place& in_a, const Place& in_b);
  /// Whether the data of one file within `reach` of an address lies at the same addresses in the other.
  bool has_stayed(const Map& map, Bits address, Bits reach);
  bool is_plain_number(Bits number) const;
  Place place_of(const Map& map, const Term& pointer) const;
  Place place_of(const Map& map, Bits address) const;

  std::map<const Object*, const Object*> namesakes_;  ///< In both directions.
  std::set<Bits> displacements_;                      ///< How far objects have moved from A to B.
  std::set<Pair> alike_;
  /// Pairs assumed equal during the current query, so that cycles of pointers terminate.
  std::set<Pair> assumed_;
  std::vector<Pair> pending_;
};

/// An object's name, as a message gives it.
std::string quoted_name(const Object& object);

}  // namespace whittle::data
