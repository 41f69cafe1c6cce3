#include "export/llvm/dag.hpp"

#include "export/instance.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::llvm {
namespace {

using term::Op;

/// The nodes that mean what an operator does wherever they are defined.
const std::map<Op, std::string>& plain_nodes() {
  static const std::map<Op, std::string> nodes{
      {Op::And, "and"},   {Op::Or, "or"},         {Op::Xor, "xor"},       {Op::Add, "add"},   {Op::Sub, "sub"},
      {Op::Mul, "mul"},   {Op::MulHigh, "mulhu"}, {Op::UDiv, "udiv"},     {Op::SDiv, "sdiv"}, {Op::URem, "urem"},
      {Op::SRem, "srem"}, {Op::Shl, "shl"},       {Op::LShr, "srl"},      {Op::AShr, "sra"},  {Op::Rotr, "rotr"},
      {Op::Clz, "ctlz"},  {Op::Ctz, "cttz"},      {Op::Popcount, "ctpop"}};
  return nodes;
}

struct Comparison {
  std::string relation;  ///< "eq", "ult" and so on.
  Term left;
  Term right;
};

class DagMaker {
 public:
  DagMaker(const Flow& flow, const Port& port)
      : flow_(flow), port_(port), word_(flow.rule->isa->word), demands_(flow.demands) {}

  Source make() {
    if (flow_.accesses.size() > 1) throw Unsupported("it touches memory more than once");
    const bool stores = !flow_.accesses.empty() && flow_.accesses[0].is_store;
    if (stores && (flow_.value || flow_.jumps)) throw Unsupported("it has several results");
    Node root;
    if (flow_.value) root = lowered(flow_.value);
    if (flow_.jumps) root = branch();
    if (stores) root = store(flow_.accesses[0]);
    if (root.kind == Node::Kind::Input) throw Unsupported("its result is a copy of a register");
    if (root.kind == Node::Kind::Number && contains(port_.lacks, "imm"))
      throw Unsupported("the back end makes constants in C++, not by patterns");
    size_t loads = 0;
    root.each([&](const Node& node) { loads += node.kind == Node::Kind::Load ? 1 : 0; });
    if (loads + (stores ? 1 : 0) != flow_.accesses.size()) throw Unsupported("it does not use what it loads just once");
    return {.root = std::move(root), .demands = demands_};
  }

 private:
  bool is_number(const Term& term) const {
    return std::ranges::all_of(term::variables(term),
                               [&](const Term& one) { return contains(flow_.rule->constants, one); });
  }

  Term word(Bits value) const { return term::constant(value, word_); }
  static Node number(const Term& value) { return {.kind = Node::Kind::Number, .value = value}; }

  Node node(const std::string& name, std::vector<Node> operands) const {
    const std::string family = name.starts_with("set") ? "setcc" : name;
    if (contains(port_.lacks, family)) throw Unsupported(fmt::format("the back end's patterns never see {}", family));
    return {.name = name, .operands = std::move(operands)};
  }

  /// The node for a term, with zeros above its width.
  Node lowered(const Term& term) {
    if (term.width() > word_) throw Unsupported("it computes with more than a word");
    if (is_number(term)) return number(term::zext(term, word_));
    if (const std::optional<Comparison> test = comparison(term)) return compared(*test);
    switch (term.op()) {
      case Op::Var:
        if (term.is(term::VariableKind::Loaded)) return load(term, "zext");
        return {.kind = Node::Kind::Input, .value = term};
      case Op::Not: return node("xor", {lowered(term[0]), number(word(term::ones(term.width())))});
      case Op::ZExt: return lowered(term[0]);
      case Op::SExt: return masked(sign_extended(term[0]), term.width());
      case Op::Extract: return masked(shifted_down(term), term.width(), term[0].width() - term.value());
      case Op::Concat: return joined(term);
      case Op::Ite: return chosen(term);
      default: return operation(term);
    }
  }

  Node operation(const Term& term) {
    const auto found = plain_nodes().find(term.op());
    const bool is_bitwise = term.is(Op::And) || term.is(Op::Or) || term.is(Op::Xor);
    if (found == plain_nodes().end()) throw Unsupported("it computes with floats");
    if (const Term whole = widened(term)) return masked(lowered(whole), term.width());
    if (term.width() != word_ && !is_bitwise) throw Unsupported("it computes with less than a word");
    if (term.args().size() == 1) return node(found->second, {lowered(term[0])});
    Term left = term[0];
    Term right = term[1];
    // LLVM keeps a constant on the right, adds it rather than subtracts it, and folds it with its like.
    if (term.is(Op::Sub) && is_number(right)) return lowered(left + -right);
    if (term::is_commutative(term.op()) && is_number(left)) std::swap(left, right);
    if (term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr) || term.is(Op::Rotr)) {
      if (!is_number(right)) right = uncut_amount(right);
    }
    Node made = node(found->second, {lowered(left), lowered(right)});
    const Node& inner = made.operands[0];
    if (!term::is_commutative(term.op()) || !is_number(right) || inner.name != made.name ||
        inner.operands[1].kind != Node::Kind::Number) {
      return made;
    }
    return node(made.name,
                {inner.operands[0], number(term::binary(term.op(), inner.operands[1].value, made.operands[1].value))});
  }

