#pragma once

#include "data/map.hpp"

namespace whittle::data {

/// What a function may reach from one symbol.
struct Base {
  Bits address = 0;
  std::vector<const Object*> objects{};     ///< The function relies on their offsets from the symbol.
  std::vector<const Object*> neighbours{};  ///< Those further off, which an index might reach as well.
  /// Those at the addresses of its accesses, without any index. They are only a guess at which it means.
  std::vector<const Object*> aimed_at{};
  bool is_accessed = false;  ///< Whether the function itself loads or stores through it.
  bool is_hidden =
      false;  ///< Whether it is also named where whittle does not see its use, as by an unknown instruction.
};

struct Reach {
  std::map<std::string, Base> bases;
  /// The other symbols that it or its literals refer to, except its own labels and those of the literals.
  std::set<std::string> others;
};

/// The data that a function may load, store, compare with or point to.
Reach reach_of(const ir::Function& function, const isa::Target& target, const Map& map);

}  // namespace whittle::data
