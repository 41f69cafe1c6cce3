#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ipa/contracts.hpp"
#include "store/records.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::batch {

/// The type of a benchmark's argument or result, with the range of its seeded values.
struct Type {
  unsigned bits = 0;  ///< Zero for no value.
  bool is_signed = false;
  bool is_float = false;
  size_t count = 0;  ///< If it is a pointer to an array: its elements.
  bool has_range = false;
  int64_t low = 0;
  int64_t high = 0;
};

/// The data on which all versions of a function are run.
struct Benchmark {
  /// For each argument, the bits of its value or of its elements.
  using Call = std::vector<std::vector<uint64_t>>;

  std::string function;
  std::vector<Type> arguments;
  std::vector<Call> inputs;
  int seeded = 0;            ///< How many calls on seeded values follow those.
  std::vector<Type> result;  ///< If this is empty, the function's contract says which registers hold it.
  std::string driver;        ///< A file whose `main` makes the calls instead.
};

/// How hard to work, and under which rules.
struct Options {
  int64_t effort = 0;  ///< Zero only measures.
  int64_t max_bytes = 0;
  std::vector<std::string> functions;  ///< Shell patterns, like `skip`.
  std::vector<std::string> skip;
  std::vector<std::string> live_out;
  std::vector<std::string> reserve;
  std::string memory{};  ///< "strict", "plain", or empty if the job does not say.
  bool constant_time = false;
  std::vector<std::string> passes{};  ///< As `opt::Settings::passes`. No job sets them.

  bool wants(const std::string& function) const;
  /// Adds what they say of registers and of memory.
  void add_to(ipa::Knowledge& knowledge, const isa::Isa& isa) const;
};

/// One input on one target, with one compiler, one set of flags and one goal: the work of one process. Relative paths
/// start at the job's folder.
struct Unit {
  enum class Kind : uint8_t { Compiled, Preprocessed, Assembly, Elf, Member };

  store::Name name;
  Kind kind = Kind::Compiled;
  std::string folder;  ///< Where its compiler runs...
  std::string path;    ///< ...and its input, as seen from there.
  std::vector<std::string> specs;
  std::string target;
  std::string core;
  Command compiler;  ///< Empty for the target's own.
  Command flags;
  bool needs_library = true;  ///< As in `toolchain::Build`.
  Options options;
  std::vector<Benchmark> benchmarks;
  std::vector<std::string> libraries;  ///< What benchmarks are linked with.

  toolchain::Build build() const {
    return {.compiler = compiler, .flags = flags, .for_size = name.goal == "size", .needs_library = needs_library};
  }
};

/// Any bytes survive this, and equal units give equal ones.
std::string pack(const Unit& unit);
Unit unpack(const std::string& bytes);
std::string pack(const Benchmark& benchmark);

}  // namespace whittle::batch
