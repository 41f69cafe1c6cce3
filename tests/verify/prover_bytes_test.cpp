// Products that depend on one byte are decided by its values, without Z3.

#include "common/test.hpp"
#include "verify/prover.hpp"

namespace whittle::test {

TEST_CASE("a product of one byte is decided case by case") {
  const term::Term byte = term::zext(term::variable("byte", 8), 32);
  const term::Term word = term::variable("word", 32);
  const auto decision = [&](term::Bits most) {
    const term::Term square = byte * byte;
    const term::Term fails = term::ult(term::like(word, most), square ^ byte) & term::eq(word ^ square, 0x12345678);
    return verify::Prover().exclude(std::array{fails}, {});
  };
  // 255 * 255 is 0xfe01, and no other square has those upper bits.
  const verify::Decision proof = decision(0xfe01 ^ 255);
  CHECK(proof.verdict == verify::Verdict::Proved);
  CHECK(proof.method == verify::Method::NormalForm);
  const verify::Decision refutation = decision((0xfe01 ^ 255) - 1);
  REQUIRE(refutation.verdict == verify::Verdict::Refuted);
  CHECK(refutation.counterexample.at(word) == (0x12345678 ^ 0xfe01));
}

}  // namespace whittle::test
