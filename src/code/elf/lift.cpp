#include "code/elf/lift.hpp"

#include "code/elf/transcript.hpp"
#include "code/flow.hpp"

namespace whittle::code::elf {
namespace {

/// Assembly shows by its labels which places are reached from elsewhere. An object need not.
std::string doubt_about_flow(const Function& function, const Module& module, bool hides_labels, bool has_data) {
  try {
    const Flow flow(function, module.target);
    for (const size_t index : flow.order()) {
      const Node& node = flow[index];
      const bool leaves = node.transfer == Transfer::Exit || node.transfer == Transfer::Call;
      if (leaves && !node.callee.empty() && is_local_label(node.callee))
        return "it jumps to a place where no function starts";
      if (((node.transfer == Transfer::Exit && node.callee.empty()) || node.transfer == Transfer::Table) &&
          hides_labels)
        return "it jumps through a register, perhaps by a table that the file does not show";
      if (has_data && node.next == function.steps.size() && node.transfer != Transfer::Call)
        return "it runs into its data";
    }
    return "";
  } catch (const Unsupported& limit) {
    return limit.what();
  }
}

std::string doubt_about(const Function& function, const Module& module, const Transcript& transcript,
                        const std::vector<const Transcript::Note*>& notes) {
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
  return doubt_about_flow(function, module,
                          transcript.with_hidden_labels.contains(notes[function.statements[0]]->section), has_data);
}

}  // namespace

std::unique_ptr<Module> lift(const Object& object, const isa::Target& target, std::span<const std::string> preferred) {
  Transcript transcript = transcribe(object, target, preferred);
  Source source = split_source(object.name, std::move(transcript.text), target.isa->dialect);
  std::vector<const Transcript::Note*> notes;
  for (Statement& statement : source.statements) {
    const Transcript::Note& note = *notes.emplace_back(&transcript.notes.at(statement.where.line - 1));
    statement.where.line = 0;
    if (note.section != nullptr) {
      statement.where.file += object.is_linked ? fmt::format(":{:#x}", note.address)
                                               : fmt::format(":{}+{:#x}", note.section->name, note.address);
    }
  }
  auto module = std::make_unique<Module>(target, std::move(source));
  for (size_t i = 0; i < notes.size(); ++i) {
    if (!notes[i]->obstacle.empty() && module->lines[i].is_code) module->lines[i].obstacle = notes[i]->obstacle;
  }
  for (Function& function : module->functions) {
    // Bytes that the spec cannot decode might be a jump.
    function.obstacle =
        function.unreadable.empty() ? doubt_about(function, *module, transcript, notes) : function.unreadable;
  }
  return module;
}

}  // namespace whittle::code::elf
