#include "store/records.hpp"

#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace whittle::store {
namespace {

template <typename Status>
Status status_named(const std::string& name, Status last) {
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (name_of(static_cast<Status>(number)) == name) return static_cast<Status>(number);
  }
  fail("a record has the unknown status '{}'", name);
}

}  // namespace

void to_json(nlohmann::json& json, Function::Status status) { json = name_of(status); }
void to_json(nlohmann::json& json, Result::Status status) { json = name_of(status); }
void from_json(const nlohmann::json& json, Function::Status& status) {
  status = status_named(json, Function::Status::Measured);
}
void from_json(const nlohmann::json& json, Result::Status& status) {
  status = status_named(json, Result::Status::Crashed);
}

// Lines are most of a store, so they go without the names of their parts.
void to_json(nlohmann::json& json, const Line& line) {
  json = std::tie(line.text, line.bytes, line.cycles, line.note, line.role);
}
void from_json(const nlohmann::json& json, Line& line) {
  line = {.text = json.at(0), .bytes = json.at(1), .cycles = json.at(2), .note = json.at(3), .role = json.at(4)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, calls, cycles, veneer_cycles, data, results, trouble)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Code, lines, cycles, worst_cycles, bytes, data_bytes, instructions, slots,
                                   empty_slots, has_loop, callees, plain_calls, literals, measured)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gain, pass, saving, removed, added, slice, removed_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Invocation, specs, target, core, compiler, flags, reserve, memory, constant_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exhausted, length, lower_bound, instructions, constants, all_small_immediates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Function, name, status, reason, state, is_veneer, live_out, original, best, gains,
                                   proved_by, exhausted, cut_short, gains_data_timing, gain_unconfirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Name, input, target, compiler, flags, goal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stamp, recipe, files, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, name, stamp, status, message, core, command, invocation, compiler_version,
                                   whittle, effort, seconds, source, preprocessed, counts_data, functions)

namespace {

/// Brings a record of whittle 0.1 up to date.
void migrate(nlohmann::json& record) {
  const Name name = record.at("name");
  const std::string command = record.at("command");
  const std::string front = command.substr(0, command.find(" | "));
  const std::vector<std::string> machine = absl::StrSplit(name.target, '/');
  record["invocation"] =
      Invocation{.target = machine[0], .core = machine.size() > 1 ? machine[1] : "", .compiler = split(front, " ")};
  record.update({{"preprocessed", ""}, {"counts_data", false}});
  for (nlohmann::json& function : record.at("functions")) {
    function["gains"] = nlohmann::json::array();
    for (nlohmann::json* code : {&function.at("original"), &function.at("best")}) {
      code->update({{"data_bytes", 0}, {"literals", nlohmann::json::array()}});
      // It holds an estimate where there is no bound.
      if (code->at("has_loop").get<bool>() || !code->at("callees").empty()) (*code)["worst_cycles"] = 0;
    }
  }
}

}  // namespace

std::vector<std::string> Code::texts() const {
  std::vector<std::string> all;
  all.reserve(lines.size());
  for (const Line& line : lines) all.push_back(line.text);
  return all;
}

std::string Result::command_line() const {
  constexpr std::string_view kToOutput = " -S -o - ";
  if (command.empty() || command.find(kToOutput) != std::string::npos) return command;
  const size_t pipe = std::min(command.find(" | "), command.size());
  return fmt::format("{}{}{}{}", command.substr(0, pipe), kToOutput, join_words({name.input}), command.substr(pipe));
}

std::string Name::setup() const {
  std::string text = target;
  for (const std::string& part : {compiler, flags}) text += part.empty() ? "" : ' ' + part;
  return text + ", goal " + goal;
}

std::string_view name_of(Function::Status status) {
  return std::array{"changed", "unchanged", "skipped", "measured"}.at(static_cast<size_t>(status));
}

std::string_view name_of(Result::Status status) {
  return std::array{"done", "failed", "timed out", "crashed"}.at(static_cast<size_t>(status));
}

std::string encode(const Result& result) {
  return nlohmann::json(result).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Result decode(std::string_view text) try {
  nlohmann::json record = nlohmann::json::parse(text);
  if (!record.contains("invocation")) migrate(record);
  return record.get<Result>();
} catch (const nlohmann::json::exception& error) {
  fail("a record is damaged: {}", error.what());
}

}  // namespace whittle::store
