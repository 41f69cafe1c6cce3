#include "toolchain/objects.hpp"

#include "elf/lift.hpp"
#include "elf/program.hpp"
#include "support/text.hpp"
#include "toolchain/signatures.hpp"

namespace whittle::toolchain {
namespace {

using elf::Object;
using elf::Symbol;

/// The global symbols that the inputs so far define, and those that they need.
struct Linkage {
  std::set<std::string> defined;
  std::set<std::string> used;

  void add(const assembly::Module& module) {
    std::set<std::string> own;
    for (const assembly::Statement& statement : module.source.statements) {
      if (statement.kind != assembly::Statement::Kind::Label) continue;
      (module.globals.contains(statement.name) ? defined : own).insert(statement.name);
    }
    for (const auto& [name, uses] : module.references) {
      if (!own.contains(name)) used.insert(name);
    }
  }

  bool is_served_by(const Object& member) const {
    return std::ranges::any_of(member.symbols, [&](const Symbol& symbol) {
      return symbol.binding != Symbol::Binding::Local && symbol.home != Symbol::Home::Undefined &&
             used.contains(symbol.name) && !defined.contains(symbol.name);
    });
  }
};

}  // namespace

Input read_object(const Object& object, const isa::Target& target, std::span<const std::string> wanted,
                  const elf::Addresses& addresses) {
  Input input;
  input.path = object.name;
  input.kind = object.is_linked ? Input::Kind::Program : Input::Kind::Object;
  input.module = elf::lift(object, target, wanted, addresses);
  input.data = addresses.data;

  // Nothing says that the file was compiled for the target's ABI.
  Declarations declared = read_declarations(object, target, true);
  std::erase_if(declared.signatures, [&](const auto& named) { return !input.module->globals.contains(named.first); });
  input.knowledge.signatures = std::move(declared.signatures);
  if (declared.has_volatile) input.knowledge.has_volatile = true;
  input.knowledge.reserved = declared.reserved;
  return input;
}

Input read_program(const Object& object, const isa::Target& target, std::span<const std::string> wanted) {
  linker::Image image = elf::load_program(object, target);
  Input input = wanted.empty() ? Input{.path = object.name,
                                       .kind = Input::Kind::Program,
                                       .module = assembly::read_module(target, object.name, "")}
                               : read_object(object, target, wanted);
  input.program = std::move(image);
  for (const Symbol& symbol : object.symbols) {
    const bool is_entry = symbol.kind == Symbol::Kind::Function || symbol.binding != Symbol::Binding::Local;
    if (is_entry && symbol.home == Symbol::Home::Section && !symbol.name.empty())
      input.entries.emplace(symbol.value, symbol.name);
  }
  return input;
}

bool defines(const Object& object, std::span<const std::string> names) {
  return std::ranges::any_of(object.symbols, [&](const Symbol& symbol) {
    return symbol.home == Symbol::Home::Section && contains(names, symbol.name);
  });
}

void add_needed(std::vector<const Object*> members, const isa::Target& target, std::vector<Input>& inputs) {
  Linkage linkage;
  for (const Input& input : inputs) linkage.add(*input.module);
  while (true) {
    const auto needed =
        std::ranges::find_if(members, [&](const Object* member) { return linkage.is_served_by(*member); });
    if (needed == members.end()) return;
    linkage.add(*inputs.emplace_back(read_object(**needed, target)).module);
    members.erase(needed);
  }
}

}  // namespace whittle::toolchain
