#pragma once

#include <memory>
#include <string>

#include "analysis/contract.hpp"
#include "data/map.hpp"
#include "ipa/contracts.hpp"
#include "link/image.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::toolchain {

/// A file that a user gave, as assembly.
struct Input {
  enum class Kind : uint8_t { Source, Object, Program };

  std::string path;
  Kind kind = Kind::Source;
  size_t position = 0;  ///< Of its file on the command line.
  std::unique_ptr<assembly::Module> module;
  std::optional<linker::Image> program{};            ///< If it is a linked program that is to be run.
  std::multimap<term::Bits, std::string> entries{};  ///< The pointers to the functions of that program.
  std::shared_ptr<const data::Map> data{};           ///< If it is a linked program that is to be verified.
  ipa::Knowledge knowledge{};
  std::string baseline{};  ///< The command that made the assembly, if it came from C.
};

/// The registers that -ffixed- and -fcall-saved- options withdraw from use as scratch.
isa::RegSet fixed_registers(const isa::Target& target, const Build& build);

/// Reads a `.s` file, preprocesses a `.S` file, or compiles a C or C++ file.
Input read_input(const std::string& path, const isa::Target& target, const Build& build);

/// Compiles a function `f` that returns a C expression in the unsigned words x, y and z.
Input read_expression(const std::string& expression, const isa::Target& target, const Build& build);

}  // namespace whittle::toolchain
