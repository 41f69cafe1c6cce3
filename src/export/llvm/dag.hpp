#pragma once

#include "export/llvm/flow.hpp"

namespace whittle::exporter::llvm {

/// A node of a SelectionDAG, as a pattern matches it.
struct Node {
  enum class Kind : uint8_t {
    Input,   ///< The value of a register.
    Number,  ///< A word over the rule's constants.
    Word,    ///< A type, a condition code or a label, which stands as it is.
    Value,
    Load,
    Effect,  ///< A store or a branch.
  };
  Kind kind = Kind::Value;
  std::string name{};
  Term value{};  ///< Of an input or a number.
  std::vector<Node> operands{};

  bool operator==(const Node&) const = default;
  bool is_leaf() const { return operands.empty(); }
  /// Where its operands start among those of the real node, which may have a chain first.
  size_t first_operand() const { return kind == Kind::Value ? 0 : 1; }

  /// Calls `visit` on this node and on all below it, in the order in which they are written.
  template <typename Visit>
  void each(const Visit& visit) const {
    visit(*this);
    for (const Node& operand : operands) operand.each(visit);
  }
};

/// The name by which a pattern knows where its branch goes.
inline constexpr const char* kDestination = "bb:$to";

struct Source {
  Node root;
  Term demands;  ///< The conditions on the constants: `Flow::demands`, and those that this DAG adds.
};

/// The DAG for what the match does. Throws `Unsupported` if the back end has none.
Source source_of(const Flow& flow, const Port& port);

}  // namespace whittle::exporter::llvm
