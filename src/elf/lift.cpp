#include "elf/lift.hpp"

#include "analysis/cfg.hpp"
#include "elf/transcript.hpp"

namespace whittle::elf {
namespace {

/// Why the control flow may be incomplete, or "". In assembly every jump target has a label; in an object it need not.
std::string doubt_about_flow(const ir::Function& function, const assembly::Module& module,
                             const std::function<bool(size_t)>& hides_labels, bool has_data) {
  try {
    const analysis::Cfg cfg(function, module.target);
    for (const size_t index : cfg.order()) {
      const analysis::Node& node = cfg[index];
      const bool leaves = node.transfer == analysis::Transfer::Exit || node.transfer == analysis::Transfer::Call;
      if (leaves && !node.callee.empty() && ir::is_local_label(node.callee))
        return "it jumps to a place where no function starts";
      if (((node.transfer == analysis::Transfer::Exit && node.callee.empty()) ||
           node.transfer == analysis::Transfer::Table) &&
          hides_labels(function.insns[index].statement))
        return "it jumps through a register, perhaps by a table that the file does not show";
      if (has_data && node.next == function.insns.size() && node.transfer != analysis::Transfer::Call)
        return "it runs into its data";
    }
    return "";
  } catch (const Unsupported& limit) {
    return limit.what();
  }
}

std::string doubt_about(const ir::Function& function, const assembly::Module& module, const Transcript& transcript,
                        const Addresses& addresses, const std::vector<const Transcript::Note*>& notes) {
  for (const size_t index : function.statements) {
    if (!notes[index]->obstacle.empty()) return notes[index]->obstacle;
  }
  if (!function.obstacle.empty()) return function.obstacle;
  // Its own address is known to the object's author, and is different in the next file.
  if (!function.protection.empty()) return function.protection;
  bool has_data = false;
  for (const size_t index : function.statements) {
    if (!notes[index]->is_data) continue;
    if (!module.literals->pooled.contains(index)) return "it holds data that is no literal pool";
    has_data = true;
  }
  const auto hides_labels = [&](size_t jump) {
    return transcript.with_hidden_labels.contains(notes[jump]->section) &&
           !addresses.known_jumps.contains(notes[jump]->address);
  };
  return doubt_about_flow(function, module, hides_labels, has_data);
}

/// An object's attributes limit its instructions, as the directives that they came from did.
void heed_attributes(const Object& object, assembly::Module& module) {
  const std::vector<std::string> attributes = object.clues();
  for (const isa::Dialect::Mode& mode : module.target.isa->dialect.modes) {
    const auto attribute =
        std::ranges::find_if(attributes, [&](const std::string& one) { return matches(one, mode.on); });
    if (attribute == attributes.end()) continue;
    if (mode.refused) {
      const std::regex* const refused = &*mode.refused;
      for (assembly::Line& line : module.lines) line.refused.push_back(refused);
      continue;
    }
    for (ir::Function& function : module.functions) {
      function.protection =
          fmt::format("its attribute {} allows fewer instructions than target {} has", *attribute, module.target.name);
    }
  }
}

}  // namespace

std::unique_ptr<assembly::Module> lift(const Object& object, const isa::Target& target,
                                       std::span<const std::string> preferred, const Addresses& addresses) {
  Transcript transcript = transcribe(object, target, preferred, addresses);
  assembly::Source source = assembly::split_source(object.name, std::move(transcript.text), target.isa->dialect);
  std::vector<const Transcript::Note*> notes;
  for (assembly::Statement& statement : source.statements) {
    const Transcript::Note& note = *notes.emplace_back(&transcript.notes.at(statement.where.line - 1));
    statement.where.line = 0;
    if (note.section != nullptr) {
      statement.where.file += object.is_linked ? fmt::format(":{:#x}", note.address)
                                               : fmt::format(":{}+{:#x}", note.section->name, note.address);
    }
  }
  auto module = std::make_unique<assembly::Module>(target, std::move(source));
  for (size_t i = 0; i < notes.size(); ++i) {
    if (!notes[i]->obstacle.empty() && module->lines[i].is_code) module->lines[i].obstacle = notes[i]->obstacle;
  }
  for (ir::Function& function : module->functions) {
    // Bytes that the spec cannot decode might be a jump.
    function.obstacle = function.unreadable.empty() ? doubt_about(function, *module, transcript, addresses, notes)
                                                    : function.unreadable;
  }
  heed_attributes(object, *module);
  return module;
}

}  // namespace whittle::elf
