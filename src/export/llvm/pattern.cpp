#include "export/llvm/pattern.hpp"

#include <bit>

#include "export/c_expression.hpp"
#include "export/instance.hpp"
#include "export/llvm/dag.hpp"
#include "export/llvm/recovery.hpp"
#include "rules/notation.hpp"
#include "store/digest.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::llvm {
namespace {

/// A transform needs several immediates, and no node with a value holds them all.
struct OutOfReach {};

/// Whether `extended` is the low bits of a value of its own width, extended again by `op`.
bool is_cut(const Term& extended, term::Op op) {
  return extended.is(op) && extended[0].is(term::Op::Extract) && extended[0].value() == 0 &&
         extended[0][0].width() == extended.width();
}

/// If `truth` says that truncating a value and extending it by `op` leaves it unchanged, the truncated value.
Term surviving_bits(const Term& truth, term::Op op) {
  for (size_t i = 0; truth.is(term::Op::Eq) && i < 2; ++i) {
    if (is_cut(truth[i], op) && truth[i][0][0] == truth[1 - i]) return truth[i][0];
  }
  return {};
}

void add_conjuncts(const Term& truth, std::vector<Term>& conjuncts) {
  if (truth.is(term::Op::And)) {
    for (const Term& part : truth.args()) add_conjuncts(part, conjuncts);
  } else if (const Term bits = surviving_bits(truth, term::Op::ZExt)) {
    add_conjuncts(term::ult(bits[0], term::like(bits[0], Bits{1} << bits.width())), conjuncts);
  } else if (!truth.is_ones() && !contains(conjuncts, truth)) {
    conjuncts.push_back(truth);
  }
}

/// An immediate is "k0" in C++, and "$k0" in a pattern.
std::string short_name(const Term& immediate) { return immediate.name().substr(1); }

std::string in_cpp(const Term& term) {
  return c_expression(term, [](const Term& part) -> std::string {
    const auto is_word = [](const Term& any) { return any.width() == 32 || any.width() == 64; };
    if (const Term bits = surviving_bits(part, term::Op::SExt); bits && is_word(bits[0]))
      return fmt::format("isInt<{}>({}({}))", bits.width(), bits[0].width() == 32 ? "int" : "int64_t", in_cpp(bits[0]));
    if (is_cut(part, term::Op::SExt) && is_word(part))
      return fmt::format("{}(SignExtend{}<{}>({}))", part.width() == 32 ? "unsigned" : "uint64_t", part.width(),
                         part[0].width(), in_cpp(part[0][0]));
    if (part.is(term::Op::Apply)) return call_text(part, without_parentheses(in_cpp(part[0])));
    return part.is(term::Op::Var) ? short_name(part) : "";
  });
}

std::string all_of(const std::vector<Term>& truths, std::vector<std::string> more = {}) {
  for (const Term& truth : truths) more.push_back(in_cpp(truth));
  return fmt::format("  return {};\n", more.empty() ? "true" : fmt::to_string(fmt::join(more, " &&\n         ")));
}

/// The node whose operands a fragment names, as TableGen's `SDNodeXForm` wants it.
std::string opcode_of(const Node& node) {
  if (node.kind == Node::Kind::Load) return "ld";
  return node.name.starts_with("set") ? "setcc" : node.name;
}

class PatternMaker {
 public:
  PatternMaker(const Flow& flow, const Port& port, std::string name, const Source& source, std::vector<size_t> fixed)
      : flow_(flow),
        rule_(*flow.rule),
        port_(port),
        name_(std::move(name)),
        root_(source.root),
        predicates_(port.predicates) {
    std::vector<Term> numbers;
    root_.each([&](const Node& node) {
      if (node.kind == Node::Kind::Number && !node.value.is_const() && !contains(numbers, node.value))
        numbers.push_back(node.value);
    });
    const Recovery recovery = recover(flow, numbers, std::move(fixed));
    term::Substitution pinned;
    std::vector<std::string> values;
    for (const size_t i : recovery.fixed) {
      pinned.set(rule_.constants[i], recovery.constants[i]);
      values.push_back(fmt::format("{} = {}", rule_.constants[i].name(), literal(recovery.constants[i])));
    }
    pattern_.fixed = fmt::to_string(fmt::join(values, ", "));
    for (size_t i = 0; i < rule_.constants.size(); ++i) recovered_.set(rule_.constants[i], recovery.constants[i]);
    // The recovered constants are guesses, so the pattern matches only where they give an instance of the rule.
    term::TermMap<Term> immediates;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const Term known = pinned(numbers[i]);
      const Term& value = immediates[numbers[i]] = known.is_const() ? known : immediate(i, rule_.isa->word);
      add_conjuncts(term::eq(recovered_(numbers[i]), value), checks_);
    }
    for (const Term& demand : port.numbers.with_calls(conjuncts_of(std::array{source.demands}), rule_))
      add_conjuncts(recovered_(demand), checks_);
    rename(root_, immediates);
    const auto is_matched = [&](const Term& one) { return contains(immediates_in(root_), one); };
    if (contains(checks_, term::truth(false)) || !std::ranges::all_of(term::variables(recovery.constants), is_matched))
      throw Unsupported("its constants cannot be told from the DAG's");
    joint_ = common_ancestor(root_);
  }