  /// The low `bits` of a node in which only the low `filled` may be set.
  Node masked(Node whole, unsigned bits, Bits filled = term::kMaxWidth) const {
    if (bits >= std::min<Bits>(filled, word_)) return whole;
    return node("and", {std::move(whole), number(word(term::ones(bits)))});
  }

  /// For an operation on half words, as a machine of 64 bits has them: one on words with the same low half. Else null.
  Term widened(const Term& term) const {
    const bool is_shift = term.is(Op::Shl) || term.is(Op::LShr) || term.is(Op::AShr);
    if (term.width() != 32 || word_ != 64 || !(is_shift || term.is(Op::Add) || term.is(Op::Sub) || term.is(Op::Mul)))
      return {};
    if (is_shift && !is_number(term[1])) throw Unsupported("the back end has nodes of its own for this shift");
    const auto any_extension = [&](const Term& part) {
      return part.is(Op::Extract) && part.value() == 0 && part[0].width() == word_ && !is_number(part)
                 ? part[0]
                 : term::sext(part, word_);
    };
    if (term.is(Op::LShr)) return term::zext(term[0], word_) >> term::zext(term[1], word_);
    if (term.is(Op::AShr)) return term::ashr(term::sext(term[0], word_), term::zext(term[1], word_));
    return term::binary(term.op(), any_extension(term[0]), any_extension(term[1]));
  }

  /// A node whose low bits are those of a term. The others may be anything.
  Node shifted_down(const Term& term) {
    if (const Term whole = widened(term)) return lowered(whole);
    if (!term.is(Op::Extract)) return lowered(term);
    const Term& whole = term[0];
    if (whole.is(Op::Mul) && whole.width() == 2 * word_ && term.value() == word_) {
      for (const Op extension : {Op::ZExt, Op::SExt}) {
        const Term left = term::resize(whole[0], word_);
        const Term right = term::resize(whole[1], word_);
        const auto wide = [&](const Term& part) {
          return term::make({.op = extension, .width = 2 * word_, .args = {part}});
        };
        if (wide(left) * wide(right) != whole) continue;
        const bool swaps = is_number(left);
        return node(extension == Op::ZExt ? "mulhu" : "mulhs",
                    {lowered(swaps ? right : left), lowered(swaps ? left : right)});
      }
    }
    return term.value() == 0 ? lowered(whole) : node("srl", {lowered(whole), number(word(term.value()))});
  }

  Node sign_extended(const Term& part) {
    if (part.is(term::VariableKind::Loaded)) return load(part, "sext");
    if (part.is(Op::Extract) && part[0].width() == word_ && part.value() + part.width() == word_)
      return node("sra", {lowered(part[0]), number(word(part.value()))});
    if (part.width() == 1) return node("sub", {number(word(0)), lowered(part)});
    if (part.width() == 8 || part.width() == 16 || part.width() == 32)
      return node("sext_inreg",
                  {shifted_down(part), {.kind = Node::Kind::Word, .name = fmt::format("i{}", part.width())}});
    const Node amount = number(word(word_ - part.width()));
    return node("sra", {node("shl", {shifted_down(part), amount}), amount});
  }

  Node joined(const Term& term) {
    for (const Term& part : term::subterms(term)) {
      if (part.width() != word_ || term.width() != word_ || word_ % 16 != 0) continue;
      Term swapped = term::extract(part, 0, 8);
      for (unsigned low = 8; low < word_; low += 8) swapped = term::concat(swapped, term::extract(part, low, 8));
      if (swapped == term) return node("bswap", {lowered(part)});
    }
    const Term& high = term[0];
    const Term& low = term[1];
    if (is_number(high)) return node("or", {lowered(low), number(term::zext(high, word_) << word(low.width()))});
    Node upper = node("shl", {term.width() == word_ ? shifted_down(high) : lowered(high), number(word(low.width()))});
    return low.is_zero() ? upper : node("or", {std::move(upper), lowered(low)});
  }

  Node chosen(const Term& term) {
    const Term& test = term[0];
    if ((test.is(Op::Slt) || test.is(Op::Ult)) && term.width() == word_) {
      const std::string sign = test.is(Op::Slt) ? "s" : "u";
      const size_t first = is_number(test[0]) ? 1 : 0;
      const auto extreme = [&](const char* which) {
        return node(sign + which, {lowered(test[first]), lowered(test[1 - first])});
      };
      if (term[1] == test[0] && term[2] == test[1]) return extreme("min");
      if (term[1] == test[1] && term[2] == test[0]) return extreme("max");
    }
    return node("select", {lowered(test), lowered(term[1]), lowered(term[2])});
  }

