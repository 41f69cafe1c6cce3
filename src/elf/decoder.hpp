#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "isa/instruction.hpp"

namespace whittle::elf {

/// Decodes the instructions of one target, for one thread. It caches those that do not depend on their address.
class Decoder {
 public:
  /// Null if the bytes do not start with an instruction.
  std::shared_ptr<const isa::Instruction> decode(const isa::Isa& isa, std::span<const uint8_t> bytes,
                                                 term::Bits address, isa::Condition condition);

 private:
  using Known = absl::flat_hash_map<term::Bits, std::shared_ptr<const isa::Instruction>>;
  /// By state and condition, and by size.
  std::map<std::pair<unsigned, isa::Condition>, std::map<unsigned, Known>> known_;
};

/// How long an unknown instruction is, so that its tail is not taken for another: as long as the forms that share the
/// most of its opcode.
unsigned size_of_unknown(const isa::Isa& isa, std::span<const uint8_t> bytes);

/// The first few of `bytes`, in the order in which the encodings of forms hold them.
term::Bits load(std::span<const uint8_t> bytes);

}  // namespace whittle::elf
