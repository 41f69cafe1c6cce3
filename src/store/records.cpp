#include "store/records.hpp"

#include <nlohmann/json.hpp>

#include "support/error.hpp"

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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Code, lines, cycles, worst_cycles, bytes, instructions, slots, empty_slots, has_loop,
                                   callees, plain_calls, measured)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exhausted, length, lower_bound, instructions, constants, all_small_immediates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Function, name, status, reason, state, is_veneer, live_out, original, best,
                                   proved_by, exhausted, cut_short, gains_data_timing, gain_unconfirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Name, input, target, compiler, flags, goal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stamp, recipe, files, key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, name, stamp, status, message, core, command, compiler_version, whittle,
                                   effort, seconds, source, functions)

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
  Result result = nlohmann::json::parse(text).get<Result>();
  // Early stores hold an estimate where there is no bound.
  for (Function& function : result.functions) {
    for (Code* code : {&function.original, &function.best}) {
      if (code->has_loop || !code->callees.empty()) code->worst_cycles = 0;
    }
  }
  return result;
} catch (const nlohmann::json::exception& error) {
  fail("a record is damaged: {}", error.what());
}

}  // namespace whittle::store
