#include "batch/unit.hpp"

#include <fnmatch.h>

#include <nlohmann/json.hpp>

namespace whittle::batch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, bits, is_signed, is_float, count, has_range, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Benchmark, function, arguments, inputs, seeded, result, driver)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, effort, max_bytes, functions, skip, live_out, reserve, memory,
                                   constant_time, passes)
// Of its name, only the goal bears on the work.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unit, name.goal, kind, folder, path, specs, target, core, compiler, flags,
                                   needs_library, options, benchmarks, libraries)

namespace {

std::string as_cbor(const nlohmann::json& json) {
  std::string bytes;
  nlohmann::json::to_cbor(json, bytes);
  return bytes;
}

}  // namespace

bool Options::wants(const std::string& function) const {
  const auto matches = [&](const std::string& pattern) { return fnmatch(pattern.c_str(), function.c_str(), 0) == 0; };
  return functions.empty() || std::ranges::any_of(functions, matches);
}

void Options::add_to(ipa::Knowledge& knowledge, const isa::Isa& isa) const {
  const auto registers = [&](const std::vector<std::string>& names) {
    isa::RegSet set;
    for (const std::string& name : names) set |= isa.registers_named(name, {});
    return set;
  };
  knowledge.reserved |= registers(reserve);
  knowledge.memory = ipa::stated_memory(memory);
  if (!live_out.empty()) knowledge.live_out = live_out == Command{"none"} ? isa::RegSet() : registers(live_out);
}

std::string pack(const Unit& unit) { return as_cbor(unit); }
std::string pack(const Benchmark& benchmark) { return as_cbor(benchmark); }
Unit unpack(const std::string& bytes) { return nlohmann::json::from_cbor(bytes).get<Unit>(); }

}  // namespace whittle::batch
