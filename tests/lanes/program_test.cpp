#include "common/simd.hpp"
#include "common/terms.hpp"
#include "common/test.hpp"

namespace whittle::test {

using term::Term;

TEST_CASE("the SIMD kernels agree with scalar evaluation on random terms") {
  TermMaker maker(4, {1, 5, 16, 32, 32, 32, 33, 64});
  int compared = 0;
  for (int i = 0; i < 3000 * scale(); ++i) {
    // Wide variables become pairs of words, and a wide result is looked at half by half.
    term::Substitution split([](const Term& t) {
      if (!t.is(term::Op::Var) || t.width() <= 32) return t;
      return term::concat(term::variable(t.name() + "high", t.width() - 32), term::variable(t.name() + "low", 32));
    });
    const Term whole = split(maker.grow(1 + (i % 7)));
    const unsigned width = std::min(whole.width(), 32U);
    try {
      const Term half = term::extract(whole, i % 2 == 0 ? 0 : whole.width() - width, width);
      if (!kernels_agree(lanes::Width<32>(), half, i)) FAIL("case " << i);
      ++compared;
    } catch (const Unsupported&) {
      continue;
    }
  }
  CHECK(compared > 2000);
}

TEST_CASE("the kernels for 64-bit lanes agree with scalar evaluation on random terms") {
  TermMaker maker(5, {1, 5, 16, 32, 32, 33, 64, 64, 64});
  for (int i = 0; i < 3000 * scale(); ++i) {
    if (!kernels_agree(lanes::Width<64>(), maker.grow(1 + (i % 7)), i)) FAIL("case " << i);
  }
  SUCCEED();
}

}  // namespace whittle::test