  std::optional<Comparison> comparison(const Term& term) const {
    const bool is_negated = term.is(Op::Not);
    const Term& test = is_negated ? term[0] : term;
    if (test.is(Op::Eq)) {
      const size_t first = is_number(test[0]) ? 1 : 0;
      return Comparison{.relation = is_negated ? "ne" : "eq", .left = test[first], .right = test[1 - first]};
    }
    if (test.is(Op::Ult)) return Comparison{.relation = is_negated ? "uge" : "ult", .left = test[0], .right = test[1]};
    if (test.is(Op::Slt) && test[0].width() == word_)
      return Comparison{.relation = is_negated ? "ge" : "lt", .left = test[0], .right = test[1]};
    return std::nullopt;
  }

  /// LLVM keeps a constant on the right of a comparison, and makes the comparison strict.
  Node compared(Comparison test) {
    const bool is_order = test.relation != "eq" && test.relation != "ne";
    if (!is_order || test.left.width() != word_ || (!is_number(test.left) && !is_number(test.right)))
      return node("set" + test.relation, {lowered(test.left), lowered(test.right)});
    const bool is_unsigned = test.relation.starts_with('u');
    const bool is_strict = test.relation.ends_with("lt");
    const bool is_swapped = is_number(test.left);
    if (is_swapped) std::swap(test.left, test.right);
    if (!is_strict) {
      const Bits least = is_unsigned ? 0 : term::sign_bit(word_);
      demands_ = demands_ & ~term::eq(test.right, is_swapped ? least - 1 : least);
      test.right = test.right + word(is_swapped ? 1 : ~Bits{0});
    }
    return node(fmt::format("set{}{}", is_unsigned ? "u" : "", is_strict == is_swapped ? "gt" : "lt"),
                {lowered(test.left), lowered(test.right)});
  }

  Node branch() {
    if (port_.branch.empty()) throw Unsupported("the back end's branches read flags, which no pattern can set");
    if (is_number(flow_.jumps)) throw Unsupported("its branch does not depend on a register");
    const bool is_negated = flow_.jumps.is(Op::Not);
    const Term& truth = is_negated ? flow_.jumps[0] : flow_.jumps;
    Comparison test =
        comparison(flow_.jumps)
            .value_or(Comparison{.relation = is_negated ? "eq" : "ne", .left = truth, .right = term::truth(false)});
    if (truth.is(Op::Extract) && truth[0].width() == word_ && truth.value() == word_ - 1)
      test = {.relation = is_negated ? "ge" : "lt", .left = truth[0], .right = word(0)};
    Node made{.kind = Node::Kind::Effect, .name = port_.branch};
    if (port_.branch_compares) {
      const Node code{.kind = Node::Kind::Word, .name = "SET" + absl::AsciiStrToUpper(test.relation)};
      made.operands = {lowered(test.left), lowered(test.right), code};
    } else {
      made.operands = {compared(test)};
    }
    made.operands.push_back({.kind = Node::Kind::Word, .name = kDestination});
    return made;
  }

  std::string sized(const char* whole, std::string_view prefix, unsigned bits) const {
    if (bits == word_) return whole;
    if (bits != 8 && bits != 16) throw Unsupported(fmt::format("it touches {} bits of memory", bits));
    return fmt::format("{}{}i{}", prefix, whole, bits);
  }

  Node load(const Term& data, std::string_view extension) {
    return {.kind = Node::Kind::Load,
            .name = sized("load", extension, data.width()),
            .operands = {lowered(flow_.accesses.at(0).address)}};
  }

  Node store(const isa::Access& access) {
    return {.kind = Node::Kind::Effect,
            .name = sized("store", "trunc", access.value.width()),
            .operands = {is_number(access.value) ? stored_number(access.value) : shifted_down(access.value),
                         lowered(access.address)}};
  }

  /// A narrow store may see any bits above those that it writes.
  Node stored_number(const Term& value) const {
    const bool is_cut = value.is(Op::Extract) && value.value() == 0 && value[0].width() == word_;
    return number(is_cut ? value[0] : term::resize(value, word_));
  }

  const Flow& flow_;
  const Port& port_;
  unsigned word_;
  Term demands_;
};

}  // namespace

Source source_of(const Flow& flow, const Port& port) {
  Source source = DagMaker(flow, port).make();
  if (!with_constants(*flow.rule, source.demands, flow.example).is_ones())
    throw Unsupported("its comparison has only one outcome");
  return source;
}

}  // namespace whittle::exporter::llvm
