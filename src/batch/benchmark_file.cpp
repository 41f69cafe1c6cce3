#include "batch/benchmark_file.hpp"

#include <absl/strings/numbers.h>

#include <bit>
#include <regex>

#include "batch/table.hpp"
#include "support/text.hpp"
#include "term/op.hpp"

namespace whittle::batch {
namespace {

constexpr int kDefaultSeeded = 64;

/// Whether a number fits in a type, taken as signed or as unsigned.
bool fits(int64_t value, const Type& type) {
  const auto bits = static_cast<uint64_t>(value);
  return type.is_float || (value < 0 ? ~bits < term::sign_bit(type.bits) : bits <= term::ones(type.bits));
}

/// Such as "u32", "i16[8]", "0..31", "f32 -1..1" or "7".
Type type_named(const std::string& text) {
  static const std::regex notation(
      R"(\s*(?:([iu])(8|16|32|64)|(f)(32|64))?(?:\[([1-9]\d{0,4})\])?\s*(?:(-?\d+)(?:\.\.(-?\d+))?)?\s*)");
  constexpr size_t kLongest = 80;
  std::smatch parts;
  if (text.size() > kLongest || trim(text).empty() || !std::regex_match(text, parts, notation))
    fail(R"('{}' is no type; write it like "u32", "i16[8]", "f32" or "u8 0..31")", text.substr(0, kLongest));
  const auto number = [&](size_t part, int64_t otherwise) {
    if (parts[part].matched && !absl::SimpleAtoi(parts.str(part), &otherwise))
      fail("the range of '{}' is empty or does not fit", text);
    return otherwise;
  };
  const Type type{.bits = static_cast<unsigned>(number(2, number(4, 32))),
                  .is_signed = parts[1] == "i",
                  .is_float = parts[3].matched,
                  .count = static_cast<size_t>(number(5, 0)),
                  .has_range = parts[6].matched,
                  .low = number(6, 0),
                  .high = number(7, number(6, 0))};
  if (type.low > type.high || !fits(type.low, type) || !fits(type.high, type))
    fail("the range of '{}' is empty or does not fit", text);
  return type;
}

uint64_t bits_of(const toml::node& value, const Type& type) {
  if (type.is_float && value.is_number()) {
    const double number = value.value_or(0.0);
    return type.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(number)) : std::bit_cast<uint64_t>(number);
  }
  const std::optional<int64_t> number = value.value_exact<int64_t>();
  if (type.is_float) fail("expected a number");
  if (!number) fail("expected a whole number; floats and arrays need their types in 'arguments'");
  if (!fits(*number, type)) fail("{} does not fit in {} bits", *number, type.bits);
  return static_cast<uint64_t>(*number) & term::ones(type.bits);
}

std::vector<const toml::node*> values_in(const toml::node& node) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node*> values;
  for (const toml::node& value : *node.as_array()) values.push_back(&value);
  return values;
}

/// Reads the arguments of one call. An array with too few elements is padded with zeros.
Benchmark::Call call_of(const toml::node& row, const std::vector<Type>& types) {
  const std::vector<const toml::node*> values = values_in(row);
  if (values.size() != types.size()) fail("expected {} arguments, and not {}", types.size(), values.size());
  Benchmark::Call call(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    for (const toml::node* element : types[i].count == 0 ? std::vector{values[i]} : values_in(*values[i]))
      call[i].push_back(bits_of(*element, types[i]));
    const size_t room = std::max<size_t>(1, types[i].count);
    if (call[i].size() > room) fail("argument {} has more than its {} elements", i + 1, room);
    call[i].resize(room);
  }
  return call;
}

Benchmark read_benchmark(const Table& table, Mistakes& mistakes) {
  Benchmark benchmark;
  for (const Item& name : table.items("arguments")) {
    Type& type = benchmark.arguments.emplace_back(Type{.bits = 64});
    mistakes.attempt(name.where, [&] { type = type_named(name.text); });
  }
  const std::vector<const toml::node*> rows = table.members("inputs");
  const bool has_types = table.find("arguments") != nullptr;
  if (!has_types && !rows.empty()) benchmark.arguments.assign(values_in(*rows[0]).size(), {.bits = 32});
  for (const toml::node* row : rows)
    mistakes.attempt(place_of(*row), [&] { benchmark.inputs.push_back(call_of(*row, benchmark.arguments)); });
  benchmark.seeded =
      static_cast<int>(table.integer("seeded", 1, 1'000'000).value_or(rows.empty() ? kDefaultSeeded : 0));
  if (const std::optional<std::string> result = table.text("returns")) {
    mistakes.attempt(table.where("returns"),
                     [&] { benchmark.result = {*result == "void" ? Type() : type_named(*result)}; });
  }
  benchmark.driver = table.text("driver").value_or("");
  if (benchmark.driver.empty() != (has_types || !rows.empty()))
    mistakes.add(table.where(), "a benchmark has either a 'driver', or 'arguments' or 'inputs'");
  return benchmark;
}

}  // namespace

Benchmarks read_benchmarks(const toml::node* table, const std::filesystem::path& job_folder,
                           const std::filesystem::path& home, Mistakes& mistakes) {
  Benchmarks benchmarks;
  if (table == nullptr) return benchmarks;
  if (!table->is_table()) {
    mistakes.add(place_of(*table), "'benchmark' must hold a table for each function, such as [benchmark.crc8]");
    return benchmarks;
  }
  for (const auto& [name, node] : *table->as_table()) {
    const Table entry(node, {"arguments", "inputs", "seeded", "returns", "driver"}, mistakes);
    Declared& declared =
        benchmarks[std::string(name.str())] = {.benchmark = read_benchmark(entry, mistakes), .where = entry.where()};
    Benchmark& benchmark = declared.benchmark;
    benchmark.function = name.str();
    if (benchmark.driver.empty()) continue;
    benchmark.driver = home / benchmark.driver;
    if (!std::filesystem::is_regular_file(job_folder / benchmark.driver))
      mistakes.add(entry.where("driver"), fmt::format("there is no file '{}'", benchmark.driver));
  }
  return benchmarks;
}

Benchmarks benchmarks_beside(const std::filesystem::path& job_folder, const std::filesystem::path& input,
                             Mistakes& mistakes) {
  const std::filesystem::path path = (job_folder / input).replace_extension(".bench.toml");
  if (!std::filesystem::exists(path)) return {};
  const toml::table file = read_toml(std::filesystem::proximate(path), mistakes);
  return read_benchmarks(Table(file, {"format", "benchmark"}, mistakes).find("benchmark"), job_folder,
                         input.parent_path(), mistakes);
}

}  // namespace whittle::batch