  Pattern make() {
    if (flow_.was_aligned) add_predicates(port_.aligning_predicates);
    result_ = selected();
    has_joint_ = walks_ || std::ranges::any_of(checks_, is_joint);
    pattern_.name = name_;
    pattern_.source = written(root_);
    pattern_.result = result_;
    pattern_.predicates = fmt::to_string(fmt::join(predicates_, ", "));
    pattern_.own_records = fragment_ + transforms_;
    return std::move(pattern_);
  }

 private:
  static bool is_joint(const Term& term) { return term::variables(term).size() > 1; }
  static bool is_immediate(const Node& node) { return node.kind == Node::Kind::Number && !node.value.is_const(); }
  static int64_t literal(const Term& number) { return term::as_signed(number.value(), number.width()); }

  static void rename(Node& node, const term::TermMap<Term>& immediates) {
    if (is_immediate(node)) node.value = immediates.at(node.value);
    for (Node& operand : node.operands) rename(operand, immediates);
  }

  static std::vector<Term> immediates_in(const Node& tree) {
    std::vector<Term> found;
    tree.each([&](const Node& node) {
      if (is_immediate(node) && !contains(found, node.value)) found.push_back(node.value);
    });
    return found;
  }

  static const Node* common_ancestor(const Node& node) {
    const auto holds_some = [](const Node& operand) { return !immediates_in(operand).empty(); };
    if (std::ranges::count_if(node.operands, holds_some) != 1) return &node;
    return common_ancestor(*std::ranges::find_if(node.operands, holds_some));
  }

  std::string typed(const std::string& text) const { return fmt::format("({} {})", port_.type, text); }

  void add_predicates(const std::vector<std::string>& more) {
    for (const std::string& predicate : more) {
      if (!contains(predicates_, predicate)) predicates_.push_back(predicate);
    }
  }

  // The source

  std::string input_name(const Term& value) const {
    const auto holds = [&](Reg reg) { return rule_.isa->registers[reg].value == value; };
    return fmt::format("{}:$r{}", port_.register_class,
                       std::ranges::find_if(flow_.inputs, holds) - flow_.inputs.begin());
  }

  /// Adds a record that other patterns may share, and gives its name. That is made of `stem`, and of a digest unless
  /// the stem tells all.
  std::string shared(const std::string& stem, bool tells_all, const std::string& definition) {
    constexpr size_t kDigits = 6;
    std::string name =
        "whittle_" + stem + (tells_all ? "" : '_' + store::Digest().add(definition).hex().substr(0, kDigits));
    pattern_.fragments.insert(fmt::format("def {} : {};\n", name, definition));
    return name;
  }

  std::string leaf_for(const Term& immediate) {
    const Term number = term::variable("$k", immediate.width());
    std::vector<Term> own;
    for (const Term& check : checks_) {
      if (term::variables(check) == std::vector{immediate}) own.push_back(term::substitute(check, immediate, number));
    }
    if (own.empty()) return "imm";
    std::ranges::sort(own, {}, in_cpp);
    std::string stem;
    if (const Term bits = surviving_bits(own[0], term::Op::SExt); own.size() == 1 && bits && bits[0] == number)
      stem = fmt::format("simm{}", bits.width());
    if (own.size() == 1 && own[0].is(term::Op::Ult) && own[0][0] == number && own[0][1].is_const() &&
        std::has_single_bit(own[0][1].value()))
      stem = fmt::format("uimm{}", std::countr_zero(own[0][1].value()));
    return shared(stem.empty() ? "imm" : stem, !stem.empty(),
                  fmt::format("ImmLeaf<{}, [{{\n  const {} k = {};\n{}}}]>", port_.type, unsigned_type(rule_.isa->word),
                              cut("Imm"), all_of(own)));
  }

