#pragma once

#include "asm/read/module.hpp"

/// The data of a file: what its directives emit, which objects they make, and whether two files hold the same.
namespace whittle::data {

using term::Bits;
using term::Term;

/// What a directive emits for one of its arguments: some bytes, or a number that is repeated.
struct Chunk {
  std::string bytes{};
  Term value{};       ///< Null if it is `bytes`.
  unsigned size = 0;  ///< Of the number.
  Bits count = 1;
};

struct Alignment {
  Bits bytes = 1;
  std::optional<Bits> fill{};  ///< The byte to pad with, if the directive gives one.
  Bits most = ~Bits{0};        ///< There is no padding at all if it would take more than this.
};

/// Reads the directives of a module that emit data. They must be read in their order. Each method throws `InputError`
/// for an argument that it cannot read.
class DirectiveReader {
 public:
  /// A lenient reader treats an unreadable number as zero.
  explicit DirectiveReader(const assembly::Module& module, bool is_lenient = false)
      : module_(module), isa_(*module.target.isa), is_lenient_(is_lenient) {}

  /// Nothing unless the statement is one of the known directives for data.
  std::optional<std::vector<Chunk>> chunks(size_t index) const;
  /// Nothing unless it is `.align` or the like.
  std::optional<Alignment> alignment(size_t index);
  /// The alignment that the assembler implicitly gives the data at or after a statement, or zero.
  unsigned natural_alignment(size_t index) const;
  /// Whether a directive is known to emit nothing where it stands.
  bool emits_nothing(size_t index) const;

  Term expression(size_t index, std::string_view text) const;
  Bits constant(size_t index, size_t position, Bits otherwise = 0) const;

 private:
  const assembly::Statement& statement(size_t index) const { return module_.source.statements[index]; }
  Bits constant(size_t index, const std::string& text) const;
  Chunk number(size_t index, const std::string& text, unsigned size) const;
  Chunk repetition(size_t index) const;
  std::string included_bytes(size_t index) const;

  const assembly::Module& module_;
  const isa::Isa& isa_;
  bool is_lenient_;
  bool is_packed_ = false;  ///< Whether `.align 0` has stopped the assembler from aligning data.
};

/// The bytes of a number, in the order in which memory holds them.
std::string bytes_of(Bits value, unsigned size, bool big_endian);

}  // namespace whittle::data
