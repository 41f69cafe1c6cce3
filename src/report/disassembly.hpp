#pragma once

#include <string>

#include "elf/decoder.hpp"
#include "elf/file.hpp"
#include "isa/target.hpp"

namespace whittle::report {

/// Disassembles objects, for one thread. It caches decoded and printed instructions.
class Disassembler {
 public:
  explicit Disassembler(const isa::Target& target) : target_(&target) {}

  /// The code sections of an object, an instruction to a line, with symbols and relocations.
  std::string listing(const elf::Object& object);

  using Spellings = absl::flat_hash_map<std::shared_ptr<const isa::Instruction>, std::string>;

 private:
  const isa::Target* target_;
  elf::Decoder decoder_;
  Spellings spellings_;
};

}  // namespace whittle::report