  /// LLVM's 64 bits of a constant as a word.
  std::string cut(const std::string& wide) const {
    return fmt::format("{} & {:#x}", wide, term::ones(rule_.isa->word));
  }

  int copies_of(const Node& node) const {
    int copies = 0;
    root_.each([&](const Node& other) { copies += other == node ? 1 : 0; });
    return copies;
  }

  /// TableGen refuses a name that stands only once.
  bool is_needed(const Node& leaf, const std::string& name) const {
    return copies_of(leaf) > 1 || result_.find(name + ')') != std::string::npos;
  }

  std::string written(const Node& node) {
    if (node.kind == Node::Kind::Word) return node.name;
    if (node.kind == Node::Kind::Input)
      return typed(is_needed(node, input_name(node.value)) ? input_name(node.value) : "srcvalue");
    if (is_immediate(node)) {
      const std::string name = short_name(node.value);
      // TableGen loses track of a fragment's operand that is an `ImmLeaf`.
      return typed((has_joint_ ? "imm" : leaf_for(node.value)) + (is_needed(node, '$' + name) ? ":$" + name : ""));
    }
    if (node.kind == Node::Kind::Number) return typed(std::to_string(literal(node.value)));
    if (!has_joint_ || &node != joint_) return spelled(node, [&](const Node& operand) { return written(operand); });
    std::vector<const Node*> leaves;
    define_fragment(leaves);
    std::vector<std::string> operands(leaves.size());
    std::ranges::transform(leaves, operands.begin(), [&](const Node* leaf) { return written(*leaf); });
    return applied(node, name_ + (walks_ ? "_all:$all" : "_all"), operands);
  }

  std::string applied(const Node& node, const std::string& head, const std::vector<std::string>& operands) const {
    const std::string text = fmt::format("({} {})", head, fmt::join(operands, ", "));
    return node.kind == Node::Kind::Effect ? text : typed(text);
  }

  /// An inner value must have one use, or it would be computed twice. A fragment cannot take a type as an operand.
  std::string spelled(const Node& node, const std::function<std::string(const Node&)>& spell) {
    const bool is_once = &node != &root_ && node.kind == Node::Kind::Value && copies_of(node) == 1;
    std::string name = "whittle_once_" + node.name;
    std::vector<std::string> operands;
    std::vector<std::string> formal;
    std::vector<std::string> inner;
    for (const Node& operand : node.operands) {
      if (is_once && operand.kind == Node::Kind::Word) {
        name += '_' + inner.emplace_back(operand.name);
        continue;
      }
      inner.push_back(formal.emplace_back(fmt::format("node:$x{}", operands.size())));
      operands.push_back(spell(operand));
    }
    if (!is_once) return applied(node, node.name, operands);
    pattern_.fragments.insert(fmt::format("def {} : PatFrag<(ops {}), ({} {}), [{{ return N->hasOneUse(); }}]>;\n",
                                          name, fmt::join(formal, ", "), node.name, fmt::join(inner, ", ")));
    return applied(node, name, operands);
  }

  std::string fragment_body(const Node& node, std::vector<const Node*>& leaves) {
    if (node.kind == Node::Kind::Word && node.name != kDestination) return node.name;
    if (node.kind == Node::Kind::Number && node.value.is_const()) return written(node);
    if (node.is_leaf()) {
      const auto at = std::ranges::find_if(leaves, [&](const Node* leaf) { return *leaf == node; }) - leaves.begin();
      if (at == std::ssize(leaves)) leaves.push_back(&node);
      return fmt::format("node:$x{}", at);
    }
    return spelled(node, [&](const Node& operand) { return fragment_body(operand, leaves); });
  }

