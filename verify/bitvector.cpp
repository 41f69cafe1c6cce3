#include "verify/bitvector.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "term/walk.hpp"
#include "verify/floats.hpp"

namespace whittle::verify {
namespace {

using term::Op;

std::string bit_is_set(const std::string& a, unsigned bit) {
  return fmt::format("(= ((_ extract {0} {0}) {1}) #b1)", bit, a);
}

std::string zero_count(const std::string& a, unsigned width, bool leading) {
  std::string text;
  for (unsigned i = 0; i < width; ++i)
    text += fmt::format("(ite {} {} ", bit_is_set(a, leading ? width - 1 - i : i), literal(i, width));
  return text + literal(width, width) + std::string(width, ')');
}

/// Sums bits `low` to `low + count - 1` in a balanced tree, as the usual code for this does.
std::string one_count(const std::string& a, unsigned width, unsigned low, unsigned count) {
  if (count == 1) return fmt::format("((_ zero_extend {0}) ((_ extract {1} {1}) {2}))", width - 1, low, a);
  return fmt::format("(bvadd {} {})", one_count(a, width, low, count / 2),
                     one_count(a, width, low + (count / 2), count - (count / 2)));
}

std::string operation(const Term& t, const std::vector<std::string>& args) {
  static const std::map<Op, std::string_view> direct{
      {Op::Not, "bvnot"}, {Op::And, "bvand"},   {Op::Or, "bvor"},     {Op::Xor, "bvxor"},    {Op::Add, "bvadd"},
      {Op::Sub, "bvsub"}, {Op::Mul, "bvmul"},   {Op::UDiv, "bvudiv"}, {Op::URem, "bvurem"},  {Op::SRem, "bvsrem"},
      {Op::Shl, "bvshl"}, {Op::LShr, "bvlshr"}, {Op::AShr, "bvashr"}, {Op::Concat, "concat"}};
  if (direct.contains(t.op())) return fmt::format("({} {})", direct.at(t.op()), fmt::join(args, " "));
  const unsigned width = t.width();
  const std::string& a = args[0];
  switch (t.op()) {
    case Op::Eq: return fmt::format("(ite (= {} {}) #b1 #b0)", a, args[1]);
    case Op::Ult: return fmt::format("(ite (bvult {} {}) #b1 #b0)", a, args[1]);
    case Op::Slt: return fmt::format("(ite (bvslt {} {}) #b1 #b0)", a, args[1]);
    case Op::Ite: return fmt::format("(ite (= {} #b1) {} {})", a, args[1], args[2]);
    case Op::MulHigh:
      return fmt::format("((_ extract {0} {1}) (bvmul ((_ zero_extend {1}) {2}) ((_ zero_extend {1}) {3})))",
                         (2 * width) - 1, width, a, args[1]);
    case Op::SDiv:
      return fmt::format("(ite (= {1} {2}) {3} (bvsdiv {0} {1}))", a, args[1], literal(0, width),
                         literal(term::ones(width), width));
    case Op::Rotr:
      return fmt::format("(let ((n (bvurem {1} {2}))) (bvor (bvlshr {0} n) (bvshl {0} (bvsub {2} n))))", a, args[1],
                         literal(width, width));
    case Op::Extract: return fmt::format("((_ extract {} {}) {})", t.value() + width - 1, t.value(), a);
    case Op::ZExt: return fmt::format("((_ zero_extend {}) {})", width - t[0].width(), a);
    case Op::SExt: return fmt::format("((_ sign_extend {}) {})", width - t[0].width(), a);
    case Op::Clz:
    case Op::Ctz: return zero_count(a, width, t.is(Op::Clz));
    case Op::Popcount: return one_count(a, width, 0, width);

    default: throw std::logic_error("an uninterpreted function reached the solver");
  }
}

}  // namespace

std::string literal(Bits value, unsigned width) { return fmt::format("(_ bv{} {})", value, width); }

Query bitvector_query(const Term& truth, Floats floats) {
  Query query{.logic = "QF_BV", .script = "", .variables = {}};
  if (floats == Floats::AnyRounding) query.script = "(declare-const rounding RoundingMode)";
  term::TermMap<std::string> names;
  std::set<std::string> functions;
  const auto float_operation = [&](const Term& t, const std::vector<std::string>& args) {
    query.logic = floats == Floats::Abstract ? "QF_UFBV" : "QF_FPBV";
    if (floats != Floats::Abstract) return exact_float(t, args, floats == Floats::AnyRounding ? "rounding" : "");
    const AbstractFloat function = abstract_float(t, args);
    if (functions.insert(function.declaration).second) query.script += function.declaration;
    return function.value;
  };
  std::string lets;
  size_t depth = 0;
  for (const Term& t : term::subterms(truth)) {
    std::string name = t.is_const() ? literal(t.value(), t.width()) : fmt::format("t{}", names.size());
    if (t.is(Op::Var)) {
      query.script += fmt::format("(declare-const {} (_ BitVec {}))", name, t.width());
      query.variables.emplace_back(name, t);
    } else if (!t.is_const()) {
      std::vector<std::string> args;
      for (const Term& arg : t.args()) args.push_back(names.at(arg));
      lets += fmt::format("(let (({} {})) ", name,
                          term::is_floating(t.op()) ? float_operation(t, args) : operation(t, args));
      ++depth;
    }
    names[t] = std::move(name);
  }
  query.script += fmt::format("(assert {}(= {} #b1){})", lets, names.at(truth), std::string(depth, ')'));
  return query;
}

}  // namespace whittle::verify
