#include "batch/own_data.hpp"

#include "data/reach.hpp"
#include "term/walk.hpp"

namespace whittle::batch {
namespace {

using Objects = std::set<const data::Object*>;

/// Adds an object, and those that it points to.
void add_reachable(const data::Object* object, const data::Map& map, Objects& objects) {
  if (object == nullptr || !objects.insert(object).second) return;
  for (const auto& [offset, pointer] : object->pointers) {
    for (const term::Term& symbol : term::variables(pointer.value)) {
      if (const auto label = map.find(isa::symbol_name(symbol).value_or("")))
        add_reachable(map.object_at(label->address), map, objects);
    }
  }
}

Objects objects_of(const ir::Function& function, const isa::Target& target, const data::Map& map) {
  Objects objects;
  if (function.insns.empty()) return objects;
  for (const auto& [name, base] : data::reach_of(function, target, map).bases) {
    // From an anchor, an index might reach any table of the file.
    const bool is_anchor = map.find(name).value_or(data::Map::Label()).is_anchor;
    for (const data::Object* object : is_anchor && !base.aimed_at.empty() ? base.aimed_at : base.objects)
      add_reachable(object, map, objects);
  }
  for (const ir::Table& table : function.entries->tables) {
    if (const auto label = map.find(table.label)) add_reachable(map.object_at(label->address), map, objects);
  }
  return objects;
}

}  // namespace

std::map<std::string, int> own_data_bytes(const assembly::Module& module, bool is_lifted) {
  const data::Map map = data::map_of(module, is_lifted);
  Objects shared;
  for (const auto& [address, object] : map.objects) {
    if (object.is_global || object.is_writable) add_reachable(&object, map, shared);
  }
  std::map<const data::Object*, std::vector<const ir::Function*>> users;
  for (const ir::Function& function : module.functions) {
    for (const data::Object* object : objects_of(function, module.target, map)) users[object].push_back(&function);
  }
  std::map<std::string, int> bytes;
  for (const auto& [object, functions] : users) {
    const ir::Function& user = *functions[0];
    const auto is_literal = [&](const std::string& name) { return user.own_literals.contains(name); };
    if (functions.size() == 1 && !shared.contains(object) && !object->is_code &&
        std::ranges::none_of(object->names, is_literal))
      bytes[user.name] += static_cast<int>(object->size);
  }
  return bytes;
}

}  // namespace whittle::batch