  /// Checks all the immediates together.
  void define_fragment(std::vector<const Node*>& leaves) {
    const std::string body = fragment_body(*joint_, leaves);
    std::string code;
    std::vector<std::string> places;
    for (const Term& one : immediates_in(*joint_)) {
      const auto at =
          std::ranges::find_if(leaves, [&](const Node* leaf) { return leaf->value == one; }) - leaves.begin();
      if (contains(term::variables(checks_), one)) code += declared(one, fmt::format("Operands[{}]", at));
      // TableGen also matches with operands swapped, and a transform would then walk to another node than this.
      if (walks_) places.push_back(fmt::format("Operands[{}].getNode() == {}", at, path_to(one, *joint_, "N")));
    }
    std::vector<std::string> operands(leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i) operands[i] = fmt::format("node:$x{}", i);
    fragment_ =
        fmt::format("let PredicateCodeUsesOperands = 1 in\ndef {}_all : PatFrag<(ops {}),\n  {}, [{{\n{}{}{}}}]>;\n",
                    name_, fmt::join(operands, ", "), body, walks_ ? kStep : "", code, all_of(checks_, places));
  }

  std::string declared(const Term& immediate, const std::string& node) const {
    return fmt::format("  const {} {} = {};\n", unsigned_type(rule_.isa->word), short_name(immediate),
                       cut(fmt::format("cast<ConstantSDNode>({})->getZExtValue()", node)));
  }

