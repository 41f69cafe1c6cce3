#pragma once

#include "asm/read/module.hpp"

namespace whittle::assembly {

/// Where the instructions and labels of a changed function go among the statements of its original.
struct Placement {
  /// An instruction that is written anew; or a label or padding before one.
  struct Piece {
    size_t insn = 0;
    std::string label{};
    bool is_padding = false;

    bool is_insn() const { return label.empty() && !is_padding; }
  };
  /// Instructions that keep their statements.
  struct Run {
    size_t first = 0;
    size_t last = 0;  ///< One past its last instruction.
  };

  std::set<size_t> dropped;                    ///< The statements that go.
  std::map<size_t, std::vector<Piece>> after;  ///< By the statement that they follow, or whose place they take.
  std::map<size_t, Run> kept;                  ///< By their last statement.

  /// If new code loads a word that the assembler is to pool: the statement after whose pieces the pool goes.
  std::optional<size_t> pool{};

  /// Calls `on_statement` with each statement that stays, and `on_piece` with each piece and the statement that it
  /// follows, in the order of the new text.
  template <typename OnStatement, typename OnPiece>
  void walk(const Function& function, OnStatement on_statement, OnPiece on_piece) const {
    for (const size_t statement : function.statements) {
      if (!dropped.contains(statement)) on_statement(statement);
      const auto pieces = after.find(statement);
      if (pieces == after.end()) continue;
      for (const Piece& piece : pieces->second) on_piece(piece, statement);
    }
  }
};

/// Keeps as many statements as it can. Throws `Unsupported` if one that must stay cannot.
Placement place_code(const Module& module, const Function& original, const Function& changed);

/// The placement of a function that has not changed.
inline Placement place_code(const Module& module, const Function& function) {
  return place_code(module, function, function);
}

}  // namespace whittle::assembly