  /// C++ for the node of an immediate, given that for `node`.
  static std::string path_to(const Term& immediate, const Node& node, const std::string& start) {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (contains(immediates_in(node.operands[i]), immediate))
        return path_to(immediate, node.operands[i], fmt::format("at({}, {})", start, node.first_operand() + i));
    }
    return start;
  }

  // The result

  struct Made {
    std::string text;
    int accesses = 0;
    bool is_instruction = false;
  };

  std::string selected() {
    root_.each([&](const Node& node) {
      if (node.kind == Node::Kind::Input)
        values_[rule_.isa->register_of(node.value).value_or(0)] = {.text = typed(input_name(node.value))};
    });
    for (const auto& [reg, name] : port_.wired) values_[reg] = {.text = typed(name)};
    Made last;
    for (const rules::Line& line : rule_.replace) {
      const rules::Trace step = rules::trace_of(rule_, {&line, 1}, flow_.example.registers);
      const std::optional<Reg> copied = copied_by(rule_, line, flow_.example);
      last = copied ? value_in(*copied) : instruction(line, step);
      const std::optional<Reg> target = target_of(line, step);
      for (const auto& [reg, value] : step.registers) values_.erase(reg);
      if (target) values_[*target] = last;
    }
    if (flow_.result) last = value_in(*flow_.result);
    if (std::cmp_not_equal(last.accesses, flow_.accesses.size()))
      throw Unsupported("the replacement does not use what it loads just once");
    if (!flow_.result || last.is_instruction) return last.text;
    return typed(fmt::format("(COPY_TO_REGCLASS {}, {})", last.text, port_.register_class));
  }

  Reg register_at(const rules::Argument& argument) const {
    return static_cast<Reg>(rules::evaluate(rule_, argument.value, flow_.example));
  }

  std::optional<Reg> target_of(const rules::Line& line, const rules::Trace& step) const {
    for (const isa::Port& port : line.form->meaning().ports) {
      if (port.after && port.operand >= 0 && step.registers.contains(register_at(line.arguments[port.operand])))
        return register_at(line.arguments[port.operand]);
    }
    return std::nullopt;
  }

  Made value_in(Reg reg) const {
    const auto found = values_.find(reg);
    if (found == values_.end())
      throw Unsupported(fmt::format("the replacement reads {}, which the DAG lacks", rule_.isa->registers[reg].name));
    return found->second;
  }

  /// Values pass between the instructions of a pattern only through their operands.
  void refuse_hidden_inputs(const rules::Line& line, const rules::Trace& step) const {
    std::vector<Term> used{step.jumps};
    if (const std::optional<Reg> target = target_of(line, step)) used.push_back(step.registers.at(*target));
    for (const isa::Access& access : step.accesses)
      used.insert(used.end(), {access.guard, access.address, access.value});
    const std::vector<Term> read = term::variables(used);
    for (const isa::Port& port : line.form->meaning().ports) {
      if (port.operand < 0 && contains(read, rule_.isa->registers[port.fixed].value))
        throw Unsupported(fmt::format("'{}' reads {}", rules::print(line), rule_.isa->registers[port.fixed].name));
    }
  }

  Made instruction(const rules::Line& line, const rules::Trace& step) {
    refuse_hidden_inputs(line, step);
    const Opcode* const opcode = port_.find(*line.form);
    if (opcode == nullptr) throw Unsupported(fmt::format("the port has no instruction for '{}'", rules::print(line)));
    add_predicates(opcode->predicates);
    std::map<std::string, const rules::Argument*> arguments;
    rules::Rule scope{.name = "", .isa = rule_.isa};
    term::Substitution numbers;
    for (size_t shown = 0; const isa::Piece& piece : line.form->syntax) {
      if (piece.operand < 0) continue;
      const std::string& name = opcode->names.at(shown++);
      const rules::Argument& argument = *(arguments[name] = &line.arguments[piece.operand]);
      if (argument.kind != rules::Argument::Kind::Number) continue;
      scope.constants.push_back(term::variable(name.substr(1, name.size() - 2), rule_.isa->word));
      numbers.set(scope.constants.back(),
                  recovered_(as_signed_if_either(line.form->operands[piece.operand], argument.value)));
    }
    Made made{.text = '(' + opcode->name, .accesses = static_cast<int>(step.accesses.size()), .is_instruction = true};
    for (const char* separator = " "; const std::string& operand : opcode->operands) {
      Made part{.text = operand};
      if (operand[0] == '%') part = value_in(register_at(*arguments.at(operand)));
      if (operand[0] == '@') part.text = kDestination;
      if (operand[0] == '{')
        part.text = transformed(numbers(
            rules::parse_number(scope, {.text = operand.substr(1, operand.size() - 2), .where = opcode->where})));
      made.text += std::exchange(separator, ", ") + part.text;
      made.accesses += part.accesses;
    }
    made.text += ')';
    if (target_of(line, step) && !opcode->clobbers) made.text = typed(made.text);
    return made;
  }

  static Term as_signed_if_either(const isa::Operand& operand, const Term& number) {
    if (operand.kind != isa::Operand::Kind::Either || operand.width >= number.width()) return number;
    return term::sext_in_place(number, operand.width);
  }

  std::string transformed(const Term& number) {
    if (number.is_const()) return typed(std::to_string(literal(number)));
    if (number.is(term::Op::Var)) return typed("imm:$" + short_name(number));
    const std::vector<Term> read = term::variables(number);
    const auto transform = [&](const std::string& node, const std::string& code, const Term& value) {
      return fmt::format("SDNodeXForm<{}, [{{\n{}  return CurDAG->getTargetConstant({}, SDLoc(N), MVT::i{});\n}}]>",
                         node, code, without_parentheses(in_cpp(value)), rule_.isa->word);
    };
    if (read.size() == 1) {
      const Term own = term::variable("$k", read[0].width());
      const std::string name =
          shared("xform", false, transform("imm", declared(own, "N"), term::substitute(number, read[0], own)));
      return typed(fmt::format("({} imm:${})", name, short_name(read[0])));
    }
    if (joint_->kind == Node::Kind::Effect) throw OutOfReach();
    walks_ = true;
    std::string code = kStep;
    for (const Term& one : read) code += declared(one, path_to(one, *joint_, "N"));
    const std::string name = fmt::format("{}_x{}", name_, transform_count_++);
    transforms_ += fmt::format("def {} : {};\n", name, transform(opcode_of(*joint_), code, number));
    return typed(fmt::format("({} $all)", name));
  }

  static constexpr const char* kStep =
      "  const auto at = [](SDNode *Node, unsigned I) {\n"
      "    return Node && I < Node->getNumOperands() ? Node->getOperand(I).getNode() : nullptr;\n"
      "  };\n";

  const Flow& flow_;
  const rules::Rule& rule_;
  const Port& port_;
  std::string name_;
  Node root_;
  std::vector<std::string> predicates_;
  term::Substitution recovered_;  ///< From the rule's constants to the DAG's immediates.
  std::vector<Term> checks_;
  const Node* joint_ = nullptr;  ///< The lowest node that holds all the immediates.
  bool has_joint_ = false;       ///< Whether a fragment stands for it.
  bool walks_ = false;           ///< Whether a transform walks down from it.
  std::map<Reg, Made> values_;
  std::string result_;
  std::string fragment_;
  std::string transforms_;
  int transform_count_ = 0;
  Pattern pattern_;
};

}  // namespace

Pattern pattern_of(const Flow& flow, const Port& port, const std::string& name) {
  const Source source = source_of(flow, port);
  std::vector<size_t> fixed;
  while (true) {
    try {
      return PatternMaker(flow, port, name, source, fixed).make();
    } catch (const OutOfReach&) {
      fixed.push_back(fixed.size());
    }
  }
}

}  // namespace whittle::exporter::llvm
